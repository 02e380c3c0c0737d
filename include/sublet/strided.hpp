// Arguments that are not dense and row-major: pitched memory, column-major matrices, blocks of a larger
// array, and mdspans. A kernel takes them unchanged, as `In` and `Mut`.
#pragma once

#include <sublet/args.hpp>
#include <sublet/detail/strided.hpp>

namespace sublet {

/// The bytes from one row to the next, as `cudaMallocPitch` gives them. Planes follow one another.
struct Pitch {
  std::size_t bytes = 0;
};
/// No gaps, and the last axis or the first is contiguous.
inline constexpr detail::Major row_major = detail::Major::row, column_major = detail::Major::column;

template <class T, std::size_t Rank>
class Strided;

/// A stride in elements for each axis, or a `Pitch`, or `row_major` or `column_major`.
template <std::size_t Rank>
class Strides {
 public:
  template <detail::Integer... N>
    requires(sizeof...(N) == Rank)
  Strides(N... strides) : strides_{static_cast<std::ptrdiff_t>(strides)...} {}
  Strides(const std::array<std::ptrdiff_t, Rank>& strides) : strides_(strides) {}
  Strides(Pitch pitch)
    requires(Rank >= 2)
      : form_(Form::pitched), pitch_(pitch) {}
  Strides(detail::Major major) : form_(Form::dense), major_(major) {}

 private:
  template <class, std::size_t>
  friend class Strided;

  detail::Lattice lattice(const Shape<Rank>& shape, std::size_t element_size) const {
    if (form_ == Form::pitched) return detail::pitched_lattice(shape, pitch_.bytes, element_size);
    if (form_ == Form::dense) return detail::dense_lattice(shape, major_, element_size);
    return detail::strided_lattice(shape, strides_, element_size);
  }

  enum class Form : std::uint8_t { listed, pitched, dense };
  Form form_ = Form::listed;
  std::array<std::ptrdiff_t, Rank> strides_{};
  Pitch pitch_;
  detail::Major major_{};
};

namespace detail {

struct SliceAccess {
  template <class T, std::size_t Rank>
  static const Part& part_of(const Slice<T, Rank>& slice) {
    return slice.part_;
  }
};

struct StridedAccess {
  template <class T, std::size_t Rank>
  static const StridedPart& part_of(const Strided<T, Rank>& strided) {
    return strided.part_;
  }
  template <class T, std::size_t Rank>
  static Strided<T, Rank> make(StridedPart part) {
    return Strided<T, Rank>(std::move(part));
  }
};

}  // namespace detail

/// Names elements that lie elsewhere, as a span does. It keeps a buffer alive, but not the application's
/// memory. `T` is const for what may only be read.
template <class T, std::size_t Rank = 1>
class Strided {
  using Value = std::remove_const_t<T>;
  static_assert(detail::Storable<Value>, "a strided array holds numbers, or plain structs of them");
  static_assert(Rank <= detail::Lattice::most_axes, "a strided array has at most 8 axes");

 public:
  /// The host's memory, which a launch treats as it does a span: it is copied in and out, and the launch
  /// waits. `first` is the element whose subscripts are all 0.
  Strided(T* first, const Shape<Rank>& shape, const Strides<Rank>& strides)
      : part_(detail::strided_host(bytes(first), strides.lattice(shape, sizeof(T)), alignof(T))) {}
  /// Device memory that the application owns and keeps alive, as for `Buffer::wrap`.
  static Strided wrap(const Device& device, T* first, const Shape<Rank>& shape,
                      const Strides<Rank>& strides) {
    return Strided(detail::strided_wrap(device, bytes(first), strides.lattice(shape, sizeof(T)), alignof(T)));
  }

  /// The memory of a buffer of any rank, read in another way. The lowest element is the buffer's first.
  template <std::size_t Other>
    requires(!std::is_const_v<T>)
  Strided(Slice<T, Other>& buffer, const Shape<Rank>& shape, const Strides<Rank>& strides)
      : part_(within(buffer, shape, strides)) {}
  template <std::size_t Other>
    requires(!std::is_const_v<T>)
  Strided(Slice<T, Other>&& buffer, const Shape<Rank>& shape, const Strides<Rank>& strides)
      : part_(within(buffer, shape, strides)) {}
  template <class U, std::size_t Other>
    requires std::same_as<const U, T>
  Strided(const Slice<U, Other>& buffer, const Shape<Rank>& shape, const Strides<Rank>& strides)
      : part_(within(buffer, shape, strides)) {}

  template <class U>
    requires(std::same_as<const U, T> && !std::is_const_v<U>)
  Strided(const Strided<U, Rank>& writable) : part_(writable.part_) {}

  std::size_t extent(std::size_t axis) const { return shape().at(axis); }
  Shape<Rank> shape() const {
    std::array<std::size_t, Rank> extents{};
    for (std::size_t axis = 0; axis < extents.size(); ++axis) extents[axis] = part_.lattice.extents[axis];
    return extents;
  }
  std::size_t size() const {
    std::size_t count = 1;
    for (const std::size_t each : shape()) count *= each;
    return count;
  }

