// The initial value of an array argument, and what the suite does with its final value.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "rajaperf/span.hpp"

namespace sublet::bench {

enum class Role {
  unscored,  ///< left out of the checksum
  output,    ///< enters the checksum, weighted by position
  counts,    ///< the same, and the host reads it after every repetition
  result,    ///< scalars, which enter the checksum unweighted; the host reads them after every repetition
};

template <class T, int Rank = 1>
class Array {
 public:
  /// The elements are left unset, so that the threads that fill them share the page faults.
  explicit Array(const Dimensions<Rank>& shape)
      : shape_(shape), values_(std::make_unique_for_overwrite<T[]>(count())) {}

  const Dimensions<Rank>& shape() const { return shape_; }
  Long size() const { return element_count<Rank>(shape_); }
  std::span<T> values() { return {values_.get(), count()}; }
  std::span<const T> values() const { return {values_.get(), count()}; }
  T& operator[](Long i) { return values_.get()[i]; }

  Role role() const { return role_; }
  /// How many leading elements enter the checksum.
  std::size_t scored() const { return scored_; }

  Array as(Role role) && { return std::move(*this).as(role, size()); }
  Array as(Role role, Long scored) && {
    role_ = role;
    scored_ = static_cast<std::size_t>(scored);
    return std::move(*this);
  }

 private:
  std::size_t count() const { return static_cast<std::size_t>(size()); }

  Dimensions<Rank> shape_;
  std::unique_ptr<T[]> values_;
  Role role_ = Role::unscored;
  std::size_t scored_ = 0;
};

/// Sets element `i` to `value(i)`, on all threads.
template <class T, class Function>
void tabulate(std::span<T> values, Function value) {
  const Long n = std::ssize(values);
#pragma omp parallel for
  for (Long i = 0; i < n; ++i) values.data()[i] = value(i);
}

template <class T>
void parallel_copy(std::span<const T> from, std::span<T> to) {
  tabulate(to, [from](Long i) { return from.data()[i]; });
}

}  // namespace sublet::bench
