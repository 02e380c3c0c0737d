// Groups: items that cooperate in phases, through shared memory, with a barrier between phases.
#pragma once

#include <sublet/view.hpp>
#include <vector>

namespace sublet {
namespace detail {

/// One `Range`, a braced list of them, or a view's `shape()`.
class Axes {
 public:
  template <std::convertible_to<Range> Axis>
  Axes(const Axis& axis) : Axes({Range(axis)}) {}
  Axes(std::initializer_list<Range> ranges) {
    for (const Range& range : ranges) bounds.push_back(Inside::handle(range));
  }
  template <std::convertible_to<Range> Axis, std::size_t Rank>
  Axes(const std::array<Axis, Rank>& shape) {
    for (const Axis& axis : shape) bounds.push_back(Inside::handle(Range(axis)));
  }

  std::vector<Bounds> bounds;
};

/// Calls `body` with as many indices as it takes, which must be all of them.
template <std::size_t Count = 1, class Body, class... Leading>
void call_with_all(Handles indices, Location where, Body& body, const Leading&... leading) {
  constexpr bool takes = []<std::size_t... Axis>(std::index_sequence<Axis...>) {
    return std::is_invocable_v<Body&, Leading..., IndexAt<Axis>...>;
  }(std::make_index_sequence<Count>());
  if constexpr (takes || Count == 8) {
    trace::check_arity(Count, indices.size(), where);
    call_with(std::make_index_sequence<Count>(), indices, body, leading...);
  } else {
    call_with_all<Count + 1>(indices, where, body, leading...);
  }
}

}  // namespace detail

/// One group. Code between its phases runs once for the group, and may only read memory.
class Group {
 public:
  /// A phase in the group's own shape.
  template <class Body>
  void each(Body&& body, detail::Location where = detail::Location::current()) const {
    phase(detail::LoopKind::whole_phase, {}, body, where);
  }
  /// A phase of another shape.
  template <class Body>
  void each(const detail::Axes& extents, Body&& body,
            detail::Location where = detail::Location::current()) const {
    phase(detail::LoopKind::phase, extents.bounds, body, where);
  }

 private:
  friend struct detail::Inside;
  Group() = default;

  template <class Body>
  static void phase(detail::LoopKind kind, std::span<const detail::Bounds> axes, Body& body,
                    detail::Location where) {
    detail::trace::parallel(
        kind, axes, [&](detail::Handles indices) { detail::call_with_all(indices, where, body); }, where);
  }
};

/// Runs `body(group, indices...)` for each index of `extents`. The `shape` of a group is made of host
/// numbers and `Const` parameters.
template <class Body>
void parallel_groups(const detail::Axes& extents, const detail::Axes& shape, Body&& body,
                     detail::Location where = detail::Location::current()) {
  detail::trace::groups(
      extents.bounds, shape.bounds,
      [&](detail::Handles indices) {
        detail::call_with_all(indices, where, body, detail::Inside::make<Group>());
      },
      where);
}

/// An array that the items of one group share: `Shared<float, 2> tile(16, 16)`. It has a `Mut`'s interface.
template <class T, std::size_t Rank = 1>
using Shared = detail::Array<T, Rank, detail::Space::shared>;

/// A variable of each item that lasts from phase to phase. Phases in the group's own shape can reach it.
template <detail::Scalar T>
class PerItem : public detail::Expression<T> {
 public:
  PerItem(detail::Location where = detail::Location::current()) : PerItem(T{}, where) {}
  template <detail::Fits<T> X>
  explicit PerItem(const X& initial, detail::Location where = detail::Location::current())
      : detail::Expression<T>(detail::trace::per_item(detail::as<T>(initial), where)) {}
  PerItem(const PerItem&) = delete;

  PerItem& operator=(detail::Located<T> x) {
    detail::trace::assign(detail::Inside::handle(*this), x.handle, x.where);
    return *this;
  }
  PerItem& operator=(const PerItem& other) { return *this = detail::Located<T>(other, {}); }  // NOLINT
};

}  // namespace sublet
