#include "runtime/tune/candidate.hpp"

#include <algorithm>
#include <map>

namespace sublet::detail::tune {
namespace {

/// The samples that lie `1 / part` of the way in from each end.
std::pair<Seconds, Seconds> quantiles(std::vector<Seconds> samples, std::size_t part) {
  std::ranges::sort(samples);
  const std::size_t last = samples.size() - 1;
  return {samples[last / part], samples[last - last / part]};
}

}  // namespace

Seconds Candidate::time() const {
  const auto [low, high] = quantiles(samples, 2);
  return (low + high) / 2;
}

double Candidate::noise() const {
  const auto [low, high] = quantiles(samples, 4);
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

}  // namespace sublet::detail::tune
