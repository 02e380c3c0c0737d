#include "jit/model/matrix_schedules.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "ir/narrow_floats.hpp"
#include "jit/model/runs.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// Those of an H200, for one multiprocessor and one cycle.
namespace card {
/// Multiplications of 16-bit factors, by four subgroups at once and by one; and of doubles.
constexpr double wide_products = 2048, products = 1300, double_products = 128;
constexpr double shared_bytes = 128, cache_bytes = 52, memory_bytes = 18.5, instructions = 3;
/// Cycles: for a load, for a barrier and what restarts after it, for a block to start, and for a launch.
constexpr double load = 1000, step = 120, start = 1500, launch = 3000;
/// And for the left factor of a wide product, which must be gathered while the units wait.
constexpr double gather = 550;
/// Instructions: for each load that a thread makes of a factor, and for each result that it writes.
constexpr double fetch = 7, result = 12;
}  // namespace card

constexpr std::int64_t largest_side = 256, most_sum_words = 128, most_stages = 6;
constexpr Wide most_workspace_bytes = Wide{32} << 20;

double real(std::int64_t number) { return static_cast<double>(number); }

std::int64_t factor_bytes(const Contraction& contraction) { return size_of(contraction.unit->factor); }
std::int64_t sum_bytes(const Contraction& contraction) {
  return size_of(contraction.unit->sum_type()) * std::ssize(contraction.variables);
}
Pair<std::int64_t> tile_of(const LoopSchedule& schedule) {
  return {schedule.block.end()[-2], schedule.block.back()};
}
std::int64_t stage_bytes(const Contraction& contraction, const LoopSchedule& schedule) {
  const auto [rows, columns] = tile_of(schedule);
  return (rows + columns) * schedule.depth * factor_bytes(contraction) * std::ssize(contraction.terms);
}

/// How a factor gets to shared memory: in the background, or by loads of `run` elements each.
struct Supply {
  bool is_copied = false;
  double run = 1;
  /// Whether its neighbours in memory lie across the sum.
  bool is_across = false;
};

Supply supply_of(const Nest& nest, const Contraction& contraction, Value factor, std::size_t side) {
  const std::vector<Value> loads = loads_behind(nest, factor, nest.root);
  if (loads.empty()) return {false, 4};
  const auto run_along = [&](Value loop, std::size_t axis) {
    const Runs runs(nest, loop, axis);
    const ir::Bounds bounds = nest[loop].bounds(axis);
    return std::min(runs.width_of(nest[loads.back()]), runs.multiple(bounds.end));
  };
  const std::int64_t along = run_along(contraction.loops.back(), 0),
                     across = run_along(nest.root, contraction.sides[side]);
  const TargetInfo& target = nest.setting.target;
  const auto rounding = ir::rounded_from(nest.function, factor);
  const bool is_plain =
      factor == loads.back() || (has_tensor_copies(target) && rounding &&
                                 rounding->format == ir::Format::tf32 && rounding->single == loads.back());
  const std::int64_t run = std::max(along, across);
  return {is_plain && has_async_copies(target) && run * factor_bytes(contraction) >= (rounding ? 16 : 4),
          std::max(real(run), 0.5), across > along};
}

/// Whether a factor must go through registers, element by element, on its way to the unit.
bool is_gathered(const Nest& nest, const Contraction& contraction, std::size_t side) {
  return !contraction.unit->reads_transposed() &&
         supply_of(nest, contraction, contraction.terms[0].factors[side], side).is_across;
}
bool is_wide(const Nest& nest, const Contraction& contraction, const LoopSchedule& schedule) {
  const auto [left, right] = contraction.terms[0].factors;
  return has_wide_products(nest.setting.target, contraction.unit) && nest[left].type == nest[right].type &&
         tile_of(schedule)[0] % (4 * slab) == 0 && !is_gathered(nest, contraction, 1);
}
Pair<std::int64_t> subgroups_of(const Nest& nest, const Contraction& contraction,
                                const LoopSchedule& schedule) {
  const Pair<std::int64_t> tile = tile_of(schedule);
  return choose_subgroups(nest.setting.target,
                          {tile, tile[0] * tile[1], is_wide(nest, contraction, schedule)});
}

}  // namespace

Wide workspace_for(const Nest& nest, const Contraction& contraction, std::int64_t parts) {
  Wide items = 1;
  for (std::size_t axis = 0; axis < nest.loop().rank(); ++axis)
    items = std::min<Wide>(items * nest.count(nest.root, axis).range.high, INT32_MAX);
  return items * parts * sum_bytes(contraction);
}

