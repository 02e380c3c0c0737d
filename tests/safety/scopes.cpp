// Values, variables and statements in the wrong place.
#include "support/test.hpp"

TEST_SUITE_BEGIN("safety");

namespace {

void check_that_building_works() {
  Buffer<int> out(1);
  run([](Mut<int> y) { y[0] = 1; }, out);
  check_equal(out, {1});
}

}  // namespace

TEST_CASE("a parallel loop cannot write a variable from outside it") {
  std::string line;
  refused([&](In<int> x) {
    Var<int> total;
    parallel_for(x.size(), [&](Index i) {
      line = next_line();
      total += x[i];
    });
  }).mentions({line, "reducer"});
}

TEST_CASE("an inner loop cannot write a variable or a private array of its outer item") {
  refused([](In<int> x) {
    parallel_for(3, [&](Index) {
      Var<int> total;
      parallel_for(x.size(), [&](Index k) { total += x[k]; });
    });
  }).mentions({"a Var", "reducer", "serial_for"});
  refused([] {
    parallel_for(3, [](Index) {
      Local<int> scratch(4);
      parallel_for(4, [&](Index k) { scratch[k] = 1; });
    });
  }).mentions({"a Local", "serial_for"});
}

TEST_CASE("a value cannot leave its scope") {
  refused<BuildError>([](Mut<int64_t> y) {
    std::optional<Index> leaked;
    serial_for(3, [&](Index i) { leaked.emplace(i + 1); });
    y[0] = *leaked;
  }).mentions({"scope"});
  refused<BuildError>([](Mut<int> y) {
    std::optional<Val<int>> leaked;
    when(y[0] > 0, [&] { leaked.emplace(y[1]); }).otherwise([&] { y[0] = *leaked; });
  });
  refused<BuildError>([](Mut<int> y) {
    std::optional<Var<int>> leaked;
    parallel_for(3, [&](Index) { leaked.emplace(); });
    y[0] = *leaked;
  });
}

TEST_CASE("a value cannot leave its kernel") {
  std::optional<Val<int>> value;
  std::optional<Mut<int>> view;
  const Kernel first("first", [&](Val<int> a, Mut<int> y) {
    value.emplace(a);
    view.emplace(y);
  });
  refused<BuildError>([&](Val<int>, Mut<int> y) { y[0] = *value; }).mentions({"kernel"});
  refused<BuildError>([&](Val<int> a, Mut<int>) { (*view)[0] = a; });
  throws<BuildError>([&] { *value + 1; });
  throws<BuildError>([] { parallel_for(3, [](Index) {}); }).mentions({"kernel"});
}

TEST_CASE("a body that throws leaves nothing behind") {
  throws<std::domain_error>([] {
    Kernel("half-built", [](Mut<int> y) {
      parallel_for(y.size(), [&](Index i) { when(i > 0, [] { throw std::domain_error("stop"); }); });
    });
  });
  check_that_building_works();
  {
    KernelBuilder abandoned("abandoned");
    abandoned.mut<int>()[0] = 2;
  }
  check_that_building_works();
}

TEST_CASE("a builder finishes once") {
  KernelBuilder builder("once");
  builder.finish();
  throws<BuildError>([&] { builder.finish(); });
  throws<BuildError>([&] { builder.val<int>(); });
}

TEST_CASE("a while loop must be able to end") {
  std::string line;
  refused<BuildError>([&](Val<int> n, Mut<int> y) {
    line = next_line();
    while_loop([&] { return n > 0; }, [&] { y[0] += 1; });
  }).mentions({line, "condition"});
  refused<BuildError>([](Mut<int> y) {
    Var<int> n = 5;
    const Val<bool> stale = n > 0;
    while_loop([&] { return stale; }, [&] { y[0] = --n; });
  });
}

TEST_CASE("statements stay where they have a meaning") {
  refused<BuildError>([] { break_loop(); }).mentions({"break_loop"});
  refused<BuildError>([] { parallel_for(3, [](Index) { continue_loop(); }); });
  refused<BuildError>([] { serial_for(3, [](Index) { parallel_for(3, [](Index) { break_loop(); }); }); });
  refused<BuildError>([](In<int> x, Mut<int> y) {
    parallel_groups(3, 8, [&](Group, Index) { inclusive_scan(x, y); });
  }).mentions({"scan", "group.each"});
  refused<BuildError>([] {
    parallel_for(3, [](Index) { parallel_groups(3, 8, [](Group, Index) {}); });
  }).mentions({"parallel_groups({n, m}"});
  refused<BuildError>([] {
    parallel_groups(3, 8, [](Group, Index) { parallel_for(3, [](Index) {}); });
  }).mentions({"group.each"});
  refused<BuildError>([] { serial_for(Range(0, 5, 0), [](Index) {}); }).mentions({"step"});
  refused<BuildError>([](Index n) {
    parallel_for(3, [&](Index) { Local<int> scratch(n); });
  }).mentions({"Const"});
  refused<BuildError>([](Mut<int> y) {
    auto branch = when(y[0] > 0, [] {});
    y[0] = 1;
    std::move(branch).otherwise([&] { y[1] = 1; });
  }).mentions({"otherwise"});
}

TEST_CASE("a reducer cannot be read in the loop that feeds it") {
  refused<BorrowError>([](Mut<int> y) {
    Sum<int> sum;
    parallel_for(y.size(), [&](Index i) {
      sum += y[i];
      y[i] = sum.value();
    });
  }).mentions({"reducer"});
  refused<BorrowError>([](Mut<int, 2> y) {
    parallel_for(y.extent(0), [&](Index r) {
      Sum<int> sum;
      parallel_for(y.extent(1), [&](Index k) { sum += y(r, k) - sum.value(); });
    });
  }).mentions({"reducer"});
}
