// The GPU runtime, driven through the stand-in. SUBLET_DEVICE picks the vendor.
#include <random>
#include <set>
#include <thread>

#include "runtime/watched.hpp"

namespace {

// The library is loaded already, so its name is enough wherever the build has been copied.
const bool redirected = [] {
  for (const char* driver : {"SUBLET_CUDA_DRIVER", "SUBLET_HIP_DRIVER"})
    setenv(driver, "libsublet_stand_in.so", 0);
  if (!on_gpu()) setenv("SUBLET_DEVICE", "cuda:0", 1);
  return true;
}();

const Scenario open_best("open_best", [](const std::string&) {
  unsetenv("SUBLET_DEVICE");
  fmt::print("{}\n", Device::best().name());
});

const Scenario fail_opening("fail_opening", [](const std::string&) {
  for (int successes = 0;; ++successes) {
    stand_in::fail_after(successes);
    try {
      device();
      ensure(!stand_in::stop_failing() && successes > 5, "every failure is reported");
      return;
    } catch (const DeviceError&) {
      ensure(stand_in::stop_failing(), "only the injected failure is reported");
    }
  }
});

}  // namespace

// A release that is made to fail leaves its handle behind. The census is what looks for real leaks.
extern "C" const char* __lsan_default_suppressions() { return "leak:libsublet_stand_in"; }

TEST_CASE("the devices of both vendors are listed before the CPU") {
  std::string names;
  for (const Device& each : Device::all()) names += each.name() + " ";
  CHECK(names == "cuda:0 cuda:1 hip:0 hip:1 cpu ");
  CHECK(device().description() == "Stand-in");
  CHECK((device().hip_stream() != nullptr) == on_hip());
  CHECK((device().cuda_stream() != nullptr) != on_hip());
  throws<DeviceError>([] { Device::open("cuda:2"); }).mentions({"cuda:2", "cuda:1"});
}

TEST_CASE("a driver that fails to start is an error, and one with no device is not") {
  const auto best_with = [](const Environment& changes) { return Child("open_best", changes).wait(); };
  const Outcome broken = best_with({{"STAND_IN_INIT_RESULT", "803"}});
  CHECK(broken.status == 1);
  Message{broken.err}.mentions({"libsublet_stand_in.so", "803", "SUBLET_DEVICE=cpu"});

  CHECK(best_with({{"STAND_IN_INIT_RESULT", "100"}}).out == "cpu\n");

  const Outcome missing = best_with({{"SUBLET_CUDA_DRIVER", "/missing/libcuda.so"}});
  CHECK(missing.out == "hip:0\n");
  Message{missing.err}.mentions({"/missing/libcuda.so"});
  Message{best_with({{"SUBLET_CUDA_DRIVER", "libm.so.6"}}).err}.mentions({"libm.so.6", "cuInit"});
}

TEST_CASE("any failure while a device opens is reported, and it opens afterwards") {
  run_child("fail_opening");
}

TEST_CASE_FIXTURE(Watched, "a warm launch is one call, and a replay another") {
  auto x = counting<unsigned>(100), y = counting<unsigned>(100);
  update(device(), x, y);
  stand_in::take_calls();
  update(device(), x, y);
  CHECK(stand_in::take_calls() ==
        std::vector<std::string>{on_hip() ? "hipModuleLaunchKernel" : "cuLaunchKernelEx"});

  const Graph graph = device().record({.optimize = false}, [&] {
    for (int round = 0; round < 10; ++round) update(device(), x, y);
  });
  device().launch(graph);
  stand_in::take_calls();
  device().launch(graph);
  CHECK(stand_in::take_calls() == std::vector<std::string>{on_hip() ? "hipGraphLaunch" : "cuGraphLaunch"});
  check_each(y, [](int i) { return i + 22 * (i + 1); });
}

TEST_CASE_FIXTURE(Watched,
                  "a kernel overlaps the one before it only if that cannot have changed its inputs") {
  auto x = counting<unsigned>(100), y = counting<unsigned>(100), z = counting<unsigned>(100);
  const auto overlaps = [](const auto& work) {
    stand_in::take_calls();
    work();
    return count_calls(stand_in::take_calls(), "cuLaunchKernelEx");
  };
  const std::size_t once = on_hip() ? 0 : 1;
  update(device(), x, y);
  CHECK(overlaps([&] { update(device(), x, y); }) == once);
  CHECK(overlaps([&] { update(device(), y, z); }) == 0);
  CHECK(overlaps([&] { update(device(), y, z); }) == once);

  x.native(device(), Access::write);
  CHECK(overlaps([&] { update(device(), x, y); }) == 0);
  const Buffer<unsigned> zeros(100);
  CHECK(overlaps([&] { update(device(), zeros, y); }) == 0);

  const Graph chain = device().record({.optimize = false}, [&] {
    update(device(), y, z);
    update(device(), x, y);
    update(device(), y, z);
  });
  stand_in::take_calls();
  device().launch(chain);
  CHECK(count_calls(stand_in::take_calls(), "cuGraphAddDependencies") == once);
  CHECK(overlaps([&] { update(device(), z, y); }) == 0);
  device().sync();
}

