// How the tuner ranks candidates, and what it expects of untried ones, given their times.
#include <doctest/doctest.h>

#include "engine/tune/candidate.hpp"

namespace sublet::test {
namespace {

using namespace detail::tune;

Candidate timed(std::initializer_list<double> samples) {
  Candidate candidate{.trial = {}};
  for (const double sample : samples) candidate.samples.emplace_back(sample);
  return candidate;
}

TEST_CASE("ranking: one lucky sample does not put a slow candidate first") {
  const std::vector candidates{timed({2, 0.1, 2}), timed({1, 1, 1})};
  CHECK(leaders(candidates, 2) == std::vector{&candidates[1]});
}

TEST_CASE("ranking: disturbed samples do not put a fast candidate last") {
  const std::vector candidates{timed({1.1, 1.1, 1.1, 1.1, 1.1}), timed({1, 5, 1, 9, 7})};
  CHECK(leaders(candidates, 2) == std::vector{&candidates[1], &candidates[0]});
}

TEST_CASE("ranking: equal candidates keep their order, and one that failed has no place") {
  const std::vector candidates{timed({}), timed({1, 1, 1}), timed({1, 1, 1})};
  CHECK(leaders(candidates, 3) == std::vector{&candidates[1], &candidates[2]});
}

TEST_CASE("ranking: the cost of a compilation follows the nearest one that missed the cache") {
  const auto compiled = [](double work, std::optional<Seconds> time = {}) {
    return Candidate{.trial = {}, .work = work, .compile_time = time};
  };
  const std::vector tried{compiled(1000, Seconds(0.1)), compiled(10'000, Seconds(0.2)), compiled(40'000)};
  const auto cost = [&](double work) { return compile_cost(compiled(work), tried).count(); };
  CHECK(cost(2000) == doctest::Approx(1.25 * 0.2));
  CHECK(cost(40'000) == doctest::Approx(1.25 * 0.8));
  CHECK(compile_cost(compiled(2000), {}) > compile_cost(compiled(1000), {}));
}

}  // namespace
}  // namespace sublet::test
