#include "engine/tune/search.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <set>
#include <thread>
#include <tuple>

#include "engine/tune/candidate.hpp"
#include "engine/tune/progress.hpp"
#include "engine/tune/space.hpp"
#include "jit/codegen/backend.hpp"
#include "support/schedule.hpp"

namespace sublet::detail::tune {
namespace {

using Outcome = Trial::Outcome;

/// What a first launch may lose to cold caches and loading.
constexpr Seconds cold_start{200e-6};
constexpr Seconds steady_launch = 25 * cold_start;
constexpr std::size_t most_leaders = 6, most_finalists = 6, least_wave = 2;
constexpr int least_rounds = 3, most_rounds = 11;

double in_microseconds(Seconds time) { return 1e6 * time.count(); }

/// Candidates that have not been compiled yet.
using Proposals = std::vector<Candidate>;

/// Whether a candidate waits its turn within the budget, or is tried whatever it costs.
enum class Urgency : std::uint8_t { optional, required };

class Search {
 public:
  Search(DeviceState& device, std::span<const Subject> subjects, Arguments arguments,
         const TuneOptions& options, Clock::time_point start)
      : device_(device),
        subjects_(subjects),
        options_(options),
        start_(start),
        progress_(subjects[0].kernel.name()),
        testbed_(device, subjects, arguments, subjects[0].kernel.with(baseline_of(subjects, 0))) {
    for (const Subject& subject : subjects) spaces_.emplace_back(subject.inspection, device.target());
  }

  TuneReport run() {
    try_baselines();
    if (searches_) {
      try_wave(given(), Urgency::optional);
      if (options_.candidates.empty()) explore();
    }
    return report(decide());
  }

 private:
  const Candidate& fastest() const { return *leaders(candidates_, 1).front(); }

  /// A long launch on a GPU varies little, so time is better spent on more candidates than on more samples.
  bool is_steady() const { return device_.target().is_gpu() && fastest().time() > steady_launch; }

  // The budget

  Seconds elapsed() const { return Clock::now() - start_; }
  Seconds sample_cost(const Candidate& candidate) const {
    return std::max(candidate.time(), Testbed::batch_time) + overhead_;
  }
  /// Before the finals must begin.
  Seconds time_left() const {
    const int rounds = is_steady() ? least_rounds : most_rounds;
    const Seconds finals = most_finalists * rounds * sample_cost(fastest());
    return options_.budget - std::min(finals, options_.budget / 4) - elapsed();
  }
  /// Of timing a candidate that is no faster than the default.
  Seconds trial_cost() const { return (is_steady() ? 1 : 2) * sample_cost(candidates_.front()); }
  Seconds trial_cost(const Proposals& wave) const { return static_cast<double>(wave.size()) * trial_cost(); }

  // What to try

  Candidate propose(std::size_t choice, const Schedule& schedule) const {
    constexpr double fixed_work = 1000, vendor_slowdown = 2.5;
    try {
      validate(schedule);
    } catch (const BuildError&) {
      return {.trial = {.choice = choice, .schedule = schedule},
              .resolved = schedule,
              .work = fixed_work};  // It will fail.
    }
    const auto operations = static_cast<double>(Program::of(subjects_[choice].kernel)->function.size());
    const double work = fixed_work + operations * spaces_[choice].replication(schedule);
    return {.trial = {.choice = choice, .schedule = schedule},
            .resolved = spaces_[choice].resolved(schedule),
            .work = schedule.compiler == Compiler::vendor ? vendor_slowdown * work : work};
  }

  bool is_fixed(std::size_t choice) const {
    return subjects_.size() > 1 && Program::schedule_of(subjects_[choice].kernel) != nullptr;
  }

  Proposals for_each_subject(auto schedules_of) const {
    std::vector<Proposals> each;
    for (std::size_t choice = 0; choice < subjects_.size(); ++choice) {
      if (is_fixed(choice) || candidates_[choice].samples.empty()) continue;
      Proposals& proposals = each.emplace_back();
      for (const Schedule& schedule : schedules_of(choice)) proposals.push_back(propose(choice, schedule));
    }
    return interleave(each);
  }

  Proposals given() const {
    return for_each_subject([this](std::size_t choice) {
      Schedules schedules = options_.candidates;
      if (const Schedule* fixed = Program::schedule_of(subjects_[choice].kernel)) schedules.push_back(*fixed);
      std::erase(schedules, Schedule{});
      return schedules;
    });
  }

