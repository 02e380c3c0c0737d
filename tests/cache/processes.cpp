#include <csignal>
#include <list>
#include <thread>

#include "support/test.hpp"

TEST_SUITE_BEGIN("cache" * doctest::skip(on_check()));

TEST_CASE("the first program copies once each way, and compiles only on its first run") {
  const TemporaryFolder cache;
  const Outcome cold = run_child("saxpy", cached_in(cache)), warm = run_child("saxpy", cached_in(cache));
  CHECK(cold.number("compiles") == 1);
  CHECK(cold.number("cache_hits") == 0);
  CHECK(warm.number("compiles") == 0);
  CHECK(warm.number("cache_hits") == 1);
  CHECK(cold.number("uploads") == (on_gpu() ? 1 : 0));
  CHECK(cold.number("downloads") == (on_gpu() ? 1 : 0));
  CHECK(cold.err + warm.err == "");
}

TEST_CASE("a second process plans nothing, unless its executable is damaged") {
  const TemporaryFolder cache;
  Environment traced = cached_in(cache);
  traced["SUBLET_TRACE"] = (cache.path() / "trace.json").string();
  const auto plans = [&](std::uint64_t compiles) {
    CHECK(run_child("saxpy", traced).number("compiles") == compiles);
    return occurrences(read_file(cache.path() / "trace.json"), "\"plan\"");
  };
  CHECK(plans(1) == 1);
  CHECK(plans(0) == 0);

  const auto files = files_in(cache.path() / "executables", ".bin");
  REQUIRE(files.size() == 1);
  std::string bytes = read_file(files[0]);
  bytes[bytes.size() / 2] ^= 1;
  write_file(files[0], bytes);
  CHECK(plans(0) == 1);
  CHECK(plans(0) == 0);
}

TEST_CASE("SUBLET_DUMP gets the IR after each pass, even if the kernel is in the cache") {
  const TemporaryFolder cache, dump;
  run_child("saxpy", cached_in(cache));
  Environment dumping = cached_in(cache);
  dumping["SUBLET_DUMP"] = (dump.path() / "ir").string();
  run_child("saxpy", dumping);
  std::string all;
  for (const fs::path& file : files_in(dump.path() / "ir", ".ir"))
    all += file.filename().string() + "\n" + read_file(file);
  Message{all}.mentions({"0000-saxpy-build-trace.ir\nkernel \"saxpy\"(",
                         "saxpy-plan-prove_checks.ir\nnest kernel",
                         "saxpy-stage0-finish_entry.ir\ndevice kernel"});
}

TEST_CASE("sixteen processes share a cache while one of them is killed") {
  const TemporaryFolder cache;
  Child victim("kernels", cached_in(cache), "100000");
  std::list<Child> others;
  for (int i = 0; i < 15; ++i) others.emplace_back("kernels", cached_in(cache), "3");
  while (victim.is_running() && !victim.has_printed("started")) std::this_thread::yield();
  // By the time that any entry appears, the victim is at work on the same ones.
  while (victim.is_running() && others.front().is_running() &&
         files_in(cache.path() / "binaries", ".bin").empty()) {
    std::this_thread::yield();
  }
  victim.kill();
  CHECK(victim.wait().status == -SIGKILL);
  for (Child& child : others) {
    const Outcome outcome = child.wait();
    CHECK(outcome.status == 0);
    CHECK(outcome.err == "");
  }
  CHECK(run_child("kernels", cached_in(cache), "3").number("cache_hits") == 3);
}

TEST_CASE("the cache defaults to the XDG folder") {
  const TemporaryFolder home;
  run_child("kernels", {{"SUBLET_CACHE_DIR", std::nullopt}, {"XDG_CACHE_HOME", home.path().string()}}, "1");
  CHECK(files_in(home.path() / "sublet" / "binaries", ".bin").size() == 1);
}

TEST_CASE("a cap bounds the bytes and the files, and spares the newest entry") {
  const TemporaryFolder cache;
  Environment capped = cached_in(cache);
  capped["SUBLET_CACHE_SIZE"] = "64K";
  run_child("kernels", capped, "500");
  const auto files = files_in(cache.path() / "binaries", ".bin");
  std::uintmax_t bytes = 0;
  for (const fs::path& file : files) bytes += fs::file_size(file);
  CHECK(files.size() <= 16);
  CHECK(bytes <= 64 * 1024);
  CHECK(run_child("one-kernel", capped, "500").number("compiles") == 0);
  CHECK(run_child("one-kernel", capped, "1").number("compiles") == 1);
}

TEST_CASE("eviction spares an old entry that is still in use") {
  const TemporaryFolder cache;
  Environment capped = cached_in(cache);
  capped["SUBLET_CACHE_SIZE"] = "64K";
  run_child("one-kernel", capped, "-1");
  for (int count = 3; count <= 21; count += 3) {
    // Ageing the entries stands in for time passing, so the test does not depend on the clock's grain.
    for (const fs::path& file : files_in(cache.path() / "binaries", ".bin")) {
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(48));
    }
    CHECK(run_child("one-kernel", capped, "-1").number("compiles") == 0);
    for (int constant = count; constant < count + 3; ++constant)
      run_child("one-kernel", capped, std::to_string(constant));
  }
}
