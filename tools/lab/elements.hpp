// The contents of an argument whose type is known only at run time.
#pragma once

#include <optional>
#include <span>
#include <sublet/detail/member.hpp>
#include <sublet/detail/storage.hpp>
#include <vector>

namespace sublet::tools {

/// Each version of an experiment has its own type information, so structs are told apart by name and size.
bool same_type(detail::ElementType a, detail::ElementType b);

/// Copies elements to row-major order. `from` starts at the lowest of them, and the strides are in bytes.
void gather(std::span<const std::byte> from, std::span<const std::size_t> extents,
            std::span<const std::ptrdiff_t> strides, std::size_t element_size, std::span<std::byte> to);

/// In row-major order.
class Elements {
 public:
  /// Borrows a buffer, a vector or a span for reading, and copies an array with strides. A number has no
  /// axes.
  explicit Elements(const detail::Argument& argument);
  /// The same elements in memory of their own, which later launches leave alone.
  Elements copy() const;

  /// Turns any complex numbers into their parts, on one more axis.
  void split_complex();

  const detail::ElementType& element() const { return element_; }
  const std::vector<std::size_t>& extents() const { return extents_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  std::size_t size() const { return bytes_.size() / element_.size; }
  /// NaN for a struct.
  double operator[](std::size_t position) const;
  /// One scalar of each element from `first` on, for as many as `values` holds.
  void read(std::size_t first, detail::Member member, std::span<double> values) const;

 private:
  Elements() = default;

  detail::ElementType element_;
  std::vector<std::size_t> extents_;
  std::optional<detail::Loan> loan_;
  std::vector<std::byte> owned_;
  std::span<const std::byte> bytes_;
};

}  // namespace sublet::tools
