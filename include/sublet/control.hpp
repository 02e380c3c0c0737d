// Loops and branches. Each runs its body once, while the kernel is built, to record it.
#pragma once

#include <array>
#include <sublet/value.hpp>

namespace sublet {

/// The indices from `begin` up to, but not including, `end`. The step may be negative, but not 0.
class Range {
 public:
  template <detail::IntegerOperand N>
  Range(const N& extent) : Range(0, extent, 1) {}
  Range(detail::Subscript begin, detail::Subscript end) : Range(begin, end, 1) {}
  Range(detail::Subscript begin, detail::Subscript end, detail::Subscript step)
      : handle_{begin.handle, end.handle, step.handle} {}

 private:
  friend struct detail::Inside;
  detail::Bounds handle_;
};

namespace detail {

// nvcc loses a pack that is expanded through an alias which ignores it.
template <std::size_t>
struct IndexAt {
  using type = Index;
};

template <std::size_t... Axis, class Body, class... Leading>
void call_with(std::index_sequence<Axis...>, Handles indices, Body& body, const Leading&... leading) {
  static_assert(std::is_invocable_v<Body&, Leading..., typename IndexAt<Axis>::type...>,
                "a loop's body takes one Index for each axis");
  body(Leading(leading)..., value<std::int64_t>(indices[Axis])...);
}

template <std::size_t Rank, class Axes, class Body>
void parallel_for(const Axes& axes, Body& body, Location where) {
  std::array<Bounds, Rank> bounds{};
  for (std::size_t axis = 0; axis < Rank; ++axis) bounds[axis] = Inside::handle(Range(axes[axis]));
  trace::parallel(
      LoopKind::items, bounds,
      [&](Handles indices) { call_with(std::make_index_sequence<Rank>(), indices, body); }, where);
}

}  // namespace detail

/// Runs `body` once for each index, in any order and at the same time.
template <std::convertible_to<Range> Axis, class Body>
void parallel_for(const Axis& axis, Body&& body, detail::Location where = detail::Location::current()) {
  detail::parallel_for<1>(&axis, body, where);
}
template <std::size_t Rank, class Body>
void parallel_for(const Range (&axes)[Rank], Body&& body,
                  detail::Location where = detail::Location::current()) {
  detail::parallel_for<Rank>(axes, body, where);
}
template <std::convertible_to<Range> Axis, std::size_t Rank, class Body>
void parallel_for(const std::array<Axis, Rank>& shape, Body&& body,
                  detail::Location where = detail::Location::current()) {
  detail::parallel_for<Rank>(shape, body, where);
}

/// Runs `body` once for each index, in order.
template <class Body>
void serial_for(const Range& range, Body&& body, detail::Location where = detail::Location::current()) {
  detail::trace::serial(
      detail::Inside::handle(range),
      [&](detail::Handles index) { detail::call_with(std::index_sequence<0>(), index, body); }, where);
}

/// Runs `body` for as long as `condition()` holds.
template <class Condition, class Body>
void while_loop(Condition&& condition, Body&& body, detail::Location where = detail::Location::current()) {
  detail::trace::repeat([&] { return detail::as<bool>(Val<bool>(condition())); }, [&] { body(); }, where);
}

inline void break_loop(detail::Location where = detail::Location::current()) {
  detail::trace::jump(detail::Operation::break_, where);
}
inline void continue_loop(detail::Location where = detail::Location::current()) {
  detail::trace::jump(detail::Operation::continue_, where);
}

/// What `when` returns.
class Branch {
 public:
  template <class Body>
  void otherwise(Body&& body, detail::Location where = detail::Location::current()) && {
    detail::trace::otherwise(handle_, [&] { body(); }, where);
  }

 private:
  friend struct detail::Inside;
  explicit Branch(detail::Handle handle) : handle_(handle) {}
  detail::Handle handle_;
};

/// Runs `body` if `condition` holds.
template <class Body>
Branch when(const Val<bool>& condition, Body&& body, detail::Location where = detail::Location::current()) {
  return detail::Inside::make<Branch>(
      detail::trace::when(detail::as<bool>(condition), [&] { body(); }, where));
}

}  // namespace sublet
