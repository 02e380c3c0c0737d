#include "support/test.hpp"

TEST_SUITE_BEGIN("bounds");

namespace {

using Formula = std::function<Val<int>(const In<int>& x, const Index& i)>;

Kernel map_of(const Formula& formula) {
  return Kernel(
      "map", [&](In<int> x, Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] = formula(x, i); }); });
}

/// Five items look at the three elements 4, 0 and 2.
void check_guarded(const Formula& formula, const std::vector<int>& expected, Where where = Where::current()) {
  Buffer<int> y(5);
  device().launch(map_of(formula), buffer_of({4, 0, 2}), y);
  check_equal(y, expected, where);
}

void check_unguarded(const Formula& formula, Where where = Where::current()) {
  INFO("line ", where.line());
  fails(map_of(formula), buffer_of({4, 0, 2}), Buffer<int>(5));
}

}  // namespace

TEST_CASE("a load that only the other side needs is no fault") {
  check_guarded([](In<int> x, Index i) { return select(i < x.size(), x[i], -1); }, {4, 0, 2, -1, -1});
  check_guarded([](In<int> x, Index i) { return select(i >= x.size(), -1, x[i] + 1); }, {5, 1, 3, -1, -1});
  check_guarded([](In<int> x, Index i) { return cast<int>(i < x.size() && x[i] > 0); }, {1, 0, 1, 0, 0});
  check_guarded([](In<int> x, Index i) { return cast<int>(i >= x.size() || x[i] > 0); }, {1, 0, 1, 1, 1});
  check_guarded([](In<int> x, Index i) { return select(x.contains(i) && x.contains(x[i]), x[x[i]], -1); },
                {-1, 4, 2, -1, -1});
  check_guarded([](In<int> x, Index i) { return select(i < 3, select(i > 0, x[i - 1] + x[i], 7), 8); },
                {7, 4, 2, 8, 8});
}

TEST_CASE("a division that only the other side needs is no fault") {
  check_guarded([](In<int> x, Index i) { return select(x[i % 3] != 0, 8 / x[i % 3], -1); },
                {2, -1, 4, 2, -1});
  check_guarded([](In<int> x, Index i) { return cast<int>(x[i % 3] == 0 || 6 % x[i % 3] == 0); },
                {0, 1, 1, 0, 1});
}

TEST_CASE("a guard covers only what it guards") {
  check_unguarded([](In<int> x, Index i) { return select(i <= x.size(), x[i], -1); });
  check_unguarded([](In<int> x, Index i) { return cast<int>(x[i] > 0 && i < x.size()); });
  check_unguarded([](In<int> x, Index i) { return cast<int>((i < x.size()) & (x[i] > 0)); });
  check_unguarded([](In<int> x, Index i) { return select(x[i] > 0, 1, 2); });
  check_unguarded([](In<int> x, Index i) { return x.get_or(x[i], 0); });
  check_unguarded([](In<int> x, Index i) {
    const auto loaded = x[i];
    return select(i < x.size(), loaded, 0) + loaded;
  });
}
