// Plain structs as values and variables.
//
// A struct is held as its bytes, and a member gets its type when `field` names it. So nothing is asked of the
// struct but that a buffer could hold it, and a copy takes along padding, pointers and private members.
#pragma once

#include <array>
#include <sublet/detail/complex.hpp>
#include <sublet/value.hpp>

namespace sublet {

template <detail::Storable T>
class Element;

namespace detail {

template <class Struct, class Member>
std::size_t offset_of(Member Struct::* member) {
  // The Itanium C++ ABI represents a pointer to a data member as its offset.
  return static_cast<std::size_t>(std::bit_cast<std::ptrdiff_t>(member));
}

template <class M>
struct MemberTypeOf {
  static_assert(Storable<M>,
                "a kernel can name a member only if it is a number, a bool, an enum, a plain struct or an "
                "array of those; a pointer or a union is just copied with its struct");
  using type = M;
};
/// The type that a kernel sees in a member of type `M`.
template <class M>
using MemberType = typename MemberTypeOf<std::remove_cv_t<M>>::type;
template <class M>
  requires std::is_enum_v<M>
struct MemberTypeOf<M> : std::underlying_type<M> {};
template <class M, std::size_t Count>
struct MemberTypeOf<M[Count]> {
  using type = std::array<MemberType<M>, Count>;
};

/// The `type` of the entries, for a struct that is an array and nothing more.
template <class S>
struct Entries {};
template <class T, std::size_t Count>
struct Entries<std::array<T, Count>> {
  using type = MemberType<T>;
};
template <class S>
concept HasEntries = requires { typename Entries<S>::type; };

/// A struct of the kernel, as opposed to one of the host.
template <class X>
concept TracedStruct = requires { typename X::struct_type; };

/// What a `Val<T>` or an `Element<T>` holds for these bytes.
template <class T>
Handle handle_for(Handle bytes) {
  if constexpr (Scalar<T>) return trace::scalar_from(bytes, type_of<T>());
  return bytes;
}
template <class T>
Handle bytes_for(const Val<T>& x) {
  if constexpr (Scalar<T>) return trace::bytes_of(Inside::handle(x));
  return Inside::handle(x);
}

template <class T>
struct ReadOnly {
  static constexpr EntryUse use = EntryUse::value;
  static Val<T> from(Handle bytes) { return value<T>(handle_for<T>(bytes)); }
};
template <class T>
struct InMemory {
  static constexpr EntryUse use = EntryUse::place;
  static Element<T> from(Handle bytes) { return Inside::make<Element<T>>(handle_for<T>(bytes)); }
};
template <class T>
struct InVariable;

/// The base of everything that reads as an `S` in a kernel.
template <class S>
class StructExpression : public ComplexFunctions<S> {
 public:
  using struct_type = S;

  /// One member. An enum is its underlying integer, and an array takes subscripts.
  template <class M, class Owner>
  auto field(M Owner::* member, Location where = Location::current()) const {
    return member_of<ReadOnly>(member, where);
  }
  auto operator[](Subscript i) const
    requires HasEntries<S>
  {
    return entry_of<ReadOnly>(i);
  }

 protected:
  explicit StructExpression(Handle handle) : handle_(handle) {}

  template <template <class> class Kind, class M, class Owner>
  auto member_of(M Owner::* member, Location where) const {
    static_assert(std::is_base_of_v<Owner, S>, "this member belongs to another struct");
    return Kind<MemberType<M>>::from(
        trace::member(handle_, offset_of<S, M>(member), struct_layout<M>(), where));
  }
  template <template <class> class Kind>
  auto entry_of(Subscript i) const {
    using T = typename Entries<S>::type;
    return Kind<T>::from(trace::entry(handle_, i.handle, struct_layout<T>(), Kind<T>::use, i.where));
  }

 private:
  friend struct Inside;
  Handle handle_;
};

/// What may be assigned to an `S`, with the caller's line.
template <class S>
struct LocatedStruct {
  template <std::convertible_to<Val<S>> X>
  LocatedStruct(const X& x, Location location = Location::current()) : value(x), where(location) {}
  template <class... X>
    requires(sizeof...(X) > 1) && std::constructible_from<Val<S>, X...>
  LocatedStruct(const X&... parts) : value(parts...) {}

  Val<S> value;
  Location where{};
};

/// A struct in memory or in a variable. As a scalar `Element` does, it reads as the value that it had when it
/// was reached, and it can be assigned only before it is given a name.
template <class S, template <class> class Kind>
class StructPlace : public Val<S> {
 public:
  StructPlace(const StructPlace&) = default;
  // NOLINTBEGIN(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
  void operator=(const LocatedStruct<S>& x) && {
    trace::assign_bytes(Inside::handle(*this), Inside::handle(x.value), x.where);
  }
  void operator=(const StructPlace& x) && { std::move(*this) = LocatedStruct<S>(x, Location()); }
  // NOLINTEND(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)

  template <class M, class Owner>
  auto field(M Owner::* member, Location where = Location::current()) && {
    return this->template member_of<Kind>(member, where);
  }
  template <class M, class Owner>
  auto field(M Owner::* member, Location where = Location::current()) const& {
    return this->template member_of<ReadOnly>(member, where);
  }
  auto operator[](Subscript i) &&
    requires HasEntries<S>
  {
    return this->template entry_of<Kind>(i);
  }
  auto operator[](Subscript i) const&
    requires HasEntries<S>
  {
    return this->template entry_of<ReadOnly>(i);
  }

