#include <sstream>

#include "support/test.hpp"

TEST_SUITE_BEGIN("tuning");

namespace {

// Listed candidates under a budget that cannot run out make the trials the same on any machine.
const TuneOptions few{.budget = std::chrono::minutes(10),
                      .stored = Stored::replace,
                      .candidates = {{.items = {3}}, {.block = {96}, .items = {2}}}};

Kernel adder(const std::string& name, int amount) {
  return Kernel(name, [&](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] += amount; }); });
}

std::ptrdiff_t count_of(const TuneReport& report, Trial::Outcome outcome) {
  return std::ranges::count(report.trials, outcome, &Trial::outcome);
}

/// Whole periods of a sine, so that the sum is zero but for rounding.
template <class T>
Buffer<T> wave() {
  constexpr int length = 1 << 17;
  return filled<T>(length, [](int i) { return std::sin(10 * M_PI * i / length); });
}

enum class Way : uint8_t { serial, reducer, atomic, scan };

/// Leaves in `y[0]` the dot product of `x` and `w`, plus `error`.
template <class T>
Kernel dot_product(Way way, double error = 0) {
  return Kernel("dot", [&](In<T> x, In<T> w, Mut<T> spare, Mut<T> y) {
    const Index n = x.size();
    y[0] = 0;
    if (way == Way::serial) {
      serial_for(n, [&](Index i) { y[0] += x[i] * w[i]; });
    } else if (way == Way::reducer) {
      Sum<T> sum;
      parallel_for(n, [&](Index i) { sum += x[i] * w[i]; });
      y[0] = sum.value();
    } else if (way == Way::atomic) {
      parallel_for(n, [&](Index i) { atomic_add(y[0], x[i] * w[i]); });
    } else {
      parallel_for(n, [&](Index i) { spare[i] = x[i] * w[i]; });
      inclusive_scan(spare, spare);
      y[0] = spare[n - 1];
    }
    y[0] += error;
    parallel_for(n, [&](Index i) { spare[i] = 0; });
  });
}

}  // namespace

TEST_CASE("tuning leaves the caller's data alone, and starts each trial from it") {
  const auto check_tuning = [](const Kernel& kernel) {
    INFO(kernel.name());
    auto y = counting(5000), expected = counting(5000);
    const TuneReport report = device().tune(few, kernel, y);
    check_each(y, std::identity());
    CHECK(count_of(report, Trial::Outcome::wrong_result) + count_of(report, Trial::Outcome::failed) == 0);
    device().launch(report.kernel, y);
    Device::open("check").launch(kernel, expected);
    check_equal(y, expected.to_vector());
  };
  check_tuning(adder("in-place", 11));
  check_tuning(Kernel("atomic",
                      [](Mut<int> y) { parallel_for(y.size(), [&](Index i) { atomic_add(y[i % 9], 1); }); }));
  check_tuning(Kernel("solver", [](Mut<int> y) {
    require(y[4999] == 4999, "a trial starts from the caller's data");
    while_loop([&] { return y[4999] > 100; }, [&] { parallel_for(y.size(), [&](Index i) { y[i] /= 3; }); });
  }));
}

TEST_CASE("a regrouped floating sum is not a wrong result") {
  const Kernel total("total", [](In<float> x, Mut<float> y) {
    Sum<float> sum;
    parallel_for(x.size(), [&](Index i) {
      sum += x[i];
      atomic_add(y[1], x[i]);
    });
    y[0] = sum.value();
  });
  const auto x = filled<float>(20000, [](int i) { return 1 + noise(i) / 70.0; });
  CHECK(count_of(device().tune(few, total, x, Buffer<float>(2)), Trial::Outcome::wrong_result) == 0);
}

TEST_CASE("tuning refuses what a launch would") {
  throws<ArgumentError>([] { device().tune(few, adder("k", 1), 5); });
  throws<ArgumentError>([] { device().choose(few, std::vector<Kernel>(), Buffer<int>(1)); });
  const Kernel past("past", [](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i + 1] = 1; }); });
  throws<BoundsError>([&] { device().tune(few, past, Buffer<int>(9)); });
}

TEST_CASE("the interpreter has nothing to search" * doctest::skip(!on_check())) {
  const Counters counters;
  CHECK(device().tune(adder("idle", 1), Buffer<int>(10)).trials.empty());
  CHECK(counters().tuning_trials == 0);
}

TEST_SUITE_BEGIN("tuning" * doctest::skip(on_check()));

TEST_CASE("a report lists the default and each candidate") {
  const Counters counters;
  const TuneReport report = device().tune(few, adder("listed<&>", 12), Buffer<int>(5000));
  REQUIRE(report.trials.size() == 3);
  CHECK(counters().tuning_trials == 3);
  CHECK(std::ranges::count(report.trials, report.best, &Trial::schedule) == 1);
  CHECK(report.best_microseconds > 0);
  std::ostringstream table;
  table << report;
  Message{table.str()}.mentions({"96"});
  Message{report.svg()}.mentions({"<svg", "</svg>"});
  CHECK(occurrences(report.svg(), "<&>") == 0);
}

