#include "fuzz/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <numeric>

namespace fuzz {
namespace {

sublet::Schedule random_tiles(Dice& dice, const LoopShape& loop) {
  sublet::Schedule schedule{.unroll = dice.between(2, 16), .staging = sublet::Staging::tiles};
  if (dice.percent(60)) schedule.unroll = dice.pick<int>({2, 4, 8, 16});
  if (dice.percent(10)) return schedule;
  for (int axis = 0; axis < 2; ++axis) {
    schedule.block.push_back(dice.pick<int>({1, 2, 3, 4, 4, 8, 8, 12, 16, 16, 32}));
    // Where the items have nothing in common, a large tile would only take long to compile.
    schedule.items.push_back(loop.shares_loads ? dice.pick<int>({1, 2, 2, 3, 4, 4, 4, 8})
                                               : dice.between(1, 3));
  }
  return schedule;
}

sublet::Schedule random_blocks(Dice& dice) {
  sublet::Schedule schedule;
  if (dice.percent(25)) return schedule;
  const int block_axes = dice.between(0, 3);
  const int widest = block_axes == 1 ? 300 : block_axes == 2 ? 32 : 10;
  for (int axis = 0; axis < block_axes; ++axis) schedule.block.push_back(dice.between(1, widest));
  if (block_axes == 1 && dice.percent(50)) schedule.block = {32 << dice.between(0, 4)};
  const int item_axes = dice.between(0, 3);
  for (int axis = 0; axis < item_axes; ++axis) schedule.items.push_back(dice.between(1, 5 - item_axes));
  schedule.unroll = dice.between(0, 4);
  if (dice.percent(30)) schedule.staging = sublet::Staging::shared;
  return schedule;
}

sublet::Schedule random_steps(Dice& dice, const LoopShape& loop) {
  const bool tiles = dice.percent(loop.shares_loads ? 60 : 6);
  sublet::Schedule schedule = tiles ? random_tiles(dice, loop) : random_blocks(dice);
  if (dice.percent(50)) schedule.layout = sublet::Layout::strided;
  if (dice.percent(tiles ? 20 : 35)) {
    schedule.order.resize(dice.percent(85) ? loop.axes + dice.between(0, loop.inner_axes)
                                           : dice.between(1, 5));
    std::iota(schedule.order.begin(), schedule.order.end(), 0);
    dice.shuffle(schedule.order);
  }
  if (dice.percent(tiles ? 5 : 55))
    schedule.team = 1 << (dice.percent(90) ? dice.between(0, 8) : dice.between(9, 10));
  if (dice.percent(tiles ? 10 : 25)) schedule.parts = dice.pick<int>({1, 2, 2, 3, 4, 7, 16});
  return schedule;
}

}  // namespace

std::optional<Run> failure_of(const std::function<void()>& action) {
  // Only the words tell a limit from a fault, and a race that happened from a refusal.
  try {
    action();
    return std::nullopt;
  } catch (const sublet::BorrowError& error) {
    const std::string message = error.what();
    return Run{message.find("would race on") != std::string::npos ? Ending::refused : Ending::raced, message};
  } catch (const sublet::Error& error) {
    const std::string message = error.what();
    if (message.find("limit") != std::string::npos) return Run{Ending::past_limit, message};
    if (dynamic_cast<const sublet::BoundsError*>(&error) == nullptr) throw;
    return Run{Ending::out_of_bounds, message};
  }
}

std::optional<Run> failure_of_launch(const sublet::Device& device, const std::function<void()>& launch) {
  const auto at_launch = failure_of(launch);
  // A launch that waits for a value can fail halfway, with a fault of its earlier loops still to come.
  const auto at_sync = failure_of([&] { device.sync(); });
  return at_sync && !(at_launch && at_launch->ending == Ending::raced) ? at_sync : at_launch;
}

std::optional<std::string> difference(const Outputs& expected, const Outputs& actual) {
  for (const auto& [name, values] : expected) {
    const auto [wanted, found] = std::ranges::mismatch(values, actual.at(name));
    if (wanted != values.end())
      return fmt::format("{}[{}] is {}, and should be {}", name, wanted - values.begin(), *found, *wanted);
  }
  return std::nullopt;
}

Run Devices::interpret(const Launch& launch) {
  const std::unique_lock turn(interpreter_turn_);
  return launch(interpreter_);
}

Run Devices::execute(const Launch& launch, Ending expected) {
  if (device_ == interpreter_) return interpret(launch);
  if (expected == Ending::finished) {
    const std::shared_lock turn(device_turn_);
    return launch(device_);
  }
  const std::unique_lock turn(device_turn_);
  return launch(device_);
}

sublet::Schedule random_schedule(Dice& dice, const std::vector<LoopShape>& loops) {
  sublet::Schedule schedule;
  // Most launches use the default, so it gets its share.
  if (dice.percent(20)) return schedule;
  if (dice.percent(loops.size() > 1 ? 35 : 10)) {
    for (const LoopShape& loop : loops)
      schedule.loops.push_back(dice.percent(15) ? sublet::Schedule{} : random_steps(dice, loop));
    // Fusion changes the number of loops, so the list need not match it.
    if (dice.percent(10)) schedule.loops.resize(dice.between(1, 4));
  } else {
    schedule = random_steps(dice, dice.pick(loops));
  }
  if (dice.percent(25)) schedule.fusion = sublet::Fusion::separate;
  if (dice.percent(10)) schedule.aliasing = sublet::Aliasing::unknown;
  return schedule;
}

}  // namespace fuzz
