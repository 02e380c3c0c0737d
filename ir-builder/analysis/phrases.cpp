#include "analysis/phrases.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ir/foreign.hpp"
#include "ir/views.hpp"

namespace sublet::detail {
namespace {

using enum Opcode;
using ir::Value;

std::string_view symbol_of(Opcode code) {
  constexpr std::pair<Opcode, std::string_view> symbols[] = {
      {add, "+"},    {sub, "-"},     {mul, "*"},          {div, "/"},        {rem, "%"}, {bit_and, "&"},
      {bit_or, "|"}, {bit_xor, "^"}, {shl, "<<"},         {shr, ">>"},       {eq, "=="}, {ne, "!="},
      {lt, "<"},     {le, "<="},     {logical_and, "&&"}, {logical_or, "||"}};
  for (const auto& [each, symbol] : symbols) {
    if (each == code) return symbol;
  }
  return {};
}

std::string_view kind_of_array(const ir::Op& op) {
  constexpr std::string_view kinds[] = {"Local", "Shared", "PerItem", "Tile"};
  return kinds[static_cast<std::size_t>(op.as<Space>())];
}

}  // namespace

std::string phrase_root(const Program& program, const ir::Op& root) {
  if (root.code == buffer) return fmt::format("parameter \"{}\"", program.parameters[root.immediate].name);
  return fmt::format("the {} declared at {}", kind_of_array(root), place_of(program.sites[root.site]));
}

std::string Phrases::item(Value loop) const {
  const ir::Op& op = symbols_.function()[loop];
  std::vector<std::string> names;
  for (const Value each : op.body().counters) names.push_back(counter(each));
  const std::string_view noun = op.as<LoopKind>() == LoopKind::groups ? "group" : "item";
  return names.size() == 1 ? fmt::format("{} {}", noun, names[0])
                           : fmt::format("{} ({})", noun, fmt::join(names, ", "));
}

std::string Phrases::counter(Value counter) const {
  const ir::Function& function = symbols_.function();
  std::size_t position = function[counter].immediate;
  for (Value loop = symbols_.place(symbols_.place(counter).owner).owner; loop != ir::no_value;
       loop = symbols_.place(loop).owner) {
    position += function[loop].rank();
  }
  constexpr std::string_view letters = "ijklpq";
  return position < letters.size() ? std::string(1, letters[position]) : fmt::format("i{}", position);
}

std::string Phrases::view(Value view) const {
  const ir::Op& op = symbols_.function()[view];
  if (op.code == buffer) return program_.parameters[op.immediate].name;
  if (op.code == array) return std::string(kind_of_array(op));
  if (op.code == mirror || ir::makes_structs(symbols_.function(), op)) return this->view(op.parent());
  return fmt::format("{}.{}(...)", this->view(op.parent()),
                     op.code == split ? "chunks" : ir::name_of(op.code));
}

std::string Phrases::element(Value access, int depth) const {
  const ir::Op& op = symbols_.function()[access];
  std::vector<std::string> subscripts;
  for (const Value each : op.repeated()) subscripts.push_back(expression(each, depth, Nesting::outermost));
  if (subscripts.size() == 1) return fmt::format("{}[{}]", view(op.view()), subscripts[0]);
  return fmt::format("{}({})", view(op.view()), fmt::join(subscripts, ", "));
}

std::string Phrases::expression(Value value, int depth, Nesting nesting) const {
  const ir::Function& function = symbols_.function();
  const ir::Op& op = function[value];
  switch (op.code) {
    case constant: return to_text(op.type, op.immediate);
    case parameter: {
      const Parameter& given = program_.parameters[ir::low_half(op.immediate)];
      return given.element.type == Type::none ? given.name + ".field(...)" : given.name;
    }
    case Opcode::counter: return counter(value);
    case extent: {
      const Parameter& owner = program_.parameters[ir::high_half(op.immediate)];
      return owner.rank == 1 ? owner.name + ".size()"
                             : fmt::format("{}.extent({})", owner.name, ir::low_half(op.immediate));
    }
    case get: return "Var";
    default: break;
  }
  if (depth == 0) return "...";
  if (op.code == convert || op.code == expect) return expression(op.operands.back(), depth - 1, nesting);
  if (op.code == update) {
    const std::string_view name = op.as<AtomicOp>() == AtomicOp::add ? "atomic_add" : "atomic";
    return fmt::format("{}({}, {})", name, element(value, depth - 1),
                       expression(op.value(), depth - 1, Nesting::outermost));
  }
  if (ir::is_view_access(op.code)) return element(value, depth - 1);
  if (op.code == foreign && ir::ForeignCall::of(op).function < program_.foreign.size())
    return program_.foreign[ir::ForeignCall::of(op).function]->name + "(...)";
  if (!ir::is_arithmetic(op.code)) return "...";

  const std::string_view symbol = symbol_of(op.code);
  std::vector<std::string> parts;
  for (const Value each : op.operands) {
    const Opcode inner = function[each].code;
    const bool is_sum = op.code == add || op.code == sub;
    const bool bare =
        symbol.empty() || (is_sum && (inner == mul || (parts.empty() && (inner == add || inner == sub))));
    parts.push_back(expression(each, depth - 1, bare ? Nesting::outermost : Nesting::operand));
  }
  if (symbol.empty()) return fmt::format("{}({})", ir::name_of(op.code), fmt::join(parts, ", "));
  const bool subtracts = op.code == add && parts[1].starts_with('-') && function.constant(op.rhs());
  const std::string text = subtracts ? fmt::format("{} - {}", parts[0], parts[1].substr(1))
                                     : fmt::format("{} {} {}", parts[0], symbol, parts[1]);
  return nesting == Nesting::operand ? "(" + text + ")" : text;
}

}  // namespace sublet::detail
