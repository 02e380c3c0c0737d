#include "lab/timing.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>

namespace sublet::tools {
namespace {

/// Smaller differences come and go with where the code happens to lie.
constexpr double margin = 1.03;
/// How often each test may take two equal kernels for different ones, were there no margin. Samples that
/// scatter are held to more, since they are looked at again after each further round.
constexpr double chance_if_steady = 0.01, chance_if_scattered = 0.0005;
/// With fewer rounds, no outcome is that unlikely, and only a wide gap counts.
constexpr std::size_t enough_rounds = 5;
constexpr double gap_if_steady = 1.25, gap_if_scattered = 4;

/// Whether most of them are close to the fastest. One sample alone cannot tell.
bool is_steady(const Samples& samples) {
  const Seconds bar = 1.1 * time_of(samples);
  const auto close =
      static_cast<std::size_t>(std::ranges::count_if(samples, [&](Seconds time) { return time <= bar; }));
  return close > 1 && 4 * close >= 3 * samples.size();
}

/// The chance that so many of the fastest samples all belong to one side. It suits a machine that interrupts
/// some samples and leaves others alone.
double chance_of_lead(const Samples& fast, const Samples& slow) {
  const Seconds bar = time_of(slow) / margin;
  const auto ahead = std::ranges::count_if(fast, [&](Seconds time) { return time < bar; });
  const auto rounds = static_cast<double>(fast.size());
  double result = 2;
  for (int k = 0; k < ahead; ++k) result *= (rounds - k) / (2 * rounds - k);
  return result;
}

/// The chance that one side wins so many rounds. It suits a machine whose speed drifts.
double chance_of_wins(const Samples& fast, const Samples& slow) {
  std::size_t losses = 0;
  for (std::size_t round = 0; round < fast.size(); ++round) losses += fast[round] * margin >= slow[round];
  double ways = 1, sum = 0;
  for (std::size_t k = 0; k <= losses; ++k) {
    sum += ways;
    ways *= static_cast<double>(fast.size() - k) / static_cast<double>(k + 1);
  }
  return 2 * std::ldexp(sum, -static_cast<int>(fast.size()));
}

bool is_faster(const Samples& fast, const Samples& slow) {
  if (time_of(fast) * margin >= time_of(slow)) return false;
  const bool steady = is_steady(fast) && is_steady(slow);
  if (std::ranges::max(fast) * gap_if_scattered < time_of(slow)) return true;
  if (fast.size() < enough_rounds) return steady && std::ranges::max(fast) * gap_if_steady < time_of(slow);
  return std::min(chance_of_lead(fast, slow), chance_of_wins(fast, slow)) <
         (steady ? chance_if_steady : chance_if_scattered);
}

/// Whether the times are this far apart, and yet there is no verdict.
bool is_open(const Samples& one, const Samples& other, double gap) {
  const Verdict verdict = judge(one, other);
  return verdict.kind == Verdict::Kind::within_noise && std::max(verdict.speedup, 1 / verdict.speedup) > gap;
}

}  // namespace

Seconds time_of(const Samples& samples) { return std::max(std::ranges::min(samples), Seconds(1e-9)); }

Verdict judge(const Samples& earlier, const Samples& now) {
  return {is_faster(now, earlier)   ? Verdict::Kind::faster
          : is_faster(earlier, now) ? Verdict::Kind::slower
                                    : Verdict::Kind::within_noise,
          time_of(earlier) / time_of(now), time_of(earlier)};
}

std::vector<Samples> time_in_turns(const Contest& contest, Sampler sample) {
  constexpr Seconds budget{0.06}, extra_budget{0.4}, slow{0.03}, too_slow_to_repeat{0.3};
  constexpr std::size_t usual_rounds = 15, most_rounds = 40;

  const std::vector<Seconds>& first = contest.first_times;
  std::vector<Samples> samples(first.size());
  const auto any_is_open = [&](double gap) {
    return std::ranges::any_of(
        contest.pairs, [&](auto pair) { return is_open(samples[pair.first], samples[pair.second], gap); });
  };
  const Seconds longest = std::ranges::max(first);
  if (longest > too_slow_to_repeat) {
    // The quick ones can still afford a time that is more than a first launch's.
    for (std::size_t k = 0; k < first.size(); ++k)
      samples[k] = {first[k] > too_slow_to_repeat ? first[k] : std::min(first[k], sample(k, first[k]))};
    if (any_is_open(gap_if_steady)) {
      for (std::size_t k = 0; k < first.size(); ++k) samples[k].push_back(sample(k, samples[k][0]));
    }
    return samples;
  }

  const std::size_t fewest = contest.pairs.empty() || longest > slow ? 3 : enough_rounds;
  const auto start = std::chrono::steady_clock::now();
  const auto goes_on = [&](std::size_t round) {
    const Seconds spent = std::chrono::steady_clock::now() - start;
    if (round < fewest || (round < usual_rounds && spent < budget)) return true;
    return round < most_rounds && spent < extra_budget && any_is_open(margin * margin);
  };
  // In a fixed order, a periodic disturbance could always fall on the same contender.
  std::vector<std::size_t> order(first.size());
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand random;
  for (std::size_t round = 0; goes_on(round); ++round) {
    std::ranges::shuffle(order, random);
    for (const std::size_t k : order)
      samples[k].push_back(sample(k, round == 0 ? first[k] : time_of(samples[k])));
  }
  return samples;
}

LoadMeter::Times LoadMeter::read() {
  Times all;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    Times one;
    std::ifstream(thread.path() / "schedstat") >> one.running >> one.waiting;
    all = {all.running + one.running, all.waiting + one.waiting};
  }
  return all;
}

bool LoadMeter::is_busy() const {
  const Times now = read();
  return 4 * (now.waiting - start_.waiting) > now.running - start_.running;
}

}  // namespace sublet::tools
