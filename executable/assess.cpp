// Decides, from the arguments of one launch, whether it may run and which variant does.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <sublet/error.hpp>

#include "executable/footprints.hpp"
#include "executable/host_program.hpp"
#include "executable/launch_plan.hpp"
#include "executable/list_tests.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

/// A larger extent is not compiled in.
constexpr std::int64_t small_extent = 128;
constexpr Wide narrow_limit = 2 * Wide{narrow_bound};

/// Only an empty buffer can have such an extent.
void enforce_extent_limit(const Signature& kernel, std::size_t parameter, std::span<const Bits> extents) {
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] <= limit::extent) continue;
    throw ArgumentError(fmt::format(
        "{}axis {} of parameter \"{}\" has the extent {}, over the limit of 2^48\n"
        "Give the buffer smaller extents, even if it is empty.",
        heading("ArgumentError", kernel), axis, kernel.parameters[parameter].name, extents[axis]));
  }
}

/// A packed struct allows strides that its members do not.
void enforce_whole_units(const LaunchPlan& plan, Registers registers) {
  for (const LaunchQueries::Access& access : plan.queries.accesses) {
    const ArgumentLayout* layout = find_layout(plan.layouts, access.parameter);
    if (layout == nullptr) continue;
    const Parameter& parameter = plan.signature.parameters[access.parameter];
    const Bits spacing = registers[plan.inputs[access.parameter] + layout->spacing()];
    if (spacing * stride_unit(parameter.element) % access.unit == 0) continue;
    throw ArgumentError(
        fmt::format("{}parameter \"{}\" has a member of {} bytes, and its strides must be multiples of that",
                    heading("ArgumentError", plan.signature), parameter.name, access.unit));
  }
}

void throw_early_faults(const LaunchPlan& plan, Slots slots) {
  for (const LaunchQueries::EarlyFault& early : plan.queries.early_faults) {
    const Interval& index = slots[early.index];
    const Interval& extent = slots[early.extent];
    if (!slots[early.reach].is(1) || index.empty()) continue;
    const bool escapes =
        early.of_check && index.tight && extent.is_point() && (index.low < 0 || index.high >= extent.low);
    // Without a known index the kernel's own report says more.
    if (escapes || (slots[early.failed].is(1) && index.is_point() && extent.is_point())) {
      throw BoundsError(describe(plan, early.fault,
                                 static_cast<std::int64_t>(index.low < 0 ? index.low : index.high),
                                 static_cast<std::int64_t>(extent.low)));
    }
  }
}

void choose_index_width(const LaunchPlan& plan, Slots slots, Registers registers, Specialization& result) {
  result.narrow = std::ranges::all_of(plan.queries.accesses, [&](const LaunchQueries::Access& access) {
    return plan.bytes_of(access.parameter, registers) / access.unit <= narrow_limit;
  });
  for (const ScratchArray& array : plan.arrays)
    result.narrow = result.narrow && registers[array.count] <= narrow_limit;
  const Interval fits = Interval::between(-narrow_bound, narrow_bound);
  for (const LaunchQueries::Loop& loop : plan.queries.loops) {
    double items = 1;
    for (const auto& [begin, end, step, counter] : loop.axes) {
      result.narrow =
          result.narrow && slots[begin].within(fits) && slots[end].within(fits) && slots[step].within(fits);
      const Interval& values = slots[counter];
      const Wide count =
          values.empty() ? 0 : (values.high - values.low) / std::max(values.stride, Wide{1}) + 1;
      items *= static_cast<double>(count);
    }
    result.narrow = result.narrow && items <= static_cast<double>(narrow_limit);
  }
}

}  // namespace

std::int64_t size_bound(std::int64_t size, int bits) {
  if (size < 0 || size > static_cast<std::int64_t>(limit::extent)) return -1;
  const auto step =
      static_cast<std::int64_t>(std::max<Bits>(std::bit_floor(static_cast<Bits>(size)) >> (bits - 1), 1));
  return (size + step - 1) / step * step;
}

std::int64_t least_size_under(std::int64_t bound) {
  return bound <= 4 ? bound
                    : bound - static_cast<std::int64_t>(std::bit_floor(static_cast<Bits>(bound - 1)) / 2) + 1;
}

std::int64_t widest_multiple(const Signature& kernel) {
  std::size_t narrowest = 4;
  for (const Parameter& parameter : kernel.parameters) {
    const Type type = parameter.element.type;
    if (parameter.rank > 0 && (is_half(type) || type == Type::i8 || type == Type::u8))
      narrowest = std::min(narrowest, parameter.element.size);
  }
  return static_cast<std::int64_t>(16 / narrowest);
}

