#include "proofs/solver.hpp"

#include "fuzz/small/evaluate.hpp"

namespace proofs {
namespace {

using namespace fuzz::small;
using Kind = Term::Kind;

constexpr unsigned most_work = 80'000;
constexpr Int longest_launchable = 64;

/// The operators of `z3::expr` are the signed ones.
z3::expr binary(Kind kind, const z3::expr& a, const z3::expr& b, bool is_signed) {
  z3::expr below = is_signed ? a < b : z3::ult(a, b);
  const z3::expr count = b & static_cast<int>(b.get_sort().bv_size() - 1);
  switch (kind) {
    case Kind::less: return below;
    case Kind::less_equal: return below || a == b;
    case Kind::equal: return a == b;
    case Kind::unequal: return a != b;
    case Kind::add: return a + b;
    case Kind::sub: return a - b;
    case Kind::mul: return a * b;
    case Kind::div: return is_signed ? a / b : z3::udiv(a, b);
    case Kind::rem: return is_signed ? z3::srem(a, b) : z3::urem(a, b);
    case Kind::min: return z3::ite(below, a, b);
    case Kind::max: return z3::ite(below, b, a);
    case Kind::bit_and: return a & b;
    case Kind::bit_or: return a | b;
    case Kind::shl: return z3::shl(a, count);
    default: return is_signed ? z3::ashr(a, count) : z3::lshr(a, count);
  }
}

}  // namespace

Solver::Solver(const Sketch& sketch, Sizes sizes) : sketch_(sketch), sizes_(sizes) {
  solver_.set("rlimit", most_work);
  solver_.add(z3::ule(size_of_y_, word(sizes == Sizes::launchable ? longest_launchable : Int{1} << 48)));
  while (scalars_.size() < sketch.arguments.scalars.size()) scalars_.push_back(unknown());
  while (x_.size() < sketch.arguments.x.size()) x_.push_back(unknown());
}

z3::expr Solver::unknown(unsigned bits) {
  return context_.constant(context_.int_symbol(unknowns_++), context_.bv_sort(bits));
}

z3::expr Solver::encode(const Term& term, const Execution& at) {
  const auto operand = [&](std::size_t k) { return encode(term.operands[k], at); };
  const auto which = static_cast<std::size_t>(term.number);
  switch (term.kind) {
    case Kind::number:
    case Kind::row_length:
    case Kind::rounded:
    case Kind::empty_extent: return word(evaluate(term, {sketch_.arguments}));
    case Kind::scalar: return scalars_.at(which);
    case Kind::view_extent: return size_of_y_;
    case Kind::index: return at.indices.at(which);
    case Kind::entry: {
      const z3::expr position = operand(0);
      z3::expr entry = word(0);
      for (std::size_t k = 0; k < x_.size(); ++k)
        entry = z3::ite(position == static_cast<int>(k), x_[k], entry);
      return entry;
    }
    case Kind::select: return z3::ite(operand(0), operand(1), operand(2));
    case Kind::both: return operand(0) && operand(1);
    case Kind::either: return operand(0) || operand(1);
    default:
      return with_type(term.type, [&]<class T>(T) {
        constexpr unsigned width = 8 * sizeof(T);
        z3::expr result = binary(term.kind, operand(0).extract(width - 1, 0),
                                 operand(1).extract(width - 1, 0), std::is_signed_v<T>);
        if (result.is_bool()) return result;
        return std::is_signed_v<T> ? z3::sext(result, 64 - width) : z3::zext(result, 64 - width);
      });
  }
}

Execution Solver::enter(const Statement& loop, Execution at) {
  const Span& span = loop.axes.at(0);
  // Z3 is slow to multiply two long unknowns, so only a known step is taken many times.
  const bool many =
      sizes_ == Sizes::any && loop.kind != Statement::Kind::brief && span.step.kind == Kind::number;
  static_assert(Statement::brief_rounds == 1 << 2);
  const unsigned round_bits = many ? 64 : 2, extra_bits = round_bits + 8;

  // With the extra bits nothing wraps around, as nothing does in the meaning of a loop.
  const auto exact = [&](const Term& term) { return z3::sext(encode(term, at), extra_bits); };
  const z3::expr begin = exact(span.begin), end = exact(span.end), step = exact(span.step);
  const auto is_inside = [&](const z3::expr& index) {
    return (step > 0 && index < end) || (step < 0 && index > end);
  };
  const z3::expr index = begin + z3::zext(unknown(round_bits), 64 + extra_bits - round_bits) * step;
  at.reached = at.reached && is_inside(index);
  if (sizes_ == Sizes::launchable && loop.kind != Statement::Kind::brief)
    at.reached = at.reached && !is_inside(begin + step * static_cast<int>(longest_launchable));
  at.loops.push_back(&loop);
  at.indices.push_back(index.extract(63, 0));
  return at;
}

void Solver::collect(const std::vector<Statement>& body, const Execution& at, std::vector<Execution>& all) {
  for (const Statement& statement : body) {
    if (statement.is_access()) {
      all.push_back({&statement, at.reached, encode(statement.terms[0], at), at.loops, at.indices});
    } else if (statement.axes.empty()) {
      Execution inside = at;
      inside.reached =
          at.reached && encode(statement.terms[0], at) == truth(statement.kind == Statement::Kind::when);
      collect(statement.body, inside, all);
    } else {
      collect(statement.body, enter(statement, at), all);
    }
  }
}

std::vector<Execution> Solver::executions() {
  std::vector<Execution> all;
  collect(sketch_.body, {nullptr, truth(true), word(0)}, all);
  return all;
}

z3::check_result Solver::solve(const z3::expr& goal) {
  solver_.add(goal);
  return solver_.check();
}

Int Solver::value_of(const z3::expr& word) const {
  return static_cast<Int>(solver_.get_model().eval(word, true).get_numeral_uint64());
}

Arguments Solver::arguments() const {
  Arguments arguments = sketch_.arguments;
  for (std::size_t k = 0; k < scalars_.size(); ++k) arguments.scalars[k] = value_of(scalars_[k]);
  for (std::size_t k = 0; k < x_.size(); ++k) arguments.x[k] = value_of(x_[k]);
  arguments.y.resize(static_cast<std::size_t>(value_of(size_of_y_)));
  return arguments;
}

}  // namespace proofs
