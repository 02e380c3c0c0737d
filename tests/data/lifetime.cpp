#include <sys/wait.h>
#include <unistd.h>

#include "support/test.hpp"

TEST_SUITE_BEGIN("data");

namespace {

Kernel increment() {
  return Kernel("increment", [](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] += 1; }); });
}

// These are constructed before the library's own statics, so they are destroyed after them.
std::optional<Kernel> global_kernel;
std::optional<Buffer<int>> global_buffer;

const Scenario exit_busy("exit-with-work-pending", [](const std::string&) {
  global_kernel.emplace(increment());
  global_buffer.emplace(counting(100'000));
  for (int i = 0; i < 10; ++i) device().launch(*global_kernel, *global_buffer);
});

const Scenario forked("fork", [](const std::string&) {
  const Kernel kernel = increment();
  Buffer<int> y(100'000);
  device().launch(kernel, y);
  const pid_t pid = fork();
  if (pid == 0) {
    try {
      device().launch(kernel, y);
    } catch (const DeviceError& error) {
      fmt::print("{}\n", error.what());
    }
    // Not _exit: the library's destructors run too, and must not wait for threads that the child lacks.
    std::exit(0);
  }
  int status = -1;
  ensure(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0, "the forked process ends normally");
  device().launch(kernel, y);
  ensure(y.read()[99'999] == 2, "the parent goes on");
});

}  // namespace

TEST_CASE("a process may exit with globals alive and work pending") {
  const Outcome outcome = run_child("exit-with-work-pending");
  CHECK(outcome.out + outcome.err == "");
}

TEST_CASE("a forked process gets a clear error, and its parent goes on") {
  Message{run_child("fork").out}.mentions({"fork"});
}

TEST_CASE("a slice and a host view keep their buffer alive") {
  auto slice = counting(10).slice(8, 10);
  device().launch(increment(), slice);
  check_equal(slice, {9, 10});
  const auto view = counting(10).read();
  CHECK(view[7] == 7);
}
