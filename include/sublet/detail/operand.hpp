// Which operands mix, and what type they meet in.
#pragma once

#include <sublet/detail/cure.hpp>
#include <sublet/detail/trace.hpp>
#include <utility>

namespace sublet {

template <detail::Storable T>
class Val;

namespace detail {

template <class T>
class Expression;
template <class T, class Count>
class Shifted;
template <class S>
class StructExpression;

/// A value of the kernel, as opposed to a number of the host.
template <class X>
concept Traced = std::derived_from<X, Expression<typename X::value_type>>;
template <class X>
concept TracedInteger = Traced<X> && Integer<typename X::value_type>;
template <class X>
concept TracedFloating = Traced<X> && Floating<typename X::value_type>;
template <class X>
concept IntegerOperand = TracedInteger<X> || Integer<X>;

/// A host number that is shifted by a traced count, or something computed from one, in a type that the count
/// cannot hold: `1 << byte` is an `int`. It may also stand wherever its `count_type` may.
template <class X>
concept Promoted = Traced<X> && !std::same_as<typename X::value_type, typename X::count_type>;

template <class From, class To>
concept Widens =
    std::same_as<From, To> ||
    (Integer<From> && Integer<To> &&
     (std::is_signed_v<From> == std::is_signed_v<To> ? sizeof(From) <= sizeof(To)
                                                     : std::is_signed_v<To> && sizeof(From) < sizeof(To)));

/// An `X` may stand where a `T` is wanted, with no cast.
template <class X, class T>
concept Fits =
    (Traced<X> && (Widens<typename X::value_type, T> || Widens<typename X::count_type, T>)) ||
    (Scalar<X> && std::same_as<X, T>) || (Integer<X> && Arithmetic<T>) || (Floating<X> && Floating<T>);

template <class... X>
struct CommonOf {};
template <Traced A>
struct CommonOf<A> {
  using type = typename A::value_type;
};
template <Traced A, class B, class... Rest>
  requires Fits<B, typename A::value_type>
struct CommonOf<A, B, Rest...> : CommonOf<A, Rest...> {};
template <class A, Traced B, class... Rest>
  requires Fits<A, typename B::value_type> && (!Traced<A> || !Fits<B, typename A::value_type>)
struct CommonOf<A, B, Rest...> : CommonOf<B, Rest...> {};
template <Scalar A, Scalar B, Traced C>
  requires Fits<A, typename C::value_type>
struct CommonOf<A, B, C> : CommonOf<B, C> {};

/// The one door to the handles inside the builder's classes.
struct Inside {
  template <class X>
  static auto handle(const X& x) {
    return x.handle_;
  }
  template <class X, class... Parts>
  static X make(const Parts&... parts) {
    return X(parts...);
  }
  template <class X>
  static void assign(const X& place, Handle value, Location where) {
    if constexpr (requires { place.assign(value, where); }) {
      place.assign(value, where);
    } else {
      trace::assign(place.handle_, value, where);
    }
  }
};

template <class T, class X>
Handle as(const X& x) {
  if constexpr (Integer<T> && requires { x.template bits_as<T>(); }) {
    return x.template bits_as<T>();
  } else if constexpr (Traced<X>) {
    return trace::convert(type_of<T>(), Inside::handle(x));
  } else {
    return trace::literal(type_of<T>(), number(x));
  }
}

/// An operand in its own type.
template <class X>
Handle as_it_is(const X& x) {
  if constexpr (Traced<X>) {
    return as<typename X::value_type>(x);
  } else {
    return as<X>(x);
  }
}

template <class T>
Val<T> value(Handle handle) {
  return Inside::make<Val<T>>(handle);
}

template <class T, class... X>
Val<T> apply(Operation code, const X&... operands) {
  return value<T>(trace::apply(code, type_of<T>(), {as<T>(operands)...}));
}

/// How operands meet: in which `type`, with what `result`, and how each gets there. They do not unless one
/// of them is traced. detail/shift.hpp has the rule for those that are `Promoted`.
template <class... X>
struct Meeting {};
template <class... X>
  requires(!(Promoted<X> || ...)) && requires { typename CommonOf<X...>::type; }
struct Meeting<X...> {
  using type = typename CommonOf<X...>::type;
  using result = Val<type>;