TEST_CASE_FIXTURE(Watched, "zeros, and what is overwritten, are not uploaded") {
  Buffer<unsigned> zeros(1000);
  auto y = counting<unsigned>(1000);
  const Counters counters;
  announce_elementwise(elementwise_kernels()[1], 1000);
  device().launch(elementwise_kernels()[1].kernel, zeros, y);
  check_each(y.slice(0, 10), [](int) { return 2; });
  check_each(zeros, [](int) { return 0; });
  CHECK(counters().uploads == 0);
  CHECK(counters().bytes_downloaded == 40);
}

TEST_CASE_FIXTURE(Watched, "large buffers are pinned once, and their memory is pooled") {
  const auto round = [] {
    auto x = counting<unsigned>(150'000);  // a size that no other test leaves in the pool
    Buffer<unsigned> y(150'000);
    update(device(), x, y);
    CHECK(y.read()[99'999] == 100'000);
    return stand_in::take_calls();
  };
  stand_in::take_calls();
  CHECK(count_calls(round(), "HostRegister") == 2);
  const auto again = round();
  CHECK(count_calls(again, "HostRegister") + count_calls(again, "MemAlloc") + count_calls(again, "Malloc") ==
        0);

  const std::size_t pinned = stand_in::census().pinned_ranges;
  std::vector<unsigned> own(100'000, 1);
  {
    const auto lent = resident(own);
    device().prefetch(lent);
    CHECK(stand_in::census().pinned_ranges == pinned + 1);
  }
  CHECK(stand_in::census().pinned_ranges == pinned);
}

TEST_CASE_FIXTURE(Watched, "disjoint slices live on different devices at once") {
  auto x = counting<unsigned>(200), y = counting<unsigned>(200);
  const Counters counters;
  for (int round = 0; round < 5; ++round) {
    update(device(), x.slice(0, 100), y.slice(0, 100));
    update(second_device(), x.slice(100, 200), y.slice(100, 200));
  }
  CHECK(counters().bytes_uploaded == 800);
  CHECK(counters().downloads == 0);
  update(second_device(), x, y);
  CHECK(counters().downloads == 0);
  check_each(y, [](int i) { return i + 6 * (i + 1); });
}

TEST_CASE_FIXTURE(Watched, "a full device evicts, and refuses only what cannot fit") {
  const std::size_t third = stand_in::device_memory / sizeof(unsigned) * 3 / 10;
  std::vector<Buffer<unsigned>> buffers;
  for (int k = 0; k < 5; ++k) buffers.emplace_back(third);
  for (std::size_t k = 1; k < 5; ++k) update(device(), buffers[k - 1].slice(0, 8), buffers[k].slice(0, 8));

  Buffer<unsigned> huge(4 * third);
  throws<DeviceError>([&] {
    update(device(), buffers[0].slice(0, 8), huge.slice(0, 8));
  }).mentions({"out of memory"});
  update(device(), buffers[4].slice(0, 8), buffers[1].slice(0, 8));
  CHECK(buffers[1].slice(7, 8).read()[0] == 6);
}

TEST_CASE_FIXTURE(Watched, "each thread's current device stays as it was") {
  auto x = counting<unsigned>(64);
  announce_elementwise(elementwise_kernels()[0], 64);
  device().set_memory_budget(3 * 64 * sizeof(unsigned));
  std::vector<std::jthread> threads;
  for (int t = 0; t < 8; ++t) {
    threads.emplace_back([&, own = on_hip() ? t % 2 : t % 3 - 1] {
      stand_in::select_device(own);
      Buffer<unsigned> y(64);
      for (int round = 0; round < 200; ++round) device().launch(elementwise_kernels()[0].kernel, x, y);
      CHECK(y.read()[63] == 200 * 64);
      CHECK(stand_in::current_device() == own);
    });
  }
  threads.clear();
  device().set_memory_budget(SIZE_MAX);
}

TEST_CASE_FIXTURE(Watched, "a kernel, a graph and a wrapped stream may end in any order") {
  const auto before = stand_in::census();
  stand_in::Stream* stream = stand_in::create_stream(1);
  {
    const Device wrapped = wrap(stream);
    CHECK(wrapped.name() == second_device().name());
    auto y = counting<int>(100);
    const Kernel kernel("fill",
                        [](Mut<int> out) { parallel_for(out.size(), [&](Index i) { out[i] += 1; }); });
    const Graph graph = wrapped.record([&] { wrapped.launch(kernel, y); });
    wrapped.launch(graph);
    wrapped.launch(kernel, y);
    stand_in::destroy_stream(stream);
    device().launch(kernel, Buffer<int>(100));
  }
  CHECK(stand_in::census().modules == before.modules);
  CHECK(stand_in::census().graphs == before.graphs);
}

TEST_CASE_FIXTURE(Watched, "a million launches leave the device's memory flat") {
  const Kernel& kernel = elementwise_kernels()[0].kernel;
  const Device target = device();
  auto x = counting<unsigned>(16), y = counting<unsigned>(16);
  const auto launch_many = [&](int thousands) {
    for (int round = 0; round < thousands; ++round) {
      for (int k = 0; k < 1000; ++k) target.launch(kernel, x, y);
      target.launch(kernel, counting<unsigned>(16), y);
      target.sync();
      stand_in::take_calls();
    }
    return stand_in::census();
  };
  const auto warm = launch_many(10), later = launch_many(990);
  CHECK(later.device_bytes == warm.device_bytes);
  CHECK(later.events <= warm.events + 2);
}

TEST_CASE_FIXTURE(Watched, "wrapped memory is used in place, and kept up to date") {
  auto x = counting<unsigned>(50);
  Buffer<unsigned> owner(50);
  const auto pointer = owner.native(device(), Access::write);
  auto y = Buffer<unsigned>::wrap(device(), pointer.data(), 50);
  update(device(), x, y);
  update(Device::open("cpu"), x, y);
  update(second_device(), x, y);
  y.write()[0] = 100;
  const Counters counters;
  update(device(), x, y);
  device().sync();
  CHECK(counters().uploads + counters().downloads == 0);
  CHECK(pointer.data()[0] == 101);  // the stand-in's memory is the host's
  CHECK(pointer.data()[49] == 200);
  pointer.data()[49] = 7;
  CHECK(y.read()[49] == 7);
}

TEST_CASE_FIXTURE(Watched,
                  "shared memory past the static limit is given at launch" * doctest::skip(on_hip())) {
  Buffer<float> y(64);
  run(
      [](Mut<float> out) {
        parallel_groups({1}, {64}, [&](Group group, Index g) {
          Shared<float> tile(16384);
          group.each([&](Index t) { tile[t * 256] = cast<float>(t); });
          group.each([&](Index t) { out.chunks(64)(g, t) = tile[(63 - t) * 256]; });
        });
      },
      y);
  CHECK(stand_in::census().dynamic_shared_bytes >= 65536);
}

TEST_CASE_FIXTURE(Watched, "each driver call of a first launch may fail, and a retry is right") {
  std::set<std::string> failed;
  for (int successes = 0;; ++successes) {
    // Another constant each time, so that it is compiled each time.
    const Kernel kernel("fresh", [&](In<unsigned> x, Mut<unsigned> y) {
      parallel_for(y.size(), [&](Index i) { y[i] += x[i] + static_cast<unsigned>(successes); });
    });
    auto x = counting<unsigned>(70'000 + 8192 * successes);
    Buffer<unsigned> y(x.size());
    announce_elementwise(elementwise_kernels()[0], 10);
    const auto retrying = [&](const auto& action) {
      try {
        action();
      } catch (const Error& error) {
        const std::string text = error.what();
        const auto calls = stand_in::take_calls();
        const auto named =
            std::ranges::find_if(calls, [&](const auto& name) { return text.find(name) != text.npos; });
        REQUIRE_MESSAGE(named != calls.end(), text);
        failed.insert(*named);
        action();
      }
    };
    stand_in::fail_after(successes);
    retrying([&] { device().launch(kernel, x, y); });
    unsigned result = 0;
    retrying([&] { result = y.read()[9]; });
    CHECK(result == 10);
    if (!stand_in::stop_failing()) break;
  }
  CHECK(failed.size() >= 9);
}

TEST_CASE_FIXTURE(Watched, "random work on two GPUs and the CPU agrees with a model, whatever fails") {
  for (unsigned seed = 1; seed <= 34; ++seed) {
    std::mt19937 random(seed);
    const auto attempt = [&](const std::function<void()>& step) {
      if (seed % 2 == 0 && random() % 4 == 0) stand_in::fail_after(static_cast<int>(random() % 8));
      try {
        step();
        stand_in::stop_failing();
      } catch (const Error& error) {
        REQUIRE_MESSAGE(stand_in::stop_failing(), error.what());
      }
      REQUIRE(stand_in::take_last_error() == 0);
      stand_in::take_calls();
    };
    run_model({.devices = {device(), device(), second_device(), Device::open("cpu")},
               .seed = seed,
               .length = seed <= 30 ? 96U : 70'000U,  // large enough to be pinned
               .announce = test::announce,
               .attempt = attempt});
  }
  CHECK(stand_in::census().events < 200);
}

TEST_CASE_FIXTURE(Watched,
                  "a driver with no tensor maps refuses a kernel that needs them" * doctest::skip(on_hip())) {
  const Kernel square("square", [](In<half, 2> a, Mut<float, 2> c) {
    parallel_for(c.shape(), [&](Index i, Index j) {
      Sum<float> dot;
      serial_for(a.extent(1), [&](Index k) { dot += cast<float>(a(i, k)) * cast<float>(a(j, k)); });
      c(i, j) = dot.value();
    });
  });
  Buffer<half, 2> a({512, 512});
  Buffer<float, 2> c({512, 512});
  throws<DeviceError>([&] { device().launch(square, a, c); }).mentions({"cuTensorMapEncodeTiled", "CUDA 12"});
}
