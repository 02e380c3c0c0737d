// Sublet inside a larger program: its threads, its other libraries, and the timeline.
#include <dlfcn.h>

#include <barrier>
#include <nlohmann/json.hpp>
#include <thread>

#include "runtime/model.hpp"

namespace {

void launch_once() {
  auto x = counting<unsigned>(100), y = counting<unsigned>(100);
  const Kernel kernel("a \"quoted\\\" näme", {.names = {"x", "y"}}, [](In<unsigned> from, Mut<unsigned> to) {
    parallel_for(to.size(), [&](Index i) { to[i] += from[i]; });
  });
  device().launch(kernel, x, y);
  ensure(y.read()[99] == 198, "the launch is right");
}

bool load_hip() {
  return std::ranges::any_of(std::array{7, 6, 5}, [](int major) {
    return dlopen(fmt::format("libamdhip64.so.{}", major).c_str(), RTLD_NOW | RTLD_GLOBAL) != nullptr;
  });
}

const Scenario traced("traced", [](const std::string&) { launch_once(); });

// HIP brings an LLVM of its own.
const Scenario beside_hip("beside_hip", [](const std::string& order) {
  if (order == "after") launch_once();
  if (!load_hip()) return;
  try {
    Device::open("hip:0");
  } catch (const DeviceError& error) {
    ensure(occurrences(error.what(), "finds no device") == 1, error.what());
  }
  launch_once();
});

}  // namespace

TEST_CASE("eight fresh threads cause one compile") {
  const Kernel kernel("threads", [](Val<int> t, In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { y[i] += t * x[i] + 12345; });
  });
  const auto x = counting(256);
  Buffer<int> y(8 * 256);
  const Counters counters;
  std::barrier start(8);
  std::vector<std::jthread> threads;
  for (int t = 0; t < 8; ++t) {
    threads.emplace_back([&, t] {
      start.arrive_and_wait();
      for (int round = 0; round < 20; ++round) device().launch(kernel, t, x, y.slice(256 * t, 256 * (t + 1)));
    });
  }
  threads.clear();
  check_each(y, [](int i) { return 20 * (i / 256 * (i % 256) + 12345); });
  CHECK(counters().launches == 160);
  CHECK(counters().compiles + counters().cache_hits == (on_check() ? 0 : 1));
}

TEST_CASE("a fault outlives its kernel, and reaches only what was written since") {
  auto earlier = counting<unsigned>(4), later = counting<unsigned>(4), x = counting<unsigned>(4);
  Buffer<int> y(4);
  device().launch(elementwise_kernels()[0].kernel, x, earlier);
  device().launch(Kernel("short-lived",
                         [](In<int> list, Mut<int> out) {
                           parallel_for(out.size(), [&](Index i) { out[i] = list[list[i] * list[i]]; });
                         }),
                  counting(4), y);
  device().launch(elementwise_kernels()[0].kernel, x, later);
  CHECK(earlier.read()[3] == 7);
  throws<BoundsError>([&] { later.read(); }).mentions({"short-lived"});
  CHECK(later.read()[3] == 7);
  device().sync();
}

TEST_CASE("the real HIP library resolves, and works beside the library's LLVM") {
  run_child("beside_hip", {}, "before");
  run_child("beside_hip", {}, "after");
  CHECK(dlsym(RTLD_DEFAULT, "LLVMContextCreate") == nullptr);
}

TEST_CASE("the timeline gives the reason for each compile and transfer") {
  const TemporaryFolder folder;
  Environment environment = cached_in(folder);
  environment["SUBLET_TRACE"] = folder.path() / "trace.json";
  run_child("traced", environment);

  const auto trace = nlohmann::json::parse(read_file(folder.path() / "trace.json"));
  std::map<std::string, int> counts;
  for (const auto& event : trace.at("traceEvents")) {
    if (event.at("ph") != "X") continue;
    const std::string category = event.at("cat");
    ++counts[category];
    if (category != "transfer") CHECK(event.at("name").get<std::string>() == "a \"quoted\\\" näme");
    if (category != "launch" && !on_check()) CHECK(event.at("args").contains("reason"));
  }
  CHECK(counts["compile"] == 1);
  CHECK(counts["launch"] == 1);
  CHECK(counts["transfer"] == (on_gpu() ? 3 : 0));
}
