#include "engine/tune/space.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "support/schedule.hpp"

namespace sublet::detail::tune {
namespace {

constexpr int max_threads = 1024;
constexpr int min_cache_block = 2, max_cache_block = 1 << 20;

template <class Field>
Schedule changed(Schedule schedule, Field Schedule::* field, std::type_identity_t<Field> value) {
  schedule.*field = std::move(value);
  return schedule;
}

}  // namespace

std::int64_t volume(const std::vector<int>& extents) {
  constexpr std::int64_t huge = std::int64_t{1} << 31;
  return std::accumulate(
      extents.begin(), extents.end(), std::int64_t{1},
      [&](std::int64_t product, int extent) { return std::clamp(product * extent, -huge, huge); });
}

SearchSpace::SearchSpace(TuningTraits traits, const TargetInfo& target)
    : traits_(std::move(traits)),
      on_gpu_(target.is_gpu()),
      warp_size_(static_cast<int>(target.subgroup_width)) {}

Schedules SearchSpace::seeds() const {
  const Schedule plain;
  return merged({register_tiles(), runs(), columns(), block_sizes(plain), unroll_changes(plain),
                 switches(plain), block_shapes(plain)});
}

Schedules SearchSpace::neighbours(const Schedule& schedule) const {
  return merged({item_changes(schedule), block_sizes(schedule), unroll_changes(schedule),
                 block_shapes(schedule), switches(schedule)});
}

Schedule SearchSpace::resolved(Schedule schedule) const {
  if (schedule.block.empty()) schedule.block = traits_.defaults.block;
  if (schedule.items.empty()) {
    schedule.items = traits_.defaults.items;
    if (schedule.layout == Layout::adjacent) schedule.layout = traits_.defaults.layout;
  }
  if (schedule.items.size() < rank())
    schedule.items.insert(schedule.items.begin(), rank() - schedule.items.size(), 1);
  if (schedule.items.empty() || schedule.items.back() == 1) schedule.layout = Layout::adjacent;
  return schedule;
}

int SearchSpace::replication(const Schedule& schedule) const {
  const int unroll = schedule.unroll != 0 ? schedule.unroll : traits_.defaults.unroll;
  const auto items =
      static_cast<int>(std::clamp<std::int64_t>(volume(resolved(schedule).items), 1, max_items));
  return items * (traits_.has_inner_loops ? std::clamp(unroll, 1, max_unroll) : 1);
}

std::int64_t SearchSpace::count(std::size_t axis) const {
  constexpr std::int64_t large = 1 << 30;
  return traits_.counts[axis] > 0 ? std::min(traits_.counts[axis], large) : large;
}

SearchSpace::Extents SearchSpace::item_steps(std::size_t axis) const {
  const std::int64_t trips = count(axis);
  Extents steps;
  for (int items = 1; items <= 32; ++items) {
    const std::int64_t idle = (items - trips % items) % items;
    // Threads that are 6 items apart share no bank of a GPU's cache.
    const bool usual =
        std::has_single_bit(static_cast<unsigned>(items)) || (items == 6 && on_gpu_ && axis + 1 == rank());
    const bool round = items <= 16 && usual && 4 * idle <= trips;
    // On a short axis a remainder wastes much of the machine, so its divisors matter.
    if (round || (trips <= 128 && idle == 0)) steps.push_back(items);
  }
  return steps;
}

bool SearchSpace::admits(const Schedule& schedule) const {
  if (volume(schedule.items) > max_items || schedule.unroll > max_unroll) return false;
  if (schedule.block.empty()) return true;
  const std::int64_t size = volume(schedule.block);
  if (on_gpu_ ? size < warp_size_ || size > max_threads : size < min_cache_block || size > max_cache_block) {
    return false;
  }
  if (schedule.block.size() == 1) return true;
  // A shape that overhangs an axis by half or more leaves most of each block idle.
  const Extents items = resolved(schedule).items;
  for (std::size_t back = 1; back <= std::min(schedule.block.size(), rank()); ++back) {
    const std::int64_t extent = schedule.block[schedule.block.size() - back];
    const std::int64_t reach = on_gpu_ ? extent * items[items.size() - back] : extent;
    if (extent > 1 && reach >= 2 * count(rank() - back)) return false;
  }
  return true;
}

Schedules SearchSpace::merged(const std::vector<Schedules>& families) const {
  Schedules all = interleave(families);
  std::erase_if(all, [this](const Schedule& schedule) { return !admits(schedule); });
  return all;
}

Schedule SearchSpace::with_items(Schedule schedule, const Extents& items) const {
  schedule.layout = items.back() == 1 ? Layout::adjacent : resolved(schedule).layout;
  schedule.items = items;
  return schedule;
}

/// Several items along the last axis: wide accesses if adjacent, more of them in flight if strided.
Schedules SearchSpace::runs() const {
  if (!varies_items()) return {};
  const Extents steps = item_steps(rank() - 1);
  Schedules result;
  for (const int length : {4, 2, 1, 8}) {
    if (std::ranges::find(steps, length) == steps.end()) continue;
    result.push_back({.items = {length}});
    if (on_gpu_ && length > 1) result.push_back({.items = {length}, .layout = Layout::strided});
  }
  return result;
}

/// Several items along one outer axis, which share the rows of a stencil and leave accesses coalesced.
Schedules SearchSpace::columns() const {
  if (!varies_items()) return {};
  Schedules result;
  for (const int length : {4, 2, 8}) {
    for (std::size_t axis = rank() - 1; axis-- > 0;) {
      if (count(axis) < length) continue;
      Extents items(rank(), 1);
      items[axis] = length;
      result.push_back({.items = items});
    }
  }
  return result;
}

/// Items along two axes at once. Through an inner loop, an a by b tile makes a + b loads serve a * b items.
Schedules SearchSpace::register_tiles() const {
  if (!varies_items() || !traits_.has_inner_loops) return {};
  constexpr double likeliest_size = 20;
  constexpr std::size_t tiles_for_each_pair = 6;
  const auto doubt = [&](const Schedule& schedule) {
    const auto size = static_cast<double>(volume(schedule.items));
    const double longest = std::ranges::max(schedule.items);
    return std::abs(std::log2(size / likeliest_size)) + 0.5 * std::log2(longest * longest / size);
  };

  std::vector<Schedules> pairs;
  for (std::size_t inner = rank(); inner-- > 0;) {
    for (std::size_t outer = inner; outer-- > 0;) {
      Schedules& tiles = pairs.emplace_back();
      for (const int rows : item_steps(outer)) {
        for (const int width : item_steps(inner)) {
          if (rows == 1 || width == 1 || rows * width > max_items) continue;
          Extents items(rank(), 1);
          items[outer] = rows;
          items[inner] = width;
          // A tile takes many registers, which small blocks pack better.
          tiles.push_back({.block = on_gpu_ ? Extents{128} : Extents{}, .items = items});
        }
      }
      std::ranges::stable_sort(tiles, {}, doubt);
      tiles.resize(std::min(tiles.size(), tiles_for_each_pair));
    }
  }
  return interleave(pairs);
}

/// One step up or down on one axis, and then a step moved from one axis to another.
Schedules SearchSpace::item_changes(const Schedule& from) const {
  if (!varies_items()) return {};
  const Extents all = resolved(from).items;
  const Extents items(all.end() - static_cast<std::ptrdiff_t>(rank()), all.end());
  const auto raised = [this](Extents extents, std::size_t axis) {
    const Extents steps = item_steps(axis);
    const auto above = std::ranges::upper_bound(steps, extents[axis]);
    if (above != steps.end()) extents[axis] = *above;
    return extents;
  };
  const auto lowered = [this](Extents extents, std::size_t axis) {
    const Extents steps = item_steps(axis);
    const auto place = std::ranges::lower_bound(steps, extents[axis]);
    if (place != steps.begin()) extents[axis] = *std::prev(place);
    return extents;
  };

  Schedules result;
  for (std::size_t axis = rank(); axis-- > 0;) {
    result.push_back(with_items(from, raised(items, axis)));
    result.push_back(with_items(from, lowered(items, axis)));
  }
  for (std::size_t up = rank(); up-- > 0;) {
    for (std::size_t down = rank(); down-- > 0;) {
      if (up != down) result.push_back(with_items(from, lowered(raised(items, up), down)));
    }
  }
  std::erase_if(result, [&](const Schedule& schedule) { return schedule.items == items; });
  return result;
}

Schedules SearchSpace::block_sizes(const Schedule& from) const {
  if (!varies_items()) return {};
  const Extents block = resolved(from).block;
  const int factor = on_gpu_ ? 2 : 4;
  Schedules result;
  for (std::size_t axis = 0; axis < block.size(); ++axis) {
    for (const int extent : {block[axis] / factor, std::min(block[axis], max_cache_block) * factor}) {
      Extents resized = block;
      resized[axis] = extent;
      if (extent >= 1) result.push_back(changed(from, &Schedule::block, resized));
    }
  }
  for (const int size : on_gpu_ ? Extents{128, 256, 512, 64, 1024} : Extents{4096, 65536, 256, 32}) {
    result.push_back(changed(from, &Schedule::block, {size}));
  }
  return result;
}

/// Blocks of about the same size that reach over outer axes, so that their items share cache lines.
Schedules SearchSpace::block_shapes(const Schedule& from) const {
  if (!varies_items() || rank() < 2) return {};
  const Schedule present = resolved(from);
  const std::int64_t size = on_gpu_ ? std::clamp<std::int64_t>(volume(present.block), 128, max_threads)
                                    : std::clamp<std::int64_t>(volume(present.block), 4096, max_cache_block);
  Extents widths = on_gpu_ ? Extents{32, 16, 64, 8} : Extents{256, 64, 1024};
  const int run = on_gpu_ ? present.items.back() : 1;
  if (const std::int64_t row = (count(rank() - 1) + run - 1) / run; row < 64) {
    widths.insert(widths.begin(), static_cast<int>(row));
  }

  Schedules result;
  for (const int width : widths) {
    const auto rows = static_cast<int>(size / width);
    result.push_back(changed(from, &Schedule::block, {rows, width}));
    if (rank() < 3 || rows < 4) continue;
    const int planes = 1 << (std::bit_width(static_cast<unsigned>(rows)) - 1) / 2;
    result.push_back(changed(from, &Schedule::block, {planes, rows / planes, width}));
  }
  return result;
}

Schedules SearchSpace::unroll_changes(const Schedule& from) const {
  if (!traits_.has_inner_loops) return {};
  const int unroll = from.unroll;
  Schedules result;
  for (const int factor :
       unroll == 0 ? Extents{4, 8, 2, 16, 1} : Extents{4 * unroll, 2 * unroll, unroll / 2}) {
    result.push_back(changed(from, &Schedule::unroll, factor));
  }
  return result;
}

Schedules SearchSpace::switches(const Schedule& from) const {
  Schedules result;
  if (traits_.can_fuse) {
    const Fusion other = from.fusion == Fusion::fused ? Fusion::separate : Fusion::fused;
    result.push_back(changed(from, &Schedule::fusion, other));
  }
  if (traits_.can_stage) {
    const Staging other = from.staging == Staging::none ? Staging::shared : Staging::none;
    result.push_back(changed(from, &Schedule::staging, other));
  }
  if (const Schedule present = resolved(from); on_gpu_ && varies_items() && present.items.back() > 1) {
    const Layout other = present.layout == Layout::adjacent ? Layout::strided : Layout::adjacent;
    result.push_back(changed(with_items(from, present.items), &Schedule::layout, other));
  }
  return result;
}

}  // namespace sublet::detail::tune
