#include "analysis/affine.hpp"

#include <algorithm>

namespace sublet::detail {
namespace {

constexpr std::size_t most_terms = 16;
constexpr Wide largest_factor = Wide{1} << 40;
constexpr Wide largest_constant = Wide{1} << 80;

bool is_factor(const Affine& a) {
  return a.is_constant() && -largest_factor <= a.constant && a.constant <= largest_factor;
}

}  // namespace

Wide Affine::factor_of(Atom atom) const {
  const auto term = std::ranges::find(terms, atom, &Term::atom);
  return term == terms.end() ? 0 : term->factor;
}

bool Affine::is_modest() const {
  return terms.size() <= most_terms && -largest_constant <= constant && constant <= largest_constant &&
         std::ranges::all_of(terms, [](const Term& term) { return is_factor(number(term.factor)); });
}

Affine operator+(const Affine& a, const Affine& b) {
  Affine sum{a.terms, a.constant + b.constant};
  for (const Affine::Term& term : b.terms) {
    const auto place = std::ranges::lower_bound(sum.terms, term.atom, {}, &Affine::Term::atom);
    if (place == sum.terms.end() || place->atom != term.atom) {
      sum.terms.insert(place, term);
    } else if ((place->factor += term.factor) == 0) {
      sum.terms.erase(place);
    }
  }
  return sum;
}

Affine operator*(const Affine& a, Wide factor) {
  if (factor == 0) return {};
  Affine product{a.terms, a.constant * factor};
  for (Affine::Term& term : product.terms) term.factor *= factor;
  return product;
}

std::optional<Affine> break_down(const ir::Function& function, const ir::Op& op,
                                 FunctionRef<const Affine*(ir::Value)> form_of) {
  if (op.code == Opcode::constant) return Affine::number(Interval::of(op.type, op.immediate).low);
  if (!ir::is_arithmetic(op.code) || size_of(op.type) != 8 || !is_integer(function.input_type(op)))
    return std::nullopt;

  const Affine &a = *form_of(op.first()), &b = *form_of(op.operands.back());
  std::optional<Affine> form;
  if (op.code == Opcode::convert) form = a;
  if (op.code == Opcode::add) form = a + b;
  if (op.code == Opcode::sub) form = a - b;
  if (op.code == Opcode::neg) form = a * -1;
  if (op.code == Opcode::mul && is_factor(a)) form = b * a.constant;
  if (op.code == Opcode::mul && is_factor(b)) form = a * b.constant;
  if (op.code == Opcode::shl && b.is_constant() && b.constant >= 0 &&
      b.constant < std::min(40U, width_of(op.type))) {
    form = a * (Wide{1} << static_cast<int>(b.constant));
  }
  if (form && !form->is_modest()) form.reset();
  if (form && form->is_constant())
    form->constant = Interval::of(op.type, static_cast<Bits>(form->constant)).low;
  return form;
}

std::vector<Affine> affine_forms(const ir::Function& function) {
  std::vector<Affine> forms(function.size());
  for (ir::Value value = 0; value < function.size(); ++value) {
    const ir::Op& op = function[value];
    if (!is_integer(op.type)) continue;
    // What has been widened is left whole, so that a 32-bit thread's index stays one value.
    const auto of_operand = [&](ir::Value operand) { return &forms[operand]; };
    const auto form = op.code == Opcode::convert ? std::nullopt : break_down(function, op, of_operand);
    forms[value] = form.value_or(Affine::of(value));
  }
  return forms;
}

}  // namespace sublet::detail