bool fills_a_tile(const Nest& nest, const Contraction& contraction) {
  return std::min({nest.count(nest.root, contraction.sides[0]).typical,
                   nest.count(nest.root, contraction.sides[1]).typical,
                   nest.count(contraction.loops.back()).typical}) >= slab;
}

std::vector<LoopSchedule> matrix_schedules(const Nest& nest, const Contraction& contraction) {
  const std::size_t rank = nest.loop().rank();
  LoopSchedule schedule{
      .kind = LoopSchedule::Kind::matrices, .block = Extents(rank, 1), .unroll = 8, .whole_unroll = 8};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(contraction.sides, axis) == 0)
      schedule.order.push_back(static_cast<std::int64_t>(axis));
  }
  schedule.order.insert(schedule.order.end(), contraction.sides.begin(), contraction.sides.end());

  // A tile may be up to four slabs too large, for the sake of wide products.
  const auto suits = [&](std::int64_t extent, std::size_t side) {
    return extent <= 4 * slab || real(extent) < 2 * nest.count(nest.root, contraction.sides[side]).typical;
  };
  const double rounds = nest.count(contraction.loops.back()).typical;
  const auto is_copied = [&](std::size_t side) {
    return supply_of(nest, contraction, contraction.terms[0].factors[side], side).is_copied;
  };
  const std::int64_t widening = is_copied(0) && is_copied(1) ? 4 * slab : largest_side;
  std::vector<LoopSchedule> all;
  for (std::int64_t rows = slab; rows <= largest_side && suits(rows, 0); rows *= 2) {
    // A width of 192 helps to give each multiprocessor a whole number of blocks. It is slower where
    // factors pass through registers.
    for (std::int64_t columns = slab; columns <= largest_side && suits(columns, 1);
         columns += std::min(columns, widening)) {
      schedule.block[rank - 2] = rows;
      schedule.block[rank - 1] = columns;
      double blocks = nest.typical_runs(contraction.loops[0]) / real(rows * columns);
      for (schedule.parts = 1; schedule.parts <= 256; schedule.parts *= 2, blocks *= 2) {
        if (schedule.parts > 1 && (blocks > 4 * nest.setting.cores() || rounds < real(64 * schedule.parts)))
          break;
        for (const std::int64_t bytes : {64, 128, 256}) {
          schedule.depth = bytes / factor_bytes(contraction);
          if (schedule.depth >= slab) all.push_back(schedule);
        }
      }
    }
  }
  return all;
}

bool fit_matrices(LoopSchedule& schedule, const Schedule& given, const Nest& nest,
                  const Contraction& contraction) {
  const TargetInfo& target = nest.setting.target;
  for (std::size_t k = 1; k <= std::min<std::size_t>(given.block.size(), 2); ++k)
    schedule.block[schedule.block.size() - k] =
        std::clamp<std::int64_t>(given.block[given.block.size() - k] / slab * slab, slab, largest_side);
  if (given.unroll != 0)
    schedule.depth = std::clamp<std::int64_t>(std::bit_floor(static_cast<unsigned>(given.unroll)),
                                              std::max(slab, contraction.unit->depth), largest_side);
  if (given.parts != 0) schedule.parts = given.parts;
  if (workspace_for(nest, contraction, schedule.parts) > most_workspace_bytes) schedule.parts = 1;

  const auto [down, across] = subgroups_of(nest, contraction, schedule);
  schedule.threads = down * across * target.subgroup_width;
  const std::int64_t sums = volume(schedule.block) * sum_bytes(contraction),
                     stage = stage_bytes(contraction, schedule);
  // A wide product is still reading one stage when the next step begins. Two blocks hide each other's start.
  const std::int64_t fewest = is_wide(nest, contraction, schedule) ? 3 : 2;
  const std::int64_t shared = room_for_tiles(target, 2) / stage;
  const double blocks =
      nest.typical_runs(contraction.loops[0]) * real(schedule.parts) / real(volume(schedule.block));
  const bool has_company = blocks > nest.setting.cores() && shared >= 3 &&
                           sums <= room_for_tiles(target, 2) &&
                           2 * (sums / 4 + 64 * schedule.threads) <= target.registers;
  const double steps =
      std::ceil(nest.count(contraction.loops.back()).typical / real(schedule.depth * schedule.parts));
  schedule.stages = std::min({has_company ? shared : room_for_tiles(target) / stage,
                              has_async_copies(target) ? most_stages : fewest,
                              static_cast<std::int64_t>(steps) + fewest - 1});
  return schedule.stages >= fewest && sums <= room_for_tiles(target) &&
         sums / 4 <= most_sum_words * schedule.threads;
}

