// What is copied for a write through an index list, seen through the stand-in.
#include "runtime/scatters.hpp"
#include "runtime/watched.hpp"

namespace {

/// The inside of a cube, which each `launch` numbers differently.
struct Mesh : Watched {
  static constexpr unsigned side = 64, inner = side - 2, outside = 1U << 30;
  static constexpr std::size_t size = std::size_t{side} * side * side;
  static constexpr std::size_t listed_bytes = sizeof(unsigned) * inner * inner * inner;

  Mesh() {
    for (const Device& each : {device(), second_device()}) each.prefetch(list);
  }
  void launch(const Device& on) {
    const Effect effect = numbering_effect(list.size(), ++launches);
    announce(numbering_kernel(), effect);
    on.launch(numbering_kernel(), list, y, launches);
    effect(list.read().data(), expected.data());
  }

  Buffer<unsigned> list = filled<unsigned>(listed_bytes / sizeof(unsigned), [](unsigned i) {
    return ((i / inner / inner + 1) * side + i / inner % inner + 1) * side + i % inner + 1;
  });
  std::vector<unsigned> expected = std::vector<unsigned>(size, outside);
  Buffer<unsigned> y{expected};
  unsigned launches = 0;
};

}  // namespace

TEST_CASE_FIXTURE(Watched, "an output is spared its upload only if just what is written comes back") {
  // These kernels do nothing here, so an element changes only if it is downloaded without an upload.
  int before = 0x5eed0000;  // unlike anything that pooled memory may still hold
  for (const ScatterCase& each : scatter_cases()) {
    INFO(each.name);
    ++before;
    const auto changed = [&](const Device& on) {
      std::vector<int> values = each.result(on, before);
      for (int& value : values) value = value != before ? 1 : 0;
      return values;
    };
    const std::vector<int> written = changed(Device::open("cpu"));
    CHECK(std::ranges::count(written, 1) > 0);
    check_equal(changed(device()),
                each.output == ScatterCase::Output::spared ? written : std::vector<int>(written.size()));
  }
}

TEST_CASE_FIXTURE(Mesh, "the inside of a cube is not uploaded, and comes back in one copy" *
                            doctest::skip(on_hip())) {
  const Counters counters;
  launch(device());
  stand_in::take_calls();
  launch(device());
  CHECK(stand_in::take_calls().size() == 1);
  check_equal(y, expected);
  CHECK(counters().uploads == 0);
  CHECK(counters().downloads == 1);
  CHECK(counters().bytes_downloaded == listed_bytes);
}

TEST_CASE_FIXTURE(Mesh, "the gaps follow when a launch reads them" * doctest::skip(on_hip())) {
  const Counters counters;
  launch(device());
  device().prefetch(y);
  CHECK(counters().uploads <= 4);
  CHECK(counters().bytes_uploaded == size * sizeof(unsigned) - listed_bytes);
  const auto pointer = y.native(device(), Access::read);
  device().sync();
  CHECK(std::equal(expected.begin(), expected.end(), pointer.data()));
}

TEST_CASE_FIXTURE(Mesh, "a driver with no copy of planes gets the whole cube" * doctest::skip(!on_hip())) {
  const Counters counters;
  launch(device());
  check_equal(y, expected);
  CHECK(counters().uploads == 1);
  CHECK(counters().downloads == 1);
}

TEST_CASE_FIXTURE(Mesh, "scattered values survive eviction and another device") {
  launch(device());
  SUBCASE("eviction") {
    device().set_memory_budget(0);
    device().set_memory_budget(SIZE_MAX);
  }
  SUBCASE("another device") { launch(second_device()); }
  SUBCASE("a look at a slice") { CHECK(y.slice(5000, 100'000).read()[0] == expected[5000]); }
  check_equal(y, expected);
}

TEST_CASE_FIXTURE(Mesh, "a second launch outdates what the host has got since the first") {
  launch(device());
  SUBCASE("by reading") { check_equal(y, expected); }
  SUBCASE("by overwriting") {
    std::ranges::fill(expected, 5U);
    Device::open("cpu").launch(
        Kernel("fives", [](Mut<unsigned> out) { parallel_for(out.size(), [&](Index i) { out[i] = 5U; }); }),
        y);
  }
  launch(device());
  check_equal(y, expected);
}

TEST_CASE_FIXTURE(Mesh, "a list that the host changes is looked at again") {
  launch(device());
  std::ranges::for_each(list.write(), [](unsigned& entry) { --entry; });
  std::ranges::fill(y.write(), outside);
  std::ranges::fill(expected, outside);
  launch(device());
  check_equal(y, expected);
}