  static Type computed_in(Operation) { return type_of<type>(); }
  template <class Y>
  static Handle operand(Operation, const Y& y) {
    return as<type>(y);
  }
};

template <class... X>
using Common = typename Meeting<X...>::type;
template <class... X>
using Combined = typename Meeting<X...>::result;

template <class... X>
Combined<X...> combine(Operation code, const X&... x) {
  using M = Meeting<X...>;
  return Inside::make<Combined<X...>>(trace::apply(code, M::computed_in(code), {M::operand(code, x)...}));
}

template <class A, class B>
Handle compare(Operation code, const A& a, const B& b) {
  return trace::apply(code, Type::boolean,
                      {Meeting<A, B>::operand(code, a), Meeting<A, B>::operand(code, b)});
}

template <class A, class B>
Combined<A, B> divide(Operation code, const A& a, const B& b, Location where) {
  using M = Meeting<A, B>;
  return Inside::make<Combined<A, B>>(trace::divide(code, M::operand(code, a), M::operand(code, b), where));
}

/// An operand with the caller's line. Operators and packs take no default arguments, but conversions do.
template <class T, class Count = T>
struct Located {
  template <class X>
    requires Fits<X, T> || Fits<X, Count>
  Located(const X& x, Location location = Location::current()) : handle(as<T>(x)), where(location) {}

  Handle handle;
  Location where;
};

/// Any integer, as an index, with the caller's line.
struct Subscript {
  template <IntegerOperand X>
  Subscript(const X& x, Location location = Location::current())
      : handle(as<std::int64_t>(x)), where(location) {}

  Handle handle;
  Location where;
};

template <class T>
struct Divisor {
  template <TracedInteger X>
    requires std::same_as<typename X::value_type, T> && (!Promoted<X>)
  Divisor(const X& x, Location location = Location::current()) : handle(as<T>(x)), where(location) {}

  Handle handle;
  Location where;
};

/// The base of everything that reads as a `T` in a kernel.
template <class T>
class Expression : public value_mistakes::ValueBase {
 public:
  using value_type = T;
  using count_type = T;

  SUBLET_MISTAKE(SUBLET_CURE_BRANCH, explicit operator bool() const requires std::same_as<T, bool>);

  // Division by a traced integer can fault, so it takes the caller's line.
  template <class A>
  friend auto operator/(const A& a, Divisor<T> b) -> Combined<A, Val<T>> {
    return detail::divide(Operation::div, a, value<T>(b.handle), b.where);
  }
  template <class A>
  friend auto operator%(const A& a, Divisor<T> b) -> Combined<A, Val<T>> {
    return detail::divide(Operation::rem, a, value<T>(b.handle), b.where);
  }

 protected:
  explicit Expression(Handle handle) : handle_(handle) {}

 private:
  friend struct Inside;
  Handle handle_;
};

template <class X>
using ValueOf = typename std::remove_cvref_t<X>::value_type;

/// What may be assigned to an `X`.
template <class X>
using LocatedFor = Located<ValueOf<X>, typename std::remove_cvref_t<X>::count_type>;

/// A variable, or an element that has not been given a name.
template <class X>
concept Assignable =
    Traced<std::remove_cvref_t<X>> && requires(X&& x, LocatedFor<X> v) { std::forward<X>(x) = v; };

/// Records `place = place op operand`, and returns the new value.
template <class X>
Val<ValueOf<X>> modify(const X& place, Operation code, Handle operand, Location where) {
  constexpr Type type = type_of<ValueOf<X>>();
  const Handle a = as<ValueOf<X>>(place);
  const Handle b = trace::convert(type, operand);
  const bool divides = code == Operation::div || code == Operation::rem;
  const Handle result = divides ? trace::divide(code, a, b, where) : trace::apply(code, type, {a, b});
  Inside::assign(place, result, where);
  return value<ValueOf<X>>(result);
}

}  // namespace detail
}  // namespace sublet
