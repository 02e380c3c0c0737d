// The findings enter the page only as JSON, which the scripts in page/ turn into text nodes and never into
// markup.
#include "lab/page.hpp"

#include <fmt/format.h>

#include <cereal/external/base64.hpp>
#include <nlohmann/json.hpp>
#include <span>

#include "lab/picture.hpp"
#include "page_parts.hpp"

namespace sublet::tools {
namespace {

using Json = nlohmann::json;

template <class Enum>
std::string_view name_of(Enum value, std::initializer_list<std::string_view> names) {
  return std::span(names)[static_cast<std::size_t>(value)];
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

std::string as_url(const std::string& png) {
  return "data:image/png;base64," +
         cereal::base64::encode(reinterpret_cast<const unsigned char*>(png.data()), png.size());
}

}  // namespace

// The JSON library finds these by their arguments' namespace. It writes NaN and infinity as null.

static void to_json(Json& json, const Place& place) { json = {{"file", place.file}, {"line", place.line}}; }

static void to_json(Json& json, const SourceLine& line) {
  json = {{"place", line.place}, {"text", line.text}};
}

static void to_json(Json& json, const DeviceFacts& device) {
  json = {{"name", device.name},
          {"description", device.description},
          {"bytesPerSecond", or_null(device.bytes_per_second)},
          {"flopsPerSecond", or_null(device.flops_per_second)}};
}

static void to_json(Json& json, const Verdict& verdict) {
  json = {{"kind",
           name_of(verdict.kind, {"first", "sameCode", "otherArguments", "withinNoise", "faster", "slower"})},
          {"speedup", verdict.speedup},
          {"words", in_words(verdict)},
          {"earlier", verdict.earlier.count()}};
}

static void to_json(Json& json, const Loop& loop) {
  json = {{"place", loop.place},
          {"isParallel", loop.is_parallel},
          {"time", loop.time ? Json(loop.time->count()) : Json()},
          {"schedule", loop.schedule}};
}

static void to_json(Json& json, const Hint& hint) {
  json = {{"kind", name_of(hint.kind, {"strided", "check"})},
          {"place", hint.place},
          {"text", hint.text},
          {"cure", cure_for(hint.kind)}};
}

static void to_json(Json& json, const Output& output) {
  json = {{"name", output.name},
          {"change", output.change},
          {"hasChanged", output.has_changed},
          {"notFinite", output.not_finite}};
}

static void to_json(Json& json, const Run& run) {
  // A number of JavaScript's would lose the identity's last bits.
  json = {{"name", run.name},
          {"identity", std::to_string(run.identity)},
          {"time", run.time.count()},
          {"wasBusy", run.was_busy},
          {"verdict", run.verdict},
          {"bytes", run.bytes},
          {"flops", or_null(run.flops)},
          {"bound", name_of(run.bound, {"", "memory", "arithmetic"})},
          {"peakFlopsPerSecond", or_null(run.peak_flops_per_second)},
          {"limit", run.limit},
          {"schedule", run.schedule},
          {"registers", or_null(run.registers)},
          {"localBytes", run.local_bytes},
          {"loops", run.loops},
          {"hints", run.hints},
          {"outputs", run.outputs}};
}

static void to_json(Json& json, const Deviation& deviation) {
  json = {{"largest", deviation.largest}, {"wrong", deviation.wrong}, {"worst", deviation.worst}};
}

static void to_json(Json& json, const Comparison::Row& row) {
  json = {{"run", row.run}, {"verdict", row.verdict}, {"deviation", row.deviation}};
}

static void to_json(Json& json, const Comparison& comparison) { json = comparison.rows; }

static void to_json(Json& json, const Expectation& expectation) {
  json = {{"buffer", expectation.buffer},
          {"place", expectation.place},
          {"deviation", expectation.deviation},
          {"caveat", expectation.caveat}};
}

static void to_json(Json& json, const Shown::Column& column) {
  json = column.is_finite ? Json::array({column.low, column.high}) : Json();
}

static void to_json(Json& json, const Shown& shown) {
  json = {{"name", shown.name},       {"file", shown.file}, {"extents", shown.extents},
          {"low", shown.low},         {"high", shown.high}, {"notFinite", shown.not_finite},
          {"outline", shown.outline}, {"rows", shown.rows}, {"columns", shown.columns},
          {"white", shown.white}};
  if (shown.rows != 0 && fs::exists(shown.file)) json["url"] = as_url(read_file(shown.file));
}

static void to_json(Json& json, const Sweep& sweep) {
  json = {{"kernel", sweep.kernel}, {"table", sweep.table}, {"svg", sweep.svg}};
}

/// Neighbouring lines from one place are joined, since there may be many thousands.
static void to_json(Json& json, const Code& code) {
  std::vector<SourceLine> pieces;
  for (const SourceLine& line : code.lines) {
    if (pieces.empty() || pieces.back().place != line.place) pieces.push_back({line.place});
    (pieces.back().text += line.text) += '\n';
  }
  json = {{"identity", std::to_string(code.identity)},
          {"language", code.language},
          {"pieces", pieces},
          {"sources", code.sources}};
}

static void to_json(Json& json, const Failure& failure) {
  json = {{"message", failure.message}, {"sources", failure.sources}, {"details", failure.details}};
}

static void to_json(Json& json, const Findings& save) {
  json = {{"number", save.number},
          {"savedAt", Seconds(save.saved_at.time_since_epoch()).count()},
          {"took", save.took.count()},
          {"compiling", save.compiling.count()},
          {"status",
           name_of(save.status, {"done", "differs", "doesNotCompile", "failed", "crashed", "abandoned"})},
          {"failure", or_null(save.failure)},
          {"printed", save.printed},
          {"device", or_null(save.device)},
          {"runs", save.runs},
          {"comparisons", save.comparisons},
          {"expectations", save.expectations},
          {"pictures", save.pictures},
          {"sweeps", save.sweeps},
          {"code", save.code}};
}

namespace {

/// Without a `<`, no text can end its script element. Bytes that are not UTF-8 become U+FFFD.
std::string for_script(const Json& json) {
  std::string text;
  for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    c == '<' ? text += "\\u003c" : text += c;
  }
  return text;
}

}  // namespace

fs::path page_of(const fs::path& experiment) { return fs::path(experiment).replace_extension(".lab.html"); }

void write_page(const fs::path& experiment, const History& history) {
  const fs::path page = page_of(experiment), notice = fs::path(page).replace_extension(".js");
  const auto edition = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  const Json data{{"file", experiment.filename().string()},
                  {"notice", notice.filename().string()},
                  {"edition", edition},
                  {"heatColours", heat_colours},
                  {"onShow", on_show(history).number},
                  {"saves", history}};
  write_file(page, fmt::format(page_html, fmt::arg("style", page_style), fmt::arg("script", page_script),
                               fmt::arg("data", for_script(data))));
  write_file(notice, fmt::format("noticeEdition({});\n", edition));
}

}  // namespace sublet::tools
