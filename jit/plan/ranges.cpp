#include "jit/plan/ranges.hpp"

#include <algorithm>
#include <ranges>

namespace sublet::detail {
namespace {

using ir::Value;
using Kind = RangeInstruction::Kind;

/// How far back a value is computed again when a condition has narrowed what it is made of.
constexpr int narrowing_depth = 5;

RangeInstruction logic(Operation code, Slot a, Slot b = 0) {
  return {Kind::compute, {code, Type::boolean, Type::boolean}, {a, b}};
}

/// Whether it is a scan's sum of zeros and ones, which so is no more than the item's index.
bool counts_flags(const Symbols& symbols, const ir::Op& op) {
  if (op.code != Opcode::prefix || !is_integer(op.type)) return false;
  const Interval terms = symbols.range(op.value());
  return terms.low >= 0 && terms.high <= 1;
}

}  // namespace

RangeExtractor::RangeExtractor(const Program& program, const Symbols& symbols, Inputs inputs,
                               std::span<const Probe> subscripts, std::span<const Probe> conditions)
    : program_(program), symbols_(symbols), function_(symbols.function()), inputs_(inputs) {
  std::vector<Value> work;
  for (const Probe& probe : subscripts) work.push_back(probe.value);
  while (!work.empty()) {
    const Value value = work.back();
    work.pop_back();
    if (function_[value].type == Type::boolean || !wants_list_.insert(value).second) continue;
    std::ranges::copy(sources(value), std::back_inserter(work));
  }

  // Each value needs its sources, and the conditions and counters of the blocks around it.
  std::unordered_set<Value> seen, placed;
  const auto place = [&](Value op) {
    for (Value owner = symbols.place(op).owner; owner != ir::no_value && placed.insert(owner).second;
         owner = symbols.place(owner).owner) {
      if (function_[owner].code == Opcode::branch) work.push_back(function_[owner].condition());
      std::ranges::copy(function_[owner].body().counters, std::back_inserter(work));
    }
  };
  for (const auto& probes : {subscripts, conditions}) {
    for (const Probe& probe : probes) {
      work.push_back(probe.value);
      place(probe.at);
    }
  }
  while (!work.empty()) {
    const Value value = work.back();
    work.pop_back();
    if (!seen.insert(value).second) continue;
    std::ranges::copy(sources(value), std::back_inserter(work));
    place(value);
  }

  work.assign(seen.begin(), seen.end());
  std::ranges::sort(work);
  for (const Value value : work) define(value);
}

/// Floating values are followed only where they are known outright.
bool RangeExtractor::is_derived(Value value) const {
  const ir::Op& op = function_[value];
  if (op.code != Opcode::check && !ir::is_arithmetic(op.code)) return false;
  const bool floating = is_floating(op.type) || is_floating(function_.input_type(op));
  return !inputs_(value) && (!floating || symbols_.origin(value) <= Origin::arguments);
}

std::vector<Value> RangeExtractor::sources(Value value) const {
  const ir::Op& op = function_[value];
  if (is_derived(value)) return op.operands;
  if (inputs_(value)) return {};
  if (op.code == Opcode::load && wants_list_.contains(value)) return {op.enabled()};
  if (counts_flags(symbols_, op)) return function_[symbols_.place(value).owner].body().counters;
  if (op.code != Opcode::counter) return {};
  const auto [begin, end, step] = symbols_.bounds(value);
  return {begin, end, step};
}

void RangeExtractor::define(Value value) {
  const ir::Op& op = function_[value];
  const Context& context = context_of(value);
  const ScalarOp typed{.type = op.type};
  std::uint64_t counters = 0;
  for (const Value source : sources(value)) counters |= known_.at(source).counters;

  RangeInstruction instruction{Kind::unknown, typed};
  if (const auto input = inputs_(value)) {
    instruction = {Kind::input, typed, {}, *input};
  } else if (op.code == Opcode::constant) {
    instruction = {Kind::constant, typed, {}, op.immediate};
  } else if (is_derived(value)) {
    known_[value] = {derive(value, context, narrowing_depth), counters};
    return;
  } else if (op.code == Opcode::counter) {
    const auto [begin, end, step] = symbols_.bounds(value);
    instruction = {
        Kind::counter, typed, {lookup(begin, context, 2), lookup(end, context, 2), lookup(step, context, 2)}};
    // Two counters may share a bit, which only makes them look related.
    counters |= std::uint64_t{1} << ((8 * Bits{symbols_.place(value).depth} + op.immediate) % 64);
  } else if (counts_flags(symbols_, op)) {
    const Slot any = emit({Kind::unknown, {.type = Type::i64}}),
               zero = emit({Kind::constant, {.type = Type::i64}});
    const Slot count =
        emit({Kind::at_most,
              {},
              {emit({Kind::at_least, {}, {any, zero}}), known_.at(sources(value).front()).slot}});
    instruction = {Kind::compute, {Operation::convert, op.type, Type::i64}, {count}};
  } else if (op.code == Opcode::load && wants_list_.contains(value) && is_integer(op.type)) {
    const ir::Op& memory = function_[op.memory()];
    if (memory.code == Opcode::buffer && memory.type == op.type &&
        program_.parameters[memory.immediate].kind == ParameterKind::in) {
      instruction = {Kind::list, typed, {lookup(op.enabled(), context, 0)}, memory.immediate};
    }
  }
  known_[value] = {emit(instruction), counters};
}

Slot RangeExtractor::emit(const RangeInstruction& step) {
  const auto byte = [](auto part, int place) { return static_cast<Bits>(part) << (8 * place); };
  const auto [a, b, c] = step.operands;
  const Bits head = byte(step.kind, 0) | byte(step.operation.code, 1) | byte(step.operation.type, 2) |
                    byte(step.operation.from, 3) | byte(step.operation.function, 4) | byte(step.relation, 5);
  const auto [entry, added] =
      emitted_.try_emplace({head, a, b, c, step.immediate}, static_cast<Slot>(result_.instructions.size()));
  if (added) result_.instructions.push_back(step);
  return entry->second;
}

Slot RangeExtractor::derive(Value value, const Context& context, int depth) {
  const ir::Op& op = function_[value];
  RangeInstruction step{op.code == Opcode::check ? Kind::check : Kind::compute,
                        ir::arithmetic_of(function_, op)};
  for (std::size_t k = 0; k < op.operands.size(); ++k) {
    if (ir::is_guard(op.code) && k > 0 && !is_floating(op.type)) {
      Context guarded{.outer = &context, .narrows = context.narrows};
      narrow(guarded, op.first(), k == 1 && op.code != Opcode::logical_or, 0);
      step.operands[k] = lookup(op.operands[k], guarded, depth);
    } else {
      step.operands[k] = lookup(op.operands[k], context, depth);
    }
  }
  if (op.operands.size() == 2 &&
      (known_.at(op.first()).counters & known_.at(op.operands.back()).counters) == 0) {
    step.relation = Operands::independent;
  }
  return emit(step);
}

Slot RangeExtractor::lookup(Value value, const Context& context, int depth) {
  if (!context.narrows || symbols_.origin(value) <= Origin::arguments) return known_.at(value).slot;
  for (const Context* each = &context; each != nullptr; each = each->outer) {
    if (const auto found = each->narrowed.find(value); found != each->narrowed.end()) return found->second;
  }
  return depth > 0 && is_derived(value) ? derive(value, context, depth - 1) : known_.at(value).slot;
}

RangeExtractor::Context& RangeExtractor::context_of(Value op) {
  const Place& place = symbols_.place(op);
  const auto [entry, added] = contexts_.try_emplace({place.owner, place.block});
  Context& context = entry->second;
  if (added && place.owner != ir::no_value) {
    context.outer = &context_of(place.owner);
    context.narrows = context.outer->narrows;
    const ir::Op& owner = function_[place.owner];
    if (owner.code == Opcode::branch) narrow(context, owner.condition(), place.block == 0, 0);
  }
  return context;
}

void RangeExtractor::narrow(Context& context, Value condition, bool holds, int depth) {
  using enum Opcode;
  const ir::Op& op = function_[condition];
  if (depth > 12 || !is_derived(condition)) return;
  if (op.code == bit_not) narrow(context, op.input(), !holds, depth + 1);
  if (holds ? op.code == logical_and || op.code == bit_and : op.code == logical_or || op.code == bit_or) {
    for (const Value operand : op.operands) narrow(context, operand, holds, depth + 1);
  }
  if (op.operands.size() != 2 || !is_integer(function_.input_type(op))) return;

  const Value a = op.first(), b = op.operands.back();
  if (op.code == lt || op.code == le)
    order(context, holds ? a : b, holds ? b : a, holds == (op.code == lt) ? 1 : 0);
  if (op.code == (holds ? eq : ne)) {
    order(context, a, b, 0);
    order(context, b, a, 0);
  }
  if (op.code == check && holds && symbols_.range(b).low >= 0) {
    order(context, a, b, 1);
    context.narrowed[a] = emit({Kind::at_least, {}, {lookup(a, context, 0), 0}});
  }
}

/// Takes it that `low + gap <= high`.
void RangeExtractor::order(Context& context, Value low, Value high, Bits gap) {
  const Slot a = lookup(low, context, 0), b = lookup(high, context, 0);
  if (symbols_.origin(low) > Origin::arguments)
    context.narrowed[low] = emit({Kind::at_most, {}, {a, b}, gap});
  if (symbols_.origin(high) > Origin::arguments)
    context.narrowed[high] = emit({Kind::at_least, {}, {b, a}, gap});
  context.narrows = context.narrows || !context.narrowed.empty();
}

Slot RangeExtractor::values(Probe probe) {
  return lookup(probe.value, context_of(probe.at), narrowing_depth);
}

std::optional<Listed> RangeExtractor::as_listed(Probe subscript) {
  // Down to the load, past each sum or product with something else.
  std::vector<std::pair<Opcode, Value>> steps;
  Value value = subscript.value;
  while (function_[value].code == Opcode::add || function_[value].code == Opcode::mul) {
    const ir::Op& op = function_[value];
    const bool on_left = symbols_.origin(op.lhs()) == Origin::data;
    steps.emplace_back(op.code, on_left ? op.rhs() : op.lhs());
    value = on_left ? op.lhs() : op.rhs();
  }
  if (function_[value].code == Opcode::convert) value = function_[value].input();
  const ir::Op& load = function_[value];
  // A floating value that is converted to a subscript has not been followed.
  if (load.code != Opcode::load || !is_integer(load.type)) return std::nullopt;
  if (result_.instructions[known_.at(value).slot].kind != Kind::list) return std::nullopt;

  const auto at_use = [&](Value operand) { return values({operand, subscript.at}); };
  Listed listed{function_[load.memory()].immediate, load.type, at_use(load.offset()), at_use(load.enabled()),
                emit({Kind::constant, {.type = Type::i64}, {}, 1})};
  std::uint64_t counters = known_.at(load.offset()).counters;
  for (const auto& [code, other] : std::views::reverse(steps)) {
    if ((counters & known_.at(other).counters) != 0) return std::nullopt;
    counters |= known_.at(other).counters;
    const auto combined = [&](Slot slot) {
      return emit({Kind::compute,
                   {fixed_number(code), Type::i64, Type::i64},
                   {slot, at_use(other)},
                   0,
                   Operands::independent});
    };
    listed.rest = combined(listed.rest);
    if (code == Opcode::mul) listed.scale = combined(listed.scale);
  }
  return listed;
}

Slot RangeExtractor::reach(Value op) {
  Context& context = context_of(op);
  if (context.reach) return *context.reach;
  const Place& place = symbols_.place(op);
  if (place.owner == ir::no_value)
    return *(context.reach = emit({Kind::constant, {.type = Type::boolean}, {}, 1}));

  const ir::Op& owner = function_[place.owner];
  Slot slot = reach(place.owner);
  const auto require = [&](Slot condition) { slot = emit(logic(Operation::logical_and, slot, condition)); };
  if (owner.code == Opcode::branch) {
    const Slot condition = values({owner.condition(), place.owner});
    require(place.block == 0 ? condition : emit(logic(Operation::bit_not, condition)));
  } else if (ir::jumps_out(function_, owner.blocks[0])) {
    require(emit({Kind::unknown, {.type = Type::boolean}}));
  }
  for (const Value counter : owner.body().counters)
    require(emit({Kind::runs, {}, {known_.at(counter).slot}}));
  return *(context.reach = slot);
}

}  // namespace sublet::detail
