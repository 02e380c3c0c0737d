#include "runtime/tune/record_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <sublet/error.hpp>
#include <utility>

#include "schedule.hpp"

namespace sublet::detail::tune {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::uint64_t version = 1;

/// The names of an enumeration's values, in order.
using Names = std::array<std::string_view, 2>;
constexpr Names layouts{"adjacent", "strided"}, fusions{"fused", "separate"}, stagings{"none", "shared"},
    compilers{"llvm", "vendor"}, aliasings{"proven", "unknown"};

[[noreturn]] void throw_unexpected(const Json& json) {
  throw Error(fmt::format("is damaged: {:.40} is not expected",
                          json.is_primitive() ? json.dump() : json.type_name()));
}

template <class Enum>
std::string name_of(Enum value, const Names& names) {
  return std::string(names.at(static_cast<std::size_t>(value)));
}

template <class Enum>
Enum enum_from(const Json& json, const Names& names) {
  const auto found = std::ranges::find(names, json.get<std::string>());
  if (found == names.end()) throw_unexpected(json);
  return static_cast<Enum>(found - names.begin());
}

/// The library's own conversion would cut fractions and high bits without a word.
template <class T>
T count_from(const Json& json) {
  if (!json.is_number_unsigned() || !std::in_range<T>(json.get<std::uint64_t>())) throw_unexpected(json);
  return json.get<T>();
}

template <class Convert>
auto list_from(const Json& json, Convert convert) {
  if (!json.is_array()) throw_unexpected(json);
  std::vector<decltype(convert(json))> list;
  for (const Json& element : json) list.push_back(convert(element));
  return list;
}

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

Schedule schedule_from(const Json& json) {
  const Schedule schedule{.block = list_from(json.at("block"), count_from<int>),
                          .items = list_from(json.at("items"), count_from<int>),
                          .unroll = count_from<int>(json.at("unroll")),
                          .layout = enum_from<Layout>(json.at("layout"), layouts),
                          .fusion = enum_from<Fusion>(json.at("fusion"), fusions),
                          .staging = enum_from<Staging>(json.at("staging"), stagings),
                          .compiler = enum_from<Compiler>(json.at("compiler"), compilers),
                          .aliasing = enum_from<Aliasing>(json.at("aliasing"), aliasings)};
  try {
    validate(schedule);
  } catch (const BuildError&) {
    throw Error(fmt::format("is damaged: \"{}\" is no valid schedule", to_string(schedule)));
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

Record record_from(const Json& json) {
  Record record;
  record.key.kernel = json.at("kernel").get<std::string>();
  record.key.constants = list_from(json.at("constants"), count_from<ir::Bits>);
  record.key.device = json.at("device").get<std::string>();
  record.key.size_class = count_from<std::uint64_t>(json.at("size_class"));
  record.name = json.at("name").get<std::string>();
  record.choice = count_from<std::size_t>(json.at("choice"));
  record.schedule = schedule_from(json.at("schedule"));
  record.microseconds = json.at("microseconds").get<double>();
  record.default_microseconds = json.at("default_microseconds").get<double>();
  return record;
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
  const Json document = Json::parse(text);
  const auto found = count_from<std::uint64_t>(document.at("version"));
  if (found > version) {
    throw Error(fmt::format("is newer than this library: it has version {}, not {}", found, version));
  }
  if (found != version) throw_unexpected(document.at("version"));
  return list_from(document.at("records"), record_from);
} catch (const Json::exception& error) {
  throw Error(fmt::format("is damaged: {}", error.what()));
}

}  // namespace sublet::detail::tune
