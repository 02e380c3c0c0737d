// Borrows of buffers, the views made from them, and small private arrays.
#pragma once

#include <array>
#include <sublet/control.hpp>
#include <sublet/struct.hpp>
#include <sublet/value.hpp>

namespace sublet {

/// An element of a `Mut`. It reads as the value that the element had when it was subscripted, and it can
/// be assigned only before it is given a name.
template <detail::Storable T>
class Element : public Val<T> {
 public:
  Element(const Element&) = default;
  // NOLINTBEGIN(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
  void operator=(detail::Located<T> x) && {
    detail::trace::assign(detail::Inside::handle(*this), x.handle, {});
  }
  void operator=(const Element& x) && { std::move(*this) = detail::Located<T>(x); }
  // NOLINTEND(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
  SUBLET_MISTAKE(SUBLET_CURE_FIXED, void operator=(detail::Located<T>) &);
  SUBLET_MISTAKE(SUBLET_CURE_VIEW, void operator=(const detail::view_mistakes::ViewBase&) &&);

 private:
  friend struct detail::Inside;
  explicit Element(detail::Handle handle) : Val<T>(handle) {}
};

/// The same for a struct, whose members are elements in turn: `bodies[i].field(&Body::mass) = 0`.
template <detail::PlainStruct S>
class Element<S> : public detail::StructPlace<S, detail::InMemory> {
 public:
  Element(const Element&) = default;
  using detail::StructPlace<S, detail::InMemory>::operator=;
  // NOLINTNEXTLINE(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
  void operator=(const Element& x) && { std::move(*this) = detail::LocatedStruct<S>(x, detail::Location()); }

 private:
  friend struct detail::Inside;
  explicit Element(detail::Handle handle) : detail::StructPlace<S, detail::InMemory>(handle) {}
};

namespace detail {

enum class Borrow : std::uint8_t { shared, exclusive };

/// What `In` and `Mut` are. Views are row-major, cheap to copy, and one-to-one with their parent.
template <Storable T, std::size_t Rank, Borrow Kind>
class View : public view_mistakes::ViewBase {
  template <std::size_t Axes, class U = T>
  using Derived = View<U, Axes, Kind>;
  using Subscripts = std::array<Handle, Rank>;

 public:
  /// A `Mut` can be lent as an `In`.
  template <Borrow Other>
    requires(Kind == Borrow::shared && Other == Borrow::exclusive)
  View(const View<T, Rank, Other>& other) : handle_(Inside::handle(other)) {}
  View(const View&) = default;
  void operator=(const View&) & = delete;
  SUBLET_MISTAKE(SUBLET_CURE_VIEW, void operator=(AnyOperand) &&);

  Index extent(std::size_t axis, Location where = Location::current()) const {
    return value<std::int64_t>(trace::extent(handle_, axis, where));
  }
  std::array<Index, Rank> shape(Location where = Location::current()) const {
    return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
      return std::array<Index, Rank>{extent(Axis, where)...};
    }(std::make_index_sequence<Rank>());
  }
  Index size(Location where = Location::current()) const {
    return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
      return (Index(1) * ... * extent(Axis, where));
    }(std::make_index_sequence<Rank>());
  }

  /// The element at these subscripts: a `Val` of an `In`, an `Element` of a `Mut`.
  template <IntegerOperand... Rest>
    requires(sizeof...(Rest) + 1 == Rank)
  auto operator()(Subscript first, const Rest&... rest) const {
    return element({first.handle, as<std::int64_t>(rest)...}, first.where);
  }
  auto operator()(Location where = Location::current()) const
    requires(Rank == 0)
  {
    return element({}, where);
  }
  /// An element or, with several axes, a row. A row of `chunks` or `segments` knows its own size.
  auto operator[](Subscript i) const
    requires(Rank >= 1)
  {
    if constexpr (Rank == 1) {
      return element({i.handle}, i.where);
    } else {
      return derived<Rank - 1>(trace::derive(Operation::row, {handle_, i.handle}, i.where));
    }
  }

#ifdef __cpp_multidimensional_subscript
  template <IntegerOperand... Rest>
    requires(sizeof...(Rest) + 1 == Rank && Rank > 1)
  auto operator[](Subscript first, const Rest&... rest) const {
    return (*this)(first, rest...);
  }
#endif

