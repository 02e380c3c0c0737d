#include "engine/tune/record_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <nlohmann/json.hpp>
#include <sublet/error.hpp>
#include <utility>

#include "support/schedule.hpp"

namespace sublet::detail::tune {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::uint64_t version = 1;

/// The names of an enumeration's values, in order.
using Names = std::array<std::string_view, 2>;
constexpr Names layouts{"adjacent", "strided"}, fusions{"fused", "separate"}, stagings{"none", "shared"},
    compilers{"llvm", "vendor"}, aliasings{"proven", "unknown"};

template <class Enum>
std::string name_of(Enum value, const Names& names) {
  return std::string(names.at(static_cast<std::size_t>(value)));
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
  Enum one_of(const Names& names) const {
    const auto found = std::ranges::find(names, text());
    if (found == names.end()) refuse(fmt::format(R"("{}" or "{}")", names[0], names[1]));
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
  return {{"block", schedule.block},
          {"items", schedule.items},
          {"unroll", schedule.unroll},
          {"layout", name_of(schedule.layout, layouts)},
          {"fusion", name_of(schedule.fusion, fusions)},
          {"staging", name_of(schedule.staging, stagings)},
          {"compiler", name_of(schedule.compiler, compilers)},
          {"aliasing", name_of(schedule.aliasing, aliasings)}};
}

Schedule schedule_from(const Field& field) {
  const Schedule schedule{.block = field["block"].list(&Field::count<int>),
                          .items = field["items"].list(&Field::count<int>),
                          .unroll = field["unroll"].count<int>(),
                          .layout = field["layout"].one_of<Layout>(layouts),
                          .fusion = field["fusion"].one_of<Fusion>(fusions),
                          .staging = field["staging"].one_of<Staging>(stagings),
                          .compiler = field["compiler"].one_of<Compiler>(compilers),
                          .aliasing = field["aliasing"].one_of<Aliasing>(aliasings)};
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

Record record_from(const Field& field) {
  RecordKey key{.kernel = digest_from(field["kernel"]),
                .constants = field["constants"].list(&Field::count<Bits>),
                .device = field["device"].text(),
                .size_class = field["size_class"].count<std::uint64_t>()};
  return {.key = std::move(key),
          .name = field["name"].text(),
          .choice = field["choice"].count<std::size_t>(),
          .schedule = schedule_from(field["schedule"]),
          .microseconds = field["microseconds"].number(),
          .default_microseconds = field["default_microseconds"].number()};
}

}  // namespace

std::string format_records(std::span<const Record> records) {
  Json list = Json::array();
  for (const Record& record : records) list.push_back(to_json(record));
  const Json document{{"version", version}, {"records", list}};
  // A kernel's name need not be UTF-8, and nothing depends on it here.
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::vector<Record> parse_records(std::string_view text) try {
  const Json json = Json::parse(text, /*cb=*/nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  const Field document(json, "");
  const auto found = document["version"].count<std::uint64_t>();
  if (found > version) {
    throw Error(fmt::format("is newer than this library: it has version {}, not {}", found, version));
  }
  if (found != version) document["version"].refuse(std::to_string(version));
  return document["records"].list(record_from);
} catch (const Json::exception& error) {
  throw Error(fmt::format("is damaged, or is not JSON in UTF-8: {}", error.what()));
}

}  // namespace sublet::detail::tune
