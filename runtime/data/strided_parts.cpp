// Checks what users say about strided memory, so that the rest can compute with it and not overflow.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sublet/error.hpp>

#include "executable/lattice.hpp"
#include "runtime/data/storage.hpp"
#include "runtime/device/device_state.hpp"
#include "support/interval.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> problem, Values&&... values) {
  throw ArgumentError("ArgumentError: " + fmt::format(problem, std::forward<Values>(values)...));
}

/// With no strides yet.
Lattice shaped(std::span<const std::size_t> extents, std::size_t element_size) {
  if (extents.size() > Lattice::most_axes)
    refuse("a strided array has {} axes, over the limit of {}", extents.size(), Lattice::most_axes);
  Lattice lattice{element_size, extents.size()};
  std::ranges::copy(extents, lattice.extents.begin());
  for (const std::size_t extent : extents) {
    if (extent > limit::extent)
      refuse("a strided array's extent is {}, and must be from 0 to 2^48", static_cast<std::int64_t>(extent));
  }
  // Broadcast elements take no memory, but a kernel must still be able to count them.
  Wide elements = 1;
  for (const std::size_t extent : extents) elements = std::min<Wide>(elements * extent, limit::extent + 1);
  if (elements > limit::extent)
    refuse("a strided array of {} elements is over the limit of 2^48", fmt::join(extents, " x "));
  return lattice;
}

/// An axis of one element may have any stride, as tensor libraries leave it.
void set_stride(Lattice& lattice, std::size_t axis, Wide bytes) {
  if (lattice.extents[axis] <= 1 || is_empty(lattice)) return;
  if (bytes > limit::extent || bytes < -limit::extent ||
      (bytes < 0 ? -bytes : bytes) * (lattice.extents[axis] - 1) > limit::extent) {
    refuse("axis {} of a strided array of {} elements spans more than 2^48 bytes", axis,
           fmt::join(std::span(lattice.extents).first(lattice.rank), " x "));
  }
  lattice.strides[axis] = static_cast<std::ptrdiff_t>(bytes);
}

void check_alignment(std::uintptr_t start, const Lattice& lattice, std::size_t alignment) {
  if (start % alignment != 0)
    refuse("a strided array does not start on a multiple of {} bytes, as its elements need", alignment);
  for (std::size_t axis = 0; axis < lattice.rank; ++axis) {
    if (lattice.strides[axis] % static_cast<std::ptrdiff_t>(alignment) == 0) continue;
    refuse("axis {} of a strided array steps by {} bytes, and its elements need a multiple of {}", axis,
           lattice.strides[axis], alignment);
  }
}

std::span<std::byte> memory_of(std::byte* first, const Lattice& lattice, std::size_t alignment) {
  if (is_empty(lattice)) return {first, 0};
  if (first == nullptr) refuse("a strided array was given a null pointer");
  check_alignment(reinterpret_cast<std::uintptr_t>(first), lattice, alignment);
  return {first - origin_of(lattice), span_of(lattice)};
}

void check_axis(const Lattice& lattice, std::size_t axis) {
  if (axis >= lattice.rank) refuse("a strided array of rank {} has no axis {}", lattice.rank, axis);
}

/// Some elements of the whole, of which the first lies `offset` bytes from the whole's first.
StridedPart narrowed(const StridedPart& whole, const Lattice& lattice, std::ptrdiff_t offset) {
  const std::size_t size = span_of(lattice);
  const std::size_t start =
      size == 0 ? 0 : origin_of(whole.lattice) + static_cast<std::size_t>(offset) - origin_of(lattice);
  if (whole.is_host) return {.lattice = lattice, .is_host = true, .host = whole.host.subspan(start, size)};
  return {.lattice = lattice, .part = {whole.part.storage, whole.part.offset + start, size}};
}

}  // namespace

Lattice strided_lattice(std::span<const std::size_t> extents, std::span<const std::ptrdiff_t> strides,
                        std::size_t element_size) {
  Lattice lattice = shaped(extents, element_size);
  for (std::size_t axis = 0; axis < lattice.rank; ++axis)
    set_stride(lattice, axis, Wide{strides[axis]} * element_size);
  return lattice;
}

Lattice dense_lattice(std::span<const std::size_t> extents, Major major, std::size_t element_size) {
  Lattice lattice = shaped(extents, element_size);
  Wide stride = element_size;
  for (std::size_t k = 0; k < lattice.rank && !is_empty(lattice); ++k) {
    const std::size_t axis = major == Major::column ? k : lattice.rank - 1 - k;
    set_stride(lattice, axis, stride);
    stride *= extents[axis];
  }
  return lattice;
}

