#include "executable/footprints.hpp"

#include <algorithm>
#include <utility>

namespace sublet::detail {
namespace {

bool covers(ByteRange outer, ByteRange inner) {
  return inner.empty() || (outer.begin <= inner.begin && inner.end <= outer.end);
}

/// A range that is all within `a` or `b`: both if they touch, else the longer.
ByteRange merge(ByteRange a, ByteRange b) {
  if (a.begin <= b.end && b.begin <= a.end) return hull(a, b);
  return a.end - a.begin >= b.end - b.begin ? a : b;
}

bool is_whole(const Interval& values) { return values.dense && values.stride <= 1; }

std::optional<Scatter> scatter_of(const LaunchQueries::Access& store, Slots slots) {
  if (!store.listed) return std::nullopt;
  const Listed& listed = *store.listed;
  const Interval &positions = slots[listed.position], &scale = slots[listed.scale],
                 &rest = slots[listed.rest];
  const Wide width = rest.high - rest.low + 1;
  if (!slots[listed.enabled].is(1) || !positions.dense || positions.low < 0 || !scale.is_point() ||
      !is_whole(rest) || width > scale.low) {
    return std::nullopt;
  }
  const auto size = [](Wide value) { return static_cast<std::size_t>(value); };
  return Scatter{
      {listed.list, listed.type, size(positions.low), size(positions.high), size(positions.stride)},
      size(rest.low) * store.unit,
      size(scale.low) * store.unit,
      size(width) * store.unit};
}

}  // namespace

void find_footprints(const LaunchPlan& plan, Slots slots, Registers registers, bool can_fault,
                     StackMemory& memory, Assessment& assessment) {
  std::vector<Footprint>& footprints = assessment.footprints;
  // What earlier code is certain to have overwritten; and what it will have, once this statement ends.
  std::pmr::vector<std::pair<ByteRange, ByteRange>> overwritten(plan.signature.parameters.size(),
                                                                memory.resource());
  footprints.assign(overwritten.size(), {});
  assessment.scatters.assign(overwritten.size(), {});

  std::size_t statement = 0;
  for (const LaunchQueries::Access& access : plan.queries.accesses) {
    if (std::exchange(statement, access.statement) != access.statement) {
      for (auto& [now, soon] : overwritten) now = soon;
    }
    const Wide units = plan.bytes_of(access.parameter, registers) / access.unit;
    const Interval offsets = clip(slots[access.offset], 0, units - 1);
    if (offsets.empty() || slots[access.reach].is(0) || slots[access.enabled].is(0)) continue;
    const ByteRange bytes{static_cast<std::size_t>(offsets.low) * access.unit,
                          static_cast<std::size_t>(offsets.high + 1) * access.unit};

    // A fault ends loops early, and so does an error in a plan that waits.
    const bool sure_to_store = access.kind == LaunchQueries::Access::Kind::store &&
                               slots[access.reach].is(1) && slots[access.enabled].is(1) && !plan.waits &&
                               !(can_fault && access.in_serial_loop);

    // Any later access takes this back.
    Footprint& footprint = footprints[access.parameter];
    const bool is_first = footprint.needed.empty() && footprint.written.empty();
    const bool scatters = is_first && sure_to_store && slots[access.offset].within(offsets);
    assessment.scatters[access.parameter] = scatters ? scatter_of(access, slots) : std::nullopt;

    auto& [now, soon] = overwritten[access.parameter];
    if (access.kind != LaunchQueries::Access::Kind::store && !covers(now, bytes))
      footprint.needed = hull(footprint.needed, bytes);
    if (access.kind != LaunchQueries::Access::Kind::load) footprint.written = hull(footprint.written, bytes);
    const bool certain = sure_to_store && is_whole(offsets);
    if (certain) soon = merge(soon, bytes);
    if (certain && !access.in_serial_loop) now = merge(now, bytes);
  }
  for (std::size_t k = 0; k < footprints.size(); ++k) {
    Footprint& footprint = footprints[k];
    footprint.reads = !footprint.needed.empty();
    if (!covers(overwritten[k].second, footprint.written))
      footprint.needed = hull(footprint.needed, footprint.written);
  }
}

}  // namespace sublet::detail
