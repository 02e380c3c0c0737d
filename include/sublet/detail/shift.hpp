// Shifts, and what becomes of a host number that is shifted by a traced count.
//
// Such a shift is computed in the common type of the number and the count, so `1ull << bit` has 64 bits.
// If that is not the count's type, the result is `Promoted`, and so is what is computed from it. That lets
// `(1 << byte) - 1` be right as an int, and still be stored in a byte.
#pragma once

#include <sublet/detail/operand.hpp>
#include <type_traits>

namespace sublet::detail {

template <class T, class Count>
class Shifted : public Val<T> {
 public:
  using count_type = Count;

  template <class X>
    requires Integer<X> || std::same_as<X, Val<T>>
  Shifted(const X& x) : Shifted(as<T>(x)) {}

  /// Its bits as an integer of the same width.
  template <Integer U>
    requires(sizeof(U) == sizeof(T))
  Handle bits_as() const {
    return trace::convert(type_of<U>(), computed_);
  }

 private:
  friend struct Inside;
  explicit Shifted(Handle computed) : Val<T>(trace::convert(type_of<T>(), computed)), computed_(computed) {}

  /// A `T`, or a `Count` of the same width.
  Handle computed_;
};

template <class T, class Count>
using ShiftedOrVal = std::conditional_t<type_of<T>() == type_of<Count>(), Val<Count>, Shifted<T, Count>>;

/// What a host number of type `A` becomes when the traced `B` shifts it. `long long` is spelt `int64_t`.
template <class A, class B, class T = std::common_type_t<A, typename B::value_type>>
using ShiftedBy =
    ShiftedOrVal<std::conditional_t<sizeof(T) < 8, T,
                                    std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>,
                 typename B::count_type>;

/// Which operand gives its type to an operation: the wider wins, then one that is not `Promoted`,
/// then an unsigned one. A host number never does.
template <class X>
struct OperandRank {
  static constexpr std::size_t strength = 0;
  using unpromoted = X;
};
template <Traced X>
struct OperandRank<X> {
  using type = typename X::value_type;
  static constexpr std::size_t strength = 4 * sizeof(type) + (Promoted<X> ? 0 : 2) + std::is_unsigned_v<type>;
  using unpromoted = Val<typename X::count_type>;
};

template <class A, class... Rest>
struct HighestRanked : OperandRank<A> {};
template <class A, class B, class... Rest>
struct HighestRanked<A, B, Rest...>
    : HighestRanked<std::conditional_t<(OperandRank<A>::strength < OperandRank<B>::strength), B, A>,
                    Rest...> {};

constexpr bool depends_on_sign(Operation code) {
  return code == Operation::div || code == Operation::rem || code == Operation::shr ||
         code == Operation::lt || code == Operation::le || code == Operation::min || code == Operation::max ||
         code == Operation::abs;
}

template <class... X>
  requires(Promoted<X> || ...) && (IntegerOperand<X> && ...)
struct Meeting<X...> {
  using type = typename HighestRanked<X...>::type;
  using Unpromoted = CommonOf<typename OperandRank<X>::unpromoted...>;
  using count_type = typename std::conditional_t<requires { typename Unpromoted::type; }, Unpromoted,
                                                 std::type_identity<type>>::type;
  using result = ShiftedOrVal<type, count_type>;

  /// Where the count's type gives the same bits it is used, since stored digests were made that way.
  static Type computed_in(Operation code) {
    return sizeof(count_type) == sizeof(type) && !depends_on_sign(code) ? type_of<count_type>()
                                                                        : type_of<type>();
  }

  template <class Y>
  static Handle operand(Operation code, const Y& y) {
    if constexpr (Integer<Y>) {
      // As in C++, `(1u << n) & ~3` may give a negative number to an unsigned type.
      return trace::convert(computed_in(code), std::is_signed_v<Y> && static_cast<std::int64_t>(y) < 0
                                                   ? as<std::make_signed_t<type>>(y)
                                                   : as<type>(y));
    } else {
      if (computed_in(code) != type_of<type>()) return as<count_type>(y);
      constexpr bool gains_sign = std::is_signed_v<type> && !Widens<typename Y::value_type, type>;
      return gains_sign && depends_on_sign(code) ? trace::expect_same_sign(as<type>(y)) : as<type>(y);
    }
  }
};

template <class A, class B>
Combined<A> shift(Operation code, const A& a, const B& count) {
  const Type type = Meeting<A>::computed_in(code);
  return Inside::make<Combined<A>>(
      trace::apply(code, type, {Meeting<A>::operand(code, a), trace::convert(type, as_it_is(count))}));
}

}  // namespace sublet::detail
