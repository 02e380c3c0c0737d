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

/// Imports a file, and prints what is then stored, or the error.
const Scenario imported("imported", [](const std::string& file) {
  try {
    import_tuning(file);
  } catch (const Error& error) {
    fmt::print("{}\n", error.what());
  }
  const std::size_t stored = export_tuning(file);
  fmt::print("stored={}\n{}", stored, read_file(file));
});

/// A record that 0.1.0 wrote, and the name of its file in that release's cache.
constexpr std::string_view released = R"json({
  "version": 1,
  "records": [{
    "name": "control", "kernel": "5f977ee83d69a9da4a26038265058c9f", "constants": [7, 13826050856027422720],
    "device": "znver3 (features 3f37a7a6ceb8c212) x2", "size_class": 12638164110811449565, "choice": 0,
    "schedule": {"block": [], "items": [], "unroll": 0, "layout": "adjacent", "fusion": "fused",
                 "staging": "none", "compiler": "llvm", "aliasing": "proven"},
    "microseconds": 59949.894, "default_microseconds": 59949.894
  }]
})json";
constexpr std::string_view released_name = "88e2e4f9be22f2fe6f6c35291227f84d.json";

/// A record of version 2.
constexpr std::string_view with_loops = R"json({
  "version": 2,
  "records": [{
    "name": "layer", "kernel": "0123456789abcdef0123456789abcdef", "constants": [],
    "device": "NVIDIA H200 sm_90 x132", "size_class": 7, "choice": 0,
    "schedule": {"block": [], "items": [], "unroll": 0, "layout": "adjacent", "fusion": "separate",
                 "staging": "none", "compiler": "llvm", "aliasing": "proven", "loops": [
      {"block": [256], "items": [], "unroll": 0, "layout": "adjacent", "fusion": "fused", "staging": "none",
       "compiler": "llvm", "aliasing": "proven", "order": [1, 0], "team": 32, "parts": 4},
      {"block": [8, 16], "items": [16, 8], "unroll": 8, "layout": "strided", "fusion": "fused",
       "staging": "tiles", "compiler": "llvm", "aliasing": "proven"}]},
    "microseconds": 10.0, "default_microseconds": 20.0
  }]
})json";

std::string edited(std::string_view from, std::string_view to, std::string_view original = released) {
  std::string text(original);
  return text.replace(text.find(from), from.size(), to);
}

Outcome import_text(std::string_view text, const TemporaryFolder& cache = {}) {
  write_file(cache.path() / "shipped.json", text);
  return run_child("imported", cached_in(cache), cache.path() / "shipped.json");
}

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
  SUBCASE("from a newer version") { record[record.find('1', version)] = '3'; }
  write_file(files[0], record);
  for (const char* action : {"launch", "reuse", "replace"}) {
    CHECK(run_child("tuned", cached_in(cache), action).warnings() >= 1);
    CHECK(read_file(files[0]) == record);
  }
}

TEST_CASE("a released record is looked for where the release put it") {
  const TemporaryFolder cache;
  import_text(released, cache);
  CHECK(fs::exists(cache.path() / "tuning" / released_name));
}

TEST_CASE("unknown fields and an editor's habits make no difference to an import") {
  const Outcome plain = import_text(released);
  Message{plain.out}.mentions({"stored=1", "13826050856027422720"});
  for (const std::string& text : {
           edited(R"("version")", R"("writer": {"version": 9}, "version")"),
           edited(R"("choice")", R"("trials": [{"choice": -1}], "choice")"),
           edited(R"("unroll")", R"("steps": ["split", null], "unroll")"),
           edited(R"("unroll")", R"("team": "of version 2", "unroll")"),
           edited("{\n", "\xEF\xBB\xBF// for the cluster\r\n{\r\n"),
       }) {
    CHECK(import_text(text).out == plain.out);
  }
}

TEST_CASE("an import that fails names the place, the value and what is wanted, and stores nothing") {
  const auto refusal = [](std::string_view from, std::string_view to) {
    const Outcome outcome = import_text(edited(from, to));
    CHECK(outcome.number("stored") == 0);
    return Message{outcome.out};
  };
  refusal("adjacent", "ADJACENT")
      .mentions({R"(records[0].schedule.layout is "ADJACENT")", R"("adjacent" or "strided")"});
  refusal("13826050856027422720", "1.3826050856027423e+19")
      .mentions({"records[0].constants[1]", "whole number"});
  refusal(R"("kernel": ")", R"("kernel": " )").mentions({"records[0].kernel", "32 hexadecimal digits"});
  refusal(R"("device")", R"("Device")").mentions({R"(records[0] has no "device")"});
  refusal("}]", "}, 7]").mentions({"records[1] is 7", "an object"});
  refusal("}]", "},]").mentions({"not JSON", "line"});
  refusal(R"("version": 1)", R"("version": 3)").mentions({"newer"});
  refusal(R"("none")", R"("tiles")").mentions({R"(must be "none" or "shared")"});
}

TEST_CASE("a file has version 2 only if some schedule in it needs that") {
  const TemporaryFolder cache;
  Message{import_text(released, cache).out}.mentions({R"("version": 1)"});
  const Outcome both = import_text(with_loops, cache);
  Message{both.out}.mentions({"stored=2", R"("version": 2)"});
  Message{read_file(cache.path() / "tuning" / released_name)}.mentions({R"("version": 1)"});
  CHECK(import_text(both.out.substr(both.out.find('{'))).out == both.out);

  std::string text = both.out;
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  Message{text}.mentions({R"("order":[1,0],"team":32,"parts":4})", R"("staging":"tiles")"});
}

TEST_CASE("a damaged schedule of version 2 is refused") {
  Message{import_text(edited("32,", "33,", with_loops)).out}.mentions({"team 33", "no valid schedule"});
  Message{import_text(edited(R"("order")", R"("loops": [], "order")", with_loops)).out}.mentions(
      {"records[0].schedule.loops[0].loops", "left out"});
}
