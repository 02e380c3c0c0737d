// What the lanes of a subgroup do together.
#include <sublet/subgroup.hpp>

#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

namespace {

/// `body(t)` for each item of a phase of `count`, in a group of 64.
template <class T, class Body>
Buffer<T> in_phase(int count, const Body& body) {
  Buffer<T> results(count);
  run(
      [&](Mut<T> y) {
        parallel_groups(1, 64,
                        [&](Group group, Index) { group.each(count, [&](Index t) { y[t] = body(t); }); });
      },
      results);
  return results;
}

template <class Body>
Message refused_in_phase(const Body& body) {
  return refused<BuildError>([&](Mut<int> y) {
    parallel_groups(1, 64, [&](Group group, Index) { group.each([&](Index t) { body(t, y); }); });
  });
}

}  // namespace

TEST_CASE_TEMPLATE("a shuffle moves a value of any size, and counts lanes round", T, bool, int8_t, half,
                   float, int64_t, double) {
  const auto moved = in_phase<T>(96, [](Index t) { return subgroup::shuffle(cast<T>(t % 5 * -20), t + 3); });
  check_each(moved, [](int t) { return (t / 32 * 32 + (t + 3) % 32) % 5 * -20; });
}

TEST_CASE("votes count 32 lanes on every device") {
  check_each(in_phase<uint32_t>(96, [](Index t) { return subgroup::ballot(t > 29 && t < 35); }), [](int t) {
    return t < 32 ? 0xc0000000 : t < 64 ? 7 : 0;
  });
  check_each(
      in_phase<int>(
          96, [](Index t) { return cast<int>(subgroup::any(t < 33)) + cast<int>(subgroup::all(t < 33)); }),
      [](int t) { return 2 - t / 32; });
}

TEST_CASE("sums and scans go in the order of the lanes") {
  check_each(in_phase<float>(64, [](Index t) { return subgroup::sum(cast<float>(t)); }),
             [](int t) { return 496 + t / 32 * 1024; });
  check_each(
      in_phase<int64_t>(
          32, [](Index t) { return subgroup::inclusive_scan(t) * 1000 + subgroup::exclusive_scan(t); }),
      [](int t) { return t * (t + 1) / 2 * 1000 + t * (t - 1) / 2; });
  const auto latest = [](Index a, Index b) { return select(b != 0, b, a); };
  check_each(in_phase<int64_t>(
                 64, [&](Index t) { return subgroup::exclusive_scan(select(t % 10 == 0, t, 0), 0, latest); }),
             [](int t) { return t <= 40 && t >= 32 ? 0 : (t - 1) / 10 * 10; });
}

TEST_CASE("lanes follow the row-major order of a phase, and keep their variables and arrays") {
  Buffer<int, 3> y({3, 8, 8});
  run(
      [](Mut<int, 3> out) {
        parallel_groups(3, {8, 8}, [&](Group group, Index g) {
          PerItem<int> own;
          group.each([&](Index, Index) { own = subgroup::lane(); });
          group.each([&](Index i, Index j) {
            Local<int> seen(3);
            Var<int> total = own;
            serial_for(g + 1, [&](Index k) { seen[k] = subgroup::shuffle(own, k + 1); });
            serial_for(3, [&](Index k) { total += seen[k]; });
            out(g, i, j) = total;
          });
        });
      },
      y);
  check_each(y, [](int i) { return i % 32 + (i / 64 + 1) * (i / 64 + 2) / 2; });
}

TEST_CASE("whole subgroups may go their own ways") {
  const auto rounds = in_phase<int>(128, [](Index t) {
    Var<int> left = cast<int>(t), count;
    when(t >= 32, [&] {
      while_loop([&] { return subgroup::any(left > 0); },
                 [&] {
                   when(left > 0, [&] { left -= 1; });
                   when(subgroup::sum(left) % 2 == 0 && t / 32 == 3, [] { continue_loop(); });
                   count += 1;
                 });
    });
    return Val<int>(count);
  });
  check_each(rounds, [](int t) { return t < 32 ? 0 : t < 96 ? t / 32 * 32 + 31 : 16; });
}

