// A cache that is damaged or cannot be used costs time, and nothing else.
#include "support/test.hpp"

TEST_SUITE_BEGIN("cache" * doctest::skip(on_check()));

TEST_CASE("a damaged entry is a miss, and is replaced") {
  const TemporaryFolder cache;
  run_child("kernels", cached_in(cache), "2");
  const auto files = files_in(cache.path() / "binaries", ".bin");
  REQUIRE(files.size() == 2);
  const std::string first = read_file(files[0]), second = read_file(files[1]);
  const auto flipped = [&](std::size_t position) {
    std::string bytes = first;
    bytes[position] ^= 0x10;
    return bytes;
  };

  std::uint64_t damaged = 1;
  SUBCASE("emptied") { write_file(files[0], ""); }
  SUBCASE("cut short") { write_file(files[0], first.substr(0, first.size() - 1)); }
  SUBCASE("a bit flipped at the start") { write_file(files[0], flipped(0)); }
  SUBCASE("a bit flipped in the middle") { write_file(files[0], flipped(first.size() / 2)); }
  SUBCASE("a bit flipped at the end") { write_file(files[0], flipped(first.size() - 1)); }
  SUBCASE("swapped with another") {
    write_file(files[0], second);
    write_file(files[1], first);
    damaged = 2;
  }
  CHECK(run_child("kernels", cached_in(cache), "2").number("compiles") == damaged);
  CHECK(run_child("kernels", cached_in(cache), "2").number("compiles") == 0);
}

TEST_CASE("a read-only cache still hits") {
  const TemporaryFolder cache;
  run_child("kernels", cached_in(cache), "2");
  const auto read_and_enter = static_cast<fs::perms>(0555);
  for (const auto& entry : fs::recursive_directory_iterator(cache.path()))
    fs::permissions(entry, read_and_enter);
  fs::permissions(cache.path(), read_and_enter);

  const Outcome outcome = run_child("kernels-unprivileged", cached_in(cache), "5");
  CHECK(outcome.number("cache_hits") == 2);
  CHECK(outcome.number("compiles") == 3);
  CHECK(outcome.warnings() <= 1);
  CHECK(files_in(cache.path() / "binaries", ".bin").size() == 2);
}

TEST_CASE("a full disk gives one warning, and leaves no partial entry") {
  const TemporaryFolder cache;
  CHECK(run_child("kernels-on-full-disk", cached_in(cache), "3").warnings() == 1);
  for (const auto& entry : fs::recursive_directory_iterator(cache.path())) {
    CHECK_MESSAGE((entry.is_directory() || entry.file_size() == 0), entry.path());
  }
  CHECK(run_child("kernels", cached_in(cache), "3").number("compiles") == 3);
}

TEST_CASE("kernels run where there is no place for a cache") {
  const TemporaryFolder folder;
  Environment environment;
  std::string scenario = "kernels";
  SUBCASE("no home folder") {
    // Root's entry in the password file would still name one.
    scenario = "kernels-unprivileged";
    environment = {
        {"SUBLET_CACHE_DIR", std::nullopt}, {"XDG_CACHE_HOME", std::nullopt}, {"HOME", std::nullopt}};
  }
  SUBCASE("a file in the folder's place") {
    write_file(folder.path() / "file", "");
    environment = {{"SUBLET_CACHE_DIR", (folder.path() / "file").string()}};
  }
  const Outcome outcome = run_child(scenario, environment, "3");
  CHECK(outcome.number("compiles") == 3);
  CHECK(outcome.warnings() <= 1);
}

TEST_CASE("a cap that is not a size is warned about") {
  CHECK(run_child("kernels", {{"SUBLET_CACHE_SIZE", "plenty"}}, "2").warnings() == 1);
}
