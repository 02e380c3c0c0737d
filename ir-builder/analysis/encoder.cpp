#include "analysis/encoder.hpp"

#include <algorithm>

#include "ir/views.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using enum Opcode;
using ir::Value;
using Term = Encoder::Term;

/// Past these, a value is left unknown and a condition is taken to hold.
constexpr int deepest = 48, most_conditions = 200;
constexpr std::size_t most_terms = 600;

const Affine zero, one = Affine::number(1);

Term point(Wide value) { return {Affine::number(value), Interval::point(value)}; }

Term operator+(const Term& a, const Term& b) {
  return {a.form + b.form, Interval::between(a.range.low + b.range.low, a.range.high + b.range.high)};
}

Term operator*(const Term& a, Wide factor) {
  const Wide x = a.range.low * factor, y = a.range.high * factor;
  return {a.form * factor, Interval::between(std::min(x, y), std::max(x, y))};
}

Wide floor_div(Wide a, Wide positive) { return a / positive - (a % positive < 0 ? 1 : 0); }

}  // namespace

Encoder::Item Encoder::any_item(Value loop) {
  items_.push_back({loop});
  return items_.size() - 1;
}

Encoder::Item Encoder::item_at(Value loop, Term index) {
  for (Item item = 0; item < items_.size(); ++item) {
    if (items_[item].loop == loop && items_[item].index && items_[item].index->form == index.form)
      return item;
  }
  items_.push_back({loop, std::move(index)});
  return items_.size() - 1;
}

Condition Encoder::definitions() const {
  return Condition::all({Condition::all(definitions_), Condition::all(refinements_)});
}

Term Encoder::unknown(const Interval& range) {
  if (range.is_point()) return point(range.low);
  const Affine form = Affine::of(unknowns_++);
  definitions_.push_back(Condition::at_most(Affine::number(range.low), form));
  definitions_.push_back(Condition::at_most(form, Affine::number(range.high)));
  return {form, Interval::between(range.low, range.high)};
}

Term Encoder::anything(Type type) { return unknown(Interval::all(type == Type::none ? Type::i64 : type)); }

Term Encoder::small_unknown(const Interval& range) {
  Term result = unknown(range);
  if (range.is_point() || range.high - range.low > 3) return result;
  Condition cases = Condition::any({});
  for (Wide k = range.low; k <= range.high; ++k)
    cases.parts.push_back(Condition::equal(result.form, Affine::number(k)));
  refinements_.push_back(std::move(cases));
  return result;
}

Term Encoder::wrapped(const Term& exact, Type type) {
  const Interval all = Interval::all(type);
  if (exact.range.within(all) && exact.form.is_modest()) return exact;
  const auto [entry, added] = wrappings_.try_emplace({exact.form, type});
  if (!added) return entry->second;
  const Wide period = Wide{1} << width_of(type);
  const Term turns = small_unknown(Interval::between(floor_div(exact.range.low - all.low, period),
                                                     floor_div(exact.range.high - all.low, period)));
  entry->second = unknown(exact.range.within(all) ? exact.range : all);
  definitions_.push_back(Condition::equal(entry->second.form + turns.form * period, exact.form));
  return entry->second;
}

std::pair<Term, Term> Encoder::divide(const Term& x, Wide divisor) {
  const auto [entry, added] = divisions_.try_emplace({x.form, divisor});
  auto& [quotient, remainder] = entry->second;
  if (!added) return entry->second;
  quotient = unknown(Interval::between(floor_div(x.range.low, divisor), floor_div(x.range.high, divisor)));
  remainder = small_unknown(Interval::between(0, divisor - 1));
  definitions_.push_back(Condition::equal(quotient.form * divisor + remainder.form, x.form));
  return entry->second;
}

/// Each item may do its own copy of arithmetic that all could share.
Encoder::Item Encoder::owner_of(Value value, Item item) const {
  const bool is_shared =
      item == outside || (symbols_.is_invariant(value, items_[item].loop) && symbols_.is_steady(value));
  return is_shared ? outside : item;
}

Term Encoder::term(Value value, Item item) {
  while (function_[value].code == expect) value = function_[value].value();
  item = owner_of(value, item);
  const std::pair key(symbols_.is_steady(value) ? symbols_.number(value) : value, item);
  if (const auto known = terms_.find(key); known != terms_.end()) return known->second;
  ++depth_;
  const bool is_far = depth_ > deepest || terms_.size() > most_terms;
  const Term result = is_far ? anything(function_[value].type) : encode(value, item);
  --depth_;
  return terms_[key] = result;
}

