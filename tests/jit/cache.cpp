#include <doctest/doctest.h>

#include <atomic>
#include <fstream>
#include <sublet/error.hpp>
#include <thread>

#include "jit/cache/cache.hpp"
#include "jit/cache/disk.hpp"
#include "jit/codegen/math_library.hpp"
#include "tests/jit/operations.hpp"
#include "tests/jit/support.hpp"

namespace sublet::test {
namespace {

namespace fs = std::filesystem;
using namespace detail;
using jit::DiskCache;

bool holds(const DiskCache& cache, Digest key) { return std::holds_alternative<Image>(cache.load(key)); }

TEST_CASE("cache: sizes take a suffix") {
  for (const auto& [text, bytes] :
       {std::pair{"5000", 5000U}, {"64K", 64U << 10}, {"3m", 3U << 20}, {"2G", 2U << 30}}) {
    const Setting size("SUBLET_CACHE_SIZE", text);
    CHECK(DiskCache::capacity() == bytes);
  }
}

TEST_CASE("cache: the least recently used files go first") {
  const TemporaryFolder folder;
  const Setting size("SUBLET_CACHE_SIZE", "64K");
  const DiskCache cache(folder.path());
  for (std::uint64_t i = 0; i < 100; ++i) {
    cache.store({0, i}, to_bytes("code"));
    CHECK(cache.list().size() <= 16);
    // A file system's clock is too coarse to order stores that are this close.
    for (const DiskCache::File& file : cache.list()) {
      fs::last_write_time(file.path, file.last_use - std::chrono::seconds(1));
    }
    CHECK(holds(cache, {0, 0}));
  }
  CHECK(holds(cache, {0, 99}));
  CHECK(!holds(cache, {0, 1}));
  cache.clear();
  CHECK(cache.list().empty());
}

TEST_CASE("cache: an abandoned temporary is removed, and one in use is not") {
  const TemporaryFolder folder;
  const fs::path old = folder.path() / "incoming/old", fresh = folder.path() / "incoming/fresh";
  fs::create_directories(old.parent_path());
  for (const fs::path& path : {old, fresh}) std::ofstream(path) << "half";
  fs::last_write_time(old, fs::file_time_type::clock::now() - std::chrono::hours(1));
  DiskCache(folder.path()).store({}, to_bytes("code"));
  CHECK(!fs::exists(old));
  CHECK(fs::exists(fresh));
}

TEST_CASE("cache: threads share one compile, and a failure is not kept") {
  const Module module{.entries = {EntryBuilder("wanted_by_all").entry}};
  const auto refuse = [](const Image&) -> Image { throw DeviceError("refused"); };
  CHECK_THROWS_AS(jit::compile_cached(module, describe_target("sm_90"), refuse), DeviceError);

  std::atomic<int> assembled = 0;
  const auto assemble = [&](const Image& ptx) {
    ++assembled;
    return ptx;
  };
  std::vector<std::jthread> threads(8);
  for (auto& thread : threads)
    thread = std::jthread([&] { jit::compile_cached(module, describe_target("sm_90"), assemble); });
  threads.clear();
  CHECK(assembled == 1);
  CHECK(jit::compile_cached(module, describe_target("sm_80"), assemble).miss);
}

TEST_CASE("cache: another math library is a miss, for the kernels that call it") {
  const TemporaryFolder folder;
  const ScalarOp sine{Operation::math, Type::f64, Type::f64, MathFunction::sin};
  const Module wave{.entries = {entry_for("wave", {&sine, 1})}},
      plain{.entries = {EntryBuilder("plain").entry}};
  const auto identity_with = [&](const Module& module, const std::string& version) {
    std::ofstream(folder.path() / version) << version;
    const Setting library("SUBLET_LIBDEVICE", folder.path() / version);
    return jit::math_library_identity(jit::library_call(module), TargetInfo::Family::nvidia);
  };
  CHECK(identity_with(wave, "older") != identity_with(wave, "newer"));
  CHECK(identity_with(plain, "older") == identity_with(plain, "newer"));
}

TEST_CASE("cache: another driver is a miss, and so are lines that a profiler wants") {
  const std::array sites{Site{}, Site{"here.cpp", 1}};
  const Module module{.sites = sites, .entries = {EntryBuilder("versioned").entry}};
  const auto misses = [&](int driver_version) {
    TargetInfo architecture = describe_target("sm_90");
    architecture.driver_version = driver_version;
    return jit::compile_cached(module, architecture, [](const Image& ptx) { return ptx; }).miss.has_value();
  };
  CHECK(misses(12'040));
  CHECK(!misses(12'040));
  CHECK(misses(13'000));
  const Setting lines("SUBLET_LINE_INFO", "1");
  CHECK(misses(13'000));
}

}  // namespace
}  // namespace sublet::test
