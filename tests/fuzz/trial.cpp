#include "fuzz/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

namespace fuzz {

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

sublet::Schedule random_schedule(Dice& dice) {
  sublet::Schedule schedule;
  // Most launches use the default, so it gets its share.
  if (dice.percent(20)) return schedule;
  const int block_axes = dice.between(0, 3);
  const int widest = block_axes == 1 ? 300 : block_axes == 2 ? 32 : 10;
  for (int axis = 0; axis < block_axes; ++axis) schedule.block.push_back(dice.between(1, widest));
  const int item_axes = dice.between(0, 3);
  for (int axis = 0; axis < item_axes; ++axis) schedule.items.push_back(dice.between(1, 5 - item_axes));
  schedule.unroll = dice.between(0, 4);
  if (dice.percent(50)) schedule.layout = sublet::Layout::strided;
  if (dice.percent(25)) schedule.fusion = sublet::Fusion::separate;
  if (dice.percent(30)) schedule.staging = sublet::Staging::shared;
  if (dice.percent(10)) schedule.aliasing = sublet::Aliasing::unknown;
  return schedule;
}

}  // namespace fuzz
