#include "support/test.hpp"

TEST_SUITE_BEGIN("safety");

namespace {

Kernel groups_of(const std::function<void(const Mut<int, 2>& y, Group group, const Index& g)>& body) {
  return Kernel("groups", [&](Mut<int, 2> y) {
    parallel_groups(y.extent(0), 32, [&](Group group, Index g) { body(y, group, g); });
  });
}

template <class E = BorrowError, class Body>
Message refused_in_group(const Body& body, Where where = Where::current()) {
  return throws<E>([&] { groups_of(body); }, where);
}

using Matrix = const Mut<int, 2>&;

}  // namespace

TEST_CASE("a barrier does not order groups") {
  refused_in_group([](Matrix y, Group group, Index g) {
    PerItem<int> next;
    group.each([&](Index t) { next = y(g + 1, t); });
    group.each([&](Index t) { y(g, t) = next; });
  });
  refused_in_group([](Matrix y, Group group, Index g) {
    group.each([&](Index t) { y(g, t) = 1; });
    group.each([&](Index t) { require(y(g + 1, t) == 1, "the next group is done"); });
  });
}

TEST_CASE("a barrier orders the items of a group") {
  auto values = counting<int, 2>({50, 33});
  device().launch(groups_of([](Matrix y, Group group, Index g) {
                    PerItem<int> change;
                    group.each([&](Index t) { change = y(g, t + 1); });
                    group.each([&](Index t) { y(g, t) = y(g, t) + 7; });
                    group.each([&](Index t) { change = y(g, t + 1) - change; });
                    group.each([&](Index t) { y(g, t) = change; });
                  }),
                  values);
  check_each(values, [](int i) { return i % 33 == 32 ? i : i % 33 == 31 ? 0 : 7; });
}

TEST_CASE("a written buffer is pinned by the group and by the item") {
  refused_in_group([](Matrix y, Group group, Index) { group.each([&](Index t) { y(0, t) += 1; }); });
  refused_in_group([](Matrix y, Group group, Index g) { group.each([&](Index) { y(g, 0) += 1; }); });
  refused_in_group(
      [](Matrix y, Group group, Index g) { group.each([&](Index t) { y(g, t) = y(g, t + 1); }); });
  refused_in_group([](Matrix y, Group group, Index g) {
    group.each([&](Index t) { y[0][g * y.extent(0) + t] += 1; });
  }).mentions({"chunks"});
}

TEST_CASE("shared memory follows the Region rule in each phase") {
  refused_in_group([](Matrix y, Group group, Index g) {
    Shared<int> s(32);
    group.each([&](Index t) {
      s[t] = y(g, t);
      y(g, t) = s[31 - t];
    });
  });
  refused_in_group([](Matrix y, Group group, Index g) {
    Shared<int> s(1);
    group.each([&](Index t) { s[0] += y(g, t); });
    group.each([&](Index t) { y(g, t) = s[0]; });
  });
}

TEST_CASE("code between phases only reads, and a phase only reads the group's variables") {
  throws<BorrowError>([] { groups_of([](Matrix y, Group, Index g) { y(g, 0) = 1; }); }).mentions({"phase"});
  refused_in_group([](Matrix y, Group group, Index g) {
    Var<int> total;
    group.each([&](Index t) { total += y(g, t); });
  }).mentions({"reducer"});
}

TEST_CASE("the parts of a group stay in their places") {
  refused_in_group<BuildError>(
      [](Matrix, Group group, Index) { group.each([&](Index) { group.each([](Index) {}); }); });
  refused_in_group<BuildError>([](Matrix, Group, Index) { parallel_for(4, [](Index) {}); });
  refused_in_group<BuildError>([](Matrix, Group group, Index) { group.each([](Index, Index) {}); });
  refused_in_group<BuildError>(
      [](Matrix, Group group, Index) { group.each([](Index) { Shared<int> s(4); }); });
  refused_in_group<BuildError>([](Matrix y, Group group, Index g) {
    PerItem<int> mine;
    group.each(64, [&](Index t) { y(g, t) = mine; });
  }).mentions({"PerItem"});
  refused<BuildError>([] { Shared<int> s(4); }).mentions({"Shared"});
  refused<BuildError>([] { PerItem<int> mine; }).mentions({"PerItem"});
  refused<BuildError>([](Index n) { parallel_groups(2, n, [](Group, Index) {}); }).mentions({"Const"});
}

TEST_CASE("the interpreter finds races between groups and within a phase" * doctest::skip(!on_check())) {
  const Kernel across =
      groups_of([](Matrix y, Group group, Index) { group.each([&](Index t) { unchecked(y)(0, t) += 1; }); });
  const Kernel within =
      groups_of([](Matrix y, Group group, Index g) { group.each([&](Index) { unchecked(y)(g, 0) += 1; }); });
  fails<BorrowError>(across, Buffer<int, 2>({2, 32})).mentions({"race"});
  fails<BorrowError>(within, Buffer<int, 2>({2, 32})).mentions({"race"});
}
