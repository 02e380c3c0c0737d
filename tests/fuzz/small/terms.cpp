// The terms of a sketch: its bounds, conditions and subscripts.
#include <algorithm>
#include <bit>

#include "fuzz/small/evaluate.hpp"
#include "fuzz/small/generator.hpp"

namespace fuzz::small {

using Kind = Term::Kind;

Int Generator::value_of(const Term& term) const { return evaluate(term, {sketch_.arguments}); }

Type Generator::type() {
  return dice_.percent(70) ? Type::i64
                           : dice_.pick<Type>({Type::u64, Type::i32, Type::u32, Type::i8, Type::u8});
}

Term Generator::leaf(const Scope& scope) {
  if (!scope.terms.empty() && dice_.percent(25)) return dice_.pick(scope.terms);
  if (!scope.counters.empty() && dice_.percent(55))
    return {Kind::index, static_cast<Int>(dice_.below(scope.counters.size()))};
  if (leans(Theme::extents, 8)) return {Kind::empty_extent, dice_.percent(85) ? 1 : 0};
  if (leans(Theme::rounding, 8)) return {Kind::rounded, dice_.between(0, 1)};
  switch (dice_.between(0, 7)) {
    case 0: return {Kind::row_length, dice_.pick<Int>({2, 4})};
    case 1: return {Kind::entry, 0, {leaf(scope)}};
    case 2:
    case 3: return number(any_number());
    default: return {Kind::scalar, dice_.between(0, 2)};
  }
}

Term Generator::term(const Scope& scope, int depth) {
  if (depth <= 0 || dice_.percent(20)) return leaf(scope);
  const Term a = term(scope, depth - 1);
  const Term b = term(scope, depth - 1);
  const Type in = type();
  switch (dice_.between(0, 9)) {
    case 0: return apply(Kind::mul, a, dice_.percent(70) ? number(stride_) : b, in);
    case 1:
    case 2: {
      // An odd divisor is not 0 in any type.
      const Term divisor = dice_.percent(75) ? number(dice_.pick<Int>({2, 3, 4, 8, -1, -2}))
                                             : apply(Kind::bit_or, b, number(1));
      return apply(dice_.percent(50) ? Kind::div : Kind::rem, a, divisor, in);
    }
    case 3: {
      const Term count = dice_.percent(80) ? number(dice_.pick<Int>({1, 2, 7, 31, 32, 47, 62, 63})) : b;
      return apply(dice_.percent(50) ? Kind::shl : Kind::shr, a, count, in);
    }
    case 4:
      return apply(
          dice_.pick<Kind>({Kind::min, Kind::max, Kind::min, Kind::max, Kind::bit_and, Kind::bit_or}), a, b,
          in);
    case 5: return {Kind::select, 0, {condition(scope, 0), a, b}};
    default: return apply(dice_.percent(60) ? Kind::add : Kind::sub, a, b, in);
  }
}

Term Generator::condition(const Scope& scope, int depth) {
  if (depth > 0 && dice_.percent(35)) {
    const Term a = condition(scope, depth - 1);
    const Term b = condition(scope, depth - 1);
    return apply(dice_.percent(70) ? Kind::both : Kind::either, a, b);
  }
  const Term a = !scope.terms.empty() && dice_.percent(50) ? scope.terms.back() : term(scope, depth);
  const Term b = dice_.percent(40) ? number(dice_.between(0, 5)) : leaf(scope);
  const Kind kind = dice_.pick<Kind>(
      {Kind::less, Kind::less, Kind::less_equal, Kind::less_equal, Kind::equal, Kind::unequal});
  const Type in = type();
  return dice_.percent(50) ? apply(kind, a, b, in) : apply(kind, b, a, in);
}

Term Generator::between(int low, int high) {
  const Int wanted = dice_.between(low, high);
  if (dice_.percent(35)) return number(wanted);
  Term drawn = term({}, dice_.between(0, 2));
  const auto fits = [&](const Term& candidate) {
    const Int if_fused = evaluate(candidate, {sketch_.arguments, Rounding::once});
    // Around 0, a value that depends on rounding may be one off. Elsewhere it is a step or a length.
    return low <= value_of(candidate) && value_of(candidate) <= high &&
           (if_fused == value_of(candidate) || low == 0);
  };
  const Int value = value_of(drawn);
  if (fits(drawn)) return drawn;

  const auto width = static_cast<Int>(std::bit_width(static_cast<std::uint64_t>(value)));
  std::vector<Term> candidates{apply(Kind::shr, drawn, number(width - dice_.between(1, 3))),
                               drawn * number(wrapping_product(inverse(value | 1), wanted)),
                               drawn + number(static_cast<Int>(Wide{wanted} - value)),
                               apply(Kind::rem, drawn, number(4)),
                               apply(Kind::add, drawn, number(0), type())};
  dice_.shuffle(candidates);
  const auto found = std::ranges::find_if(candidates, fits);
  return found == candidates.end() ? number(wanted) : *found;
}

/// `index * a + b`.
Term Generator::pin(const Scope& scope, std::size_t counter) {
  const auto& [span, far, wrapping_factor] = scope.counters[counter];
  const Term index{Kind::index, static_cast<Int>(counter)};
  if (span.end.kind == Kind::view_extent && dice_.percent(75)) {
    return leans(Theme::rounding, 30) ? index + between(0, 0) : index;
  }

  Term factor = number(stride_);
  if (wrapping_factor) {
    factor = number(*wrapping_factor);
  } else if (dice_.percent(daring_)) {
    factor = dice_.percent(80) ? between(-2, 4) : number(extreme());
  }
  Term offset = dice_.percent(theme_ == Theme::fusion ? 45 : 15) && !far ? span.end * factor
                : leans(Theme::remainders, 40)                           ? number(dice_.between(0, 2))
                                                                         : between(0, 8);
  if (value_of(factor) < 0) offset = offset + number(20);
  if (far) offset = offset - span.begin * factor;
  return index * factor + offset;
}

/// Any term, more often than not brought near 0.
Term Generator::free_subscript(const Scope& scope) {
  if (leans(Theme::extents, 10)) return between(0, 7);
  if (!dice_.percent(2 * daring_)) return dice_.percent(60) ? number(0) : between(0, 1);
  Term drawn = !scope.terms.empty() && dice_.percent(50) ? scope.terms.back() : term(scope, 2);
  const Term bound = number(dice_.between(1, 4));
  const Type in = type();
  switch (dice_.between(0, 5)) {
    case 0: return apply(Kind::rem, drawn, bound, in);
    case 1: return apply(Kind::bit_and, drawn, bound, in);
    case 2: return apply(Kind::min, apply(Kind::max, drawn, number(0), in), bound, in);
    default: return drawn;
  }
}

}  // namespace fuzz::small
