#include "runtime/graph/hazards.hpp"

#include <algorithm>
#include <ranges>

namespace sublet::detail {

bool any_alias(std::span<Storage* const> storages) {
  std::vector<ByteRange> foreign;
  for (const Storage* storage : storages) {
    if (storage->origin() != 0 && storage->size() != 0)
      foreign.push_back({storage->origin(), storage->origin() + storage->size()});
  }
  std::ranges::sort(foreign, {}, &ByteRange::begin);
  return std::ranges::adjacent_find(foreign, overlap) != foreign.end();
}

std::vector<RecordedLaunch*> drop_dead_launches(std::span<RecordedLaunch* const> launches) {
  // The bytes that the launches after the present one overwrite before they read them.
  BytesByStorage dead;
  std::vector<RecordedLaunch*> kept;
  for (RecordedLaunch* launch : std::views::reverse(launches)) {
    bool matters = launch->is_heard() || launch->can_throw();
    for (const Binding& binding : launch->bindings()) {
      const RangeSet& bytes = dead[binding.storage];
      launch->is_overwritten[binding.parameter] = bytes.contains(binding.range);
      matters = matters || !bytes.contains(launch->footprint_of(binding).written);
    }
    if (!matters) continue;
    kept.push_back(launch);
    if (launch->can_throw()) {
      dead = {};
      continue;
    }
    for (const Binding& binding : launch->bindings()) {
      // What is written and not needed is certain to be overwritten.
      const Footprint footprint = launch->footprint_of(binding);
      dead[binding.storage].add(footprint.written);
      dead[binding.storage].remove(footprint.needed);
    }
  }
  std::ranges::reverse(kept);
  return kept;
}

Hazards::Use& Hazards::gather(const Storage* storage, ByteRange range) {
  std::map<std::size_t, Use>& uses = uses_[storage];
  const auto split_at = [&](std::size_t byte) {
    const auto after = uses.lower_bound(byte);
    if (after == uses.begin() || std::prev(after)->second.end <= byte) return after;
    Use& across = std::prev(after)->second;
    const auto rest = uses.emplace_hint(after, byte, across);
    across.end = byte;
    return rest;
  };
  split_at(range.end);
  Use all{range.end};
  auto use = split_at(range.begin);
  for (; use != uses.end() && use->first < range.end; use = uses.erase(use)) {
    all.read = std::max(all.read, use->second.read);
    all.written = std::max(all.written, use->second.written);
  }
  return uses.emplace_hint(use, range.begin, all)->second;
}

std::size_t Hazards::last_conflict(const RecordedLaunch& launch) {
  std::size_t last = 0;
  for (const Binding& binding : launch.bindings()) {
    const auto [needed, written, reads] = launch.footprint_of(binding);
    if (!needed.empty()) last = std::max(last, gather(binding.storage, needed).written);
    if (written.empty()) continue;
    const Use& use = gather(binding.storage, written);
    last = std::max({last, use.read, use.written});
  }
  return last;
}

void Hazards::note(const RecordedLaunch& launch, std::size_t step) {
  const auto raise = [&](std::size_t& latest) { latest = std::max(latest, step); };
  for (const Binding& binding : launch.bindings()) {
    const auto [needed, written, reads] = launch.footprint_of(binding);
    if (!needed.empty()) raise(gather(binding.storage, needed).read);
    if (!written.empty()) raise(gather(binding.storage, written).written);
  }
}

}  // namespace sublet::detail
