// Mistakes that must not compile. Each stands beside its right form, so a typing slip cannot pass for one.
#include "support/test.hpp"

namespace {

template <class L, class R>
concept Multiplies = requires(L left, R right) { left * right; };
template <class L, class R>
concept Divides = requires(L left, R right) { left / right; };
template <class L, class R>
concept Remainders = requires(L left, R right) { left % right; };
template <class L, class R>
concept Assigns = requires(R right) { std::declval<L>() = right; };
template <class L, class R>
concept Adds = requires(R right) { std::declval<L>() += right; };
template <class L>
concept Increments = requires { ++std::declval<L>(); };
template <class V, class... I>
concept Subscripts = requires(V view, I... i) { view(i...); };
template <class E>
concept Atomic = requires { atomic_add(std::declval<E>(), 1); };
template <class X>
concept HasSine = requires(X x) { sublet::sin(x); };
template <class V>
concept Waivable = requires(V view) { unchecked(view); };
template <class B>
concept Writable = requires(B buffer) { buffer.write(); };
template <class R>
concept HasIndex = requires(R reducer) { reducer.index(); };

// A named element is a value.
static_assert(Adds<Element<int>, int> && !Adds<Element<int>&, int>);
static_assert(Assigns<Element<int>, int> && !Assigns<Element<int>&, int>);
static_assert(Assigns<Element<int>, Element<int>> && !Assigns<Element<int>&, Element<int>>);
static_assert(Increments<Element<int>> && !Increments<Element<int>&>);

// Only variables and the elements of a Mut change.
static_assert(Assigns<Var<int>&, Val<int>> && !Assigns<Val<int>&, Val<int>>);
static_assert(!Assigns<const Var<int>&, int> && !Adds<Index&, int> && !Assigns<Const<int>&, int>);
static_assert(!Assigns<decltype(std::declval<In<int>>()[0]), int>);
static_assert(std::convertible_to<Mut<int>, In<int>> && !std::convertible_to<In<int>, Mut<int>>);
static_assert(Waivable<Mut<int>> && !Waivable<In<int>>);
static_assert(Atomic<Element<int>> && !Atomic<Val<int>> && !Atomic<Element<int8_t>>);

// Structs follow the same rules.
struct Pair {
  int first, second;
};
template <class S>
using FirstOf = decltype(std::declval<S>().field(&Pair::first));
static_assert(Assigns<Element<Pair>, Pair> && Assigns<Element<Pair>, Var<Pair>> &&
              !Assigns<Element<Pair>, int>);
static_assert(Assigns<Element<Pair>, Element<Pair>> && !Assigns<Element<Pair>&, Element<Pair>>);
static_assert(Assigns<Var<Pair>&, Val<Pair>> && !Assigns<Val<Pair>&, Val<Pair>> &&
              !Assigns<const Var<Pair>&, Pair>);
static_assert(Adds<FirstOf<Element<Pair>>, int> && !Adds<FirstOf<Element<Pair>&>, int>);
static_assert(Adds<FirstOf<Var<Pair>&>, int> && !Adds<FirstOf<Var<Pair>&>&, int> &&
              !Adds<FirstOf<Val<Pair>>, int>);
static_assert(Atomic<FirstOf<Element<Pair>>> && !Atomic<FirstOf<Var<Pair>&>>);

// The host cannot branch on a traced value.
static_assert(!std::constructible_from<bool, Val<bool>> && !std::constructible_from<int, Val<int>>);
static_assert(!std::convertible_to<Val<float>, float> && !std::convertible_to<Var<float>, long double>);

// The overloads that only name a cure are no operations, and never compete with a program's own.
static_assert(Adds<Var<float>&, Val<float>> && !Adds<float&, Val<float>> && !Adds<Val<float>&, float>);
static_assert(!Multiplies<In<float>, float> && !Assigns<Var<float>&, In<float>> && !HasSine<In<float>>);
static_assert(!std::equality_comparable<In<float>> && !std::is_copy_assignable_v<Mut<float>>);
static_assert(std::is_trivially_copyable_v<Index> && sizeof(Index) == sizeof(In<float>));
namespace own {
struct Chosen {};
[[maybe_unused]] Chosen operator*(In<float>, In<float>) { return {}; }
[[maybe_unused]] Chosen operator+=(Val<double>, Val<double>) { return {}; }
[[maybe_unused]] Chosen max(In<float>) { return {}; }
[[maybe_unused]] Chosen twice(Val<float>) { return {}; }
[[maybe_unused]] float twice(float x) { return 2 * x; }

template <class View, class Fixed, class Variable>
concept Wins = requires(View view, Fixed fixed, Variable variable) {
  { view * view } -> std::same_as<Chosen>;
  { fixed += fixed } -> std::same_as<Chosen>;
  { max(view) } -> std::same_as<Chosen>;
  { twice(variable) } -> std::same_as<Chosen>;
};
static_assert(Wins<Mut<float>, const Var<double>, Var<float>>);
}  // namespace own

// Nothing is narrowed in silence.
static_assert(Multiplies<int, Index> && !Multiplies<double, Index> && !Multiplies<Index, float>);
static_assert(Divides<int, Index> && !Divides<double, Index> && !Divides<Index, double>);
static_assert(Multiplies<double, Val<float>> && !Multiplies<Val<double>, Val<float>>);
static_assert(!Multiplies<Val<float>, Index> && !Multiplies<Val<half>, Val<bfloat16>>);
static_assert(Multiplies<Val<uint32_t>, Index> && !Multiplies<Val<uint32_t>, Val<int>>);
static_assert(Assigns<Element<int64_t>, Val<int>> && !Assigns<Element<int>, Index>);
static_assert(!Assigns<Element<int>, double> && !Adds<Var<int>&, double>);
static_assert(!Multiplies<Val<bool>, Val<bool>> && !std::convertible_to<Val<int>, Val<bool>>);
static_assert(Remainders<Index, int> && !Remainders<Val<float>, int>);
static_assert(HasSine<Val<half>> && !HasSine<Index>);

// Subscripts are integers, one for each axis.
static_assert(Subscripts<In<int, 2>, Index, int> && !Subscripts<In<int, 2>, Index>);
static_assert(!Subscripts<In<int>, Val<float>> && !Subscripts<In<int>, Val<bool>>);

static_assert(HasIndex<MinLoc<int>&> && !HasIndex<Min<int>&> && !Adds<Min<int>&, int>);
static_assert(!std::copy_constructible<Sum<int>> && !std::copy_constructible<Shared<int>>);

static_assert(std::movable<Buffer<int>> && !std::copy_constructible<Buffer<int>>);
static_assert(Writable<Buffer<int>&> && !Writable<const Buffer<int>&> && !Writable<Slice<const int>>);
static_assert(std::is_nothrow_destructible_v<Resident<int>> && std::derived_from<Error, std::runtime_error>);

}  // namespace
