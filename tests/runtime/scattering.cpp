// Writes through index lists, on a real GPU.
#include "runtime/scatters.hpp"

TEST_CASE("a write through a list keeps the elements in between" * doctest::skip(!on_gpu())) {
  for (const ScatterCase& each : scatter_cases()) {
    INFO(each.name);
    const Counters counters;
    check_equal(each.result(device(), 7), each.result(Device::open("cpu"), 7));
    CHECK((counters().bytes_uploaded <= each.list.size() * sizeof(int)) ==
          (each.output == ScatterCase::Output::spared));
  }
}

TEST_CASE_TEMPLATE("planes of rows move to and from the very end of the application's memory", T, uint8_t,
                   double) {
  // Odd sizes, so that no pitch is aligned.
  constexpr int width = 1001, rows = 31, planes = 41, size = planes * rows * width;
  const auto listed = [](int i) { return i % width >= 4 && i / width % rows >= 2; };
  auto entries = tabulate<int>(size, std::identity());
  std::erase_if(entries, std::not_fn(listed));
  const Kernel clear("clear", [](In<int> list, Mut<T> y) {
    parallel_for(list.size(), [&](Index i) { y.through(list)[i] = T{0}; });
  });
  const Kernel bump("bump", [](Mut<T> y) { parallel_for(y.size(), [&](Index i) { y[i] += T{1}; }); });

  const auto list = buffer_of(entries);
  auto values = tabulate<T>(size, [](int i) { return i % 100 + 1; });
  auto y = resident(values);
  const Counters counters;
  device().launch(clear, list, y);
  check_each(y, [&](int i) { return listed(i) ? 0 : i % 100 + 1; });
  device().launch(bump, y);
  CHECK(counters().bytes_downloaded == (on_gpu() ? entries.size() * sizeof(T) : 0));
  CHECK(counters().bytes_uploaded ==
        (on_gpu() ? entries.size() * sizeof(int) + (size - entries.size()) * sizeof(T) : 0));
  check_each(y, [&](int i) { return listed(i) ? 1 : i % 100 + 2; });
}