  /// Loops run one after another, so what has helped each of them helps together.
  Proposals combinations() const {
    constexpr double least_gain = 0.005;
    return for_each_subject([&](std::size_t choice) {
      std::multimap<Seconds, Schedule> faster;
      for (const Candidate& each : candidates_) {
        if (each.trial.choice == choice && !each.samples.empty() &&
            each.time() < (1 - least_gain) * candidates_[choice].time())
          faster.emplace(each.time(), each.trial.schedule);
      }
      Schedules winners;
      for (auto& [time, schedule] : faster) winners.push_back(std::move(schedule));
      return Schedules{spaces_[choice].combined(winners)};
    });
  }

  /// The leader's come first. Those of the runners-up take turns after them.
  Proposals neighbours_of_leaders() const {
    std::vector<Proposals> each;
    for (const Candidate* leader : leaders(candidates_, most_leaders)) {
      const std::size_t choice = leader->trial.choice;
      Proposals& proposals = each.emplace_back();
      if (is_fixed(choice)) continue;
      for (const Schedule& near : spaces_[choice].neighbours(leader->trial.schedule))
        proposals.push_back(propose(choice, near));
    }
    Proposals result = combinations();
    std::ranges::copy(std::exchange(each.front(), {}), std::back_inserter(result));
    std::ranges::copy(interleave(each), std::back_inserter(result));
    return result;
  }

  /// A wave should keep every core compiling, yet end soon enough for later ones to learn from it.
  bool is_full(const Proposals& wave) const {
    constexpr std::size_t least = 6;
    return wave.size() >= least && (wave.size() >= 2 * cores_ || trial_cost(wave) > options_.budget / 16);
  }

  /// The first proposals that are new and affordable.
  Proposals next_wave(const Proposals& proposals) const {
    return next_wave(proposals, std::min(time_left() - trial_cost(), options_.budget / 2), SIZE_MAX);
  }
  Proposals next_wave(const Proposals& proposals, Seconds allowance, std::size_t most) const {
    const auto identity = [](const Candidate& each) {
      return std::pair(each.trial.choice, to_string(each.resolved));
    };
    std::set<std::pair<std::size_t, std::string>> seen;
    for (const Candidate& tried : candidates_) seen.insert(identity(tried));

    Proposals wave;
    for (const Candidate& proposal : proposals) {
      if (wave.size() == most || is_full(wave) || trial_cost(wave) > allowance) break;
      if (compile_cost(proposal, candidates_) > allowance) continue;
      if (seen.insert(identity(proposal)).second) wave.push_back(proposal);
    }
    return wave;
  }

  /// Returns whether there was anything to try.
  bool advance(const Proposals& proposals) {
    const std::size_t before = candidates_.size();
    try_wave(next_wave(proposals), Urgency::optional);
    return candidates_.size() > before;
  }

  void explore() {
    const Proposals seeds = for_each_subject([this](std::size_t choice) { return spaces_[choice].seeds(); });
    // Even a short search tries the cost model's next choices, if the budget can hold one round of them.
    if (elapsed() + 2 * trial_cost() < options_.budget && next_wave(seeds).empty())
      try_wave(next_wave(seeds, options_.budget - elapsed(), least_wave), Urgency::required);
    const Seconds half = time_left() / 2;
    while (time_left() > half && advance(seeds)) {
    }
    const auto calls_foreign = [](const Subject& each) { return !Program::of(each.kernel)->foreign.empty(); };
    const bool with_vendor = std::ranges::none_of(subjects_, calls_foreign) && has_vendor_compiler(device_);
    const Seconds for_vendor = with_vendor ? options_.budget / 8 : Seconds(0);
    while (time_left() > for_vendor && (advance(neighbours_of_leaders()) || advance(seeds))) {
    }
    if (!with_vendor) return;
    Proposals recompiled;
    for (const Candidate* leader : leaders(candidates_, most_finalists / 2)) {
      if (is_fixed(leader->trial.choice)) continue;
      Schedule schedule = leader->trial.schedule;
      schedule.compiler = Compiler::vendor;
      recompiled.push_back(propose(leader->trial.choice, schedule));
    }
    advance(recompiled);
  }

  // Trials

