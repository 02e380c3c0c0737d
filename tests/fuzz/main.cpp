// Tests the borrow check, the bounds checks and the schedules with random kernels.
#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <atomic>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>

#include "fuzz/idioms/judge.hpp"
#include "fuzz/large/judge.hpp"
#include "fuzz/nests/judge.hpp"
#include "fuzz/small/judge.hpp"
#include "support/environment.hpp"

namespace {

using fuzz::Verdict;

struct Options {
  std::string kernels = "large";
  std::uint64_t seed = 1;
  int count = 200;
  int jobs = 1;
  int schedules = 2;
  int most_failures = 5;
};

struct Tally {
  std::map<Verdict, int> verdicts;
  int failures = 0;
};

// Fewer kernels than this, as when one seed is replayed, may lack a class by chance.
constexpr int enough_for_every_class = 100;

/// Written beforehand, since a signal handler cannot format it.
thread_local std::string last_words = "FAILED: a crash in one of the device's threads\n";

/// An access far outside an argument gets past the canaries.
void report_crash(int signal) {
  std::ignore = write(STDERR_FILENO, last_words.data(), last_words.size());
  std::signal(signal, SIG_DFL);
}

Verdict judge(fuzz::Devices& devices, std::uint64_t seed, const Options& options) {
  if (options.kernels == "large") return fuzz::large::judge(devices, seed, options.schedules);
  if (options.kernels == "nests") return fuzz::nests::judge(devices, seed, options.schedules);
  if (options.kernels == "idioms") return fuzz::idioms::judge(devices, seed, options.schedules);
  return fuzz::small::judge(devices, seed, options.schedules);
}

Tally judge_all(const sublet::Device& device, const Options& options) {
  fuzz::Devices devices(device);
  Tally tally;
  std::mutex mutex;
  std::atomic<int> next = 0;
  const auto work = [&] {
    for (int i = next++; i < options.count; i = next++) {
      const std::uint64_t seed = options.seed + static_cast<std::uint64_t>(i);
      last_words = fmt::format("FAILED seed {}: a crash\n", seed);
      try {
        const Verdict verdict = judge(devices, seed, options);
        const std::lock_guard lock(mutex);
        ++tally.verdicts[verdict];
      } catch (const fuzz::Mismatch& mismatch) {
        const std::lock_guard lock(mutex);
        fmt::print(stderr, "FAILED seed {}: {}\n", seed, mismatch.what());
        if (++tally.failures >= options.most_failures) return;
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
  fmt::print("{:6} accepted, and right on {}\n", agreed, test::device_name());
  fmt::print("{:6} out of bounds, and caught\n", stray);
  fmt::print("{:6} past a limit, and caught\n", tally.verdicts[Verdict::past_limit]);
  fmt::print("{:6} refused, and shown to race\n", racy);
  fmt::print("{:6} refused, with no race on this data\n", unproven);
  fmt::print("{:6} too long to launch\n", tally.verdicts[Verdict::too_long]);
  fmt::print("{:6} failed\n", tally.failures);
  if (tally.failures > 0) {
    fmt::print("Repeat one with --kernels {} --seed N --count 1.\n", options.kernels);
    return false;
  }
  const bool lacks_races = options.kernels != "nests" && (racy == 0 || 4 * racy < unproven);
  if (options.count >= enough_for_every_class && (agreed == 0 || stray == 0 || lacks_races)) {
    fmt::print(
        "A class is empty, or under a fifth of the refused kernels race: the run proves too little.\n");
    return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Tests random kernels on the interpreter and on the device that SUBLET_DEVICE names.");
  app.option_defaults()->always_capture_default();
  app.add_option("--kernels", options.kernels,
                 "Large ones and nests try the schedules, and small ones and idioms the proofs")
      ->check(CLI::IsMember({"large", "nests", "small", "idioms"}));
  app.add_option("--seed", options.seed, "The first kernel's seed; the others follow it");
  app.add_option("--count", options.count, "Kernels")->check(CLI::Range(1, 1'000'000'000));
  app.add_option("--jobs", options.jobs, "Threads")->check(CLI::Range(1, 1024));
  app.add_option("--schedules", options.schedules, "Schedules for each kernel")->check(CLI::Range(1, 1000));
  app.add_option("--most-failures", options.most_failures, "Stop after this many")
      ->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);

  const test::TemporaryFolder cache;
  test::isolate(cache);
  const auto device = test::open_if_present();
  if (!device) return test::exit_skipped;
  std::signal(SIGSEGV, report_crash);
  return report(judge_all(*device, options), options) ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
