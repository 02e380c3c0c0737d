// Winners that outlive the process.
#include "support/test.hpp"

TEST_SUITE_BEGIN("tuning" * doctest::skip(on_check()));

namespace {

const Scenario tuned("tuned", [](const std::string& action) {
  const Kernel kernel("stored", [](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] += 1; }); });
  Buffer<int> y(5000);
  if (action != "launch") {
    const TuneOptions options{.budget = std::chrono::minutes(10),
                              .stored = action == "replace" ? Stored::replace : Stored::reuse,
                              .candidates = {{.items = {3}}}};
    fmt::print("best: {};\n", to_string(device().tune(options, kernel, y).best));
  }
  device().launch(kernel, y);
  ensure(y.read()[4999] == 1, "the kernel ran once");
  report_stats();
});

std::string winner(const Outcome& outcome) { return outcome.out.substr(0, outcome.out.find(';')); }

}  // namespace

TEST_CASE("a later process reuses the winner, unless it is told to search again") {
  const TemporaryFolder cache;
  const Outcome first = run_child("tuned", cached_in(cache), "reuse");
  CHECK(first.number("tuning_trials") == 2);
  const Outcome second = run_child("tuned", cached_in(cache), "reuse");
  CHECK(second.number("tuning_trials") == 0);
  CHECK(winner(second) == winner(first));
  CHECK(run_child("tuned", cached_in(cache), "launch").number("compiles") == 0);
  CHECK(run_child("tuned", cached_in(cache), "replace").number("tuning_trials") == 2);
  CHECK(files_in(cache.path() / "tuning", ".json").size() == 1);
}

TEST_CASE("a record that cannot be understood is warned about and kept") {
  const TemporaryFolder cache;
  run_child("tuned", cached_in(cache), "reuse");
  const auto files = files_in(cache.path() / "tuning", ".json");
  REQUIRE(files.size() == 1);
  std::string record = read_file(files[0]);
  const std::size_t version = record.find("\"version\"");
  REQUIRE(version != std::string::npos);

  SUBCASE("cut short") { record.resize(record.size() / 2); }
  SUBCASE("of another form") { record = "[1, 2]"; }
  SUBCASE("from a newer version") { record[record.find('1', version)] = '2'; }
  write_file(files[0], record);
  for (const char* action : {"launch", "reuse", "replace"}) {
    CHECK(run_child("tuned", cached_in(cache), action).warnings() >= 1);
    CHECK(read_file(files[0]) == record);
  }
}