Cost cost_of_matrices(const Nest& nest, const Contraction& contraction, const LoopSchedule& schedule,
                      std::int64_t output_axis) {
  const TargetInfo& target = nest.setting.target;
  const Pair<std::int64_t> tile = tile_of(schedule), subgroups = subgroups_of(nest, contraction, schedule);
  const bool wide = is_wide(nest, contraction, schedule);
  const double rows = real(tile[0]), columns = real(tile[1]), depth = real(schedule.depth),
               bytes = real(factor_bytes(contraction)), terms = real(std::ssize(contraction.terms)),
               threads = real(schedule.threads), parts = real(schedule.parts);
  const Pair<double> counts{nest.count(nest.root, contraction.sides[0]).typical,
                            nest.count(nest.root, contraction.sides[1]).typical};
  const double items = nest.typical_runs(contraction.loops[0]), batches = items / (counts[0] * counts[1]),
               repeats = nest.typical_runs(contraction.loops.back()) / items,
               rounds = nest.count(contraction.loops.back()).typical;
  const double blocks = batches * std::ceil(counts[0] / rows) * std::ceil(counts[1] / columns) * parts,
               steps = repeats * std::ceil(rounds / depth / parts);

  // One step of one block.
  const double rate = contraction.unit->factor == Type::f64
                          ? card::double_products
                          : (wide ? card::wide_products : card::products) * 2 / bytes;
  const double multiplying = terms * rows * columns * depth / rate;
  double shared =
      terms * depth * bytes *
      (wide ? rows / 64 * (64 + columns) : rows * real(subgroups[1]) + columns * real(subgroups[0]));
  double cached = 0, copies = 0, fetches = 0, fetched_words = 0;
  for (const Contraction::Term& term : contraction.terms) {
    for (const std::size_t side : {0, 1}) {
      const Supply supply = supply_of(nest, contraction, term.factors[side], side);
      const double elements = real(tile[side]) * depth;
      shared += elements * bytes * (supply.is_copied ? 1 : 2);
      // Rows shorter than a line waste some of it.
      cached += std::min(real(tile[side]), counts[side]) * std::max(depth * bytes, 96.0);
      if (is_gathered(nest, contraction, side)) shared += elements * 4 * real(subgroups[1 - side]);
      if (supply.is_copied)
        copies += supply.run * bytes < 16 || !has_tensor_copies(target) ? elements / supply.run : 0;
      if (supply.is_copied) continue;
      fetches += elements / supply.run;
      fetched_words += elements * std::max(bytes / 4, 1 / supply.run) / threads;
    }
  }
  const double issuing = (fetches + copies) * card::fetch / target.subgroup_width / card::instructions;
  const double step =
      std::max({multiplying, shared / card::shared_bytes, cached / card::cache_bytes, issuing});
  const double waiting =
      fetches > 0 ? card::load + issuing : card::load / real(schedule.stages - (wide ? 2 : 1));
  const double ending = rows * columns * card::result / target.subgroup_width / card::instructions;

  const double sums = rows * columns * real(sum_bytes(contraction));
  Cost cost{.registers = sums / 4 / threads + fetched_words + (wide ? 40 : 72),
            .shared_bytes = std::max(real(schedule.stages * stage_bytes(contraction, schedule)), sums)};
  const double resident =
      std::max(std::floor(std::min({static_cast<double>(target.shared_bytes) / (cost.shared_bytes + 2048),
                                    target.registers / (cost.registers * threads), 16.0})),
               1.0);
  const double each = std::ceil(blocks / nest.setting.cores());
  // Alone, a block with few subgroups leaves some of the multiprocessor's four units idle.
  const double lone_step =
      std::max({step, multiplying * 4 / std::min(threads / target.subgroup_width, 4.0), waiting}) +
      (!wide                               ? card::step
       : is_gathered(nest, contraction, 0) ? card::gather
                                           : card::step / 4);
  const double alone = card::start + repeats * card::load + steps * lone_step + 2 * ending;
  const double busy = each * (steps * step + ending), waves = std::ceil(each / resident) * alone;
  constexpr double most_registers = 255, overlap = 0.1;
  cost.instructions = (std::max(busy, waves) + overlap * std::min(busy, waves) * (resident > 1 ? 1 : 0)) *
                      (cost.registers > most_registers ? 2 : 1);
  const double traffic = batches * (counts[0] + counts[1]) * rounds * repeats * bytes * terms + items * bytes;
  cost.memory = traffic / card::memory_bytes / nest.setting.cores();
  cost.fixed = card::launch;
  // The second entry goes along the columns.
  const double passes = schedule.order.back() == output_axis ? 2 : 6;
  if (schedule.parts > 1)
    cost.fixed += card::launch + passes * items * parts * real(sum_bytes(contraction)) / card::memory_bytes /
                                     nest.setting.cores();
  return cost;
}

}  // namespace sublet::detail
