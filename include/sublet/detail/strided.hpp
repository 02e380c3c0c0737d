// The untyped calls behind strided arguments. Each throws an `ArgumentError` for what it cannot describe.
#pragma once

#include <array>
#include <sublet/detail/storage.hpp>

namespace sublet::detail {

/// Where the elements of an array lie, counted from the one whose subscripts are all 0.
struct Lattice {
  static constexpr std::size_t most_axes = 8;

  std::size_t element_size = 0, rank = 0;
  std::array<std::size_t, most_axes> extents{};
  /// In bytes, since a pitch need not hold a whole number of structs.
  std::array<std::ptrdiff_t, most_axes> strides{};

  bool operator==(const Lattice&) const = default;
};

/// An array with strides, and the bytes from its lowest element to the end of its highest.
struct StridedPart {
  Lattice lattice;
  /// Whether those are `host`, which a launch treats as it does a span. Else they are `part`.
  bool is_host = false;
  Part part{};
  std::span<std::byte> host{};

  /// Released programs fix the size of an `Argument`, so one of this kind keeps the address in its `bits`.
  static const StridedPart& of(const Argument& strided) {
    return *std::bit_cast<const StridedPart*>(std::uintptr_t{strided.bits});
  }
  /// It borrows from this object.
  Argument as_argument(const ElementType& element, bool writable) const {
    return {.kind = Argument::Kind::strided,
            .writable = writable,
            .element = element,
            .bits = std::bit_cast<std::uintptr_t>(this),
            .part = is_host ? nullptr : &part,
            .extents = {lattice.extents.data(), lattice.rank},
            .host = host};
  }
};

/// Which axis of an array without gaps is contiguous: the last, or the first.
enum class Major : std::uint8_t { row, column };

/// From one stride in elements for each extent.
SUBLET_API Lattice strided_lattice(std::span<const std::size_t> extents,
                                   std::span<const std::ptrdiff_t> strides, std::size_t element_size);
SUBLET_API Lattice dense_lattice(std::span<const std::size_t> extents, Major major, std::size_t element_size);
/// Row-major, with `pitch` bytes from one row to the next.
SUBLET_API Lattice pitched_lattice(std::span<const std::size_t> extents, std::size_t pitch,
                                   std::size_t element_size);

// In these, `first` is the element whose subscripts are all 0, and `alignment` is that of an element.

SUBLET_API StridedPart strided_host(std::byte* first, const Lattice& lattice, std::size_t alignment);
/// As `wrap`. An `owner` is kept until nothing refers to the memory, and the launches that use it have ended.
SUBLET_API StridedPart strided_wrap(const Device& device, std::byte* first, const Lattice& lattice,
                                    std::size_t alignment, std::shared_ptr<const void> owner = nullptr);
/// Its lowest element is the part's first.
SUBLET_API StridedPart strided_within(const Part& part, const Lattice& lattice, std::size_t alignment);

/// Every `step`th of the subscripts from `begin` up to `end`. A negative step starts from the last of them.
SUBLET_API StridedPart slice_axis(const StridedPart& whole, std::size_t axis, std::size_t begin,
                                  std::size_t end, std::ptrdiff_t step);
/// The elements with one subscript on an axis, which the result lacks.
SUBLET_API StridedPart drop_axis(const StridedPart& whole, std::size_t axis, std::size_t index);
/// Axis `k` of the result is `axes[k]` of the whole.
SUBLET_API StridedPart permute_axes(const StridedPart& whole, std::span<const std::size_t> axes);

struct StridedLoan {
  Loan loan;
  /// The element whose subscripts are all 0.
  std::byte* first = nullptr;
};
/// Borrows the elements of a buffer on a device, for another library.
SUBLET_API StridedLoan lend(const StridedPart& elements, Access access, const Device& device);

}  // namespace sublet::detail
