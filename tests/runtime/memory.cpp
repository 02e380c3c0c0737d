// Budgets, several devices, device pointers, and what a launch costs in memory.
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <new>

#include "runtime/model.hpp"

namespace {

constinit thread_local std::size_t allocations = 0;

const Kernel& update() { return elementwise_kernels()[0].kernel; }

std::size_t resident_bytes() {
  std::size_t total = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

/// It keeps a record of each launch in the memory of the process.
bool under_compute_sanitizer() { return std::getenv("NV_SANITIZER_INJECTION_PORT_BASE") != nullptr; }

}  // namespace

// Sanitizers bring their own allocator, which also holds on to what is freed.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool sanitized = true;
#else
constexpr bool sanitized = false;

void* operator new(std::size_t size) {
  ++allocations;
  if (void* block = std::malloc(std::max<std::size_t>(size, 1))) return block;
  throw std::bad_alloc();
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t) noexcept { std::free(block); }
#endif

TEST_CASE("a warm launch allocates nothing" * doctest::skip(on_check() || sanitized)) {
  const Kernel gather("gather", [](Val<float> a, In<int> list, In<float> x, Mut<float, 0> out) {
    Sum<float> sum;
    parallel_for(list.size(), [&](Index i) { sum += a * x[list[i]]; });
    out() = sum.value();
  });
  const Device target = device();
  auto list = counting(64);
  auto x = counting<float>(64);
  auto u = counting<unsigned>(512), v = counting<unsigned>(512);
  auto rows = filled<unsigned>(1000, [](int i) { return i / 100 * 10'000 + i % 100; });
  auto scattered = counting<unsigned>(100'000);
  Buffer<float, 0> out;
  const Graph graph = target.record([&] { target.launch(update(), u, v); });
  const auto round = [&](float a) {
    target.launch(gather, a, list, x, out);
    target.launch(update(), u, v);
    target.launch(update(), u.slice(0, 256), v.slice(256, 512));
    target.launch(numbering_kernel(), rows, scattered, 0U);
    target.launch(graph);
    target.sync();
  };
  round(1);
  round(2);
  const std::size_t before = allocations;
  for (int k = 0; k < 100; ++k) round(static_cast<float>(k));
  const std::size_t made = allocations - before;
  CHECK(made == 0);
}

TEST_CASE("a million launches leave memory flat" *
          doctest::skip(on_check() || sanitized || under_compute_sanitizer())) {
  const Device target = device();
  auto x = counting<unsigned>(16);
  Buffer<unsigned> y(16);
  const auto launch_many = [&](int count) {
    for (int k = 0; k < count; ++k) {
      target.launch(update(), x, y);
      if (k % 1000 == 0) target.launch(update(), y, Buffer<unsigned>(16));
    }
    target.sync();
    return resident_bytes();
  };
  const std::size_t warm = launch_many(50'000);
  CHECK(launch_many(950'000) < warm + (1 << 20));
  CHECK(y.read()[0] == 1'000'000);
}

TEST_CASE("four buffers cycle through room for two") {
  constexpr std::size_t size = 100'000;
  std::vector<Buffer<unsigned>> buffers;
  for (int k = 0; k < 4; ++k) buffers.emplace_back(size);
  std::array<unsigned, 4> expected{};
  device().set_memory_budget(2 * size * sizeof(unsigned));
  for (std::size_t k = 0; k < 12; ++k) {
    device().launch(update(), buffers[k % 4], buffers[(k + 1) % 4]);
    expected[(k + 1) % 4] += expected[k % 4] + 1;
  }
  if (on_gpu()) {
    Buffer<unsigned> large(2 * size);
    throws<DeviceError>([&] {
      device().launch(update(), buffers[0], large.slice(0, size));
    }).mentions({"budget"});
  }
  device().launch(update(), buffers[0], buffers[2]);
  expected[2] += expected[0] + 1;
  device().set_memory_budget(SIZE_MAX);
  for (std::size_t k = 0; k < 4; ++k) check_each(buffers[k], [&](int) { return expected[k]; });
}

TEST_CASE("prefetch does the launch's upload" * doctest::skip(!on_gpu())) {
  auto x = counting<unsigned>(1'000'000);
  Buffer<unsigned> y(x.size());
  const Counters counters;
  device().prefetch(x);
  CHECK(counters().uploads == 1);
  device().launch(update(), x, y);
  CHECK(counters().uploads == 1);
  CHECK(y.read()[999'999] == 1'000'000);
}

TEST_CASE("a device pointer is a borrow, and can be wrapped") {
  auto x = counting<unsigned>(100), y = counting<unsigned>(100);
  {
    const auto pointer = y.native(device(), Access::write);
    throws<BorrowError>([&] { device().launch(update(), x, y); }).mentions({"native"});
    throws<BorrowError>([&] { y.read(); });

    auto whole = Buffer<unsigned>::wrap(device(), pointer.data(), 100);
    auto tail = Buffer<unsigned>::wrap(device(), pointer.data() + 50, 50);
    throws<BorrowError>([&] { device().launch(update(), whole.slice(1, 51), tail); }).mentions({"overlaps"});
    device().launch(update(), x, whole);
    CHECK(tail.read()[0] == 101);
    whole.write()[50] = 7;
    CHECK(tail.read()[0] == 7);
  }
  check_each(y, [](int i) { return i == 50 ? 7 : 2 * i + 1; });
}

TEST_CASE("random work on this device and the CPU agrees with a model") {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    run_model({.devices = {device(), device(), Device::open("cpu")}, .seed = seed});
  }
}

TEST_CASE("so does work on buffers that are large enough to be pinned" * doctest::skip(!on_gpu())) {
  for (unsigned seed = 1; seed <= 3; ++seed) {
    run_model({.devices = {device(), device(), Device::open("cpu")}, .seed = seed, .length = 100'000});
  }
}