Term Encoder::encode(Value value, Item item) {
  const ir::Op& op = function_[value];
  if (op.code == constant) return point(Interval::of(op.type, op.immediate).low);
  if (op.code == Opcode::counter) return counter(value, item);
  if (op.code == extent) return unknown(symbols_.range(value));
  if (op.code == buffer || op.code == array) return point(value);
  if (ir::is_view(op.code)) return function_of(op, item, op.immediate);

  const bool is_own = item != outside && !items_[item].index;
  if (is_own && op.code == update && op.as<AtomicOp>() == AtomicOp::add && is_integer(op.type))
    tickets_.push_back({value, item});
  if (is_own && contents_.scan_behind(value)) entries_.push_back({value, item});
  if (ir::is_view_access(op.code) && !ir::is_statement(op.code)) return read(value, item);
  if (!ir::is_arithmetic(op.code) || symbols_.may_round_apart(value)) return anything(op.type);
  if (const auto result = is_integer(op.type) ? linear(op, item) : std::nullopt) return *result;
  return function_of(op, item, op.immediate);
}

Term Encoder::function_of(const ir::Op& op, Item item, Bits version) {
  std::vector<Affine> forms;
  std::array ranges{Interval::point(0), Interval::point(0), Interval::point(0)};
  for (const Value operand : op.operands) {
    const Term each = term(operand, item);
    if (forms.size() < ranges.size()) ranges[forms.size()] = each.range;
    forms.push_back(each.form);
  }
  const Type from = function_.input_type(op);
  const auto [entry, added] = functions_.try_emplace({op.code, op.type, from, version, std::move(forms)});
  if (!added) return entry->second;
  const bool is_bounded = ir::is_arithmetic(op.code) && is_integer(op.type) && !is_floating(from);
  return entry->second =
             is_bounded ? unknown(apply(ir::arithmetic_of(function_, op), ranges[0], ranges[1], ranges[2]))
                        : anything(op.type);
}

std::optional<Term> Encoder::linear(const ir::Op& op, Item item) {
  if (op.code == convert) {
    return is_floating(function_.input_type(op)) ? std::nullopt
                                                 : std::optional(wrapped(number(op.input(), item), op.type));
  }
  if (op.code == neg) return wrapped(term(op.input(), item) * -1, op.type);
  if (op.code == select) {
    const Term yes = term(op.if_true(), item), no = term(op.if_false(), item);
    Term result = function_of(op, item, 0);
    Condition taken = holds(op.condition(), true, item), passed = holds(op.condition(), false, item);
    definitions_.push_back(
        Condition::any({Condition::all({std::move(taken), Condition::equal(result.form, yes.form)}),
                        Condition::all({std::move(passed), Condition::equal(result.form, no.form)})}));
    return result;
  }
  if (op.operands.size() != 2) return std::nullopt;

  const Term a = term(op.lhs(), item), b = term(op.rhs(), item);
  if (op.code == add || op.code == sub) return wrapped(a + b * (op.code == add ? 1 : -1), op.type);
  if (op.code == min || op.code == max) {
    Term result = function_of(op, item, 0);
    const Wide sign = op.code == max ? 1 : -1;
    for (const Term& each : {a, b})
      definitions_.push_back(Condition::at_most(each.form * sign, result.form * sign));
    refinements_.push_back(
        Condition::any({Condition::equal(result.form, a.form), Condition::equal(result.form, b.form)}));
    return result;
  }
  if (op.code == bit_xor) {
    // Its lowest bit is that of the sum, which is what a chequerboard asks of it.
    Term result = function_of(op, item, 0);
    definitions_.push_back(Condition::equal(divide(result, 2).second.form, divide(a + b, 2).second.form));
    return result;
  }
  return b.form.is_constant() ? with_constant(op, a, b.form.constant) : std::nullopt;
}

std::optional<Term> Encoder::with_constant(const ir::Op& op, const Term& x, Wide constant) {
  if (op.code == shl || op.code == shr) {
    if (constant < 0 || constant >= std::min(width_of(op.type), 40U)) return std::nullopt;
    constant = Wide{1} << static_cast<int>(constant);
  }
  if (constant < -limit::items || constant > limit::items) return std::nullopt;
  if (op.code == mul || op.code == shl) return wrapped(x * constant, op.type);
  if (constant <= 0) return std::nullopt;
  if (op.code == shr) return divide(x, constant).first;
  if (op.code == bit_and && (constant & (constant + 1)) == 0) return divide(x, constant + 1).second;
  if (op.code != div && op.code != rem) return std::nullopt;

  auto [quotient, remainder] = divide(x, constant);
  if (x.range.low < 0) {
    // These two round towards 0.
    const Term up = unknown(Interval::between(0, 1));
    definitions_.push_back(Condition::any(
        {Condition::all({Condition::at_most(zero, x.form), Condition::equal(up.form, zero)}),
         Condition::all({Condition::equal(remainder.form, zero), Condition::equal(up.form, zero)}),
         Condition::all({Condition::less(x.form, zero), Condition::less(zero, remainder.form),
                         Condition::equal(up.form, one)})}));
    quotient = quotient + up;
    remainder = remainder + up * -constant;
  }
  return op.code == div ? quotient : remainder;
}

