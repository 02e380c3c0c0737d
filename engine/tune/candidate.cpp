#include "engine/tune/candidate.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace sublet::detail::tune {
namespace {

std::pair<Seconds, Seconds> terciles(std::vector<Seconds> samples) {
  std::ranges::sort(samples);
  const std::size_t last = samples.size() - 1;
  return {samples[samples.size() / 3], samples[last - samples.size() / 3]};
}

}  // namespace

Seconds Candidate::time() const { return terciles(samples).first; }

double Candidate::noise() const {
  const auto [low, high] = terciles(samples);
  return high > low ? (high - low) / (high + low) : 0;
}

void Candidate::fail(const std::exception& error) {
  trial.outcome = Trial::Outcome::failed;
  trial.note = error.what();
  samples.clear();
}

std::vector<const Candidate*> leaders(std::span<const Candidate> candidates, std::size_t limit) {
  std::multimap<Seconds, const Candidate*> ranking;
  for (const Candidate& candidate : candidates) {
    if (!candidate.samples.empty()) ranking.emplace(candidate.time(), &candidate);
  }
  std::vector<const Candidate*> result;
  for (const auto& [time, candidate] : ranking) {
    if (result.size() == limit || time > within_reach * ranking.begin()->first) break;
    result.push_back(candidate);
  }
  return result;
}

Seconds compile_cost(const Candidate& untried, std::span<const Candidate> tried) {
  constexpr Seconds guess_for_each_operation{50e-6};
  const auto distance = [&](const Candidate& other) { return std::abs(std::log(other.work / untried.work)); };
  const Candidate* nearest = nullptr;
  for (const Candidate& other : tried) {
    if (!other.compile_time) continue;
    if (nearest == nullptr || distance(other) < distance(*nearest)) nearest = &other;
  }
  return 1.25 * untried.work *
         (nearest != nullptr ? *nearest->compile_time / nearest->work : guess_for_each_operation);
}

}  // namespace sublet::detail::tune
