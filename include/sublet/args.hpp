// The arguments of a launch.
#pragma once

#include <memory>
#include <span>
#include <sublet/buffer.hpp>
#include <vector>

namespace sublet {
namespace detail {

class LibraryWriter;

template <class X>
concept ShapedLikeMdspan = requires(const X& x) {
  x.data_handle();
  x.mapping();
  x.extent(0);
};
/// Holds an mdspan or a `Strided` as an argument. Its name tells the user which header defines it.
template <class X>
struct IncludeSubletStridedHpp;
template <class X>
inline constexpr bool is_strided = false;
template <class X>
concept HasStrides = ShapedLikeMdspan<X> || is_strided<X>;

}  // namespace detail

/// A list of arguments that is put together at run time. It keeps its buffers alive, but not its vectors.
class Args {
 public:
  /// Adds a number, a struct, a `std::cref` of either, a buffer, a slice, a vector or a span.
  template <class X>
  Args& add(X&& x) {
    detail::Argument argument = describe(x);
    if (argument.part != nullptr) {
      const auto& held = *hold(Held{*argument.part, {argument.extents.begin(), argument.extents.end()}});
      argument.part = &held.part;
      argument.extents = held.extents;
    } else if (argument.kind == detail::Argument::Kind::scalar && !argument.host.empty()) {
      argument.host = *hold(std::vector(argument.host.begin(), argument.host.end()));
    }
    arguments_.push_back(argument);
    return *this;
  }

  /// Adds a `Strided`, or anything shaped like `std::mdspan`. These need <sublet/strided.hpp>.
  template <class X>
    requires detail::HasStrides<std::remove_cvref_t<X>>
  Args& add(X&& x) {
    arguments_.push_back(hold(detail::IncludeSubletStridedHpp<std::remove_cvref_t<X>>(x))->argument());
    return *this;
  }

  std::size_t size() const { return arguments_.size(); }

 private:
  friend class Device;
  friend class Lab;
  friend class detail::LibraryWriter;

  struct Held {
    detail::Part part;
    std::vector<std::size_t> extents;
  };

  template <class T>
  T* hold(T value) {
    const auto held = std::make_shared<T>(std::move(value));
    held_.push_back(held);
    return held.get();
  }

  template <detail::PlainStruct S>
    requires(!std::ranges::contiguous_range<S> && !detail::HasStrides<S>)
  static detail::Argument describe(const S& value) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    return {.element = detail::element_of<S>(), .host = {const_cast<std::byte*>(bytes.data()), bytes.size()}};
  }
  template <detail::Scalar T>
  static detail::Argument describe(const T& scalar) {
    return {.element = detail::element_of<T>(), .bits = detail::number(scalar).bits};
  }
  template <class T>
  static detail::Argument describe(const std::reference_wrapper<T>& value) {
    static_assert(detail::Storable<std::remove_const_t<T>> && !std::ranges::contiguous_range<T>,
                  "only a number or a struct can be passed with std::cref");
    const auto bytes = std::as_bytes(std::span(&value.get(), 1));
    return {.kind = detail::Argument::Kind::reference,
            .element = detail::element_of<std::remove_const_t<T>>(),
            .host = {const_cast<std::byte*>(bytes.data()), bytes.size()}};
  }
  template <class T, std::size_t Rank>
  static detail::Argument describe(const Slice<T, Rank>& slice) {
    return {.kind = detail::Argument::Kind::buffer,
            .element = detail::element_of<std::remove_const_t<T>>(),
            .part = &slice.part_,
            .extents = slice.shape_};
  }
  template <class T, std::size_t Rank>
  static detail::Argument describe(Slice<T, Rank>& slice) {
    detail::Argument argument = describe(std::as_const(slice));
    argument.writable = !std::is_const_v<T>;
    return argument;
  }
  template <detail::HasStrides X>
  static detail::Argument describe(const X& strided) {
    return strided.argument();
  }
  template <std::ranges::contiguous_range Memory>
  static detail::Argument describe(Memory& memory) {
    using T = std::remove_reference_t<std::ranges::range_reference_t<Memory>>;
    const auto bytes = std::as_bytes(std::span(memory));
    return {.kind = detail::Argument::Kind::host_memory,
            .writable = !std::is_const_v<T>,
            .element = detail::element_of<std::remove_const_t<T>>(),
            .host = {const_cast<std::byte*>(bytes.data()), bytes.size()}};
  }

  /// What a call's arguments come to. Only an mdspan takes an allocation.
  template <class... X>
  static auto list(X&... x) {
    if constexpr (sizeof...(X) == 1 && (std::same_as<std::remove_const_t<X>, Args> && ...)) {
      return detail::Arguments(x.arguments_...);
    } else if constexpr ((detail::ShapedLikeMdspan<X> || ...)) {
      struct Kept : std::vector<detail::Argument> {
        std::vector<std::shared_ptr<const void>> held;
      };
      Args all;
      (all.add(x), ...);
      return Kept{std::move(all.arguments_), std::move(all.held_)};
    } else {
      return std::array<detail::Argument, sizeof...(X)>{describe(x)...};
    }
  }

  std::vector<detail::Argument> arguments_;
  std::vector<std::shared_ptr<const void>> held_;
};

}  // namespace sublet