bool covers(const Specialization& code, const Specialization& launch) {
  const auto allows = [](const auto& assumed, const auto& found, auto implies) {
    return assumed.empty() || std::ranges::equal(assumed, found, implies);
  };
  // The width only guides the cost model.
  return code.tests_lists == launch.tests_lists && code.narrow <= launch.narrow &&
         code.aligned <= launch.aligned &&
         allows(code.kept_checks, launch.kept_checks, std::greater_equal()) &&
         allows(code.sizes, launch.sizes, std::equal_to()) &&
         allows(code.extents, launch.extents, [](std::int64_t assumed, std::int64_t found) {
           return assumed >= 0 ? found == assumed : found % assumed == 0;
         });
}

void forget_values(Specialization& specialization, const Signature& kernel) {
  const std::int64_t widest = widest_multiple(kernel);
  for (std::int64_t& extent : specialization.extents)
    extent = extent % 4 == 0 ? -std::gcd(extent, widest) : -1;
  if (std::ranges::count(specialization.kept_checks, true) != 0) specialization.kept_checks.clear();
}

void forget_sizes(Specialization& specialization, const Signature& kernel) {
  forget_values(specialization, kernel);
  // A product of narrow matrices is several times slower if it must take their rows to be unaligned.
  const std::int64_t widest = widest_multiple(kernel);
  for (std::int64_t& extent : specialization.extents) extent = extent == -widest ? extent : -1;
  if (widest == 4) specialization.extents.clear();
  specialization.sizes.clear();
  specialization.width = 0;
}

void LaunchPlan::load(std::span<const Input> arguments, Registers registers) const {
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    Register next = inputs[k];
    if (!signature.parameters[k].is_buffer()) registers[next] = arguments[k].scalar;
    for (const std::size_t extent : arguments[k].extents) registers[next++] = extent;
  }
  for (const ArgumentLayout& layout : layouts) {
    const std::size_t k = layout.parameter;
    load_strides(layout, signature.parameters[k].element, arguments[k].lattice, registers.subspan(inputs[k]));
  }
  evaluate(array_counts, registers);
}

ByteRange LaunchPlan::place_of_array(std::size_t array, Registers registers) const {
  constexpr std::size_t alignment = 256;
  ByteRange place;
  for (const auto& [count, element_size] : std::span(arrays).first(array + 1)) {
    place.begin = (place.end + alignment - 1) / alignment * alignment;
    // The host's program refuses such a count, if it comes to the array at all.
    place.end = place.begin + (registers[count] > limit::extent ? 0 : registers[count] * element_size);
  }
  return place;
}

void LaunchPlan::assess(Registers registers, Lists& contents, Assessment& assessment) const {
  for (std::size_t k = 0; k < inputs.size(); ++k)
    enforce_extent_limit(signature, k, registers.subspan(inputs[k], signature.parameters[k].rank));
  if (!layouts.empty()) enforce_whole_units(*this, registers);
  StackMemory memory;
  const auto slots = queries.ranges.run(registers, contents, memory);
  throw_early_faults(*this, slots);

  Specialization& result = assessment.specialization;
  result.kept_checks.clear();
  bool can_fault = false;
  for (const auto& [outcome, reach, harmless] : queries.decisions) {
    const bool kept = !slots[reach].is(0) && !slots[outcome].is(harmless) && !slots[outcome].empty();
    result.kept_checks.push_back(kept);
    can_fault = can_fault || (kept && harmless == 0);
  }
  result.extents.clear();
  const auto widest = static_cast<Bits>(widest_multiple(signature));
  for (const Register source : queries.extents) {
    const auto extent = static_cast<std::int64_t>(registers[source]);
    result.extents.push_back(extent >= 0 && extent <= small_extent
                                 ? extent
                                 : -static_cast<std::int64_t>(std::gcd(registers[source], widest)));
  }
  result.sizes.clear();
  for (const Register source : queries.sizes)
    result.sizes.push_back(size_bound(static_cast<std::int64_t>(registers[source]), widest > 4 ? 3 : 2));
  result.width = queries.sizes.empty() ? 0 : static_cast<std::int64_t>(registers[fixed_register::width]);
  choose_index_width(*this, slots, registers, result);
  place_list_tests(*this, registers, contents, assessment);
  find_footprints(*this, slots, registers, can_fault, memory, assessment);

  rehearse(*this, registers, contents);
}

}  // namespace sublet::detail
