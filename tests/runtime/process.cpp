// What the application has done to its process: floating-point modes, forks, and pipes.
#include <malloc.h>
#include <omp.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <cfenv>
#include <fstream>
#include <future>
#include <iostream>
#include <nlohmann/json.hpp>

#include "support/test.hpp"

namespace {

/// Rounds up, flushes subnormals to zero, and traps.
void unsettle_this_thread() {
  constexpr unsigned flush_to_zero = 0x8000, subnormals_are_zero = 0x40;
  std::fesetround(FE_UPWARD);
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
  _mm_setcsr(_mm_getcsr() | flush_to_zero | subnormals_are_zero);
}

/// Each row is computed elsewhere: by items, by the host at the launch, and while the kernel is built.
std::vector<uint32_t> delicate_results() {
  constexpr std::size_t items = 50'000;
  const Kernel kernel("delicate", [](Val<float> tiny, Val<float> tenth, In<float> zeros, Mut<uint32_t, 2> y) {
    const auto compute = [](const Val<float>& small, const Val<float>& zero) {
      return bit_cast<uint32_t>(small * 0.25F) + bit_cast<uint32_t>(small + 1.0F) +
             bit_cast<uint32_t>(1.0F / zero);
    };
    const auto on_host = compute(tiny, tenth * 0.0F) + bit_cast<uint32_t>(tenth);
    const auto folded = compute(Val<float>(2e-38F), Val<float>(0.0F)) + bit_cast<uint32_t>(Val<float>(0.7));
    parallel_for(zeros.size(), [&](Index i) {
      y(0, i) = compute(tiny + zeros[i], zeros[i]);
      y(1, i) = on_host;
      y(2, i) = folded;
    });
  });
  const Buffer<float> zeros(items);
  Buffer<uint32_t, 2> y({3, items}), replayed({3, items});
  const unsigned before = _mm_getcsr();
  device().launch(kernel, 2e-38F, 0.7, zeros, y);
  ensure(_mm_getcsr() == before, "a launch leaves the modes and the flags as they were");
  device().launch(device().record([&] { device().launch(kernel, 2e-38F, 0.7, zeros, replayed); }));
  ensure(y.to_vector() == replayed.to_vector(), "a graph gives what a launch does");
  return y.to_vector();
}

const Scenario unsettled("unsettled", [](const std::string&) {
  const std::vector<uint32_t> expected = delicate_results();
  ensure(expected[0] == std::bit_cast<uint32_t>(2e-38F * 0.25F) + 0x3f800000U + 0x7f800000U,
         "subnormals are kept");
#pragma omp parallel
  unsettle_this_thread();
  ensure(delicate_results() == expected, "the results are those of the default environment");
#pragma omp parallel
  ensure(std::fegetround() == FE_UPWARD && (_mm_getcsr() & 0x8040) == 0x8040 && fegetexcept() != 0,
         "each thread keeps its modes");
});

std::size_t count_threads() {
  return static_cast<std::size_t>(std::distance(fs::directory_iterator("/proc/self/task"), {}));
}

const Scenario fork_after_region("fork_after_region", [](const std::string&) {
  std::atomic<int> members = 0;
#pragma omp parallel
  ++members;
  ensure(members == 3, "the parent has workers");
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    const Kernel add("add",
                     [](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] += cast<int>(i); }); });
    Buffer<int> y(100'000);
    for (int round = 0; round < 3; ++round) Device::open("cpu").launch(add, y);
    const bool right = y.to_vector() == tabulate<int>(y.size(), [](int i) { return 3 * i; });
    _exit(!right ? 1 : count_threads() < 3 ? 2 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  ensure(status == 0, fmt::format("the child's status is 0, not {}", status));
});

/// Launches once more as the process ends.
struct Launcher {
  ~Launcher() { launch(); }
  static void launch() {
    Device::open("check").launch(Kernel("not \xff UTF-8", [](Mut<int> y) { y[0] = 1; }), Buffer<int>(1));
  }
};

/// Its destructor runs after those of all that the compilers made on their first use.
const Scenario compiles_at_exit("compiles_at_exit", [](const std::string&) {
  static const struct Late {
    static void compile_for_all(float step) {
      const Kernel grow(
          "grow", [&](Mut<float> y) { parallel_for(y.size(), [&](Index i) { y[i] = sqrt(y[i]) + step; }); });
      for (const char* target : {"sm_90", "gfx942"})
        ensure(!compile(grow, Target(target)).image().empty(), target);
      std::vector<float> y{9};
      Device::open("cpu").launch(grow, y);
      std::cout << y[0] << ' ';
    }
    ~Late() { compile_for_all(2); }
  } late;
  std::ios::sync_with_stdio(false);
  // Freed memory is spoiled, so that a use of it shows.
  mallopt(M_PERTURB, 0x5a);
  Late::compile_for_all(1);
});

const Scenario launches("launches", [](const std::string& count) {
  static const Launcher at_exit;
  for (int round = 0; round < std::stoi(count); ++round) Launcher::launch();
});

fs::path make_fifo(const TemporaryFolder& folder) {
  const fs::path path = folder.path() / "fifo";
  REQUIRE(mkfifo(path.c_str(), 0600) == 0);
  return path;
}

}  // namespace

TEST_CASE("the caller's floating-point environment changes no result, and is left as it was") {
  run_child("unsettled", {{"OMP_NUM_THREADS", "3"}});
}

TEST_CASE("a global's destructor may compile") {
  const TemporaryFolder cache;
  CHECK(run_child("compiles_at_exit", cached_in(cache)).out == "4 5 ");
}

TEST_CASE("a child forked after the application's OpenMP region launches on several threads") {
  run_child("fork_after_region", {{"OMP_NUM_THREADS", "3"}});
}

TEST_CASE("a timeline that goes to a pipe is whole") {
  const TemporaryFolder folder;
  const fs::path fifo = make_fifo(folder);
  auto reader = std::async(std::launch::async, [&] { return nlohmann::json::parse(std::ifstream(fifo)); });
  run_child("launches", {{"SUBLET_TRACE", fifo}}, "2");
  const nlohmann::json events = reader.get().at("traceEvents");
  CHECK(std::ranges::count_if(events, [](const auto& event) { return event.value("cat", "") == "launch"; }) ==
        3);
}

TEST_CASE("a timeline whose reader leaves ends with a warning, and the program goes on") {
  const TemporaryFolder folder;
  const fs::path fifo = make_fifo(folder);
  const auto reader = std::async(std::launch::async, [&] { std::ifstream(fifo).get(); });
  // More than a pipe holds.
  Message{run_child("launches", {{"SUBLET_TRACE", fifo}}, "500").err}.mentions({"SUBLET_TRACE", "ends here"});
}
