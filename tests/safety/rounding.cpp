// 0.1 * 10 - 1 is 0 if the product is rounded, and a little more if the multiply-add is fused. Whichever a
// kernel gets, its checks must rest on the same.
#include "support/test.hpp"

TEST_SUITE_BEGIN("safety");

namespace {

Index zero_or_one(const Val<double>& a) { return cast<int64_t>(ceil(a * 10.0 - 1.0)); }

/// Launches on the first four of eight elements, and returns all eight.
std::vector<int> on_a_part(const Kernel& kernel) {
  Buffer<int> y(8);
  device().launch(kernel, 0.1, y.slice(0, 4));
  return y.to_vector();
}

}  // namespace

TEST_CASE("what floating arguments settle is computed once, by the host") {
  std::function<void(const Val<double>&, const Mut<int>&)> body;
  SUBCASE("an offset ahead of the loop") {
    body = [](auto& a, auto& y) {
      const Index offset = zero_or_one(a);
      parallel_for(y.size(), [&](Index i) { y[i + offset] = 7; });
    };
  }
  SUBCASE("an offset in the loop") {
    body = [](auto& a, auto& y) { parallel_for(y.size(), [&](Index i) { y[i + zero_or_one(a)] = 7; }); };
  }
  SUBCASE("a loop's end") {
    body = [](auto& a, auto& y) { parallel_for(y.size() + zero_or_one(a), [&](Index i) { y[i] = 7; }); };
  }
  SUBCASE("a serial loop's end") {
    body = [](auto& a, auto& y) { serial_for(y.size() + zero_or_one(a), [&](Index i) { y[i] = 7; }); };
  }
  SUBCASE("a condition") {
    body = [](auto& a, auto& y) {
      parallel_for(y.size(), [&](Index i) {
        when(a * 10.0 - 1.0 > 0.0, [&] { y[i + y.size()] = 7; }).otherwise([&] { y[i] = 7; });
      });
    };
  }
  SUBCASE("an end made from the counter of the host's loop") {
    body = [](auto& a, auto& y) {
      serial_for(Range(10, 11), [&](Index k) {
        parallel_for(y.size() + cast<int64_t>(ceil(a * cast<double>(k) - 1.0)), [&](Index i) { y[i] = 7; });
      });
    };
  }
  for (const Math math : {Math::standard, Math::fast}) {
    const Kernel kernel("k", {.math = math}, [&](Val<double> a, Mut<int> y) { body(a, y); });
    check_equal(on_a_part(kernel), {7, 7, 7, 7, 0, 0, 0, 0});
  }
}

TEST_CASE("the host's rounding proves nothing of a counter that has only one value") {
  const Kernel lone("lone", [](Mut<int> y) {
    parallel_for(Range(1, 2), [&](Index i) { y.reshape(4)[3 + zero_or_one(cast<double>(i) * 0.1)] = 7; });
  });
  Message{lone.explain()}.mentions({"checked in the kernel"});
}

TEST_CASE("all items get one offset from floating data") {
  const Kernel shift("shift", [](In<double> a, Mut<int> y) {
    parallel_for(y.size() - 1, [&](Index i) { y[i + zero_or_one(a[0])] += 1; });
  });
  Buffer<int> y(1002);
  device().launch(shift.with({.items = {4}}), buffer_of<double>({0.1}), y);
  const std::vector<int> counts = y.to_vector();
  CHECK(std::ranges::count(counts, 1) == 1001);
  CHECK((counts.front() == 0 || counts.back() == 0));
}

TEST_CASE("a guard on one rounding proves nothing of another") {
  const Kernel lookup("lookup", [](In<double> a, In<int> table, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) {
      const Index guarded = zero_or_one(a[i]);
      when(0 <= guarded && guarded < table.size(), [&] { y[i] = table[guarded] + table[zero_or_one(a[i])]; });
    });
  });
  Message{lookup.explain()}.mentions({"proved at build time", "checked in the kernel"});
}
