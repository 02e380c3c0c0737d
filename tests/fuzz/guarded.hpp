// An argument with canaries on both sides.
#pragma once

#include <cstring>
#include <numeric>

#include "fuzz/trial.hpp"
#include "support/environment.hpp"

namespace fuzz {

/// A stray write kills a canary, and a stray read brings one into the results.
template <class T, std::size_t Rank = 1>
class Guarded {
 public:
  Guarded(std::string name, const std::vector<T>& values, const sublet::Shape<Rank>& shape)
      : name_(std::move(name)),
        columns_(std::reduce(shape.begin() + 1, shape.end(), std::size_t{1}, std::multiplies())),
        rows_(shape[0]),
        whole_(padded(values), padded(shape)) {}
  Guarded(std::string name, const std::vector<T>& values) : Guarded(std::move(name), values, values.size()) {}

  sublet::Slice<T, Rank> argument() { return whole_.slice(margin_, margin_ + rows_); }

  /// The argument's elements as they are now. Throws a `Mismatch` if anything around them has changed.
  std::vector<T> checked() const {
    const std::vector<T> all = whole_.to_vector();
    const auto margin = static_cast<std::ptrdiff_t>(margin_ * columns_);
    std::vector<T> values(all.begin() + margin, all.end() - margin);
    if (!all.empty() && std::memcmp(all.data(), padded(values).data(), all.size() * sizeof(T)) != 0)
      throw Mismatch("the kernel wrote outside its argument " + name_);
    return values;
  }

 private:
  std::vector<T> padded(const std::vector<T>& values) const {
    T canary;
    std::memset(&canary, 0x5a, sizeof canary);
    std::vector<T> all(2 * margin_ * columns_, canary);
    all.insert(all.begin() + static_cast<std::ptrdiff_t>(margin_ * columns_), values.begin(), values.end());
    return all;
  }
  sublet::Shape<Rank> padded(sublet::Shape<Rank> shape) const {
    shape[0] += 2 * margin_;
    return shape;
  }

  std::string name_;
  /// In rows. Canaries would not travel to a GPU, and their room would hide a stray from compute-sanitizer.
  std::size_t margin_ = test::on_gpu() ? 0 : Rank == 1 ? 64 : 4;
  std::size_t columns_, rows_;
  sublet::Buffer<T, Rank> whole_;
};

}  // namespace fuzz