 protected:
  friend struct Inside;
  explicit StructPlace(Handle handle) : Val<S>(handle) {}
};

/// A scalar member of a variable.
template <Scalar T>
class ScalarPlace : public Val<T> {
 public:
  ScalarPlace(const ScalarPlace&) = default;
  // NOLINTBEGIN(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
  void operator=(Located<T> x) && { assign(x.handle, x.where); }
  void operator=(const ScalarPlace& x) && { assign(as<T>(x), {}); }
  // NOLINTEND(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)

 private:
  friend struct Inside;
  explicit ScalarPlace(Handle bytes) : Val<T>(handle_for<T>(bytes)), place_(bytes) {}
  void assign(Handle x, Location where) const { trace::assign_bytes(place_, trace::bytes_of(x), where); }

  Handle place_;
};

template <class T>
struct InVariable {
  static constexpr EntryUse use = EntryUse::place;
  static auto from(Handle bytes) {
    if constexpr (Scalar<T>) {
      return Inside::make<ScalarPlace<T>>(bytes);
    } else {
      return Inside::make<StructPlace<T, InVariable>>(bytes);
    }
  }
};

template <class S>
Handle struct_literal(S host) {
  // Whatever the padding happens to hold would give the kernel another digest.
#if __has_builtin(__builtin_clear_padding) && !defined(__CUDACC__)
  __builtin_clear_padding(&host);
#endif
  return trace::literal_bytes(&reinterpret_cast<const std::byte&>(host), struct_layout<S>());
}

}  // namespace detail

/// An immutable struct. As a parameter, one that is passed at launch.
template <detail::PlainStruct S>
class Val<S> : public detail::StructExpression<S> {
 public:
  Val(const S& host) : Val(detail::struct_literal(host)) {}
  Val(const detail::StructExpression<S>& variable)
      : Val(detail::trace::member(detail::Inside::handle(variable), 0, detail::struct_layout<S>(), {})) {}
  template <detail::PartOf<S> Real, detail::PartOf<S> Imaginary = int>
  Val(const Real& real, const Imaginary& imaginary = {})
      : Val(detail::trace::join(std::array{detail::bytes_for<typename S::value_type>(real),
                                           detail::bytes_for<typename S::value_type>(imaginary)})) {}
  Val(const Val&) = default;
  Val& operator=(const Val&) = delete;  // Use a Var.

 protected:
  friend struct detail::Inside;
  explicit Val(detail::Handle handle) : detail::StructExpression<S>(handle) {}
};

/// A mutable struct: `body.field(&Body::mass) *= 2`. Its bytes start as zero; copying copies them.
template <detail::PlainStruct S>
class Var<S, S> : public detail::StructExpression<S> {
 public:
  Var(detail::Location where = detail::Location::current())
      : Var(detail::value<S>(detail::trace::zero_bytes(detail::struct_layout<S>())), where) {}
  template <std::convertible_to<Val<S>> X>
  Var(const X& initial, detail::Location where = detail::Location::current())
      : detail::StructExpression<S>(
            detail::trace::variable_bytes(detail::Inside::handle(Val<S>(initial)), where)) {}
  template <detail::PartOf<S> Real, detail::PartOf<S> Imaginary>
  Var(const Real& real, const Imaginary& imaginary, detail::Location where = detail::Location::current())
      : Var(Val<S>(real, imaginary), where) {}
  Var(const Var& other, detail::Location where = detail::Location::current()) : Var(Val<S>(other), where) {}

  Var& operator=(const detail::LocatedStruct<S>& x) {
    detail::trace::assign_bytes(detail::Inside::handle(*this), detail::Inside::handle(x.value), x.where);
    return *this;
  }
  // Not const, or it would compete with the overload above for everything that converts to a Var.
  Var& operator=(Var& other) {
    return *this = detail::LocatedStruct<S>(other, detail::Location());
  }  // NOLINT

  using detail::StructExpression<S>::field;
  using detail::StructExpression<S>::operator[];
  template <class M, class Owner>
  auto field(M Owner::* member, detail::Location where = detail::Location::current()) {
    return this->template member_of<detail::InVariable>(member, where);
  }
  auto operator[](detail::Subscript i)
    requires detail::HasEntries<S>
  {
    return this->template entry_of<detail::InVariable>(i);
  }
};

template <detail::TracedStruct X>
Var(const X&) -> Var<typename X::struct_type>;

/// `condition ? a : b`, for structs of which at least one is traced.
template <class A, class B, class S = typename std::conditional_t<detail::TracedStruct<A>, A, B>::struct_type>
  requires std::convertible_to<A, Val<S>> && std::convertible_to<B, Val<S>>
Val<S> select(const Val<bool>& condition, const A& a, const B& b) {
  const Val<S> if_true = a, if_false = b;
  return detail::value<S>(detail::trace::select_bytes(
      detail::as<bool>(condition), detail::Inside::handle(if_true), detail::Inside::handle(if_false)));
}

// A struct that has an operator has its compound assignment too.
#define SUBLET_COMPOUND(compound, op)                                                      \
  template <class L, class R>                                                              \
    requires detail::TracedStruct<std::remove_cvref_t<L>> &&                               \
             requires(L&& left, const R& right) { std::forward<L>(left) = left op right; } \
  void operator compound(L&& left, const R& right) {                                       \
    std::forward<L>(left) = {left op right, detail::Location()};                           \
  }
SUBLET_COMPOUND(+=, +)
SUBLET_COMPOUND(-=, -)
SUBLET_COMPOUND(*=, *)
SUBLET_COMPOUND(/=, /)
#undef SUBLET_COMPOUND

}  // namespace sublet
