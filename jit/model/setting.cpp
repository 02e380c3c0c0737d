#include "jit/model/setting.hpp"

#include <algorithm>
#include <ranges>

#include "support/limits.hpp"

namespace sublet::detail {
namespace {

/// With no sizes to go by, a buffer is taken to hold 2^24 elements, and a GPU to be a large one.
constexpr std::size_t assumed_bits = 24;
constexpr std::int64_t assumed_number = 1024;
constexpr double assumed_cores = 128;

std::optional<std::int64_t> entry_for(std::size_t source, const std::vector<Register>& registers,
                                      const std::vector<std::int64_t>& entries) {
  const auto place = std::ranges::lower_bound(registers, source);
  if (entries.empty() || place == registers.end() || *place != source) return std::nullopt;
  return entries[static_cast<std::size_t>(place - registers.begin())];
}

}  // namespace

std::optional<std::int64_t> Setting::known_extent(std::size_t source) const {
  return entry_for(source, plan.queries.extents, known.extents);
}

Interval Setting::range_of(std::size_t source, Type type) const {
  if (const auto exact = known_extent(source); exact >= 0) return Interval::point(*exact);
  if (const auto bound = entry_for(source, plan.queries.sizes, known.sizes); bound >= 0)
    return Interval::between(least_size_under(*bound), *bound);
  return plan.is_extent(source) ? Interval::between(0, limit::extent) : Interval::all(type);
}

std::int64_t Setting::typical(std::size_t source) const {
  const Interval range = range_of(source, Type::i64);
  if (range.is_point()) return static_cast<std::int64_t>(range.low);
  std::int64_t round = assumed_number;
  if (range.low > 0) {
    round = static_cast<std::int64_t>(range.high);
  } else if (plan.is_extent(source)) {
    const auto parameter = std::ranges::upper_bound(plan.inputs, source) - plan.inputs.begin() - 1;
    round =
        std::int64_t{1} << std::max<std::size_t>(assumed_bits / plan.program.parameters[parameter].rank, 3);
  } else if (const auto stride = tight_stride(source)) {
    if (*stride < 4) return *stride;
    round = (*stride + 3) / 4 * 4;
  }
  const std::int64_t multiple = -known_extent(source).value_or(-1);
  return multiple >= 4 ? round : round - multiple;
}

std::optional<std::int64_t> Setting::tight_stride(std::size_t source) const {
  using enum ArgumentLayout::Step;
  for (const ArgumentLayout& layout : plan.layouts) {
    const Register first = plan.inputs[layout.parameter];
    if (source < first + layout.stride(0) || source >= first + layout.span()) continue;
    const ElementType& element = plan.program.parameters[layout.parameter].element;
    // With no more to go by, a last axis that is padded is far from contiguous.
    Wide inner = assumed_number, whole = element.size / stride_unit(element);
    for (const auto [axis, step] : std::views::reverse(layout.axes())) {
      if (source == first + layout.stride(axis))
        return static_cast<std::int64_t>(step == padded ? inner : whole);
      inner = typical(first + axis);
      whole = std::min<Wide>(whole * inner, limit::extent);
    }
  }
  return std::nullopt;
}

Interval Setting::elements_of(std::size_t parameter) const {
  const ArgumentLayout* layout = find_layout(plan.layouts, parameter);
  const auto is_tight = [](ArgumentLayout::Axis axis) { return axis.step == ArgumentLayout::Step::tight; };
  if (layout != nullptr && !std::ranges::all_of(layout->axes(), is_tight))
    return Interval::between(
        0, std::max<Wide>(range_of(plan.inputs[parameter] + layout->span(), Type::i64).high, 1));
  Interval elements = Interval::between(1, 1);
  for (std::size_t axis = 0; axis < plan.program.parameters[parameter].rank; ++axis) {
    const Interval extent = range_of(plan.inputs[parameter] + axis, Type::i64);
    elements = Interval::between(std::min<Wide>(elements.low * extent.low, INT64_MAX),
                                 std::min<Wide>(elements.high * extent.high, INT64_MAX));
  }
  return elements;
}

double Setting::typical_bytes(std::size_t parameter) const {
  if (parameter >= plan.inputs.size()) return 0;
  const Parameter& declared = plan.program.parameters[parameter];
  double bytes = static_cast<double>(declared.element.size);
  for (std::size_t axis = 0; axis < declared.rank; ++axis)
    bytes *= static_cast<double>(typical(plan.inputs[parameter] + axis));
  return bytes;
}

double Setting::cores() const {
  return known.width == 0 ? assumed_cores : std::max(static_cast<double>(known.width) / 8, 1.0);
}

ir::Value parallel_loop_of(const ir::Function& function) {
  const auto found = std::ranges::find(function.body.ops, Opcode::parallel,
                                       [&](ir::Value value) { return function[value].code; });
  return found == function.body.ops.end() ? ir::no_value : *found;
}

}  // namespace sublet::detail
