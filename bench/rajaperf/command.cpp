#include "rajaperf/command.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/trials.hpp"
#include "rajaperf/report.hpp"

namespace sublet::bench {
namespace {

struct Options {
  std::string size = "default";
  std::vector<std::string> kernels;
  std::optional<std::string> csv, trials;
  bool check_only = false;
  bool no_tune = false;
  bool steps = false;
  double budget = TuneOptions().budget.count();
};

void run(const Options& options) {
  const Dataset size = options.size == size_name(Dataset::large) ? Dataset::large : Dataset::standard;
  const Stage last_stage = options.check_only ? Stage::check
                           : options.no_tune  ? Stage::time
                           : options.steps    ? Stage::steps
                                              : Stage::tune;
  const std::vector<Benchmark> benchmarks =
      options.kernels.empty() ? all_benchmarks() : select_benchmarks(options.kernels);
  std::optional<CsvFile> csv;
  if (options.csv) csv.emplace(*options.csv, size);

  // A stored winner would hide how long the search takes, and may be one of an older build.
  const TuneOptions tuning{.budget = std::chrono::duration<double>(options.budget),
                           .stored = Stored::replace};
  Device device = Device::best();
  Table table(device, size, last_stage);
  int incorrect = 0;
  for (const Benchmark& benchmark : benchmarks) {
    const Measurement measurement = measure(device, benchmark, size, last_stage, tuning);
    table.add(measurement);
    if (csv) csv->add(measurement);
    if (options.trials && measurement.tuning)
      append_trials(*options.trials, benchmark.name, measurement.tuning->report);
    if (!measurement.correct()) ++incorrect;
  }
  table.finish();
  if (incorrect > 0)
    throw std::runtime_error(fmt::format("{} of {} kernels failed", incorrect, benchmarks.size()));
}

}  // namespace

void add_rajaperf_command(CLI::App& app) {
  const auto options = std::make_shared<Options>();
  CLI::App* command =
      app.add_subcommand("rajaperf", "Check and time kernels from the RAJA Performance Suite");
  command->add_option("--size", options->size, "The suite's default problem size, or 16 times that")
      ->check(CLI::IsMember({"default", "large"}));
  command
      ->add_option("--kernels", options->kernels,
                   "Names such as Apps_FIR or FIR, or \"apps\" for the application kernels; all if left out")
      ->delimiter(',');
  command->add_option("--csv", options->csv, "Also write the results to this file")->type_name("FILE");
  auto* check_only =
      command->add_flag("--check-only", options->check_only, "Check the untuned kernels and time nothing");
  auto* no_tune = command->add_flag("--no-tune", options->no_tune, "Leave out the tuned kernels");
  command->add_option("--trials", options->trials, "Append every trial of the tuner to this file")
      ->type_name("FILE")
      ->excludes(check_only, no_tune);
  command
      ->add_flag("--steps", options->steps,
                 "Also time a plain schedule, then with noalias, then with merged items")
      ->excludes(check_only, no_tune);
  command->add_option("--budget", options->budget, "Seconds for tuning each kernel")
      ->check(CLI::PositiveNumber)
      ->excludes(check_only, no_tune);
  command->callback([options] { run(*options); });
}

}  // namespace sublet::bench
