#include "analysis/prover.hpp"

#include <algorithm>
#include <utility>

namespace sublet::detail {
namespace {

using ir::Value;

/// Marks an atom of the second item. It also sorts them last, so they are eliminated first.
constexpr Affine::Atom second_item = Affine::Atom{1} << 32;

/// Divides `form >= 0` by the common factor of its terms, which for integers rounds the constant down.
Affine tightened(Affine form) {
  Wide common = 0;
  for (const Affine::Term& term : form.terms) common = gcd(common, term.factor);
  if (common <= 1) return form;
  for (Affine::Term& term : form.terms) term.factor /= common;
  form.constant = form.constant / common - (form.constant % common < 0 ? 1 : 0);
  return form;
}

}  // namespace

Affine Prover::in_second_item(Affine form) const {
  for (Affine::Term& term : form.terms) {
    if (!symbols_.is_invariant(static_cast<Value>(term.atom), loop_)) term.atom |= second_item;
  }
  std::ranges::sort(form.terms, {}, &Affine::Term::atom);
  return form;
}

void Prover::assume_reached(Value op, Item item) {
  for (Place place = symbols_.place(op); place.owner != ir::no_value; place = symbols_.place(place.owner)) {
    const ir::Op& owner = symbols_.function()[place.owner];
    if (owner.code == Opcode::branch) assume(owner.condition(), place.block == 0, item, 0);
  }
}

void Prover::assume(Value condition, bool holds, Item item, int depth) {
  using enum Opcode;
  const ir::Op& op = symbols_.function()[condition];
  if (depth > 8) return;
  const bool is_and = op.code == logical_and || op.code == bit_and;
  const bool is_or = op.code == logical_or || op.code == bit_or;
  if (op.code == bit_not) assume(op.input(), !holds, item, depth + 1);
  if (holds ? is_and : is_or) {
    for (const Value operand : op.operands) assume(operand, holds, item, depth + 1);
  }
  if (!ir::is_comparison(op.code) || !is_integer(symbols_.function().input_type(op))) return;

  Affine gap = symbols_.exact_form(op.rhs()) - symbols_.exact_form(op.lhs());
  if (item == Item::second) gap = in_second_item(gap);
  if (op.code == lt) assumptions_.push_back(holds ? gap + -1 : gap * -1);
  if (op.code == le) assumptions_.push_back(holds ? gap : gap * -1 + -1);
  if (op.code == (holds ? eq : ne)) assumptions_.insert(assumptions_.end(), {gap, gap * -1});
}

std::vector<Affine> Prover::facts_about(Affine::Atom atom) const {
  const auto value = static_cast<Value>(atom);
  const ir::Function& function = symbols_.function();
  const ir::Op& op = function[value];
  const Affine x = Affine::of(value);
  const auto exact = [&](Value of) { return symbols_.exact_form(of); };

  std::vector<Affine> facts;
  if (op.code == Opcode::counter) {
    const auto [begin, end, step] = symbols_.bounds(value);
    const std::optional<Direction> direction = symbols_.direction(value);
    if (direction == Direction::down) {
      facts = {exact(begin) - x, x - exact(end) + -1};
    } else if (direction == Direction::up) {
      // In a loop that runs, an end of max(a, 0) is `a`.
      const ir::Op& limit = function[symbols_.number(end)];
      const bool clamped =
          limit.code == Opcode::max && symbols_.range(limit.rhs()).high <= symbols_.range(begin).low;
      facts = {x - exact(begin), exact(end) - x + -1};
      if (clamped) facts.push_back(exact(limit.lhs()) - x + -1);
    }
  } else if (op.code == Opcode::min || op.code == Opcode::max) {
    for (const Value operand : op.operands)
      facts.push_back((x - exact(operand)) * (op.code == Opcode::max ? 1 : -1));
  } else if (op.code == Opcode::div && symbols_.range(op.lhs()).low >= 0) {
    if (const Wide divisor = symbols_.constant(op.rhs()).value_or(0); divisor > 0) {
      const Affine rest = exact(op.lhs()) - x * divisor;
      facts = {rest, rest * -1 + (divisor - 1)};
    }
  }
  facts.push_back(x + -symbols_.range(value).low);
  facts.push_back(x * -1 + symbols_.range(value).high);
  if (atom != value)
    std::ranges::transform(facts, facts.begin(), [&](const Affine& f) { return in_second_item(f); });
  return facts;
}

bool Prover::is_nonnegative(const Affine& goal) {
  fuel_ = 100;
  return search(goal);
}

bool Prover::search(const Affine& goal) {
  if (!goal.is_modest()) return false;
  if (symbols_.range(goal).low >= 0) return true;
  if (goal.is_constant() || --fuel_ < 0) return false;

  // Each assumption serves once on a path, so the search ends.
  for (std::size_t k = 0; k < assumptions_.size(); ++k) {
    const Affine fact = tightened(std::exchange(assumptions_[k], {}));
    const bool proved = search_with(goal, fact);
    assumptions_[k] = fact;
    if (proved) return true;
  }
  return std::ranges::any_of(facts_about(goal.terms.back().atom),
                             [&](const Affine& fact) { return search_with(goal, fact); });
}

bool Prover::search_with(const Affine& goal, const Affine& fact) {
  const auto [atom, factor] = goal.terms.back();
  const Wide other = fact.factor_of(atom);
  if (other == 0 || (other > 0) != (factor > 0) || !fact.is_modest()) return false;
  // An integer goal is at least 0 as soon as a multiple of it is more than minus that multiple.
  const Wide sign = factor > 0 ? 1 : -1;
  return search(goal * (other * sign) - fact * (factor * sign) + (other * sign - 1));
}

}  // namespace sublet::detail