  /// Every `step`th of the subscripts from `begin` up to `end` of one axis. A negative step starts from the
  /// last of them.
  Strided slice(std::size_t axis, std::size_t begin, std::size_t end, std::ptrdiff_t step = 1) const {
    return Strided(detail::slice_axis(part_, axis, begin, end, step));
  }
  /// So many elements on each axis, from the one at `corner`.
  Strided block(const Shape<Rank>& corner, const Shape<Rank>& extents) const {
    Strided result = *this;
    for (std::size_t axis = 0; axis < corner.size(); ++axis)
      result = result.slice(axis, corner[axis], corner[axis] + extents[axis]);
    return result;
  }
  /// The elements that have one subscript on an axis: `at(1, j)` is column `j` of a matrix.
  auto at(std::size_t axis, std::size_t index) const
    requires(Rank >= 1)
  {
    return Strided<T, Rank - 1>(detail::drop_axis(part_, axis, index));
  }
  /// Axis `k` of the result is `axes[k]` of this.
  Strided transpose(const Shape<Rank>& axes) const { return Strided(detail::permute_axes(part_, axes)); }
  Strided transpose() const
    requires(Rank == 2)
  {
    return transpose({1, 0});
  }

 private:
  template <class, std::size_t>
  friend class Strided;
  template <class>
  friend struct detail::IncludeSubletStridedHpp;
  friend struct detail::StridedAccess;
  friend class Args;

  explicit Strided(detail::StridedPart part) : part_(std::move(part)) {}

  static std::byte* bytes(T* first) { return reinterpret_cast<std::byte*>(const_cast<Value*>(first)); }
  template <class U, std::size_t Other>
  static detail::StridedPart within(const Slice<U, Other>& buffer, const Shape<Rank>& shape,
                                    const Strides<Rank>& strides) {
    return detail::strided_within(detail::SliceAccess::part_of(buffer), strides.lattice(shape, sizeof(T)),
                                  alignof(T));
  }
  detail::Argument argument() const {
    return part_.as_argument(detail::element_of<Value>(), !std::is_const_v<T>);
  }

  detail::StridedPart part_;
};

namespace detail {

template <class X>
concept ShapedLikeEigen = requires(X& x) {
  x.data();
  x.rowStride();
  x.colStride();
  X::IsVectorAtCompileTime;
};

/// Hands `make` the first element, the shape and the strides of another library's array.
template <class X, class Make>
auto take_apart(X& array, Make make) {
  if constexpr (ShapedLikeMdspan<X>) {
    using T = typename X::element_type;
    static_assert(std::same_as<std::remove_cvref_t<decltype(array.data_handle())>, T*> &&
                      std::same_as<typename X::reference, T&>,
                  "an mdspan must hold a plain pointer, and have an accessor that only indexes it");
    static_assert(X::is_always_strided(), "an mdspan's layout must have strides");
    std::array<std::size_t, X::rank()> extents{};
    std::array<std::ptrdiff_t, X::rank()> strides{};
    if constexpr (X::rank() > 0) {
      for (std::size_t axis = 0; axis < X::rank(); ++axis) {
        extents[axis] = static_cast<std::size_t>(array.extent(axis));
        strides[axis] = static_cast<std::ptrdiff_t>(array.stride(axis));
      }
    }
    return make(array.data_handle(), Shape<X::rank()>(extents), Strides<X::rank()>(strides));
  } else if constexpr (X::IsVectorAtCompileTime != 0) {
    const bool is_row = X::RowsAtCompileTime == 1;
    return make(array.data(), Shape<1>(array.size()),
                Strides<1>(is_row ? array.colStride() : array.rowStride()));
  } else {
    return make(array.data(), Shape<2>(array.rows(), array.cols()),
                Strides<2>(array.rowStride(), array.colStride()));
  }
}

template <class X>
concept ForeignArray =
    ShapedLikeMdspan<std::remove_cvref_t<X>> || ShapedLikeEigen<std::remove_reference_t<X>>;

}  // namespace detail

/// All of a buffer, from which to take blocks.
template <class T, std::size_t Rank>
Strided<T, Rank> strided(Slice<T, Rank>& buffer) {
  return {buffer, buffer.shape(), row_major};
}
template <class T, std::size_t Rank>
Strided<T, Rank> strided(Slice<T, Rank>&& buffer) {
  return strided(buffer);
}
template <class T, std::size_t Rank>
Strided<const T, Rank> strided(const Slice<T, Rank>& buffer) {
  return {buffer, buffer.shape(), row_major};
}

/// The host's memory behind an mdspan, or behind a matrix, a map or a block of Eigen's.
template <detail::ForeignArray X>
auto strided(X&& array) {
  return detail::take_apart(
      array, []<class T, std::size_t Rank>(T* first, const Shape<Rank>& shape, const Strides<Rank>& strides) {
        return Strided<T, Rank>(first, shape, strides);
      });
}
/// The same for one that points to a device's memory.
template <detail::ForeignArray X>
auto strided(const Device& device, X&& array) {
  return detail::take_apart(array, [&]<class T, std::size_t Rank>(T* first, const Shape<Rank>& shape,
                                                                  const Strides<Rank>& strides) {
    return Strided<T, Rank>::wrap(device, first, shape, strides);
  });
}

namespace detail {

template <class X>
struct IncludeSubletStridedHpp {
  explicit IncludeSubletStridedHpp(const X& mdspan) : held(sublet::strided(mdspan)) {}
  Argument argument() const { return held.argument(); }

  Strided<typename X::element_type, X::rank()> held;
};
template <class T, std::size_t Rank>
struct IncludeSubletStridedHpp<Strided<T, Rank>> {
  explicit IncludeSubletStridedHpp(const Strided<T, Rank>& given) : held(given) {}
  Argument argument() const { return held.argument(); }

  Strided<T, Rank> held;
};

template <class T, std::size_t Rank>
inline constexpr bool is_strided<Strided<T, Rank>> = true;

}  // namespace detail
}  // namespace sublet