Term Encoder::counter(Value value, Item item) {
  const Value loop = symbols_.place(value).owner;
  if (items_[item].index) return loop == items_[item].loop ? *items_[item].index : anything(Type::i64);

  const ir::Bounds bounds = symbols_.bounds(value);
  const Term begin = term(bounds.begin, item), end = term(bounds.end, item), step = term(bounds.step, item);
  Interval range = symbols_.range(value);
  if (function_[loop].code == parallel) {
    range.low = std::max(range.low, begin.range.low - limit::items);
    range.high = std::min(range.high, begin.range.high + limit::items);
  }
  Term index = unknown(range);
  const std::optional<Direction> direction = symbols_.direction(value);
  if (!direction) return index;
  const Wide sign = direction == Direction::up ? 1 : -1;
  definitions_.push_back(Condition::at_most(begin.form * sign, index.form * sign));
  definitions_.push_back(Condition::less(index.form * sign, end.form * sign));
  if (step.form.is_constant() && step.form.constant * sign > 1)
    definitions_.push_back(
        Condition::equal(index.form, begin.form + Affine::of(unknowns_++) * step.form.constant));
  return index;
}

Term Encoder::read(Value value, Item item) {
  const ir::Op& op = function_[value];
  if (symbols_.is_pure(value)) return function_of(op, item, 0);
  const std::optional<Contents::Version> version = contents_.version_at(value);
  if (!version) return anything(op.type);

  const std::size_t known = functions_.size();
  const Term result = function_of(op, item, Bits{version->statement} << 1 | Bits{version->is_around});
  const std::optional<Fill> fill = op.code == Opcode::read ? contents_.fill_behind(value) : std::nullopt;
  if (!fill || functions_.size() == known || contents_.scan_behind(value) || is_floating(op.type))
    return result;

  // An element that the earlier loop has reached holds what that loop computes for it.
  const Term index = term(op.repeated().front(), item);
  const Item writer = item_at(fill->loop, index);
  const Term stored = number(function_[fill->write].value(), writer);
  Condition cases =
      Condition::any({Condition::equal(result.form, stored.form),
                      Condition::at_most(term(function_[fill->loop].bounds().end, outside).form, index.form),
                      lacks(op.view(), index.form, item)});
  definitions_.push_back(std::move(cases));
  return result;
}

/// For the view of a `Fill`.
Condition Encoder::lacks(Value view, const Affine& subscript, Item item) {
  const ir::Op& op = function_[view];
  if (op.code == field) return lacks(op.parent(), subscript, item);
  const Term length = term(op.code == slice ? op.count() : op.repeated().front(), item);
  Condition cases =
      Condition::any({Condition::less(subscript, zero), Condition::at_most(length.form, subscript)});
  if (op.code == slice)
    cases.parts.push_back(lacks(op.parent(), subscript + term(op.begin(), item).form, item));
  return cases;
}

Term Encoder::number(Value value, Item item) {
  Term result = term(value, item);
  if (function_[value].type != Type::boolean || !ir::is_arithmetic(function_[value].code)) return result;
  Condition yes = holds(value, true, item), no = holds(value, false, item);
  definitions_.push_back(
      Condition::any({Condition::all({Condition::equal(result.form, one), std::move(yes)}),
                      Condition::all({Condition::equal(result.form, zero), std::move(no)})}));
  return result;
}

Condition Encoder::holds(Value condition, bool wanted, Item item) {
  if (++conditions_ > most_conditions) return {};
  const ir::Op& op = function_[condition];
  item = owner_of(condition, item);
  const auto operand = [&](Value value, bool truth) { return holds(value, truth, item); };
  if (op.code == expect) return operand(op.value(), wanted);
  if (op.code == bit_not) return operand(op.input(), !wanted);
  if (op.code == logical_and || op.code == bit_and || op.code == logical_or || op.code == bit_or) {
    const bool needs_both = (op.code == logical_and || op.code == bit_and) == wanted;
    return {needs_both ? Condition::Kind::all : Condition::Kind::any,
            {},
            {operand(op.lhs(), wanted), operand(op.rhs(), wanted)}};
  }
  const bool compares = ir::is_comparison(op.code) || op.code == bit_xor || op.code == convert;
  if (!compares || is_floating(function_.input_type(op)))
    return Condition::equal(term(condition, item).form, wanted ? one : zero);

  const Affine a = number(op.first(), item).form, b = op.code == convert ? zero : number(op.rhs(), item).form;
  if (op.code == lt) return wanted ? Condition::less(a, b) : Condition::at_most(b, a);
  if (op.code == le) return wanted ? Condition::at_most(a, b) : Condition::less(b, a);
  return (op.code == eq) == wanted ? Condition::equal(a, b) : Condition::differ(a, b);
}

Condition Encoder::reaches(Value op, Item item) {
  Condition all;
  for (Place place = symbols_.place(op); place.owner != ir::no_value; place = symbols_.place(place.owner)) {
    const ir::Op& owner = function_[place.owner];
    if (owner.code == branch) all.parts.push_back(holds(owner.condition(), place.block == 0, item));
    for (const Value index : owner.body().counters) term(index, item);
  }
  return all;
}

}  // namespace sublet::detail