  void try_baselines() {
    Candidate& first = candidates_.emplace_back(propose(0, baseline_of(subjects_, 0)));
    const Kernel& kernel = first.kernel.emplace(subjects_[0].kernel.with(first.trial.schedule));
    const Seconds before = elapsed(), once = testbed_.run(kernel);
    overhead_ = std::max(elapsed() - before - once, Seconds(0));
    first.samples = {once};
    if (is_order_dependent(*subjects_[0].inspection.plan) || testbed_.difference()) {
      verifiable_ = false;
      first.trial.note = "results vary from run to run, so none are compared";
    }
    // The later samples also bring an idle device up to its working clock.
    const int rounds = searches_ ? 5 : 0;
    for (int round = 0; round < rounds && elapsed() + sample_cost(first) < options_.budget / 4; ++round) {
      first.samples.push_back(testbed_.sample(kernel, first.samples.back()));
    }

    Proposals others;
    for (std::size_t choice = 1; choice < subjects_.size(); ++choice) {
      others.push_back(propose(choice, baseline_of(subjects_, choice)));
    }
    try_wave(others, Urgency::required);
  }

  /// Compiling and timing never overlap, since the first would disturb the second.
  void try_wave(const Proposals& proposals, Urgency urgency) {
    for (Candidate& candidate : compile(proposals, urgency)) {
      if (candidate.kernel) {
        if (urgency == Urgency::optional && time_left() < trial_cost() / 2) continue;
        measure(candidate);
      } else if (candidate.trial.outcome != Outcome::failed) {
        continue;
      }
      candidates_.push_back(std::move(candidate));
      show_progress();
    }
  }

  std::vector<Candidate> compile(Proposals wave, Urgency urgency) const {
    std::atomic<std::size_t> next = 0, started = 0;
    const auto work = [&] {
      for (std::size_t index = next++; index < wave.size(); index = next++) {
        const Seconds needed =
            compile_cost(wave[index], candidates_) + static_cast<double>(started + 1) * trial_cost() / 2;
        if (urgency == Urgency::optional && needed > time_left()) continue;
        ++started;
        compile(wave[index]);
      }
    };
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min(cores_, wave.size())) helpers.emplace_back(work);
    work();
    helpers.clear();
    return wave;
  }

  void compile(Candidate& candidate) const try {
    const Seconds before = elapsed();
    const Kernel kernel = subjects_[candidate.trial.choice].kernel.with(candidate.trial.schedule);
    if (testbed_.prepare(kernel)) candidate.compile_time = elapsed() - before;
    candidate.kernel = kernel;
  } catch (const std::exception& error) {
    candidate.fail(error);
  }

  void measure(Candidate& candidate) try {
    const Kernel& kernel = *candidate.kernel;
    const Seconds best = fastest().time(), once = testbed_.run(kernel);
    if (verifiable_ && !is_order_dependent(*subjects_[candidate.trial.choice].inspection.plan)) {
      if (auto difference = testbed_.difference()) {
        candidate.trial.outcome = Outcome::wrong_result;
        candidate.trial.note = std::move(*difference);
        return;
      }
    }
    // Disturbances only ever add time, so it takes two slow sightings to drop what is not far behind.
    const bool steady = is_steady();
    candidate.samples = {once};
    if (!steady && once < 2 * hopeless * best + cold_start) {
      candidate.samples = {std::min(once, testbed_.sample(kernel, std::min(once, best)))};
    }
    if (candidate.time() > hopeless * best) candidate.trial.outcome = Outcome::dropped;
    while (!steady && candidate.samples.size() < 3 && candidate.time() < within_reach * best &&
           time_left() > 50 * best) {
      candidate.samples.push_back(testbed_.sample(kernel, best));
    }
  } catch (const Error& error) {
    candidate.fail(error);
  }

  // The result

  /// If the leaders were only lucky, others now lead, and those get finals of their own.
  const Candidate& decide() {
    std::vector<Candidate*> finalists = hold_finals();
    const auto is_settled = [&] { return std::ranges::find(finalists, &fastest()) != finalists.end(); };
    for (int again = 0; again < 3 && !is_settled() && elapsed() < options_.budget; ++again) {
      finalists = hold_finals();
    }
    return finalists.empty() ? candidates_.front() : simplest_of_fastest(finalists);
  }