  /// Whether these subscripts name an element.
  template <IntegerOperand... Rest>
    requires(sizeof...(Rest) + 1 == Rank)
  Val<bool> contains(Subscript first, const Rest&... rest) const {
    const Subscripts subscripts{first.handle, as<std::int64_t>(rest)...};
    return value<bool>(trace::access(Operation::contains, handle_, subscripts, first.where));
  }
  /// The element at these subscripts if there is one, else `fallback`.
  template <std::size_t Count, Fits<T> Fallback>
    requires(Count == Rank)
  auto get_or(const Subscript (&subscripts)[Count], const Fallback& fallback) const {
    std::array<Handle, Rank + 1> operands{};
    for (std::size_t axis = 0; axis < Rank; ++axis) operands[axis] = subscripts[axis].handle;
    operands[Rank] = as<T>(fallback);
    return value<T>(trace::access(Operation::read_or, handle_, operands, subscripts[0].where));
  }
  template <IntegerOperand I, Fits<T> Fallback>
    requires(Rank == 1)
  auto get_or(const I& i, const Fallback& fallback, Location where = Location::current()) const {
    return get_or({Subscript(i, where)}, fallback);
  }

  /// Part of the first axis. As in NumPy, it stops where the axis ends, and a negative host number counts
  /// from the end.
  View slice(Subscript begin, Subscript end) const
    requires(Rank >= 1)
  {
    return View(trace::slice(handle_, 0, Inside::handle(Range(begin, end)), begin.where));
  }
  /// Part of each axis: `m.slice({Range(1, n - 1), Range(0, m, 2)})`.
  template <std::size_t Count>
    requires(Count == Rank)
  View slice(const Range (&ranges)[Count], Location where = Location::current()) const {
    Handle view = handle_;
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      view = trace::slice(view, axis, Inside::handle(ranges[axis]), where);
    }
    return View(view);
  }
  /// Every `step`-th entry of the first axis. A negative host number goes backwards from the last.
  View strided(Subscript step) const
    requires(Rank >= 1)
  {
    return View(trace::strided(handle_, step.handle, step.where));
  }
  /// The same elements in another shape. One extent may be -1, to be inferred.
  template <IntegerOperand... Rest>
  Derived<sizeof...(Rest) + 1> reshape(Subscript first, const Rest&... rest) const {
    const std::array extents{first.handle, as<std::int64_t>(rest)...};
    return derived<sizeof...(Rest) + 1>(trace::reshape(handle_, extents, first.where));
  }
  template <std::size_t Count>
  Derived<Count> reshape(const Subscript (&shape)[Count]) const {
    std::array<Handle, Count> extents{};
    for (std::size_t axis = 0; axis < Count; ++axis) extents[axis] = shape[axis].handle;
    return derived<Count>(trace::reshape(handle_, extents, shape[0].where));
  }
  /// The axes in reverse order, or in the order given.
  View transpose(Location where = Location::current()) const {
    std::array<std::size_t, Rank> axes{};
    for (std::size_t axis = 0; axis < Rank; ++axis) axes[axis] = Rank - 1 - axis;
    return transpose(axes, where);
  }
  View transpose(const std::array<std::size_t, Rank>& axes, Location where = Location::current()) const {
    return View(trace::transpose(handle_, axes, where));
  }
  /// The first axis in blocks of `length`. The last block may be short.
  Derived<Rank + 1> chunks(Subscript length) const
    requires(Rank >= 1)
  {
    return derived<Rank + 1>(trace::split(handle_, 0, length.handle, length.where));
  }
  /// A matrix in blocks, indexed by tile row, tile column, row and column. Edge tiles may be short.
  Derived<4> tiles(Subscript height, Subscript width) const
    requires(Rank == 2)
  {
    const Handle rows = trace::split(handle_, 0, height.handle, height.where);
    return derived<4>(trace::split(rows, 2, width.handle, width.where)).transpose({0, 2, 1, 3}, width.where);
  }
  /// Entry `i` is entry `list[i]` of this view. Writing through it needs a list without duplicates.
  template <Integer I, Borrow ListKind = Borrow::shared>
    requires(Rank >= 1)
  View through(const View<I, 1, ListKind>& list, Location where = Location::current()) const {
    return View(trace::derive(Operation::through, {handle_, Inside::handle(list)}, where));
  }
  /// Row `i` holds the entries from `offsets[i]` up to `offsets[i + 1]`. Writing needs offsets that ascend.
  template <Integer I, Borrow ListKind = Borrow::shared>
    requires(Rank >= 1)
  Derived<Rank + 1> segments(const View<I, 1, ListKind>& offsets,
                             Location where = Location::current()) const {
    return derived<Rank + 1>(trace::derive(Operation::segments, {handle_, Inside::handle(offsets)}, where));
  }
  /// One member of each struct. An array member adds an axis.
  template <Storable Member, std::same_as<T> Struct>
  Derived<Rank, Member> field(Member Struct::* member, Location where = Location::current()) const {
    return derived<Rank, Member>(trace::field(handle_, element_of<Member>(), offset_of(member), 0, where));
  }
  template <Storable Member, std::size_t Count, std::same_as<T> Struct>
  Derived<Rank + 1, Member> field(Member (Struct::*member)[Count],
                                  Location where = Location::current()) const {
    return derived<Rank + 1, Member>(
        trace::field(handle_, element_of<Member>(), offset_of(member), Count, where));
  }

 protected:
  friend struct Inside;
  explicit View(Handle handle) : handle_(handle) {}

 private:
  template <std::size_t Axes, class U = T>
  static Derived<Axes, U> derived(Handle handle) {
    return Inside::make<Derived<Axes, U>>(handle);
  }
  auto element(const Subscripts& subscripts, Location where) const {
    using Result = std::conditional_t<Kind == Borrow::shared, Val<T>, Element<T>>;
    if constexpr (Scalar<T>) {
      return Inside::make<Result>(trace::access(Operation::read, handle_, subscripts, where));
    } else {
      return Inside::make<Result>(trace::read_bytes(handle_, subscripts, struct_layout<T>(), where));
    }
  }

  Handle handle_;
};

