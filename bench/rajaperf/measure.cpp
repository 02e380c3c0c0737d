#include "rajaperf/measure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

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
        suite_(benchmark.problem(size)),
        on_cpu_(processor_of(device) == Processor::cpu),
        take_turns_(on_cpu_ && size == Dataset::standard) {}

  void run(Stage last_stage, const TuneOptions& tuning) {
    untuned(last_stage);
    if (last_stage >= Stage::time) baseline();
    if (last_stage >= Stage::tune) tuned(tuning);
    if (last_stage >= Stage::steps && result_.tuning) steps(result_.tuning->report.best);
    time_entrants();
  }

 private:
  struct Entrant {
    std::unique_ptr<Run> run;
    int repetitions;
    std::optional<double>* microseconds;
  };

  static constexpr int least_passes = 3, most_gpu_passes = 10, most_cpu_passes = 100;
  static constexpr double enough_gpu_seconds = 0.3, enough_cpu_seconds = 1.5;

  void untuned(Stage last_stage) {
    const Kernel kernel = kernel_.with(Schedule{});
    compare_elements("the untuned kernel", *random_->with_kernel(device_, kernel));

    auto run = suite_->with_kernel(device_, kernel);
    const auto before = device_.stats();
    const double first_pass = compare_checksum("the untuned kernel", *run);
    const auto after = device_.stats();
    result_.transfers = {after.uploads - before.uploads, after.bytes_uploaded - before.bytes_uploaded,
                         after.downloads - before.downloads,
                         after.bytes_downloaded - before.bytes_downloaded};
    if (last_stage >= Stage::time) enter(std::move(run), first_pass, result_.default_us);
  }

  void tuned(const TuneOptions& tuning) {
    auto run = suite_->with_kernel(device_, kernel_);
    const double seconds = seconds_taken([&] { result_.tuning = Tuning{run->tune(tuning)}; });
    result_.tuning->seconds = seconds;

    // Tuning worked on scratch copies, so the run still holds the initial data.
    check_and_enter("the tuned kernel", std::move(run), result_.tuned_us);
    // The random problem is in another size class, where a plain launch would not use the winner.
    const Kernel winner = kernel_.with(result_.tuning->report.best);
    compare_elements("the tuned kernel", *random_->with_kernel(device_, winner));
  }

  void steps(Schedule winner) {
    const auto under = [&](const Schedule& schedule) {
      return suite_->with_kernel(device_, kernel_.with(schedule));
    };
    Schedule plain{.items = {1}, .fusion = Fusion::separate, .aliasing = Aliasing::unknown};
    check_and_enter("the plain kernel", under(plain), result_.plain_us);
    plain.aliasing = Aliasing::proven;
    check_and_enter("the kernel with noalias", under(plain), result_.noalias_us);
    winner.fusion = Fusion::separate;
    check_and_enter("the merged kernel", under(winner), result_.merged_us);
  }

  void baseline() {
    const auto on_random_data = baseline_for(*random_);
    if (!on_random_data) return;
    compare_elements("the baseline", *on_random_data);
    check_and_enter("the baseline", baseline_for(*suite_), result_.baseline_us);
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

  void check_and_enter(std::string_view who, std::unique_ptr<Run> run, std::optional<double>& microseconds) {
    const double first_pass = compare_checksum(who, *run);
    enter(std::move(run), first_pass, microseconds);
  }

  // The first pass, for the checksum, has already compiled the kernel and uploaded the data.
  void enter(std::unique_ptr<Run> run, double first_pass_seconds, std::optional<double>& microseconds) {
    // The counts were chosen for GPUs. A CPU has no queue to keep full, and is shared with other programs, so
    // it takes more and shorter passes to find an undisturbed one.
    const double share =
        on_cpu_ ? std::min(1.0, enough_cpu_seconds / most_cpu_passes / first_pass_seconds) : 1;
    const auto repetitions = static_cast<int>(std::ceil(share * result_.reference.repetitions));
    entrants_.push_back({std::move(run), repetitions, &microseconds});
    if (!take_turns_) time_entrants();
  }

  // The suite's method: the fastest of several passes, each of which waits once, at its end.
  void time_entrants() {
    const int most_passes = on_cpu_ ? most_cpu_passes : most_gpu_passes;
    const double enough_seconds =
        (on_cpu_ ? enough_cpu_seconds : enough_gpu_seconds) * static_cast<double>(entrants_.size());
    double total = 0;
    for (int pass = 0; pass < least_passes || (pass < most_passes && total < enough_seconds); ++pass) {
      for (const Entrant& entrant : entrants_) {
        const double seconds = seconds_taken([&] { entrant.run->repeat(entrant.repetitions); });
        const double each = 1e6 * seconds / entrant.repetitions;
        *entrant.microseconds = std::min(each, entrant.microseconds->value_or(each));
        total += seconds;
      }
    }
    entrants_.clear();
  }

  Device& device_;
  Measurement& result_;
  Kernel kernel_;
  std::unique_ptr<Problem> random_;
  Outputs expected_;  // from the plain loop, on `random_`
  std::unique_ptr<Problem> suite_;
  bool on_cpu_;
  // So that a drift in the machine's speed hits all entrants. At the large size they may not fit together.
  bool take_turns_;
  std::vector<Entrant> entrants_;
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
