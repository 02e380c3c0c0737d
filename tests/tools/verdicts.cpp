// The lab's verdicts of speed, on samples from a model of a busy machine. Nothing here is timed.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "lab/timing.hpp"

namespace {

using namespace sublet::tools;
using Kind = Verdict::Kind;

/// Its speed drifts by up to 2 times, and it stretches half of all samples by up to 8 times more.
class BusyMachine {
 public:
  Seconds take(Seconds time) {
    drift_ = std::clamp(drift_ * between(0.98, 1.02), 1.0, 2.0);
    return time * drift_ * between(1, 1.05) * (between(0, 1) < 0.5 ? between(1, 8) : 1);
  }

  /// How many of 1000 contests between the two give this verdict after any round from the fifth on.
  int count(Kind kind, Seconds earlier, Seconds now) {
    int count = 0;
    for (int contest = 0; contest < 1000; ++contest) {
      Samples before, after;
      bool is_given = false;
      for (int round = 1; round <= 20 && !is_given; ++round) {
        before.push_back(take(earlier));
        after.push_back(take(now));
        is_given = round >= 5 && judge(before, after).kind == kind;
      }
      count += is_given;
    }
    return count;
  }

 private:
  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(random_()) / std::mt19937::max();
  }

  std::mt19937 random_{1};
  double drift_ = 1.5;
};

constexpr Seconds millisecond{1e-3};

TEST_CASE("a busy machine makes no kernel faster or slower than its equal") {
  CHECK(BusyMachine().count(Kind::faster, millisecond, millisecond) <= 1);
}

TEST_CASE("it hides a true gain only now and then, and never turns it into a loss") {
  CHECK(BusyMachine().count(Kind::faster, 2 * millisecond, millisecond) >= 600);
  CHECK(BusyMachine().count(Kind::slower, 2 * millisecond, millisecond) == 0);
}

TEST_CASE("a quiet machine shows a change of 5%, but not one of 2%") {
  const Samples usual(15, millisecond);
  const Verdict verdict = judge(usual, Samples(15, 1.05 * millisecond));
  CHECK(verdict.kind == Kind::slower);
  CHECK(verdict.speedup == doctest::Approx(1 / 1.05));
  CHECK(judge(usual, Samples(15, 1.02 * millisecond)).kind == Kind::within_noise);
}

TEST_CASE("few samples need a wide gap, and a wider one if they scatter") {
  const auto in_ms = [](std::initializer_list<double> times) {
    Samples samples;
    for (const double time : times) samples.push_back(time * millisecond);
    return samples;
  };
  CHECK(judge(in_ms({30, 31, 30}), in_ms({20, 21, 20})).kind == Kind::faster);
  CHECK(judge(in_ms({24, 36, 28}), in_ms({10, 18, 12})).kind == Kind::within_noise);
  CHECK(judge(in_ms({900}), in_ms({400})).kind == Kind::within_noise);
  CHECK(judge(in_ms({2000}), in_ms({400})).kind == Kind::faster);
}

TEST_CASE("each round has one sample of each contender") {
  std::vector<std::size_t> turns;
  const auto sample = [&](std::size_t contender, Seconds) {
    turns.push_back(contender);
    return millisecond;
  };
  const std::vector<Samples> samples = time_in_turns({Samples(3, millisecond), {{0, 1}, {0, 2}}}, sample);
  CHECK(samples[0].size() >= 5);
  REQUIRE(turns.size() == 3 * samples[0].size());
  for (std::size_t first = 0; first < turns.size(); first += 3)
    CHECK(std::ranges::is_permutation(std::span(turns).subspan(first, 3), std::vector<std::size_t>{0, 1, 2}));
}

}  // namespace