template <Storable T, std::size_t Rank, Space Where>
class Array : public View<T, Rank, Borrow::exclusive> {
 public:
  /// The extents are host numbers or made of `Const` parameters. Every element starts as zero.
  template <IntegerOperand... Rest>
    requires(sizeof...(Rest) + 1 == Rank)
  explicit Array(Subscript first, const Rest&... rest)
      : View<T, Rank, Borrow::exclusive>(
            declare(std::array{first.handle, as<std::int64_t>(rest)...}, first.where)) {}

  Array(const Array& other, Location where = Location::current())
    requires(Where == Space::local)
      : View<T, Rank, Borrow::exclusive>(trace::array_like(Inside::handle(other), where)) {
    trace::copy_array(Inside::handle(other), Inside::handle(*this), where);
  }
  Array& operator=(const Array& other)  // NOLINT(bugprone-unhandled-self-assignment): it records a loop
    requires(Where == Space::local)
  {
    trace::copy_array(Inside::handle(other), Inside::handle(*this), {});
    return *this;
  }

 private:
  static Handle declare(Handles extents, Location where) {
    if constexpr (Scalar<T>) return trace::array(Where, type_of<T>(), extents, where);
    return trace::struct_array(Where, sizeof(T), extents, where);
  }
};

}  // namespace detail

/// A shared borrow of a buffer.
template <class T, std::size_t Rank = 1>
using In = detail::View<T, Rank, detail::Borrow::shared>;

/// An exclusive borrow of a buffer. With rank 0 it is one element, `out()`.
template <class T, std::size_t Rank = 1>
using Mut = detail::View<T, Rank, detail::Borrow::exclusive>;

/// An item's own array or, outside parallel loops, scratch. It is used as a `Mut`, but copies copy values.
template <class T, std::size_t Rank = 1>
using Local = detail::Array<T, Rank, detail::Space::local>;

/// Waives the Region rule for a buffer in the loops that use this view. Bounds are still checked.
template <class T, std::size_t Rank>
Mut<T, Rank> unchecked(const Mut<T, Rank>& view, detail::Location where = detail::Location::current()) {
  return detail::Inside::make<Mut<T, Rank>>(
      detail::trace::derive(detail::Operation::unchecked, {detail::Inside::handle(view)}, where));
}

}  // namespace sublet
