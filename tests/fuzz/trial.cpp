#include "fuzz/trial.hpp"

#include <fmt/core.h>

#include <map>
#include <mutex>

#include "fuzz/generator.hpp"

namespace fuzz {
namespace {

enum class Ending : std::uint8_t { finished, refused, out_of_bounds, raced };

struct Run {
  Ending ending = Ending::finished;
  std::string message = "it ran to its end";
  std::map<std::string, std::vector<int>> outputs{};
};

template <class Action>
std::optional<Run> failure_of(Action action) {
  try {
    action();
    return std::nullopt;
  } catch (const BoundsError& error) {
    return Run{Ending::out_of_bounds, error.what()};
  } catch (const BorrowError& error) {
    // Only the words tell a race that happened from a refusal: a launch that waits can throw either.
    const std::string message = error.what();
    return Run{message.find("would race on") != std::string::npos ? Ending::refused : Ending::raced, message};
  }
}

Run run(const Device& device, const Kernel& kernel, const Problem& problem) {
  Buffer<int> a(problem.a), b(problem.b), bins(problem.bins), totals(problem.totals);
  Buffer<int, 2> m(problem.m, {problem.rows, problem.columns});
  const auto launch = [&] {
    device.launch(kernel, problem.n, problem.k, problem.c, Buffer<int>(problem.x), Buffer<int>(problem.list),
                  a, b, m, bins, totals);
  };
  const auto at_launch = failure_of(launch);
  // A launch that waits for a value can fail halfway, with a fault of its earlier loops still to come.
  if (const auto at_sync = failure_of([&] { device.sync(); })) return *at_sync;
  if (at_launch) return *at_launch;
  return {.outputs = {{"a", a.to_vector()},
                      {"b", b.to_vector()},
                      {"m", m.to_vector()},
                      {"bins", bins.to_vector()},
                      {"totals", totals.to_vector()}}};
}

void compare(const Run& expected, const Run& actual) {
  if (actual.ending != expected.ending) {
    throw Mismatch(
        fmt::format("on the interpreter: {}\non the device: {}", expected.message, actual.message));
  }
  for (const auto& [name, values] : expected.outputs) {
    const auto [wanted, found] = std::ranges::mismatch(values, actual.outputs.at(name));
    if (wanted == values.end()) continue;
    throw Mismatch(fmt::format("{}[{}] is {}, but {} on the interpreter", name, wanted - values.begin(),
                               *found, *wanted));
  }
}

std::optional<Kernel> if_accepted(std::uint64_t seed) {
  try {
    return random_kernel(seed, Borrows::checked);
  } catch (const BorrowError&) {
    return std::nullopt;
  }
}

}  // namespace

Verdict Judge::judge(std::uint64_t seed) {
  Dice dice(~seed);
  const Problem problem(dice);
  std::optional<Kernel> kernel;
  Schedule schedule;

  const auto interpret = [&](const Kernel& scheduled) {
    const std::unique_lock turn(oracle_turn_);
    return run(oracle_, scheduled, problem);
  };
  const auto execute = [&](const Kernel& scheduled, Ending expected) {
    if (device_ == oracle_) return interpret(scheduled);
    if (expected == Ending::finished) {
      const std::shared_lock turn(device_turn_);
      return run(device_, scheduled, problem);
    }
    const std::unique_lock turn(device_turn_);
    return run(device_, scheduled, problem);
  };

  try {
    kernel = if_accepted(seed);
    if (kernel) {
      const Run expected = interpret(*kernel);
      if (expected.ending == Ending::raced) throw Mismatch("an accepted kernel races: " + expected.message);
      for (int round = 0; round < schedules_; ++round) {
        // Most launches use the default, so it gets its share.
        schedule = dice.percent(20) ? Schedule{} : random_schedule(dice);
        compare(expected, execute(kernel->with(schedule), expected.ending));
      }
      if (expected.ending == Ending::finished) return Verdict::agreed;
      if (expected.ending == Ending::out_of_bounds) return Verdict::out_of_bounds;
    }
    kernel = random_kernel(seed, Borrows::waived);
    return interpret(*kernel).ending == Ending::raced ? Verdict::racy : Verdict::unproven;
  } catch (const std::exception& error) {
    throw Mismatch(fmt::format("seed {}: {}\nn = {}, k = {}, c = {}, m is {} x {}\nschedule: {}\n{}", seed,
                               error.what(), problem.n, problem.k, problem.c, problem.rows, problem.columns,
                               to_string(schedule), kernel ? kernel->ir() : "no kernel was built"));
  }
}

}  // namespace fuzz
