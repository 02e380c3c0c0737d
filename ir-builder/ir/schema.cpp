#include "ir/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <sublet/error.hpp>

namespace sublet::detail {
namespace ir {
namespace {

#define SUBLET_NAME(name, ...) #name,
constexpr std::string_view role_names[] = {SUBLET_ROLES(SUBLET_NAME)};
constexpr std::string_view function_names[] = {SUBLET_MATH_FUNCTIONS(SUBLET_NAME)};
#undef SUBLET_NAME
constexpr std::string_view need_names[] = {"T",   "S",    "bool",   "index",    "u32",        "int",
                                           "any", "view", "memory", "variable", "accumulator"};

// In the order of their enumerations. An empty word is not printed.
constexpr std::string_view updates[] = {"add",    "min",     "max",      "bit_and",
                                        "bit_or", "bit_xor", "exchange", "compare_exchange"};
constexpr std::string_view reductions[] = {"sum", "min", "max", "min_loc", "max_loc"};
constexpr std::string_view spaces[] = {"local", "shared", "per_item", "tile"};
constexpr std::string_view tile_steps[] = {"", "map", "product", "reduction", "output"};
constexpr std::string_view formats[] = {"half", "bfloat16", "tf32"};
constexpr std::string_view loop_kinds[] = {"items", "scan", "groups", "phase", "whole_phase", "inner"};
constexpr std::string_view rounds[] = {"", "independent", "lockstep"};
constexpr std::string_view reducers[] = {"", "sum", "min", "max", "min_loc", "max_loc"};
constexpr std::string_view grounds[] = {"", "waived", "tested_on_device", "tested_at_launch", "proved"};

namespace attributes {
constexpr std::span<const Attribute> none;
constexpr Attribute whole[] = {{"number", 0, 64}};
constexpr Attribute grouping[] = {{"free"}};
constexpr Attribute division[] = {{"small"}};
constexpr Attribute function[] = {{"", 0, 8, function_names}};
constexpr Attribute call[] = {{"function", 0, 32}, {"word", 32, 32}};
constexpr Attribute axis[] = {{"axis", 0, 32}};
constexpr Attribute member[] = {{"size", 32, 32}, {"at", 0, 32}};
constexpr Attribute decision[] = {{"decision", 0, 32}};
constexpr Attribute coherence[] = {{"coherent"}};
constexpr Attribute evidence[] = {{"", 8, 3, grounds}, coherence[0]};
constexpr Attribute update[] = {{"", 0, 8, updates}, evidence[0]};
constexpr Attribute report[] = {{"fault", 2, 30}, {"decision", 32, 32}, {"stops", 0}, {"on_host", 1}};
constexpr Attribute space[] = {{"", 0, 8, spaces}, {"at", 8, 56}};
constexpr Attribute array[] = {space[0], {"unset", 8}};
constexpr Attribute reduction[] = {{"", 0, 8, reductions}};
constexpr Attribute part[] = {{"index"}};
constexpr Attribute variable[] = {
    {"", 0, 8, reducers}, {"index", 8}, {"precise", 9}, {"stop", 10}, {"pair", 32, 32}};
constexpr Attribute loop[] = {
    {"", 0, 8, rounds}, {"user", 8}, {"bounded", 9}, {"unchecked", 10}, {"rare", 11}};
constexpr Attribute parallel[] = {{"", 0, 8, loop_kinds}, loop[1], loop[2], loop[3], {"", 20, 3, tile_steps}};
constexpr Attribute unit[] = {{"unit", 0, 8}};
constexpr Attribute format[] = {{"", 0, 8, formats}};
constexpr Attribute transposed[] = {{"transposed"}};
constexpr Attribute pending[] = {{"pending", 0, 8}};
constexpr Attribute product[] = {{"unit", 0, 8},    {"columns", 16, 16},  {"unsigned_a", 8},
                                 {"unsigned_b", 9}, {"transposed_a", 10}, {"transposed_b", 11},
                                 {"held_a", 12},    {"fresh", 13}};
constexpr Attribute box[] = {{"unit", 0, 8},  {"width", 8, 8}, {"height", 16, 16},
                             {"axis", 32, 8}, {"tf32", 40},    {"number", 48, 16}};
}  // namespace attributes

constexpr unsigned traced = 1, nest = 2, device = 4, everywhere = traced | nest | device;

/// A word that is not there stops the compiler.
template <class Enum>
constexpr Enum enumerator(std::span<const std::string_view> names, std::string_view word) {
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) throw std::logic_error("the schema has an unknown word");
  return static_cast<Enum>(found - names.begin());
}

constexpr Schema with_operands(Schema schema, std::string_view text) {
  if (schema.name.ends_with('_')) schema.name.remove_suffix(1);
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    std::string_view role = word.substr(0, word.find(':'));
    if (role.ends_with("...") || role.ends_with('?')) schema.repeated = std::optional(schema.operand_count);
    if (role.ends_with('?')) role.remove_suffix(1);
    schema.operands[schema.operand_count++] = {
        role.ends_with("...") ? std::nullopt : std::optional(enumerator<Role>(role_names, role)),
        enumerator<Needs>(need_names, word.substr(word.find(':') + 1))};
  }
  return schema;
}

constexpr Schema schemas[] = {
#define SUBLET_OP(name, number, operands, result, traits, levels, fields) \
  with_operands({#name, Operation{number}, Yields::result, levels, attributes::fields}, operands),
#include "ir/operations.def"
#undef SUBLET_OP
};

constexpr auto opcodes_by_number = [] {
  std::array<std::optional<Opcode>, 256> opcodes{};
  for (std::size_t k = 0; k < std::size(schemas); ++k) {
    auto& entry = opcodes[static_cast<std::size_t>(schemas[k].number)];
    if (entry) throw std::logic_error("two opcodes have one number");
    entry = static_cast<Opcode>(k);
  }
  return opcodes;
}();

}  // namespace

bool Schema::takes(std::size_t count) const {
  if (!repeated) return count == operand_count;
  return count + 1 >= operand_count && (count <= operand_count || !operands[*repeated].role);
}

Needs Schema::needs(std::size_t position, std::size_t count) const {
  if (!repeated || position < *repeated) return operands[position].needs;
  const std::size_t from_end = count - position;
  return operands[from_end < operand_count - *repeated ? operand_count - from_end : *repeated].needs;
}

std::optional<std::size_t> Schema::position_of(Role role, std::size_t count) const {
  for (std::size_t k = 0; k < operand_count; ++k) {
    if (operands[k].role != role) continue;
    const std::size_t position = repeated && k > *repeated ? count - (operand_count - k) : k;
    return position < count ? std::optional(position) : std::nullopt;
  }
  return std::nullopt;
}

const Schema& schema_of(Opcode code) { return schemas[static_cast<std::size_t>(code)]; }

std::optional<Opcode> opcode_named(std::string_view name) {
  const auto found = std::ranges::find(schemas, name, &Schema::name);
  return found == std::end(schemas) ? std::nullopt : std::optional(static_cast<Opcode>(found - schemas));
}

std::string_view name_of(MathFunction function) { return function_names[static_cast<std::size_t>(function)]; }

std::string_view name_of(Level level) {
  constexpr std::string_view names[] = {"traced", "nest", "device"};
  return names[static_cast<std::size_t>(level)];
}

std::size_t position_of(Opcode code, Role role, std::size_t count) {
  if (const auto position = schema_of(code).position_of(role, count)) return *position;
  throw Error(fmt::format("internal error: `{}` has no operand `{}`; please report this", name_of(code),
                          role_names[static_cast<std::size_t>(role)]));
}

}  // namespace ir

Operation fixed_number(Opcode code) { return ir::schema_of(code).number; }

Opcode opcode_of(Operation operation) {
  return ir::opcodes_by_number[static_cast<std::size_t>(operation)].value();
}

}  // namespace sublet::detail
