// Tiles: small matrices that belong to a group, for fused kernels such as attention. The engine decides which
// thread holds which element, and multiplies tiles on a GPU's matrix units where their types allow it.
#pragma once

#include <algorithm>
#include <sublet/sublet.hpp>

namespace sublet {
namespace detail::trace {

using TileBody = FunctionRef<Handle(Handle row, Handle column)>;
SUBLET_API Handle tile(Type type, int rows, int columns, TileBody element, Location where);
SUBLET_API void assign_tile(Handle tile, TileBody element, Location where);
/// `start` is a tile of sums, or null.
SUBLET_API Handle multiply_tiles(Type sum, Handle a, Handle b, const Handle* start, Location where);
SUBLET_API Handle reduce_tile(Reduction reduction, Handle tile, std::size_t axis, Location where);
/// The place of a tile in a matrix, which is cut into tiles of its size.
struct TilePlace {
  Handle matrix, i, j;
};
SUBLET_API Handle load_tile(TilePlace place, int rows, int columns, Handle fill, Location where);
SUBLET_API void store_tile(TilePlace place, Handle tile, Location where);
SUBLET_API Handle to_tf32(Handle value);

}  // namespace detail::trace

namespace tile {

template <detail::Scalar T, int Rows, int Columns>
class Tile;

/// The nearest float with 10 bits of fraction, with ties to even. Products of two of these may use TF32.
inline Val<float> to_tf32(const Val<float>& x) {
  return detail::value<float>(detail::trace::to_tf32(detail::as<float>(x)));
}

}  // namespace tile

namespace detail {

template <class X>
inline constexpr std::array<int, 2> tile_shape{1, 1};
template <class T, int Rows, int Columns>
inline constexpr std::array<int, 2> tile_shape<tile::Tile<T, Rows, Columns>>{Rows, Columns};

template <class X>
concept AnyTile = std::same_as<X, tile::Tile<typename X::element_type, tile_shape<X>[0], tile_shape<X>[1]>>;
template <class... X>
concept SomeTiles = (AnyTile<X> || ...);

/// What an operand gives to an element. An axis of extent 1 is repeated, as is a number.
template <class X>
decltype(auto) broadcast(const X& x, const Index& row, const Index& column) {
  if constexpr (AnyTile<X>) {
    return x(tile_shape<X>[0] == 1 ? Index(0) : row, tile_shape<X>[1] == 1 ? Index(0) : column);
  } else {
    return x;
  }
}

template <class A, class B>
using SumOfProducts =
    std::conditional_t<Integer<A> && Integer<B>, std::conditional_t<sizeof(A) < 4, std::int32_t, A>,
                       std::conditional_t<sizeof(A) == 2, float, A>>;

}  // namespace detail

namespace tile {

/// As `sublet::parallel_groups`, but the engine chooses the shape of a group.
template <class Body>
void parallel_groups(const detail::Axes& extents, Body&& body,
                     detail::Location where = detail::Location::current()) {
  sublet::parallel_groups(extents, 1, body, where);
}

/// A matrix that is made and used between the phases of a group. Copying, moving and assigning all copy the
/// elements, since a loop that is recorded once must find each tile in the same place in every round.
template <detail::Scalar T, int Rows, int Columns>
class Tile {
  static constexpr bool is_extent(int n) { return n == 1 || (n >= 16 && n <= 256 && n % 16 == 0); }
  static_assert(
      is_extent(Rows) && is_extent(Columns),
      "each extent of a tile is 1, or a multiple of 16 up to 256; load and store handle a matrix's edges");

 public:
  using element_type = T;

  Tile(detail::Location where = detail::Location::current()) : Tile(T{}, where) {}
  template <detail::Fits<T> X>
  explicit Tile(const X& all, detail::Location where = detail::Location::current())
      : handle_(detail::trace::tile(
            detail::type_of<T>(), Rows, Columns, [&](auto, auto) { return detail::as<T>(all); }, where)) {}
  Tile(const Tile& other, detail::Location where = detail::Location::current())
      : handle_(detail::trace::tile(detail::type_of<T>(), Rows, Columns, other.elements(), where)) {}
  Tile& operator=(const Tile& other) {  // NOLINT(bugprone-unhandled-self-assignment): it records a phase
    detail::trace::assign_tile(handle_, other.elements(), {});
    return *this;
  }

