#include "fuzz/small/judge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/small/generator.hpp"
#include "fuzz/small/model.hpp"
#include "fuzz/small/promise.hpp"
#include "fuzz/small/record.hpp"

namespace fuzz::small {
namespace {

using namespace sublet;

/// Why a run cannot be right, if it cannot.
std::optional<std::string> objection(const Run& run, const Truth& truth, bool promised) {
  const auto unless = [&](bool right, std::string_view wrong) {
    return right ? std::nullopt : std::optional(fmt::format("{}: {}", wrong, run.message));
  };
  switch (run.ending) {
    case Ending::raced: return unless(false, "an accepted kernel races");
    case Ending::refused: return unless(!promised, "a kernel that follows the rules is refused");
    case Ending::past_limit: return unless(truth.past_limit, "no limit is passed");
    case Ending::out_of_bounds: return unless(truth.faults || truth.may_fault, "nothing is out of bounds");
    case Ending::finished: break;
  }
  if (truth.races) return "an accepted kernel races in the model";
  if (truth.faults) return "a fault goes unreported";
  return difference(truth.outputs, run.outputs);
}

Verdict verdict_of(const Run& run, const Truth& truth) {
  switch (run.ending) {
    case Ending::finished: return Verdict::agreed;
    case Ending::out_of_bounds: return Verdict::out_of_bounds;
    case Ending::past_limit: return Verdict::past_limit;
    default: return truth.races ? Verdict::racy : Verdict::unproven;
  }
}

std::string describe(const Arguments& arguments) {
  return fmt::format(
      "p, q, c = {}\nfa, fb, fc = {}\nempty is {}\nx = {}\nlists = {}\ny has {}, z {} and records {} "
      "elements",
      arguments.scalars, arguments.floats, arguments.empty_shape, arguments.x, arguments.lists,
      arguments.y.size(), arguments.z.size(), arguments.records.size() / Arguments::record_words);
}

}  // namespace

Verdict judge(Devices& devices, const Sketch& sketch, const std::vector<Schedule>& schedules) {
  const Truth truth = run_model(sketch, Rounding::twice), if_fused = run_model(sketch, Rounding::once);
  if (truth.too_long || if_fused.too_long) return Verdict::too_long;
  const bool promised = is_promised(sketch);
  const auto checked = [&](const Run& run) {
    const auto wrong = objection(run, truth, promised);
    if (wrong && objection(run, if_fused, promised)) throw Mismatch(*wrong);
    return run;
  };

  std::optional<Kernel> kernel;
  Schedule schedule{.fusion = Fusion::separate};
  const auto scheduled = [&](const Device& device) {
    return launch(device, kernel->with(schedule), sketch.arguments);
  };
  try {
    if (const auto failure = failure_of([&] { kernel = record(sketch); }))
      return verdict_of(checked(*failure), truth);
    const Run separate = checked(devices.interpret(scheduled));
    // With several errors in a launch, any may come first.
    const bool may_fail =
        truth.faults || truth.may_fault || truth.past_limit || if_fused.faults || if_fused.past_limit;
    const auto compare = [&](const Run& run) {
      if (checked(run).ending == separate.ending || may_fail) return;
      throw Mismatch(fmt::format("the schedule changes the verdict\nseparate: {}\nnow: {}", separate.message,
                                 run.message));
    };
    schedule = {.fusion = Fusion::fused};
    compare(devices.interpret(scheduled));
    for (const Schedule& each : schedules) {
      schedule = each;
      compare(devices.execute(scheduled, may_fail ? Ending::out_of_bounds : separate.ending));
    }
    return verdict_of(separate, truth);
  } catch (const std::exception& error) {
    throw Mismatch(fmt::format("{}\n{}\nschedule: {}\n{}", error.what(), describe(sketch.arguments),
                               to_string(schedule), kernel ? kernel->ir() : "no kernel was built"));
  }
}

Verdict judge(Devices& devices, std::uint64_t seed, int schedules) {
  Dice dice(~seed);
  std::vector<Schedule> drawn;
  for (int k = 0; k < schedules; ++k) drawn.push_back(random_schedule(dice));
  return judge(devices, Generator(seed, Views::any).sketch(), drawn);
}

}  // namespace fuzz::small