Lattice pitched_lattice(std::span<const std::size_t> extents, std::size_t pitch, std::size_t element_size) {
  Lattice lattice = shaped(extents, element_size);
  if (lattice.rank < 2) refuse("a pitch needs at least two axes, and the array has {}", lattice.rank);
  if (is_empty(lattice)) return lattice;
  if (pitch / element_size < extents.back()) {
    refuse("a pitch of {} bytes is less than a row of {} elements of {} bytes\nGive the pitch in bytes.",
           pitch, extents.back(), element_size);
  }
  set_stride(lattice, lattice.rank - 1, element_size);
  Wide stride = pitch;
  for (std::size_t axis = lattice.rank - 1; axis-- > 0; stride *= extents[axis])
    set_stride(lattice, axis, stride);
  return lattice;
}

StridedPart strided_host(std::byte* first, const Lattice& lattice, std::size_t alignment) {
  return {.lattice = lattice, .is_host = true, .host = memory_of(first, lattice, alignment)};
}

StridedPart strided_wrap(const Device& device, std::byte* first, const Lattice& lattice,
                         std::size_t alignment, std::shared_ptr<const void> owner) {
  const std::span<std::byte> memory = memory_of(first, lattice, alignment);
  return {.lattice = lattice,
          .part = {std::make_shared<Storage>(Storage::Kind::wrapped, memory, &DeviceState::of(device),
                                             std::move(owner)),
                   0, memory.size()}};
}

StridedPart strided_within(const Part& part, const Lattice& lattice, std::size_t alignment) {
  if (!part.storage) refuse("the buffer has been moved from");
  const std::size_t size = span_of(lattice);
  if (size > part.size) refuse("a strided array spans {} bytes, but its buffer has only {}", size, part.size);
  check_alignment(part.offset, lattice, alignment);
  return {.lattice = lattice, .part = {part.storage, part.offset, size}};
}

StridedPart slice_axis(const StridedPart& whole, std::size_t axis, std::size_t begin, std::size_t end,
                       std::ptrdiff_t step) {
  Lattice lattice = whole.lattice;
  check_axis(lattice, axis);
  if (begin > end || end > lattice.extents[axis]) {
    throw BoundsError(fmt::format("BoundsError: {} up to {} is out of range for axis {}, of extent {}",
                                  static_cast<std::int64_t>(begin), static_cast<std::int64_t>(end), axis,
                                  lattice.extents[axis]));
  }
  if (step == 0) refuse("the step of a slice must not be 0");
  const Wide length = step < 0 ? -Wide{step} : step;
  const std::ptrdiff_t stride = std::exchange(lattice.strides[axis], 0);
  lattice.extents[axis] = static_cast<std::size_t>((end - begin + length - 1) / length);
  set_stride(lattice, axis, Wide{stride} * step);
  return narrowed(whole, lattice, stride * static_cast<std::ptrdiff_t>(step < 0 ? end - 1 : begin));
}

StridedPart drop_axis(const StridedPart& whole, std::size_t axis, std::size_t index) {
  Lattice lattice = whole.lattice;
  check_axis(lattice, axis);
  if (index >= lattice.extents[axis])
    throw_out_of_range(axis, static_cast<std::int64_t>(index), lattice.extents[axis]);
  --lattice.rank;
  for (std::size_t k = axis; k < lattice.rank; ++k) {
    lattice.extents[k] = lattice.extents[k + 1];
    lattice.strides[k] = lattice.strides[k + 1];
  }
  lattice.extents[lattice.rank] = 0;
  lattice.strides[lattice.rank] = 0;
  return narrowed(whole, lattice, whole.lattice.strides[axis] * static_cast<std::ptrdiff_t>(index));
}

StridedPart permute_axes(const StridedPart& whole, std::span<const std::size_t> axes) {
  StridedPart result = whole;
  for (std::size_t k = 0; k < whole.lattice.rank; ++k) {
    if (std::ranges::count(axes, k) != 1)
      refuse("the order {{{}}} must name each of the {} axes once", fmt::join(axes, ", "),
             whole.lattice.rank);
  }
  for (std::size_t k = 0; k < whole.lattice.rank; ++k) {
    result.lattice.extents[k] = whole.lattice.extents[axes[k]];
    result.lattice.strides[k] = whole.lattice.strides[axes[k]];
  }
  return result;
}

StridedLoan lend(const StridedPart& elements, Access access, const Device& device) {
  if (elements.is_host)
    refuse("only a buffer or wrapped memory can be lent\nCopy the host's array into a Buffer.");
  // The end of a loan copies all of its bytes back to where they came from.
  const Storage* storage = elements.part.storage.get();
  if (storage != nullptr && access != Access::read && has_gaps(elements.lattice) &&
      storage->is_copied_back_from(DeviceState::of(device))) {
    refuse("wrapped memory with gaps can be lent for writing only on the device that holds it");
  }
  Loan loan(elements.part, access == Access::read ? access : Access::write, device);
  std::byte* const first = loan.data() + origin_of(elements.lattice);
  return {std::move(loan), first};
}

}  // namespace sublet::detail
