// Floating sums and scans that are too long for a running total in their own type.
#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

namespace {

constexpr double bound = 1e-5;

/// The interpreter and the simulator are slow. A plain running sum has drifted by their length too.
std::size_t long_length() { return on_check() || on_simulator() ? 100'003 : 20'000'003; }

/// For terms that are all equal, which round the same way each time and so drift fastest.
template <class T>
double worst_error(const Buffer<T>& sums, double term, double first) {
  double worst = 0, exact = first;
  for (const T sum : sums.read()) {
    if (exact > 0) worst = std::max(worst, std::abs(static_cast<Wide<T>>(sum) - exact) / exact);
    exact += term;
  }
  return worst;
}

}  // namespace

TEST_CASE("a long scan of floats does not drift") {
  const Kernel scans("scans", [](Mut<float> inclusive, Mut<float> exclusive) {
    parallel_for(inclusive.size(), [&](Index i) { inclusive[i] = 0.1F; });
    exclusive_scan(inclusive, exclusive);
    inclusive_scan(inclusive, inclusive);
  });
  std::vector<Schedule> schedules{{}};
  if (on_gpu() || on_simulator())
    schedules.insert(schedules.end(), {{.block = {32}, .items = {1}}, {.block = {1024}, .items = {32}}});
  Buffer<float> inclusive(long_length()), exclusive(long_length());
  for (const Schedule& schedule : schedules) {
    INFO(to_string(schedule));
    device().launch(scans.with(schedule), inclusive, exclusive);
    CHECK(worst_error(inclusive, 0.1F, 0.1F) < bound);
    CHECK(worst_error(exclusive, 0.1F, 0) < bound);
  }
}

TEST_CASE_TEMPLATE("a long scan of 16-bit numbers is rounded once", T, half, bfloat16) {
  const double term = static_cast<float>(T(0.002));
  Buffer<T> sums(long_length() / 4);
  run(
      [&](Mut<T> y) {
        parallel_for(y.size(), [&](Index i) { y[i] = term; });
        inclusive_scan(y, y);
      },
      sums);
  CHECK(worst_error(sums, term, term) < (std::is_same_v<T, half> ? 0x1p-11 : 0x1p-8) + bound);
}

TEST_CASE("a long sum of floats does not drift, however its terms are dealt to items") {
  // The division keeps the compiler from spreading the sum over a vector's lanes.
  const Kernel flat("flat", [](Index count, Index, Mut<float, 0> total) {
    Sum<float> sum;
    parallel_for(count, [&](Index i) { when(count / (i + 1) > 0, [&] { sum += 0.1F; }); });
    total() = sum.value();
  });
  const Kernel nested("nested", [](Index items, Index rounds, Mut<float, 0> total) {
    Sum<float> sum;
    parallel_for(items, [&](Index) { serial_for(rounds, [&](Index) { sum += 0.1F; }); });
    total() = sum.value();
  });
  const Kernel grouped("grouped", [](Index, Index rounds, Mut<float> total) {
    parallel_groups(1, 32, [&](Group group, Index g) {
      Sum<float> sum;
      group.each(rounds, [&](Index) { sum += 0.1F; });
      const Val<float> result = sum.value();
      group.each(1, [&](Index) { total[g] = result; });
    });
  });
  const auto count = static_cast<int64_t>(long_length());
  const auto error = [&](double total, int64_t terms) {
    return std::abs(total / 0.1F / static_cast<double>(terms) - 1);
  };
  Buffer<float, 0> total;
  device().launch(flat, count, 0, total);
  CHECK(error(total.read()(), count) < bound);
  device().launch(nested, 3, count, total);
  CHECK(error(total.read()(), 3 * count) < bound);
  Buffer<float> totals(1);
  device().launch(grouped, 0, count, totals);
  CHECK(error(totals.read()[0], count) < bound);
}

TEST_CASE("a long sum of halves is rounded once") {
  const half term(0.002);
  Buffer<half, 0> total;
  run(
      [&](Index rounds, Mut<half, 0> y) {
        Sum<half> sum;
        parallel_for(1, [&](Index) { serial_for(rounds, [&](Index) { sum += term; }); });
        y() = sum.value();
      },
      long_length(), total);
  const double exact = static_cast<float>(term) * static_cast<double>(long_length());
  CHECK(static_cast<float>(total.read()()) == static_cast<float>(half(exact)));
}