  /// Times the leaders again, in turns, so that drift and lucky samples favour none of them.
  std::vector<Candidate*> hold_finals() {
    const std::vector<const Candidate*> leading = leaders(candidates_, most_finalists);
    const Candidate& baseline = candidates_.front();
    const bool defends = baseline.time() < hopeless * fastest().time() ||
                         most_rounds * sample_cost(baseline) < options_.budget / 20;
    std::vector<Candidate*> finalists;
    for (Candidate& candidate : candidates_) {
      if (std::ranges::count(leading, &candidate) != 0 || (defends && &candidate == &baseline)) {
        finalists.push_back(&candidate);
      }
    }

    int rounds = 0;
    for (; searches_ && candidates_.size() > 1 && rounds < most_rounds; ++rounds) {
      Seconds end = elapsed();
      for (const Candidate* finalist : finalists) end += sample_cost(*finalist);
      if (end > (rounds < least_rounds ? 1.1 : 1.0) * options_.budget) break;
      for (Candidate* finalist : finalists) sample_again(*finalist);
      std::erase_if(finalists, [](const Candidate* finalist) { return finalist->samples.empty(); });
      show_progress();
    }
    for (Candidate* finalist : finalists) {
      std::vector<Seconds>& samples = finalist->samples;
      if (rounds >= least_rounds) samples.erase(samples.begin(), samples.end() - rounds);
      finalist->trial.outcome = Outcome::timed;
    }
    return finalists;
  }

  void sample_again(Candidate& finalist) try {
    finalist.samples.push_back(testbed_.sample(*finalist.kernel, finalist.time()));
  } catch (const Error& error) {
    if (&finalist == &candidates_.front()) throw;
    finalist.fail(error);
  }

  /// Among those that noise cannot tell apart, a fixed order decides, so that searches agree.
  const Candidate& simplest_of_fastest(std::vector<Candidate*> finalists) const {
    const Candidate& best = *std::ranges::min(finalists, {}, &Candidate::time);
    const Seconds limit = best.time() * (1 + std::clamp(best.noise(), is_steady() ? 0.005 : 0.01, 0.03));
    std::erase_if(finalists, [&](const Candidate* finalist) { return finalist->time() > limit; });
    return *std::ranges::min(finalists, {}, [this](const Candidate* finalist) {
      const std::size_t choice = finalist->trial.choice;
      const Schedule& schedule = finalist->trial.schedule;
      return std::tuple(schedule != baseline_of(subjects_, choice), schedule.compiler, choice,
                        spaces_[choice].replication(schedule), schedule.block.size(), to_string(schedule));
    });
  }

  TuneReport report(const Candidate& winner) const {
    TuneReport result{.kernel = *winner.kernel,
                      .choice = winner.trial.choice,
                      .best = winner.trial.schedule,
                      .best_microseconds = in_microseconds(winner.time()),
                      .default_microseconds = in_microseconds(candidates_.front().time())};
    for (const Candidate& candidate : candidates_) {
      Trial& trial = result.trials.emplace_back(candidate.trial);
      if (!candidate.samples.empty()) trial.microseconds = in_microseconds(candidate.time());
    }
    return result;
  }

  void show_progress() const {
    progress_.show(elapsed() / options_.budget, candidates_.size(),
                   candidates_.front().time() / fastest().time());
  }

  DeviceState& device_;
  std::span<const Subject> subjects_;
  const TuneOptions& options_;
  Clock::time_point start_;
  std::size_t cores_ = std::max(std::thread::hardware_concurrency(), 1U);
  /// The interpreter follows no schedule.
  bool searches_ = !device_.target().is_interpreter();
  ProgressBar progress_;
  Testbed testbed_;
  std::deque<SearchSpace> spaces_;
  /// The subjects' baselines come first, and the very first always has a time.
  std::vector<Candidate> candidates_;
  /// What restoring the data adds to a run.
  Seconds overhead_{};
  bool verifiable_ = true;
};

}  // namespace

bool has_vendor_compiler(const DeviceState& device) {
  const TargetInfo& architecture = device.target();
  return device.target().is_gpu() && architecture.compiler != Compiler::vendor &&
         jit::vendor_available(architecture);
}

Schedule baseline_of(std::span<const Subject> subjects, std::size_t choice) {
  const Schedule* fixed = Program::schedule_of(subjects[choice].kernel);
  return fixed != nullptr && subjects.size() > 1 ? *fixed : Schedule{};
}

TuneReport search(DeviceState& device, std::span<const Subject> subjects, Arguments arguments,
                  const TuneOptions& options, Clock::time_point start) {
  return Search(device, subjects, arguments, options, start).run();
}

}  // namespace sublet::detail::tune
