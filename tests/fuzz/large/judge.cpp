#include "fuzz/large/judge.hpp"

#include <fmt/core.h>

#include "fuzz/guarded.hpp"
#include "fuzz/large/generator.hpp"

namespace fuzz::large {
namespace {

Run run(const Device& device, const Kernel& kernel, const Problem& problem) {
  Guarded<int> x("x", problem.x), list("list", problem.list), a("a", problem.a), b("b", problem.b);
  Guarded<int> bins("bins", problem.bins), totals("totals", problem.totals);
  Guarded<int, 2> m("m", problem.m, {problem.rows, problem.columns});
  const auto failure = failure_of_launch(device, [&] {
    device.launch(kernel, problem.n, problem.k, problem.c, x.argument(), list.argument(), a.argument(),
                  b.argument(), m.argument(), bins.argument(), totals.argument());
  });
  const Outputs outputs{{"x", x.checked()},          {"list", list.checked()}, {"a", a.checked()},
                        {"b", b.checked()},          {"m", m.checked()},       {"bins", bins.checked()},
                        {"totals", totals.checked()}};
  return failure.value_or(Run{.outputs = outputs});
}

void compare(const Run& expected, const Run& actual) {
  if (actual.ending != expected.ending) {
    throw Mismatch(
        fmt::format("on the interpreter: {}\non the device: {}", expected.message, actual.message));
  }
  if (const auto wrong = difference(expected.outputs, actual.outputs)) throw Mismatch(*wrong);
}

}  // namespace

Verdict judge(Devices& devices, std::uint64_t seed, int schedules) {
  Dice dice(~seed);
  const Problem problem(dice);
  std::optional<Kernel> kernel;
  Schedule schedule;
  const auto plain = [&](const Device& device) { return run(device, *kernel, problem); };
  const auto scheduled = [&](const Device& device) { return run(device, kernel->with(schedule), problem); };

  try {
    if (!failure_of([&] { kernel = random_kernel(seed, Borrows::checked); })) {
      const Run expected = devices.interpret(plain);
      if (expected.ending == Ending::raced) throw Mismatch("an accepted kernel races: " + expected.message);
      if (expected.ending == Ending::past_limit) throw Mismatch(expected.message);
      for (int round = 0; round < schedules; ++round) {
        schedule = random_schedule(dice);
        compare(expected, devices.execute(scheduled, expected.ending));
      }
      if (expected.ending == Ending::finished) return Verdict::agreed;
      if (expected.ending == Ending::out_of_bounds) return Verdict::out_of_bounds;
    }
    kernel = random_kernel(seed, Borrows::waived);
    return devices.interpret(plain).ending == Ending::raced ? Verdict::racy : Verdict::unproven;
  } catch (const std::exception& error) {
    throw Mismatch(fmt::format("{}\nn = {}, k = {}, c = {}, m is {} x {}\nschedule: {}\n{}", error.what(),
                               problem.n, problem.k, problem.c, problem.rows, problem.columns,
                               to_string(schedule), kernel ? kernel->ir() : "no kernel was built"));
  }
}

}  // namespace fuzz::large