  /// One element. Reading any but the one that `generate` is making takes a trip through shared memory.
  template <detail::IntegerOperand Column>
  Val<T> operator()(detail::Subscript row, const Column& column) const {
    const std::array subscripts{row.handle, detail::as<std::int64_t>(column)};
    return detail::value<T>(detail::trace::access(detail::Operation::read, handle_, subscripts, row.where));
  }

 private:
  friend struct detail::Inside;
  explicit Tile(detail::Handle handle) : handle_(handle) {}

  auto elements() const {
    return [this](detail::Handle row, detail::Handle column) {
      return detail::trace::access(detail::Operation::read, handle_, std::array{row, column}, {});
    };
  }

  detail::Handle handle_;
};

/// The tile of `element(row, column)`, which may read anything but must write nothing.
template <int Rows, int Columns, class Element>
auto generate(Element&& element, detail::Location where = detail::Location::current()) {
  using T = detail::ValueOf<std::invoke_result_t<Element&, Index, Index>>;
  const auto body = [&](detail::Handle row, detail::Handle column) {
    return detail::as<T>(element(detail::value<std::int64_t>(row), detail::value<std::int64_t>(column)));
  };
  return detail::Inside::make<Tile<T, Rows, Columns>>(
      detail::trace::tile(detail::type_of<T>(), Rows, Columns, body, where));
}

/// Applies `function` to the elements of tiles, and to numbers. An axis of extent 1 is repeated.
template <class Function, class... X>
  requires detail::SomeTiles<X...>
auto map(Function&& function, const X&... x) {
  constexpr int rows = std::max({detail::tile_shape<X>[0]...}),
                columns = std::max({detail::tile_shape<X>[1]...});
  static_assert((((detail::tile_shape<X>[0] == 1 || detail::tile_shape<X>[0] == rows) &&
                  (detail::tile_shape<X>[1] == 1 || detail::tile_shape<X>[1] == columns)) &&
                 ...),
                "on each axis, the tiles must have one extent, or 1");
  return generate<rows, columns>(
      [&](Index row, Index column) { return function(detail::broadcast(x, row, column)...); }, {});
}

/// Tile `(i, j)` of a matrix that is cut into tiles of this size, with `fill` past the matrix's edges. A tile
/// that lies wholly outside is a `BoundsError`.
template <int Rows, int Columns, detail::Scalar T, detail::Borrow Kind, detail::Fits<T> Fill = T>
Tile<T, Rows, Columns> load(const detail::View<T, 2, Kind>& matrix, detail::Subscript i, detail::Subscript j,
                            const Fill& fill = {}) {
  return detail::Inside::make<Tile<T, Rows, Columns>>(detail::trace::load_tile(
      {detail::Inside::handle(matrix), i.handle, j.handle}, Rows, Columns, detail::as<T>(fill), i.where));
}

/// Writes tile `(i, j)` of a matrix, as far as its edges. `i` and `j` count as subscripts in the Region rule.
template <class T, int Rows, int Columns>
void store(const Mut<T, 2>& matrix, detail::Subscript i, detail::Subscript j,
           const Tile<T, Rows, Columns>& values) {
  detail::trace::store_tile({detail::Inside::handle(matrix), i.handle, j.handle},
                            detail::Inside::handle(values), i.where);
}

/// The matrix product, added to `start` if that is given. Factors of 16 bits are summed in `float`, and
/// narrow integers in `int`.
template <class A, class B, int Rows, int Depth, int Columns, class Sum = detail::SumOfProducts<A, B>>
  requires detail::Arithmetic<A> &&
           (std::same_as<A, B> || (std::same_as<Sum, std::int32_t> && detail::Integer<B> && sizeof(B) <= 4))
Tile<Sum, Rows, Columns> matmul(const Tile<A, Rows, Depth>& a, const Tile<B, Depth, Columns>& b,
                                detail::Location where = detail::Location::current()) {
  return detail::Inside::make<Tile<Sum, Rows, Columns>>(detail::trace::multiply_tiles(
      detail::type_of<Sum>(), detail::Inside::handle(a), detail::Inside::handle(b), nullptr, where));
}
template <class A, class B, int Rows, int Depth, int Columns>
auto matmul(const Tile<A, Rows, Depth>& a, const Tile<B, Depth, Columns>& b,
            const Tile<detail::SumOfProducts<A, B>, Rows, Columns>& start,
            detail::Location where = detail::Location::current()) -> decltype(matmul(a, b)) {
  const detail::Handle sums = detail::Inside::handle(start);
  return detail::Inside::make<decltype(matmul(a, b))>(
      detail::trace::multiply_tiles(detail::type_of<detail::SumOfProducts<A, B>>(), detail::Inside::handle(a),
                                    detail::Inside::handle(b), &sums, where));
}

template <class T, int Rows, int Columns>
Tile<T, Columns, Rows> transpose(const Tile<T, Rows, Columns>& x,
                                 detail::Location where = detail::Location::current()) {
  return generate<Columns, Rows>([&](Index row, Index column) { return x(column, row); }, where);
}

// `sum<1>(x)` sums each row, and `sum<0>(x)` each column. The axis stays, with extent 1.
#define SUBLET_TILE_REDUCTION(name)                                                                   \
  template <std::size_t Axis, detail::Arithmetic T, int Rows, int Columns>                            \
    requires(Axis < 2)                                                                                \
  auto name(const Tile<T, Rows, Columns>& x, detail::Location where = detail::Location::current()) {  \
    return detail::Inside::make<Tile<T, Axis == 0 ? 1 : Rows, Axis == 1 ? 1 : Columns>>(              \
        detail::trace::reduce_tile(detail::Reduction::name, detail::Inside::handle(x), Axis, where)); \
  }
SUBLET_TILE_REDUCTION(sum)
SUBLET_TILE_REDUCTION(min)
SUBLET_TILE_REDUCTION(max)
#undef SUBLET_TILE_REDUCTION

// The rest apply the function of the same name to each element, as `map` does.

template <detail::Scalar T, detail::AnyTile X>
auto cast(const X& x) {
  return tile::map([](const auto& each) { return sublet::cast<T>(each); }, x);
}
template <int Rows, int Columns>
Tile<float, Rows, Columns> to_tf32(const Tile<float, Rows, Columns>& x) {
  return tile::map([](const Val<float>& each) { return to_tf32(each); }, x);
}

#define SUBLET_TILE_FUNCTION(name, ...)                                                \
  template <class... X>                                                                \
    requires detail::SomeTiles<X...>                                                   \
  auto name(const X&... x) {                                                           \
    return tile::map([](const auto&... each) { return sublet::name(each...); }, x...); \
  }
SUBLET_MATH_FUNCTIONS(SUBLET_TILE_FUNCTION)
SUBLET_TILE_FUNCTION(abs)
SUBLET_TILE_FUNCTION(rsqrt)
SUBLET_TILE_FUNCTION(min)
SUBLET_TILE_FUNCTION(max)
SUBLET_TILE_FUNCTION(clamp)
SUBLET_TILE_FUNCTION(select)
#undef SUBLET_TILE_FUNCTION

#define SUBLET_TILE_OPERATOR(op)                                                 \
  template <class A, class B>                                                    \
    requires detail::SomeTiles<A, B>                                             \
  auto operator op(const A& a, const B& b) {                                     \
    return tile::map([](const auto& x, const auto& y) { return x op y; }, a, b); \
  }
#define SUBLET_TILE_ARITHMETIC(op)           \
  SUBLET_TILE_OPERATOR(op)                   \
  template <detail::AnyTile A, class B>      \
  void operator op## = (A & a, const B& b) { \
    a = a op b;                              \
  }
SUBLET_TILE_ARITHMETIC(+)
SUBLET_TILE_ARITHMETIC(-)
SUBLET_TILE_ARITHMETIC(*)
SUBLET_TILE_ARITHMETIC(/)
SUBLET_TILE_OPERATOR(==)
SUBLET_TILE_OPERATOR(!=)
SUBLET_TILE_OPERATOR(<)
SUBLET_TILE_OPERATOR(<=)
SUBLET_TILE_OPERATOR(>)
SUBLET_TILE_OPERATOR(>=)
#undef SUBLET_TILE_ARITHMETIC
#undef SUBLET_TILE_OPERATOR

template <detail::AnyTile X>
auto operator-(const X& x) {
  return tile::map([](const auto& each) { return -each; }, x);
}

}  // namespace tile
}  // namespace sublet
