// A library's code for an older card, on the stand-in for CUDA's driver, which runs PTX.
#include <sublet/library.hpp>

#include "runtime/watched.hpp"

TEST_CASE_FIXTURE(Watched,
                  "a newer card runs a library's PTX, and nothing is compiled" * doctest::skip(on_hip())) {
  stand_in::set_behaviour({.interprets = true});
  const TemporaryFolder folder;
  const std::string file = folder.path() / "kernels.sublet";
  const Kernel triple("triple",
                      [](Mut<unsigned> x) { parallel_for(x.size(), [&](Index i) { x[i] *= 3U; }); });
  save_library(file, {triple}, {Target("sm_80")});
  Buffer<unsigned> x(std::vector{1U, 2U, 3U});
  const Counters since;
  device().launch(Library(file).kernel("triple"), x);
  check_equal(x, {3U, 6U, 9U});
  CHECK(since().compiles == 0);
}
