// The contents of an argument whose type is known only at run time.
#pragma once

#include <optional>
#include <span>
#include <sublet/detail/storage.hpp>

namespace sublet::tools {

/// Borrows a buffer, a vector or a span for reading.
class Elements {
 public:
  explicit Elements(const detail::Argument& argument);

  std::span<const std::byte> bytes() const { return bytes_; }
  std::size_t size() const { return bytes_.size() / element_.size; }
  /// NaN for a struct.
  double operator[](std::size_t position) const;

  struct Difference {
    /// How many elements have other bits.
    std::size_t count = 0;
    /// Nothing for structs, and NaN if one side of some pair is NaN.
    std::optional<double> largest{};
  };
  /// `earlier` must have the same type and size.
  Difference difference_from(std::span<const std::byte> earlier) const;

 private:
  detail::ElementType element_;
  std::optional<detail::Loan> loan_;
  std::span<const std::byte> bytes_;
};

}  // namespace sublet::tools
