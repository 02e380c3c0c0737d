#include "analysis/tickets.hpp"

#include <algorithm>

#include "analysis/fields.hpp"
#include "ir/views.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// Whether an amount is plainly meant to lower the counter. Any other that does is a fault.
bool subtracts(const Symbols& symbols, Value amount) {
  const ir::Op& op = symbols.function()[amount];
  if (op.code == Opcode::select) return subtracts(symbols, op.if_true()) || subtracts(symbols, op.if_false());
  const Interval& values = symbols.range(amount);
  return op.code == Opcode::neg || values.high < 0 || values.low >= Wide{1} << (width_of(op.type) - 1);
}

bool is_other_element(const Symbols& symbols, const ir::Op& a, const ir::Op& b) {
  const ir::Function& function = symbols.function();
  if (!Field(function, a.view()).overlaps(Field(function, b.view()))) return true;
  if (symbols.number(a.view()) != symbols.number(b.view()) || ir::has_list(function, a.view())) return false;
  return !std::ranges::equal(a.repeated(), b.repeated(),
                             [&](Value x, Value y) { return !disjoint(symbols.range(x), symbols.range(y)); });
}

}  // namespace

TicketCounter counter_of(const Symbols& symbols, Value ticket) {
  const ir::Function& function = symbols.function();
  const ir::Op& own = function[ticket];
  const Value root = ir::root_of(function, own.view());
  Value scope = ticket;
  for (Value loop = symbols.place(ticket).owner; loop != ir::no_value && symbols.is_invariant(root, loop);
       loop = symbols.place(loop).owner) {
    if (function[loop].code == Opcode::parallel) scope = loop;
  }

  TicketCounter counter;
  ir::walk(function, {.ops = {scope}}, [&](Value value, const ir::Op& op) {
    if (!ir::is_view_access(op.code) || !ir::is_statement(op.code) ||
        ir::root_of(function, op.view()) != root || is_other_element(symbols, own, op))
      return;
    const bool adds = op.code == Opcode::update && op.as<AtomicOp>() == AtomicOp::add &&
                      op.type == own.type && !subtracts(symbols, op.value());
    if (adds) counter.updates.push_back(value);
    if (!adds) counter.spoiler = value;
  });
  return counter;
}

}  // namespace sublet::detail
