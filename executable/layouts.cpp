#include "executable/layouts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "executable/lattice.hpp"

namespace sublet::detail {
namespace {

using Axis = ArgumentLayout::Axis;
using enum ArgumentLayout::Step;

static_assert(ArgumentLayout{}.order.size() == Lattice::most_axes);

ArgumentLayout row_major(std::size_t parameter, std::size_t rank, ArgumentLayout::Step outer,
                         ArgumentLayout::Step last) {
  ArgumentLayout layout{parameter, rank};
  for (std::size_t axis = 0; axis < rank; ++axis)
    layout.order[axis] = {static_cast<std::uint8_t>(axis), axis + 1 == rank ? last : outer};
  return layout;
}

Layouts for_all_buffers(const Signature& kernel, ArgumentLayout::Step last) {
  Layouts layouts;
  for (std::size_t k = 0; k < kernel.parameters.size(); ++k) {
    const std::size_t rank = kernel.parameters[k].rank;
    if (rank > (last == tight ? 1 : 0) && rank <= Lattice::most_axes)
      layouts.push_back(row_major(k, rank, any, last));
  }
  return layouts;
}

bool serves(const ArgumentLayout& planned, const ArgumentLayout& launched) {
  const auto given = launched.axes();
  auto next = given.rbegin();
  for (const Axis axis : std::views::reverse(planned.axes())) {
    if (axis.step == any) continue;
    if (axis.step == none) {
      if (std::ranges::count(given, axis) == 0) return false;
    } else if (const Axis own = *next++; own != axis && own != Axis{axis.number, tight}) {
      return false;
    }
  }
  return true;
}

}  // namespace

const ArgumentLayout* find_layout(const Layouts& layouts, std::size_t parameter) {
  const auto found = std::ranges::lower_bound(layouts, parameter, {}, &ArgumentLayout::parameter);
  return found != layouts.end() && found->parameter == parameter ? &*found : nullptr;
}

std::optional<ArgumentLayout> layout_for(std::size_t parameter, const Lattice& lattice) {
  if (is_empty(lattice) || (is_even(lattice) && spacing_of(lattice) == lattice.element_size))
    return std::nullopt;
  ArgumentLayout layout{parameter, lattice.rank};
  const auto axes = axes_by_stride(lattice);
  bool nests = true;
  std::size_t inner = lattice.element_size, whole = inner;
  for (std::size_t level = lattice.rank; level-- > 0;) {
    const std::uint8_t axis = axes[level];
    const auto stride = static_cast<std::size_t>(lattice.strides[axis]);
    if (lattice.extents[axis] == 1 || stride == 0) {
      layout.order[level] = {axis, none};
      continue;
    }
    nests = nests && lattice.strides[axis] > 0 && stride >= whole && stride % inner == 0;
    layout.order[level] = {axis, !nests ? any : stride == whole ? tight : padded};
    inner = stride;
    whole = stride * lattice.extents[axis];
  }
  return layout;
}

Layouts general_layouts(const Signature& kernel) { return for_all_buffers(kernel, any); }

Layouts row_layouts(const Signature& kernel) { return for_all_buffers(kernel, tight); }

bool serves(const Layouts& planned, const Layouts& launched) {
  const auto is_planned = [&](const ArgumentLayout& given) {
    return find_layout(planned, given.parameter) != nullptr;
  };
  return std::ranges::all_of(launched, is_planned) &&
         std::ranges::all_of(planned, [&](const ArgumentLayout& own) {
           const ArgumentLayout* given = find_layout(launched, own.parameter);
           return serves(own, given != nullptr ? *given : row_major(own.parameter, own.rank, tight, tight));
         });
}

void load_strides(const ArgumentLayout& layout, const ElementType& element, const Lattice* lattice,
                  Registers own) {
  Lattice dense{element.size, layout.rank};
  if (lattice == nullptr) {
    std::size_t stride = element.size;
    for (std::size_t axis = layout.rank; axis-- > 0; stride *= own[axis]) {
      dense.extents[axis] = own[axis];
      dense.strides[axis] = static_cast<std::ptrdiff_t>(stride);
    }
    // The extents of an empty buffer may be too large to multiply.
    if (is_empty(dense)) dense.strides = {};
    lattice = &dense;
  }
  const auto unit = static_cast<std::ptrdiff_t>(stride_unit(element));
  auto inner = static_cast<std::ptrdiff_t>(element.size);
  for (const auto [axis, step] : std::views::reverse(layout.axes())) {
    const std::ptrdiff_t stride = lattice->strides[axis];
    const std::ptrdiff_t value = step == padded                 ? stride / std::max<std::ptrdiff_t>(inner, 1)
                                 : step == any && own[axis] > 1 ? stride / unit
                                                                : 0;
    own[layout.stride(axis)] = static_cast<Bits>(value);
    inner = stride;
  }
  own[layout.span()] = span_of(*lattice) / stride_unit(element);
  own[layout.spacing()] = spacing_of(*lattice) / stride_unit(element);
}

std::string describe(const ArgumentLayout& layout) {
  std::vector<int> order;
  std::string notes;
  for (const auto [axis, step] : layout.axes()) {
    if (step != none) order.push_back(axis);
    if (step == tight) continue;
    notes += fmt::format(", axis {} {}", axis,
                         step == none     ? "stays in place"
                         : step == padded ? "skips gaps"
                                          : "has any stride");
  }
  if (order.size() < 2) return "strided" + notes;
  return (std::ranges::is_sorted(order) ? "row-major"
          : std::ranges::is_sorted(order, std::greater())
              ? "column-major"
              : fmt::format("in the order {}", fmt::join(order, ", "))) +
         notes;
}

}  // namespace sublet::detail