TEST_CASE("a fault in one lane takes its whole subgroup out of a loop") {
  const Kernel kernel("k", [](In<int> list, In<int> x, Mut<int> y) {
    parallel_groups(1, 64, [&](Group group, Index) {
      group.each([&](Index t) {
        serial_for(list.size(), [&](Index k) { y[t] += subgroup::sum(x[list[k] * t % 50]); });
      });
    });
  });
  fails(kernel, counting(3), counting(49), Buffer<int>(64)).mentions({"index 49"});
}

TEST_CASE("a subgroup operation is refused where its lanes may not all be there") {
  refused<BuildError>([](Mut<int> y) {
    parallel_for(64, [&](Index i) { y[i] = subgroup::lane(); });
  }).mentions({"outside a phase", "group.each"});
  refused<BuildError>([] {
    parallel_groups(1, 64, [](Group, Index g) { subgroup::sum(g); });
  }).mentions({"outside a phase"});
  refused<BuildError>([] {
    parallel_groups(1, 48, [](Group group, Index) { group.each([](Index t) { subgroup::sum(t); }); });
  }).mentions({"48 items", "multiple of 32"});
  refused<BuildError>([](Index n) {
    parallel_groups(1, 64, [&](Group group, Index) { group.each(n, [](Index t) { subgroup::sum(t); }); });
  }).mentions({"not known", "Const"});

  refused_in_phase([](Index t, Mut<int>) {
    when(t < 40, [&] { subgroup::sum(t); });
  }).mentions({"condition", "select"});
  refused_in_phase([](Index t, Mut<int>) {
    serial_for(t, [&](Index) { subgroup::sum(t); });
  }).mentions({"loop", "subgroup::any"});
  refused_in_phase([](Index t, Mut<int> y) {
    serial_for(4, [&](Index) {
      subgroup::sum(t);
      when(y[t] > 0, [] { break_loop(); });
    });
  }).mentions({"loop"});
  refused_in_phase([](Index t, Mut<int>) {
    Var<int> flag;
    when(t == 3, [&] { flag = 1; });
    when(flag == 1, [&] { subgroup::sum(t); });
  }).mentions({"condition"});
  refused_in_phase([](Index t, Mut<int> y) {
    when(atomic_add(y[0], 1) == 0, [&] { subgroup::sum(t); });
  }).mentions({"condition"});
}

TEST_CASE("each lane keeps its own array of structs across a shuffle") {
  struct Entry {
    double weight;
    int count, label;
  };
  const auto labels = in_phase<int>(64, [](Index t) {
    Local<Entry> own(3);
    serial_for(3, [&](Index k) {
      own[k].field(&Entry::weight) = 0.1;
      own[k].field(&Entry::label) = cast<int>(10 * t + k);
    });
    const auto chosen = own[subgroup::shuffle(t, t ^ 1) % 3];
    return select(chosen.field(&Entry::weight) == 0.1, chosen.field(&Entry::label), -1);
  });
  check_each(labels, [](int t) { return 10 * t + (t ^ 1) % 3; });
}

TEST_CASE("lanes stay together although a fault has cut one's count of rounds short") {
  using Action = std::function<void()>;
  using Use = std::function<void(const Val<int>& rounds, const Action& meet)>;
  const Use uses[] = {
      [](const Val<int>& rounds, const Action& meet) { when(rounds == 3, meet); },
      [](const Val<int>& rounds, const Action& meet) { serial_for(rounds - 1, [&](Index) { meet(); }); },
      [](const Val<int>& rounds, const Action& meet) {
        when(rounds != 3, [] { break_loop(); });
        meet();
      },
  };
  for (const Use& use : uses) {
    const Kernel kernel("rounds", [&](In<int> list, Index count, Mut<int> y) {
      parallel_groups(1, 64, [&](Group group, Index) {
        group.each([&](Index t) {
          serial_for(count, [&](Index) {
            Var<int> rounds, sum;
            serial_for(count, [&](Index) {
              ++rounds;
              sum += list[list[t]];
            });
            use(rounds, [&] { y[t] = subgroup::sum(Val<int>(sum)); });
          });
        });
      });
    });
    fails(kernel, filled<int>(64, [](int t) { return t == 5 ? 1000 : t; }), int64_t{3}, Buffer<int>(64))
        .mentions({"index 1000"});
  }
}
