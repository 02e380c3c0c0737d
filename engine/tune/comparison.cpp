#include "engine/tune/comparison.hpp"

#include <array>
#include <cstring>
#include <limits>
#include <map>
#include <set>
#include <sublet/math.hpp>
#include <sublet/reduce.hpp>

namespace sublet::detail::tune {
namespace {

/// Finds the `Gap` of every `stride`-th scalar.
template <class T>
const Kernel& comparison_kernel() {
  // Never destroyed, since the destructors of other globals may launch.
  static const Kernel& kernel = *new Kernel(
      "compare_outputs", {.math = Math::strict},
      [](In<T> actual, In<T> expected, Const<std::int64_t> stride, Index first, Index count,
         Mut<double> norms) {
        constexpr double infinity = std::numeric_limits<double>::infinity();
        Max<double> difference, finite_difference, magnitude;
        parallel_for(count, [&](Index i) {
          const Val<T> a = actual[i * stride + first], b = expected[i * stride + first];
          if constexpr (Floating<T>) {
            const Val<double> x = cast<double>(a), y = cast<double>(b), gap = abs(x - y);
            difference.add(select(x == y || (isnan(x) && isnan(y)), 0.0, select(isnan(gap), infinity, gap)));
            finite_difference.add(select(isfinite(gap), gap, 0.0));
            magnitude.add(select(isfinite(y), abs(y), 0.0));
          } else {
            difference.add(select(a == b, 0.0, infinity));
            finite_difference.add(0.0);
            magnitude.add(0.0);
          }
        });
        norms[0] = difference.value();
        norms[1] = finite_difference.value();
        norms[2] = magnitude.value();
      });
  return kernel;
}

struct Method {
  const Kernel& kernel;
  ElementType element;
};

template <class T>
Method method() {
  return {comparison_kernel<T>(), element_of<T>()};
}

Method method_for(Type type) {
  if (type == Type::f64) return method<double>();
  if (type == Type::f32) return method<float>();
  if (type == Type::f16) return method<half>();
  if (type == Type::bf16) return method<bfloat16>();
  switch (size_of(type)) {
    case 1: return method<std::uint8_t>();
    case 2: return method<std::uint16_t>();
    case 4: return method<std::uint32_t>();
    default: return method<std::uint64_t>();
  }
}

Argument index_argument(std::size_t value) { return {.element = element_of<std::int64_t>(), .bits = value}; }

}  // namespace

std::vector<Member> members_of(const Program& program, std::size_t parameter) {
  const ElementType& element = program.parameters[parameter].element;
  if (element.type != Type::none) return {{element.type, 0}};

  // For each view of the parameter, where in an element the things that it shows begin.
  std::map<ir::Value, std::vector<std::size_t>> offsets;
  std::set<Member> members;
  const ir::Function& function = program.function;
  for (ir::Value value = 0; value < function.size(); ++value) {
    const ir::Op& op = function[value];
    if (op.code == Opcode::buffer && op.immediate == parameter) offsets[value] = {0};
    if (!ir::is_view(op.code) || !offsets.contains(op.parent())) continue;
    const std::vector<std::size_t>& outer = offsets[op.parent()];
    if (op.code != Opcode::field) {
      offsets[value] = outer;
      continue;
    }
    const std::size_t size = op.immediate >> 32, start = op.immediate & 0xffffffff;
    const std::int64_t count = op.has(ir::Role::count) ? function.constant(op.count()).value_or(1) : 1;
    for (const std::size_t base : outer) {
      for (std::size_t entry = 0; std::cmp_less(entry, count); ++entry) {
        const std::size_t offset = base + start + entry * size;
        offsets[value].push_back(offset);
        if (op.type != Type::none) members.insert({op.type, offset});
      }
    }
  }
  return {members.begin(), members.end()};
}

Comparison::Comparison(DeviceState& device)
    : device_(device),
      zeros_(sizeof(Gap) / sizeof(double)),
      norms_(device, {.kind = Argument::Kind::host_memory,
                      .writable = true,
                      .element = element_of<double>(),
                      .host = std::as_writable_bytes(std::span(zeros_))}) {}

Gap Comparison::gap(const Argument& actual, const Argument& expected, Member member) {
  const std::size_t count = actual.part->size / actual.element.size;
  if (count == 0) return {};
  const auto [kernel, scalar] = method_for(member.type);
  const std::size_t scalars = actual.part->size / scalar.size;
  const auto flattened = [&, element = scalar](const Argument& buffer) -> Argument {
    return {
        .kind = Argument::Kind::buffer, .element = element, .part = buffer.part, .extents = {&scalars, 1}};
  };
  const std::array arguments{flattened(actual),
                             flattened(expected),
                             index_argument(actual.element.size / scalar.size),
                             index_argument(member.offset / scalar.size),
                             index_argument(count),
                             norms_.argument()};
  launch_trial(device_, kernel, arguments);

  std::array<double, 3> norms{};
  std::memcpy(norms.data(), norms_.contents().data(), sizeof norms);
  return {norms[0], norms[1], norms[2]};
}

}  // namespace sublet::detail::tune
