#include "engine/tune/record_format.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <nlohmann/json.hpp>
#include <sublet/error.hpp>
#include <utility>

#include "support/schedule.hpp"

namespace sublet::detail::tune {
namespace {

using Json = nlohmann::ordered_json;

/// Version 2 adds `order`, `team`, `parts`, `loops` and the stagings "tiles" and "matrices" to a schedule.
enum class Version : std::uint8_t { first = 1, second = 2, newest = second };

/// The names of an enumeration's values, in order.
using Names = std::span<const std::string_view>;
constexpr std::string_view layouts[] = {"adjacent", "strided"}, fusions[] = {"fused", "separate"},
                           stagings[] = {"none", "shared", "tiles", "matrices"},
                           compilers[] = {"llvm", "vendor"}, aliasings[] = {"proven", "unknown"};

template <class Enum>
std::string name_of(Enum value, Names names) {
  return std::string(names[static_cast<std::size_t>(value)]);
}

/// A value of the document, with its place for messages. Members that nobody asks for are skipped, so a later
/// release may add some without raising the version.
class Field {
 public:
  Field(const Json& json, std::string place) : json_(&json), place_(std::move(place)) {}

  [[noreturn]] void refuse(std::string_view wanted) const {
    const std::string found =
        json_->is_primitive() ? json_->dump(-1, ' ', true) : fmt::format("an {}", json_->type_name());
    throw Error(fmt::format("is damaged: {} is {:.60}, but must be {}", place(), found, wanted));
  }

  bool has(const char* name) const { return json_->contains(name); }

  Field operator[](const char* name) const {
    if (!json_->is_object()) refuse("an object");
    const auto member = json_->find(name);
    if (member == json_->end()) throw Error(fmt::format("is damaged: {} has no \"{}\"", place(), name));
    return {*member, place_.empty() ? name : place_ + '.' + name};
  }

  std::string text() const {
    if (!json_->is_string()) refuse("text");
    return json_->get<std::string>();
  }

  double number() const {
    if (!json_->is_number()) refuse("a number");
    return json_->get<double>();
  }

  /// The library's own conversion would cut fractions and high bits without a word.
  template <class T>
  T count() const {
    if (!json_->is_number_unsigned() || !std::in_range<T>(json_->get<std::uint64_t>())) {
      refuse(fmt::format("a whole number up to {}, in digits alone", std::numeric_limits<T>::max()));
    }
    return json_->get<T>();
  }

  template <class Enum>
  Enum one_of(Names names) const {
    const auto found = std::ranges::find(names, text());
    if (found == names.end()) refuse(fmt::format(R"("{}")", fmt::join(names, R"(" or ")")));
    return static_cast<Enum>(found - names.begin());
  }

  template <class Read>
  auto list(Read read) const {
    if (!json_->is_array()) refuse("an array");
    std::vector<std::invoke_result_t<Read, Field>> values;
    for (const Json& element : *json_) {
      values.push_back(std::invoke(read, Field(element, fmt::format("{}[{}]", place_, values.size()))));
    }
    return values;
  }

  std::string place() const { return place_.empty() ? "the document" : place_; }

