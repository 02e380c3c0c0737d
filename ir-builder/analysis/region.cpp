#include "analysis/region.hpp"

#include <algorithm>
#include <bit>

#include "analysis/prover.hpp"
#include "ir/views.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// A condition that holds only for loops shorter than this is taken for a mistake.
constexpr Wide tiny_extent = 16;
constexpr Wide two_to_64 = Wide{1} << 64;

/// Whether two subscripts that differ by `gap` also differ after wrapping around, given that it is not 0.
bool survives_wrapping(const Interval& gap) { return gap.low > -two_to_64 && gap.high < two_to_64; }

}  // namespace

std::span<const Value> RegionRule::subscripts(Value access) const {
  const auto all = symbols_.function()[access].repeated();
  return all.first(std::min(all.size(), axes_));
}

Value RegionRule::subscript(Value access, std::size_t axis) const {
  return symbols_.function()[access].repeated()[axis];
}

std::optional<Affine::Term> RegionRule::innermost_term(const Affine& form) const {
  for (std::size_t k = form.terms.size(); k-- > 0;) {
    if (varies(form.terms[k].atom)) return form.terms[k];
  }
  return std::nullopt;
}

std::vector<Value> RegionRule::indices() const {
  std::vector<Value> result = symbols_.function()[loop_].body().counters;
  std::erase_if(result, [&](Value index) {
    const auto [begin, end, step] = symbols_.bounds(index);
    const Affine span = symbols_.exact_form(end) - symbols_.exact_form(begin);
    return span.is_constant() && span.constant >= -1 && span.constant <= 1;
  });
  return result;
}

bool RegionRule::pins(Value subscript, Value index) const {
  const Affine& form = symbols_.form(subscript);
  const Wide factor = form.factor_of(index);
  if (factor == 0) return false;
  // Two indices give one subscript only if they are a multiple of this apart.
  const Wide period = two_to_64 >> std::countr_zero(static_cast<std::uint64_t>(factor));
  const Interval& values = symbols_.range(index);
  return std::min(values.high - values.low, Wide{limit::items}) < period &&
         std::ranges::none_of(
             form.terms, [&](const Affine::Term& term) { return term.atom != index && varies(term.atom); });
}

std::optional<Value> RegionRule::unpinned_index(Value access) const {
  for (const Value index : indices()) {
    if (std::ranges::none_of(subscripts(access), [&](Value subscript) { return pins(subscript, index); }))
      return index;
  }
  return std::nullopt;
}

bool RegionRule::awaits_constants(Value access) const {
  const ir::Function& function = symbols_.function();
  const auto is_pending = [&](Value value) { return symbols_.awaits_constant(value); };
  for (const Value subscript : function[access].repeated()) {
    for (const Affine::Term& term : symbols_.form(subscript).terms) {
      const ir::Op& op = function[static_cast<Value>(term.atom)];
      const bool scales = op.code == Opcode::mul || op.code == Opcode::shl;
      if (scales && varies(term.atom) && std::ranges::any_of(op.operands, is_pending)) return true;
    }
  }
  return false;
}

RegionRule::Verdict RegionRule::compare(Value write, Value other) const {
  const std::size_t rank = subscripts(write).size();
  const auto same_pin = [&](Value index) {
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const Value own = subscript(write, axis);
      if (pins(own, index) && symbols_.form(own) == symbols_.form(subscript(other, axis))) return true;
    }
    return false;
  };
  if (std::ranges::all_of(indices(), same_pin)) return {Verdict::Kind::safe};

  Verdict verdict;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const Apart apart = std::max(apart_by_remainder(write, other, axis), apart_by_range(write, other, axis));
    if (apart == Apart::always) return {Verdict::Kind::safe};
    if (apart == Apart::perhaps) verdict.axes.push_back(axis);
  }
  if (!verdict.axes.empty()) verdict.kind = Verdict::Kind::test_at_launch;
  return verdict;
}

RegionRule::Progression RegionRule::progression(Affine form) const {
  Progression result;
  for (;;) {
    const auto latest = innermost_term(form);
    if (!latest) break;
    const auto [atom, factor] = *latest;
    form = form - Affine::of(atom) * factor;

    Affine step = Affine::number(factor);
    if (const auto value = static_cast<Value>(atom); symbols_.function()[value].code == Opcode::counter) {
      const ir::Bounds bounds = symbols_.bounds(value);
      const Affine from_begin = form + symbols_.form(bounds.begin) * factor;
      const Affine stride = symbols_.form(bounds.step) * factor;
      if (symbols_.is_invariant(bounds.step, loop_) && from_begin.is_modest() && stride.is_modest()) {
        form = from_begin;
        step = stride;
        result.exact = result.exact && is_exact(bounds.begin) && is_exact(bounds.step);
      }
    }
    if (step.is_constant()) {
      result.modulus = gcd(result.modulus, step.constant);
    } else {
      result.steps.push_back(step);
    }
  }
  result.base = std::move(form);
  return result;
}

