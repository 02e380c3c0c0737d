#include "fuzz/nests/judge.hpp"

#include <fmt/core.h>

#include "fuzz/nests/generator.hpp"

namespace fuzz::nests {
namespace {

Run run(const Device& device, const Kernel& kernel, const Problem& problem) {
  Args arguments;
  std::vector<std::function<std::vector<int>()>> readers;
  for (const Argument& add : problem.arguments) readers.push_back(add(arguments));
  const auto failure = failure_of_launch(device, [&] { device.launch(kernel, arguments); });
  Outputs outputs;
  for (std::size_t k = 0; k < readers.size(); ++k) outputs[fmt::format("arg{}", k)] = readers[k]();
  return failure.value_or(Run{.outputs = outputs});
}

}  // namespace

Verdict judge(Devices& devices, std::uint64_t seed, int schedules) {
  Dice dice(seed);
  std::optional<Problem> problem;
  Schedule schedule;
  try {
    problem = random_problem(dice);
    const Run expected =
        devices.interpret([&](const Device& device) { return run(device, problem->kernel, *problem); });
    if (expected.ending != Ending::finished && expected.ending != Ending::out_of_bounds)
      throw Mismatch(expected.message);

    for (int round = 0; round < schedules; ++round) {
      schedule = random_schedule(dice, problem->loops);
      const Run actual = devices.execute(
          [&](const Device& device) { return run(device, problem->kernel.with(schedule), *problem); },
          expected.ending);
      // Only one item faults, so even the index in the message is certain.
      if (actual.message != expected.message) {
        throw Mismatch(
            fmt::format("on the interpreter: {}\non the device: {}", expected.message, actual.message));
      }
      if (const auto wrong = difference(expected.outputs, actual.outputs)) throw Mismatch(*wrong);
    }
    return expected.ending == Ending::finished ? Verdict::agreed : Verdict::out_of_bounds;
  } catch (const std::exception& error) {
    if (!problem) throw Mismatch(fmt::format("no kernel was built: {}", error.what()));
    throw Mismatch(fmt::format("{}\n{}\nschedule: {}\n{}", error.what(), problem->description,
                               to_string(schedule), problem->kernel.ir()));
  }
}

}  // namespace fuzz::nests
