// Tests the borrow check, the bounds checks and the schedules with random kernels.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "fuzz/trial.hpp"
#include "support/environment.hpp"

namespace {

using fuzz::Verdict;

struct Options {
  std::uint64_t seed = 1;
  int count = 200;
  int jobs = 1;
  int schedules = 2;
};

struct Tally {
  std::map<Verdict, int> verdicts;
  int failures = 0;
};

// Fewer kernels than this, as when one seed is replayed, may lack a class by chance.
constexpr int enough_for_every_class = 100;
constexpr int most_failures = 5;

Tally judge_all(const sublet::Device& device, const Options& options) {
  fuzz::Judge judge(device, options.schedules);
  Tally tally;
  std::mutex mutex;
  std::atomic<int> next = 0;
  const auto work = [&] {
    for (int i = next++; i < options.count; i = next++) {
      try {
        const Verdict verdict = judge.judge(options.seed + static_cast<std::uint64_t>(i));
        const std::lock_guard lock(mutex);
        ++tally.verdicts[verdict];
      } catch (const fuzz::Mismatch& mismatch) {
        const std::lock_guard lock(mutex);
        fmt::print(stderr, "FAILED {}\n", mismatch.what());
        if (++tally.failures >= most_failures) return;
      }
    }
  };
  std::vector<std::jthread> threads;
  for (int job = 0; job < options.jobs; ++job) threads.emplace_back(work);
  threads.clear();
  return tally;
}

bool report(Tally tally, const Options& options) {
  const int agreed = tally.verdicts[Verdict::agreed], stray = tally.verdicts[Verdict::out_of_bounds];
  const int racy = tally.verdicts[Verdict::racy], unproven = tally.verdicts[Verdict::unproven];
  fmt::print("{:6} accepted, and equal to the interpreter on {}\n", agreed, test::device_name());
  fmt::print("{:6} out of bounds, and caught on both\n", stray);
  fmt::print("{:6} refused, and shown to race\n", racy);
  fmt::print("{:6} refused, with no race on this data\n", unproven);
  fmt::print("{:6} failed\n", tally.failures);
  if (tally.failures > 0) {
    fmt::print("Repeat one with --seed N --count 1.\n");
    return false;
  }
  if (options.count >= enough_for_every_class &&
      (agreed == 0 || stray == 0 || racy == 0 || 2 * racy < unproven)) {
    fmt::print(
        "A class is empty, or under a third of the refused kernels race: the run proves too little.\n");
    return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Compares random kernels on the interpreter and on the device that SUBLET_DEVICE names.");
  app.option_defaults()->always_capture_default();
  app.add_option("--seed", options.seed, "The first kernel's seed; the others follow it");
  app.add_option("--count", options.count, "Kernels")->check(CLI::Range(1, 1'000'000'000));
  app.add_option("--jobs", options.jobs, "Threads")->check(CLI::Range(1, 1024));
  app.add_option("--schedules", options.schedules, "Schedules for each kernel")->check(CLI::Range(1, 1000));
  CLI11_PARSE(app, argc, argv);

  const test::TemporaryFolder cache;
  test::isolate(cache);
  const auto device = test::open_if_present();
  if (!device) return test::exit_skipped;
  return report(judge_all(*device, options), options) ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
