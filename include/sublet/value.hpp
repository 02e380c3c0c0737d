// Values, variables and their arithmetic.
//
// A host number takes the type of the traced operand beside it. Traced operands must have one type, except
// that an integer widens to any type that holds all its values. Narrow integers are not promoted to int.
#pragma once

#include <sublet/detail/mistakes.hpp>
#include <sublet/detail/operand.hpp>
#include <sublet/detail/shift.hpp>
#include <utility>

namespace sublet {

/// An immutable value. As a parameter, a scalar that is passed at launch. struct.hpp has the same for
/// structs.
template <detail::Storable T>
class Val : public detail::Expression<T> {
 public:
  template <detail::Fits<T> X>
  Val(const X& x) : Val(detail::as<T>(x)) {}
  Val(const Val&) = default;
  void operator=(const Val&) const volatile = delete;  // Qualified, so that the next one is chosen.
  SUBLET_MISTAKE(SUBLET_CURE_FIXED, void operator=(const Val&) const);

 protected:
  friend struct detail::Inside;
  explicit Val(detail::Handle handle) : detail::Expression<T>(handle) {}
};

using Index = Val<std::int64_t>;

/// A scalar parameter that is compiled in: each value gets its own variant of the kernel.
template <detail::Scalar T>
class Const : public Val<T> {
  friend struct detail::Inside;
  explicit Const(detail::Handle handle) : Val<T>(handle) {}
};

/// A mutable local. It starts as zero each time its declaration is reached; copying copies the value.
/// `Count` is only ever deduced, by `Var mask = 1 << byte`.
template <detail::Storable T, class Count = T>
class Var : public detail::Expression<T> {
 public:
  using count_type = Count;

  Var(detail::Location where = detail::Location::current()) : Var(T{}, where) {}
  template <detail::Fits<T> X>
  Var(const X& initial, detail::Location where = detail::Location::current())
      : detail::Expression<T>(detail::trace::variable(detail::as<T>(initial), where)) {}
  Var(const Var& other, detail::Location where = detail::Location::current()) : Var(Val<T>(other), where) {}

