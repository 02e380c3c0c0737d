// `Device::prepare`: after it a launch compiles nothing, and nothing that the application does meanwhile
// hurts.
#include <sys/wait.h>
#include <unistd.h>

#include <sublet/strided.hpp>
#include <thread>

#include "support/test.hpp"

namespace {

/// Each `number` gives other code.
Kernel adding(int number) {
  return Kernel("adding", [&](Const<int> factor, In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = factor * x[i] + number; });
  });
}

Kernel gathering() {
  return Kernel("gathering", [](In<int> list, In<float> x, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = x[list[i]]; });
  });
}

/// Whether anything was compiled, or taken from the cache.
bool builds(const std::function<void()>& work) {
  const Counters counters;
  work();
  return counters().compiles + counters().cache_hits != 0;
}

std::vector<Device::Preparation> prepare_many(int count) {
  std::vector<Device::Preparation> all;
  for (int k = 0; k < count; ++k)
    all.push_back(device().prepare(adding(k), 2, Buffer<int>(99), Buffer<int>(99)));
  return all;
}

const Scenario exits("exits-while-preparing", [](const std::string& delay) {
  static struct Late {
    std::vector<Device::Preparation> pending;
    ~Late() {
      if (!on_gpu()) pending.back().wait();
    }
  } late;
  late.pending = prepare_many(200);
  std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(delay)));
});

const Scenario forks("forks-while-preparing", [](const std::string&) {
  // This runs after Sublet's own handlers, and spares the child a search for what its lost threads held.
  static const pid_t parent = getpid();
  std::atexit([] {
    if (getpid() != parent) _exit(0);
  });
  const std::vector<Device::Preparation> pending = prepare_many(8);
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    try {
      pending.back().wait();
    } catch (const DeviceError& error) {
      if (occurrences(error.what(), "forked") == 0) _exit(1);
    }
    std::exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  ensure(status == 0, fmt::format("the child's status is 0, not {}", status));
  for (const Device::Preparation& each : pending) each.wait();
});

}  // namespace

TEST_CASE("a preparation keeps the strides of arguments that have ended") {
  const Kernel kernel = adding(-7);
  auto x = counting(6);
  Buffer<int> y(3);
  device().prepare(kernel, 2, strided(x).slice(0, 0, 6, 2), y).wait();
  CHECK_FALSE(builds([&] { device().launch(kernel, 2, strided(x).slice(0, 0, 6, 2), y); }));
  check_equal(y, {-7, -3, 1});
}

TEST_CASE("prepared launches compile nothing, and preparing runs and moves nothing") {
  const auto x = counting(1000);
  Buffer<int> y(1000);
  const std::vector kernels{adding(1001), adding(1002), adding(1003)};
  const Counters counters;
  std::vector<Device::Preparation> pending;
  for (const Kernel& kernel : kernels) {
    for (const int factor : {2, 3, 2}) pending.push_back(device().prepare(kernel, factor, x, y));
  }
  // Only `wait` would do the work on this thread.
  while (!std::ranges::all_of(pending, &Device::Preparation::is_ready))
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  for (const Device::Preparation& each : pending) each.wait();
  CHECK(counters().compiles == (on_check() ? 0 : 6));
  CHECK(counters().launches + counters().uploads + counters().downloads == 0);
  check_each(y, [](int) { return 0; });

  CHECK(!builds([&] {
    for (const Kernel& kernel : kernels) {
      for (const int factor : {2, 3}) device().launch(kernel, factor, x, y);
    }
  }));
  check_each(y, [](int i) { return 3 * i + 1003; });
}

TEST_CASE("a launch that overtakes its preparation shares the one compilation") {
  const Kernel kernel = adding(1004);
  Buffer<int> y(50);
  const Counters counters;
  const Device::Preparation pending = device().prepare(kernel, 2, counting(50), y);
  device().launch(kernel, 2, counting(50), y);
  pending.wait();
  check_each(y, [](int i) { return 2 * i + 1004; });
  CHECK(counters().compiles + counters().cache_hits == (on_check() ? 0 : 1));
}

TEST_CASE("arguments of every kind may end at once, lists among them") {
  const Kernel kernel = gathering();
  const auto backwards = [] { return tabulate<int>(5000, [](int i) { return 4999 - i; }); };
  const auto check_with = [&](const auto& call) {
    call([&](auto&&... arguments) { return device().prepare(kernel, arguments...); }).wait();
    CHECK(!builds([&] { call([&](auto&&... arguments) { device().launch(kernel, arguments...); }); }));
  };
  check_with([&](const auto& with) {
    return with(backwards(), std::vector<float>(5000), std::vector<float>(5000));
  });
  check_with([&](const auto& with) {
    return with(Buffer<int>(backwards()), Buffer<float>(5001).slice(1, 5001), Buffer<float>(70));
  });

  std::vector<Device::Preparation> pending;
  for (const int size : {3, 5, 7}) {
    std::vector<int> list = backwards(), other = backwards();
    pending.push_back(
        device().prepare(gathering(), resident(list), Buffer<float>(5000), Buffer<float>(size)));
    pending.push_back(device().prepare(gathering(),
                                       Buffer<int>::wrap(Device::open("cpu"), other.data(), 5000),
                                       Buffer<float>(5000), Buffer<float>(size)));
  }
  for (const Device::Preparation& each : pending) CHECK_NOTHROW(each.wait());
}

TEST_CASE("a list that is being written is not judged") {
  const Kernel kernel = gathering();
  Buffer<int> list(100);
  Buffer<float> x(10), y(100);
  {
    const auto entries = list.write();
    device().prepare(kernel, list, x, y).wait();
    entries[99] = 10;
  }
  fails(kernel, list, x, y).mentions({"10"});
}

TEST_CASE("wrong arguments throw at once, and the rest at each wait") {
  throws<ArgumentError>([] { device().prepare(adding(0), 1); }).mentions({"3 arguments"});

  Device::Preparation pending = device().prepare(adding(0), 1, Buffer<int>(5), Buffer<int>(6));
  for (int round = 0; round < 2; ++round) throws<BoundsError>([&] { pending.wait(); }).mentions({"adding"});
  CHECK(pending.is_ready());
  const Device::Preparation moved = std::move(pending);
  throws<ArgumentError>([&] { pending.wait(); }).mentions({"moved from"});  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("the process may exit or fork meanwhile") {
  for (const char* delay : {"0", "10", "60"}) {
    const TemporaryFolder cache;
    CHECK(run_child("exits-while-preparing", cached_in(cache), delay).err == "");
  }
  const TemporaryFolder cache;
  CHECK(run_child("forks-while-preparing", cached_in(cache)).err == "");
}
