// What counts as the same kernel.
#include "support/test.hpp"

TEST_SUITE_BEGIN("cache" * doctest::skip(on_check()));

TEST_CASE("another body, literal, option or schedule under the same name is a miss") {
  const auto make = [](float literal, bool multiplies, Math math) {
    return Kernel("same-name", {.math = math}, [&](Mut<float> y) {
      parallel_for(y.size(), [&](Index i) { y[i] = multiplies ? y[i] * literal : y[i] / literal; });
    });
  };
  const auto compiles = [](const Kernel& kernel, float expected) {
    const Counters counters;
    auto y = filled<float>(1000, [](int) { return 10; });
    device().launch(kernel, y);
    CHECK(y.read()[999] == expected);
    return counters().compiles;
  };
  CHECK(compiles(make(1.25, true, Math::standard), 12.5) == 1);
  CHECK(compiles(make(1.25, false, Math::standard), 8) == 1);
  CHECK(compiles(make(2.5, true, Math::standard), 25) == 1);
  CHECK(compiles(make(1.25, true, Math::fast), 12.5) == 1);
  CHECK(compiles(make(1.25, true, Math::standard).with({.items = {7}}), 12.5) == 1);

  const Counters counters;
  CHECK(compiles(make(1.25, true, Math::standard), 12.5) == 0);
  CHECK(counters().cache_hits == 1);
}

TEST_CASE("each value of a Const has one variant") {
  const Kernel kernel("constant", [](Const<int> c, Mut<int> y) { y[0] = y[0] * 10 + c; });
  Buffer<int> y(1);
  const Counters counters;
  for (const int c : {1, 2, 1, 3, 2}) device().launch(kernel, c, y);
  check_equal(y, {12132});
  CHECK(counters().compiles == 3);
}

TEST_CASE("a thousand values and lengths need few variants") {
  const Kernel kernel("lengths",
                      [](Val<int> a, Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] ^= a; }); });
  Buffer<int> y(1000);
  const Counters counters;
  for (std::size_t n = 1; n <= 1000; ++n) device().launch(kernel, n ^ (n - 1), y.slice(0, n));
  check_each(y, [](int i) { return 1000 ^ i; });
  CHECK(counters().compiles <= 8);
}

TEST_CASE("a kernel that has moved to another line is a hit, and reports its new line") {
  const TemporaryFolder cache;
  Environment unprofiled = cached_in(cache);
  unprofiled["SUBLET_LINE_INFO"] = "0";
  CHECK(run_child("fault-on-line", unprofiled, "first").number("compiles") == 1);
  CHECK(run_child("fault-on-line", unprofiled, "second").number("compiles") == 0);
}

TEST_CASE("another target is a miss" * doctest::skip(!on_gpu())) {
  const TemporaryFolder cache;
  Environment on_cpu = cached_in(cache);
  on_cpu["SUBLET_DEVICE"] = "cpu";
  run_child("kernels", on_cpu, "1");
  CHECK(run_child("kernels", cached_in(cache), "1").number("compiles") == 1);
}