  Var& operator=(detail::Located<T, Count> x) {
    detail::trace::assign(detail::Inside::handle(*this), x.handle, x.where);
    return *this;
  }
  // Not const, or it would compete with the overload above for everything that converts to a Var.
  Var& operator=(Var& other) { return *this = detail::Located<T, Count>(other, {}); }  // NOLINT
  SUBLET_MISTAKE(SUBLET_CURE_VIEW, void operator=(const detail::view_mistakes::ViewBase&));
};

template <detail::Traced X>
Var(const X&) -> Var<typename X::value_type, typename X::count_type>;
template <detail::Scalar T>
Var(const T&) -> Var<T>;

/// Converts as `static_cast` does, except that floating values saturate as integers, and NaN gives 0.
template <detail::Scalar T, detail::Traced X>
Val<T> cast(const X& x) {
  return detail::value<T>(detail::as<T>(x));
}
template <detail::Scalar T, detail::Scalar X>
Val<T> cast(const X& x) {
  return cast<T>(Val<X>(x));
}

/// `condition ? a : b`. A load or a division that only the other side needs cannot fault.
template <class A, class B>
detail::Combined<A, B> select(const Val<bool>& condition, const A& a, const B& b) {
  using M = detail::Meeting<A, B>;
  constexpr auto code = detail::Operation::select;
  return detail::Inside::make<detail::Combined<A, B>>(detail::trace::apply(
      code, M::computed_in(code), {detail::as<bool>(condition), M::operand(code, a), M::operand(code, b)}));
}
template <detail::Scalar A, detail::Scalar B>
Val<std::common_type_t<A, B>> select(const Val<bool>& condition, A a, B b) {
  return select(condition, Val<std::common_type_t<A, B>>(a), b);
}

#define SUBLET_BINARY(op, opcode, Accepts)                     \
  template <class A, class B>                                  \
    requires Accepts<detail::Common<A, B>>                     \
  detail::Combined<A, B> operator op(const A& a, const B& b) { \
    return detail::combine(detail::Operation::opcode, a, b);   \
  }
SUBLET_BINARY(+, add, detail::Arithmetic)
SUBLET_BINARY(-, sub, detail::Arithmetic)
SUBLET_BINARY(*, mul, detail::Arithmetic)
SUBLET_BINARY(&, bit_and, std::integral)
SUBLET_BINARY(|, bit_or, std::integral)
SUBLET_BINARY(^, bit_xor, std::integral)
#undef SUBLET_BINARY

template <class A, class B>
  requires detail::Arithmetic<detail::Common<A, B>> && (!detail::TracedInteger<B> || detail::Promoted<B>)
detail::Combined<A, B> operator/(const A& a, const B& b) {
  return detail::divide(detail::Operation::div, a, b, {});
}
template <class A, class B>
  requires detail::Integer<detail::Common<A, B>> && (detail::Integer<B> || detail::Promoted<B>)
detail::Combined<A, B> operator%(const A& a, const B& b) {
  return detail::divide(detail::Operation::rem, a, b, {});
}

// A shift has the type of its left operand, and takes the count modulo that type's width. A host number on
// the left first takes the type that it has in common with the count.
#define SUBLET_SHIFT(op, opcode)                                                        \
  template <detail::TracedInteger A, detail::IntegerOperand B>                          \
  detail::Combined<A> operator op(const A& a, const B& count) {                         \
    return detail::shift(detail::Operation::opcode, a, count);                          \
  }                                                                                     \
  template <detail::Integer A, detail::TracedInteger B>                                 \
  detail::ShiftedBy<A, B> operator op(const A& a, const B& count) {                     \
    return detail::shift(detail::Operation::opcode, detail::ShiftedBy<A, B>(a), count); \
  }
SUBLET_SHIFT(<<, shl)
SUBLET_SHIFT(>>, shr)
#undef SUBLET_SHIFT

#define SUBLET_COMPARISON(op, opcode, left, right)                                       \
  template <class A, class B>                                                            \
    requires detail::Scalar<detail::Common<A, B>>                                        \
  Val<bool> operator op(const A& a, const B& b) {                                        \
    return detail::value<bool>(detail::compare(detail::Operation::opcode, left, right)); \
  }
SUBLET_COMPARISON(==, eq, a, b)
SUBLET_COMPARISON(!=, ne, a, b)
SUBLET_COMPARISON(<, lt, a, b)
SUBLET_COMPARISON(<=, le, a, b)
SUBLET_COMPARISON(>, lt, b, a)
SUBLET_COMPARISON(>=, le, b, a)
#undef SUBLET_COMPARISON

/// As in C++, a load or a division on the right cannot fault when the left decides the result.
template <class A, class B>
  requires std::same_as<detail::Common<A, B>, bool>
Val<bool> operator&&(const A& a, const B& b) {
  return detail::apply<bool>(detail::Operation::logical_and, a, b);
}
template <class A, class B>
  requires std::same_as<detail::Common<A, B>, bool>
Val<bool> operator||(const A& a, const B& b) {
  return detail::apply<bool>(detail::Operation::logical_or, a, b);
}
template <class A>
  requires std::same_as<detail::Common<A>, bool>
Val<bool> operator!(const A& a) {
  return detail::apply<bool>(detail::Operation::bit_not, a);
}
template <detail::TracedInteger A>
detail::Combined<A> operator~(const A& a) {
  return detail::combine(detail::Operation::bit_not, a);
}
template <class A>
  requires detail::Arithmetic<detail::Common<A>>
detail::Combined<A> operator-(const A& a) {
  return detail::combine(detail::Operation::neg, a);
}
template <class A>
  requires detail::Arithmetic<detail::Common<A>>
detail::Combined<A> operator+(const A& a) {
  return detail::Inside::make<detail::Combined<A>>(detail::Meeting<A>::operand(detail::Operation::add, a));
}

#define SUBLET_COMPOUND(op, opcode, Accepts, Operand)                           \
  template <detail::Assignable L>                                               \
    requires Accepts<detail::ValueOf<L>>                                        \
  void operator op(L&& left, Operand right) {                                   \
    detail::modify(left, detail::Operation::opcode, right.handle, right.where); \
  }
SUBLET_COMPOUND(+=, add, detail::Arithmetic, detail::LocatedFor<L>)
SUBLET_COMPOUND(-=, sub, detail::Arithmetic, detail::LocatedFor<L>)
SUBLET_COMPOUND(*=, mul, detail::Arithmetic, detail::LocatedFor<L>)
SUBLET_COMPOUND(/=, div, detail::Arithmetic, detail::LocatedFor<L>)
SUBLET_COMPOUND(%=, rem, detail::Integer, detail::LocatedFor<L>)
SUBLET_COMPOUND(&=, bit_and, std::integral, detail::LocatedFor<L>)
SUBLET_COMPOUND(|=, bit_or, std::integral, detail::LocatedFor<L>)
SUBLET_COMPOUND(^=, bit_xor, std::integral, detail::LocatedFor<L>)
SUBLET_COMPOUND(<<=, shl, detail::Integer, detail::Subscript)
SUBLET_COMPOUND(>>=, shr, detail::Integer, detail::Subscript)
#undef SUBLET_COMPOUND

// A divisor that is wider than the left side must not be cut short first.
template <detail::Assignable L, detail::Promoted B>
  requires detail::Fits<B, detail::ValueOf<L>>
void operator/=(L&& left, const B& right) {
  std::forward<L>(left) = cast<detail::ValueOf<L>>(left / right);
}
template <detail::Assignable L, detail::Promoted B>
  requires detail::Fits<B, detail::ValueOf<L>>
void operator%=(L&& left, const B& right) {
  std::forward<L>(left) = cast<detail::ValueOf<L>>(left % right);
}

#define SUBLET_STEP(op, opcode)                                                                 \
  template <detail::Assignable L>                                                               \
    requires detail::Arithmetic<detail::ValueOf<L>>                                             \
  detail::Combined<std::remove_cvref_t<L>> operator op(L&& x) {                                 \
    return detail::modify(x, detail::Operation::opcode, detail::as<detail::ValueOf<L>>(1), {}); \
  }                                                                                             \
  template <detail::Assignable L>                                                               \
    requires detail::Arithmetic<detail::ValueOf<L>>                                             \
  detail::Combined<std::remove_cvref_t<L>> operator op(L&& x, int) {                            \
    const Val<detail::ValueOf<L>> before = x;                                                   \
    op std::forward<L>(x);                                                                      \
    return before;                                                                              \
  }
SUBLET_STEP(++, add)
SUBLET_STEP(--, sub)
#undef SUBLET_STEP

}  // namespace sublet
