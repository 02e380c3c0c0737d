// What the trials of all kinds of kernel have in common.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <shared_mutex>
#include <stdexcept>
#include <sublet/sublet.hpp>

#include "fuzz/dice.hpp"

namespace fuzz {

enum class Verdict : std::uint8_t {
  agreed,         ///< accepted, free of races, and with the right results
  out_of_bounds,  ///< accepted, and rightly ended by a `BoundsError`
  past_limit,     ///< rightly rejected for its size
  racy,           ///< refused, and it does race
  unproven,       ///< refused, but no race happens on this data
  too_long,       ///< not launched
};

/// The library is wrong. The message holds what is needed to see why.
struct Mismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Ending : std::uint8_t { finished, refused, out_of_bounds, past_limit, raced };

using Outputs = std::map<std::string, std::vector<int>>;

struct Run {
  Ending ending = Ending::finished;
  std::string message = "it ran to its end";
  Outputs outputs{};
};

/// Errors that no `Ending` describes pass through.
std::optional<Run> failure_of(const std::function<void()>& action);
/// Also waits for the device.
std::optional<Run> failure_of_launch(const sublet::Device& device, const std::function<void()>& launch);
/// Describes the first element that differs.
std::optional<std::string> difference(const Outputs& expected, const Outputs& actual);

/// What a random schedule must know of a parallel loop for most of its steps to suit it.
struct LoopShape {
  int axes = 1, inner_axes = 1;
  /// Whether its items load the same elements in an inner loop, so that there are tiles to stage.
  bool shares_loads = false;
};

sublet::Schedule random_schedule(Dice& dice, const std::vector<LoopShape>& loops = {{1, 1}, {2, 1}});

/// The interpreter and the device under test. Any number of threads may use them at once.
class Devices {
 public:
  using Launch = std::function<Run(const sublet::Device&)>;

  explicit Devices(sublet::Device device) : device_(device) {}

  Run interpret(const Launch& launch);
  Run execute(const Launch& launch, Ending expected);

 private:
  sublet::Device interpreter_ = sublet::Device::open("check");
  sublet::Device device_;
  // A device's fault goes to whichever thread waits first, so a run that may fault has its device to itself.
  std::shared_mutex interpreter_turn_, device_turn_;
};

}  // namespace fuzz
