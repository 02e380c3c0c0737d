// What the children of the cache tests do. Each checks its own results, and prints the counters.
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "support/test.hpp"

namespace {

void add_constant(int constant) {
  Buffer<int> y(64);
  run([&](Mut<int> v) { parallel_for(v.size(), [&](Index i) { v[i] += constant; }); }, y);
  ensure(y.read()[63] == constant, fmt::format("the kernel that adds {} ran", constant));
}

void add_constants(const std::string& count) {
  fmt::print("started\n");
  std::fflush(stdout);
  for (int constant = 1; constant <= std::stoi(count); ++constant) add_constant(constant);
  report_stats();
}

const Scenario plain("kernels", add_constants);
const Scenario single("one-kernel", [](const std::string& constant) {
  add_constant(std::stoi(constant));
  report_stats();
});

const Scenario unprivileged("kernels-unprivileged", [](const std::string& count) {
  // Permissions do not bind root.
  constexpr unsigned nobody = 65534;
  if (geteuid() == 0) ensure(setgid(nobody) == 0 && setuid(nobody) == 0, "privileges can be dropped");
  add_constants(count);
});

const Scenario full_disk("kernels-on-full-disk", [](const std::string& count) {
  // A limit on file size cuts writes short, as a full disk does. It leaves room for this child's output.
  device();
  std::signal(SIGXFSZ, SIG_IGN);
  const rlimit limit{.rlim_cur = 512, .rlim_max = 512};
  ensure(setrlimit(RLIMIT_FSIZE, &limit) == 0, "file sizes can be limited");
  add_constants(count);
});

const Scenario first_program("saxpy", [](const std::string&) {
  const Kernel saxpy("saxpy", [](Val<float> a, In<float> x, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) { y[i] += a * x[i]; });
  });
  Buffer<float> x(std::vector<float>(1000, 1.0f)), y(1000);
  for (int step = 0; step < 100; ++step) Device::best().launch(saxpy, 2.0f, x, y);
  ensure(y.read()[0] == 200.0f, "the result is right");
  report_stats();
});

const Scenario moved("fault-on-line", [](const std::string& which) {
  std::string line;
  const Kernel kernel("moved", [&](In<int> x, Mut<int> y) {
    if (which == "first") {
      line = next_line();
      y[0] = x[x[0] * x[0]];
    } else {
      line = next_line();
      y[0] = x[x[0] * x[0]];
    }
  });
  std::string message;
  try {
    device().launch(kernel, buffer_of({5, 0}), Buffer<int>(1));
    device().sync();
  } catch (const BoundsError& error) {
    message = error.what();
  }
  ensure(occurrences(message, line) > 0, fmt::format("{} is in: {}", line, message));
  report_stats();
});

}  // namespace