RegionRule::Apart RegionRule::apart_by_remainder(Value first, Value second, std::size_t axis) const {
  const Affine& x = symbols_.form(subscript(first, axis));
  const Affine& y = symbols_.form(subscript(second, axis));
  const Progression a = progression(x), b = progression(y);
  const Affine offset = a.base - b.base;
  const Wide modulus = gcd(a.modulus, b.modulus);
  if (modulus == 1 || offset == Affine{}) return Apart::never;
  if (!a.steps.empty() || !b.steps.empty()) return Apart::perhaps;
  if (modulus == 0)
    return offset.is_constant() && offset.constant % two_to_64 != 0 ? Apart::always : Apart::perhaps;

  if (std::ranges::any_of(offset.terms, [&](const auto& term) { return term.factor % modulus != 0; }))
    return Apart::perhaps;
  if (offset.constant % modulus == 0) return Apart::never;
  // Wrapping around keeps remainders modulo a power of two. For others it must not happen.
  if (offset.constant % gcd(modulus, two_to_64) != 0) return Apart::always;
  const bool exact = a.exact && b.exact && a.base.is_constant() && b.base.is_constant() &&
                     is_exact(subscript(first, axis)) && is_exact(subscript(second, axis));
  return exact ? Apart::always : Apart::perhaps;
}

RegionRule::Apart RegionRule::apart_by_range(Value first, Value second, std::size_t axis) const {
  const Value x = subscript(first, axis), y = subscript(second, axis);
  Prover prover(symbols_, loop_);
  prover.assume_reached(first, Prover::Item::first);
  prover.assume_reached(second, Prover::Item::second);
  const Affine gap = prover.in_second_item(symbols_.form(y)) - symbols_.form(x);
  if (survives_wrapping(symbols_.range(gap)) &&
      (prover.is_nonnegative(gap + -1) || prover.is_nonnegative(gap * -1 + -1))) {
    return Apart::always;
  }
  return may_lie_below(x, y) || may_lie_below(y, x) ? Apart::perhaps : Apart::never;
}

/// The highest value of `form` in the loop if `direction` is 1, and the lowest if it is -1.
Affine RegionRule::extreme(Affine form, Wide direction, std::vector<Affine>& spans) const {
  for (;;) {
    const auto latest = innermost_term(form);
    if (!latest || !form.is_modest()) return form;
    const auto [atom, factor] = *latest;
    const auto value = static_cast<Value>(atom);
    const bool upper = (factor > 0) == (direction > 0);

    Affine bound = Affine::number(upper ? symbols_.range(value).high : symbols_.range(value).low);
    if (symbols_.function()[value].code == Opcode::counter) {
      const auto [begin, end, step] = symbols_.bounds(value);
      const Wide sign = symbols_.direction(value) == Direction::down ? -1 : 1;
      bound = upper == (sign > 0) ? symbols_.form(end) + -sign : symbols_.form(begin);
      spans.push_back((symbols_.form(end) - symbols_.form(begin)) * sign);
    }
    form = form + (bound - Affine::of(atom)) * factor;
  }
}

/// Whether some arguments could put all of one subscript's values below all of the other's, for loops of
/// a useful length. It only tells mistakes from cases for the launch to test, so it need not be exact.
bool RegionRule::may_lie_below(Value low_subscript, Value high_subscript) const {
  std::vector<Affine> spans;
  Affine gap = extreme(symbols_.form(high_subscript), -1, spans);
  gap = gap - extreme(symbols_.form(low_subscript), 1, spans) + -1;
  if (!gap.is_modest() || gap.constant < -Wide{limit::extent}) return false;

  // What the gap would be if each loop that narrows it were tiny.
  for (const Affine& span : spans) {
    if (span.is_constant() || !gap.is_modest()) continue;
    const auto [atom, factor] = span.terms.back();
    if (const Wide share = -gap.factor_of(atom) / factor; share > 0)
      gap = gap + (span + -tiny_extent) * share;
  }
  return gap.is_modest() && symbols_.range(gap).high >= 0;
}

}  // namespace sublet::detail