 private:
  const Json* json_;
  std::string place_;
};

Json to_json(const Schedule& schedule) {
  Json json{{"block", schedule.block},
            {"items", schedule.items},
            {"unroll", schedule.unroll},
            {"layout", name_of(schedule.layout, layouts)},
            {"fusion", name_of(schedule.fusion, fusions)},
            {"staging", name_of(schedule.staging, stagings)},
            {"compiler", name_of(schedule.compiler, compilers)},
            {"aliasing", name_of(schedule.aliasing, aliasings)}};
  if (!schedule.order.empty()) json["order"] = schedule.order;
  if (schedule.team != 0) json["team"] = schedule.team;
  if (schedule.parts != 0) json["parts"] = schedule.parts;
  for (const Schedule& loop : schedule.loops) json["loops"].push_back(to_json(loop));
  return json;
}

/// All but `loops`.
Schedule steps_from(const Field& field, Version version) {
  const Names known_stagings = Names(stagings).first(version == Version::first ? 2 : std::size(stagings));
  Schedule schedule{.block = field["block"].list(&Field::count<int>),
                    .items = field["items"].list(&Field::count<int>),
                    .unroll = field["unroll"].count<int>(),
                    .layout = field["layout"].one_of<Layout>(layouts),
                    .fusion = field["fusion"].one_of<Fusion>(fusions),
                    .staging = field["staging"].one_of<Staging>(known_stagings),
                    .compiler = field["compiler"].one_of<Compiler>(compilers),
                    .aliasing = field["aliasing"].one_of<Aliasing>(aliasings)};
  if (version == Version::first) return schedule;
  if (field.has("order")) schedule.order = field["order"].list(&Field::count<int>);
  if (field.has("team")) schedule.team = field["team"].count<int>();
  if (field.has("parts")) schedule.parts = field["parts"].count<int>();
  return schedule;
}

Schedule schedule_from(const Field& field, Version version) {
  Schedule schedule = steps_from(field, version);
  if (version != Version::first && field.has("loops")) {
    schedule.loops = field["loops"].list([&](const Field& loop) {
      if (loop.has("loops")) loop["loops"].refuse("left out");
      return steps_from(loop, version);
    });
  }
  try {
    validate(schedule);
  } catch (const BuildError&) {
    throw Error(
        fmt::format("is damaged: {}, \"{}\", is no valid schedule", field.place(), to_string(schedule)));
  }
  return schedule;
}

Json to_json(const Record& record) {
  return {{"name", record.name},
          {"kernel", record.key.kernel},
          {"constants", record.key.constants},
          {"device", record.key.device},
          {"size_class", record.key.size_class},
          {"choice", record.choice},
          {"schedule", to_json(record.schedule)},
          {"microseconds", record.microseconds},
          {"default_microseconds", record.default_microseconds}};
}

/// Any other text would be stored, and never found.
std::string digest_from(const Field& field) {
  std::string digest = field.text();
  if (digest.size() != 32 || digest.find_first_not_of("0123456789abcdef") != std::string::npos) {
    field.refuse("32 hexadecimal digits in lower case");
  }
  return digest;
}

Record record_from(const Field& field, Version version) {
  RecordKey key{.kernel = digest_from(field["kernel"]),
                .constants = field["constants"].list(&Field::count<Bits>),
                .device = field["device"].text(),
                .size_class = field["size_class"].count<std::uint64_t>()};
  return {.key = std::move(key),
          .name = field["name"].text(),
          .choice = field["choice"].count<std::size_t>(),
          .schedule = schedule_from(field["schedule"], version),
          .microseconds = field["microseconds"].number(),
          .default_microseconds = field["default_microseconds"].number()};
}

}  // namespace

std::string format_records(std::span<const Record> records) {
  Json list = Json::array();
  // An older library may share the cache, and it ignores a file of a version that it does not know.
  Version version = Version::first;
  for (const Record& record : records) {
    list.push_back(to_json(record));
    if (!fits_first_release(record.schedule)) version = Version::second;
  }
  const Json document{{"version", version}, {"records", list}};
  // A kernel's name need not be UTF-8, and nothing depends on it here.
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::vector<Record> parse_records(std::string_view text) try {
  const Json json = Json::parse(text, /*cb=*/nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  const Field document(json, "");
  const auto found = document["version"].count<std::uint64_t>();
  if (constexpr auto newest = static_cast<std::uint64_t>(Version::newest); found > newest) {
    throw Error(fmt::format("is newer than this library: it has version {}, not {} or less", found, newest));
  }
  if (found == 0) document["version"].refuse("at least 1");
  const auto version = static_cast<Version>(found);
  return document["records"].list([&](const Field& record) { return record_from(record, version); });
} catch (const Json::exception& error) {
  throw Error(fmt::format("is damaged, or is not JSON in UTF-8: {}", error.what()));
}

}  // namespace sublet::detail::tune