TEST_CASE("a search finds its own candidates, and its winner suits other shapes") {
  const Kernel product("product", [](In<int, 2> x, Mut<int, 2> y) {
    parallel_for(y.shape(), [&](Index i, Index j) {
      serial_for(x.extent(1), [&](Index k) { y(i, j) += x(i, k) * x(j, k); });
    });
  });
  const TuneOptions brief{.budget = std::chrono::seconds(1)};
  const TuneReport report =
      device().tune(brief, product, counting<int, 2>({64, 8}), Buffer<int, 2>({64, 64}));
  CHECK(!report.trials.empty());
  CHECK(count_of(report, Trial::Outcome::wrong_result) == 0);

  Buffer<int, 2> y({65, 67});
  for (const Kernel& kernel : {product, report.kernel})
    device().launch(kernel, filled<int, 2>({67, 9}, [](int i) { return i / 9; }), y);
  check_each(y, [](int i) { return 2 * 9 * (i / 67) * (i % 67); });
}

TEST_CASE("a candidate that cannot be built is recorded and skipped") {
  TuneOptions options = few;
  options.candidates.push_back({.items = {-1}});
  const TuneReport report = device().tune(options, adder("partly", 13), Buffer<int>(5000));
  REQUIRE(count_of(report, Trial::Outcome::failed) == 1);
  CHECK(!std::ranges::find(report.trials, Trial::Outcome::failed, &Trial::outcome)->note.empty());
  CHECK(report.best != options.candidates.back());
}

TEST_CASE("a choice that gives another result never wins") {
  const Kernel lazy("lazy", [](Mut<int> y) { y[0] += 14; });
  const TuneReport report = device().choose(few, {adder("thorough", 14), lazy}, Buffer<int>(100'000));
  CHECK(report.choice == 0);
  CHECK(report.kernel.name() == "thorough");
  CHECK(count_of(report, Trial::Outcome::wrong_result) >= 1);
}

TEST_CASE_TEMPLATE("a sum whose terms cancel is right in any order, and a wrong one is still wrong", T, float,
                   double) {
  const auto x = wave<T>();
  const auto w = filled<T>(x.size(), [](int) { return 0.7; });
  const TuneOptions one{.budget = few.budget, .stored = Stored::replace, .candidates = {{.items = {2}}}};
  std::vector<Kernel> kernels;
  for (const Way way : {Way::serial, Way::reducer, Way::atomic, Way::scan})
    kernels.push_back(dot_product<T>(way));
  // The magnitudes of the terms add up to 58,000.
  kernels.push_back(dot_product<T>(Way::reducer, sizeof(T) == 4 ? 10 : 1e-5));
  for (int first = 0; first < 4; ++first) {
    INFO("the first kernel is number ", first);
    const TuneReport report = device().choose(one, kernels, x, w, Buffer<T>(x.size()), Buffer<T>(1));
    for (const Trial& trial : report.trials) {
      INFO(trial.note);
      CHECK((trial.outcome == Trial::Outcome::wrong_result) == (trial.choice == 4));
    }
    std::rotate(kernels.begin(), kernels.begin() + 1, kernels.begin() + 4);
  }
}

TEST_CASE("a loop that ends on an exact value still ends while its kernel is checked") {
  const auto counter = [](float error) {
    return Kernel("counter", [&](Mut<float> y) {
      Var<float> x = y[0];
      while_loop([&] { return x != 8.0F; }, [&] { x += 1.0F; });
      y[0] = x + error;
    });
  };
  const TuneReport report = device().choose(few, {counter(0), counter(1)}, Buffer<float>(1));
  CHECK(report.trials[1].outcome == Trial::Outcome::wrong_result);
}

TEST_CASE("a choice that does a thousand times the work never wins") {
  const auto hasher = [](const std::string& name, int rounds) {
    return Kernel(name, [&](Mut<uint32_t> y) {
      parallel_for(y.size(), [&](Index i) {
        // A square is never 3 modulo 7, which a compiler cannot see, so it keeps the loop.
        Var<uint32_t> x = y[i];
        serial_for(rounds, [&](Index) { x = x * x + 12345; });
        y[i] += cast<uint32_t>((x % 1000) * (x % 1000) % 7 != 3);
      });
    });
  };
  const TuneReport report =
      device().choose(few, {hasher("slow", 20'000), hasher("quick", 1)}, Buffer<uint32_t>(1000));
  CHECK(report.choice == 1);
}

TEST_CASE("a report shows schedules of single loops, however long they are") {
  const Schedule rows{.items = {2, 4}, .unroll = 16, .team = 32};
  const Schedule all{.loops = {{.unroll = 2}, rows, rows, rows}};
  const TuneReport report{
      .kernel = adder("shown", 15),
      .best = all,
      .best_microseconds = 1,
      .default_microseconds = 2,
      .trials = {{.microseconds = 2, .note = "plain"}, {.schedule = all, .microseconds = 1}}};
  std::ostringstream table;
  table << report;
  Message{table.str()}.mentions({to_string(all) + "  best", fmt::format("{:72}  plain", "default")});
  Message{report.svg()}.mentions(
      {">2 / 16</text>", ">auto / 2x4</text>", "...</text>", "<title>" + to_string(all)});
}

TEST_CASE("a chart has the shapes of blocks, and round times in a unit that suits") {
  const auto chart_of = [](double fastest, double slowest) {
    const Schedule best{.block = {8, 32}};
    return TuneReport{.kernel = adder("charted\xed\xa0\x80", 16),
                      .best = best,
                      .best_microseconds = fastest,
                      .default_microseconds = slowest,
                      .trials = {{.microseconds = slowest}, {.schedule = best, .microseconds = fastest}}}
        .svg();
  };
  Message{chart_of(191'161, 3'456'789)}.mentions(
      {">8x32</text>", "best 191 ms", ">200 ms</text>", ">500 ms</text>", ">2 s</text>", ">charted???: "});
  Message{chart_of(4.37, 5.81)}.mentions({">4.5 µs</text>", ">5 µs</text>", ">6 µs</text>"});
}
