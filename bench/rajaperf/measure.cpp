#include "rajaperf/measure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <exception>
#include <limits>
#include <memory>

namespace sublet::bench {
namespace {

constexpr std::string_view cuda_prefix = "cuda:";

double seconds_taken(auto action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Fused multiply-add and the grouping of sums move the last bits, and cancellation magnifies that. Random
// data is of order 1, so the bound is absolute below 1. It leaves no room for an integer to differ.
bool agrees(double actual, double expected) {
  return actual == expected || std::abs(actual - expected) <= 1e-9 * std::max(1.0, std::abs(expected));
}

// Twice, since a second repetition shows a kernel that overwrites where it should add, or the reverse.
Outputs outputs_of(Run& run) {
  run.repeat(2);
  return run.outputs();
}

class Experiment {
 public:
  Experiment(Device& device, const Benchmark& benchmark, Dataset size, Measurement& result)
      : device_(device),
        result_(result),
        kernel_(benchmark.kernel()),
        random_(benchmark.problem(Dataset::random)),
        expected_(outputs_of(*random_->with_loop())),
        suite_(benchmark.problem(size)) {}

  void run(Stage last_stage, const TuneOptions& tuning) {
    untuned(last_stage);
    if (last_stage >= Stage::time) baseline();
    if (last_stage >= Stage::tune) tuned(tuning);
    if (last_stage >= Stage::steps && result_.tuning) steps(result_.tuning->report.best);
  }

 private:
  void untuned(Stage last_stage) {
    const Kernel kernel = kernel_.with(Schedule{});
    compare_elements("the untuned kernel", *random_->with_kernel(device_, kernel));

    const auto run = suite_->with_kernel(device_, kernel);
    const auto before = device_.stats();
    const double first_pass = compare_checksum("the untuned kernel", *run);
    const auto after = device_.stats();
    result_.transfers = {after.uploads - before.uploads, after.bytes_uploaded - before.bytes_uploaded,
                         after.downloads - before.downloads,
                         after.bytes_downloaded - before.bytes_downloaded};
    if (last_stage >= Stage::time) result_.default_us = time(*run, first_pass);
  }

  void tuned(const TuneOptions& tuning) {
    const auto run = suite_->with_kernel(device_, kernel_);
    const double seconds = seconds_taken([&] { result_.tuning = Tuning{run->tune(tuning)}; });
    result_.tuning->seconds = seconds;

    // Tuning worked on scratch copies, so the run still holds the initial data.
    result_.tuned_us = time(*run, compare_checksum("the tuned kernel", *run));
    // The random problem is in another size class, where a plain launch would not use the winner.
    const Kernel winner = kernel_.with(result_.tuning->report.best);
    compare_elements("the tuned kernel", *random_->with_kernel(device_, winner));
  }

  void steps(Schedule winner) {
    const auto time_of = [&](std::string_view who, const Schedule& schedule) {
      const auto run = suite_->with_kernel(device_, kernel_.with(schedule));
      return time(*run, compare_checksum(who, *run));
    };
    Schedule plain{.items = {1}, .fusion = Fusion::separate, .aliasing = Aliasing::unknown};
    result_.plain_us = time_of("the plain kernel", plain);
    plain.aliasing = Aliasing::proven;
    result_.noalias_us = time_of("the kernel with noalias", plain);
    winner.fusion = Fusion::separate;
    result_.merged_us = time_of("the merged kernel", winner);
  }

  void baseline() {
    const auto on_random_data = baseline_for(*random_);
    if (!on_random_data) return;
    compare_elements("the baseline", *on_random_data);
    const auto run = baseline_for(*suite_);
    result_.baseline_us = time(*run, compare_checksum("the baseline", *run));
  }

  std::unique_ptr<Run> baseline_for(const Problem& problem) const {
    switch (processor_of(device_)) {
      case Processor::cpu: return problem.with_loop();
      case Processor::cuda:
        return problem.with_twin(std::stoi(std::string(device_.name()).substr(cuda_prefix.size())));
      case Processor::other: break;
    }
    return nullptr;
  }

  void compare_elements(std::string_view who, Run& run) {
    const Outputs outputs = outputs_of(run);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto [actual, expected] = std::ranges::mismatch(outputs[i], expected_[i], agrees);
      if (actual == outputs[i].end()) continue;
      result_.failures.push_back(
          fmt::format("on random data {} gives {} for element {} of output {}, and the plain loop gives {}",
                      who, *actual, actual - outputs[i].begin(), i, *expected));
    }
  }

  // Runs the suite's repetitions, and returns the seconds that they took.
  double compare_checksum(std::string_view who, Run& run) {
    const Reference& reference = result_.reference;
    const double seconds = seconds_taken([&] { run.repeat(reference.repetitions); });
    const long double checksum = run.checksum();
    if (!reference.matches(checksum)) {
      result_.failures.push_back(fmt::format("{} gives the checksum {:.15g}, and the suite {:.15g}", who,
                                             checksum, reference.checksum));
    }
    return seconds;
  }

  // The suite's method: the fastest of several passes, each of which waits once, at its end. The first
  // pass, for the checksum, has already compiled the kernel and uploaded the data.
  double time(Run& run, double first_pass_seconds) const {
    // A CPU is shared with other programs, so it takes more and shorter passes to find an undisturbed one.
    const bool on_cpu = processor_of(device_) == Processor::cpu;
    const int least_passes = 3, most_passes = on_cpu ? 100 : 10;
    const double enough_seconds = on_cpu ? 1.5 : 0.3;

    int repetitions = result_.reference.repetitions;
    if (on_cpu) {
      // The counts were chosen for GPUs, and a CPU has no queue that a long pass must keep full.
      const double share = std::min(1.0, enough_seconds / most_passes / first_pass_seconds);
      repetitions = static_cast<int>(std::ceil(share * repetitions));
    }

    double fastest = std::numeric_limits<double>::infinity(), total = 0;
    for (int pass = 0; pass < least_passes || (pass < most_passes && total < enough_seconds); ++pass) {
      const double seconds = seconds_taken([&] { run.repeat(repetitions); });
      fastest = std::min(fastest, seconds);
      total += seconds;
    }
    return 1e6 * fastest / repetitions;
  }

  Device& device_;
  Measurement& result_;
  Kernel kernel_;
  std::unique_ptr<Problem> random_;
  Outputs expected_;  // from the plain loop, on `random_`
  std::unique_ptr<Problem> suite_;
};

}  // namespace

Processor processor_of(const Device& device) {
  if (device.name() == "cpu") return Processor::cpu;
  return device.name().starts_with(cuda_prefix) ? Processor::cuda : Processor::other;
}

Measurement measure(Device& device, const Benchmark& benchmark, Dataset size, Stage last_stage,
                    const TuneOptions& tuning) {
  Measurement result;
  result.name = benchmark.name;
  try {
    result.reference = find_reference(benchmark.name, size);
    Experiment(device, benchmark, size, result).run(last_stage, tuning);
  } catch (const std::exception& error) {
    result.failures.emplace_back(error.what());
  }
  return result;
}

}  // namespace sublet::bench
