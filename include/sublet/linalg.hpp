// Small vectors and matrices, for the host and for kernels.
//
// `vec<double, 3>` is a plain struct, which a buffer can hold. In a kernel, a `Val<vec<double, 3>>` is a
// `vec<Val<double>, 3>`, so a function template that takes a `vec<T, 3>` serves both sides.
#pragma once

#include <cmath>
#include <sublet/math.hpp>
#include <sublet/view.hpp>

namespace sublet {
namespace linalg {

template <class T, std::size_t N>
struct vec;
template <class T, std::size_t Rows, std::size_t Columns>
struct mat;

}  // namespace linalg

namespace detail {

template <class T>
concept OfKernel = Traced<T> || TracedStruct<T>;

/// What an entry holds once it has been read: a `Val` of a variable or an element, or a number of the host.
template <class T>
struct ReadType : std::type_identity<T> {};
template <Traced T>
struct ReadType<T> : std::type_identity<Val<typename T::value_type>> {};
template <TracedStruct T>
struct ReadType<T> : std::type_identity<Val<typename T::struct_type>> {};
template <class T>
using ReadAs = typename ReadType<std::remove_cvref_t<T>>::type;

template <class T>
concept ComplexNumber = Complex<T> || Complex<typename T::struct_type>;
template <class T>
concept AnyNumber = Arithmetic<T> || Traced<T> || ComplexNumber<T>;

template <class T, std::size_t N, class At>
linalg::vec<T, N> vec_of(const At& at) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return linalg::vec<T, N>{{T(at(I))...}};
  }(std::make_index_sequence<N>());
}
template <std::size_t N, class At>
auto make_vec(const At& at) {
  return vec_of<ReadAs<decltype(at(N))>, N>(at);
}
template <class T, std::size_t Rows, std::size_t Columns, class At>
linalg::mat<T, Rows, Columns> mat_of(const At& at) {
  return [&]<std::size_t... R>(std::index_sequence<R...>) {
    const auto row = [&](std::size_t r) {
      return vec_of<T, Columns>([&](std::size_t c) { return at(r, c); });
    };
    return linalg::mat<T, Rows, Columns>{{row(R)...}};
  }(std::make_index_sequence<Rows>());
}
template <std::size_t Rows, std::size_t Columns, class At>
auto make_mat(const At& at) {
  return mat_of<ReadAs<decltype(at(Rows, Columns))>, Rows, Columns>(at);
}

/// `term(0) + term(1) + ...`, in that order.
template <std::size_t N, class Term>
auto sum_of(const Term& term) {
  if constexpr (N == 1) {
    return term(std::size_t{0});
  } else {
    const auto earlier = sum_of<N - 1>(term);
    return earlier + term(N - 1);
  }
}

/// As in a kernel, a host number takes the precision of the floating entries beside it.
template <class T, class X>
auto beside(const X& x) {
  if constexpr (Arithmetic<X> && std::floating_point<T>) {
    return static_cast<T>(x);
  } else if constexpr (Arithmetic<X> && Complex<T>) {
    return static_cast<typename T::value_type>(x);
  } else {
    return ReadAs<X>(x);
  }
}

template <class T>
ReadAs<T> conjugate(const T& x) {
  if constexpr (ComplexNumber<T>) {
    return conj(x);
  } else {
    return x;
  }
}

template <class T>
auto squared_magnitude(const T& x) {
  if constexpr (ComplexNumber<T>) {
    return x.real() * x.real() + x.imag() * x.imag();
  } else {
    return x * x;
  }
}

}  // namespace detail

namespace linalg {

/// `vec<float, 3>{1, 2, 3}`, or `vec{x, y, z}`.
template <class T, std::size_t N>
struct vec {
  static_assert(N > 0, "a vec has at least one entry");

  T entries[N];

  static constexpr std::size_t size() { return N; }
  constexpr T& operator[](std::size_t i) { return entries[i]; }
  constexpr const T& operator[](std::size_t i) const { return entries[i]; }
  bool operator==(const vec&) const = default;

  template <detail::OfKernel U>
    requires std::convertible_to<T, U>
  operator vec<U, N>() const {
    return detail::vec_of<U, N>([&](std::size_t i) { return detail::ReadAs<T>(entries[i]); });
  }
};

template <class T, class... Rest>
vec(const T&, const Rest&...) -> vec<detail::ReadAs<T>, 1 + sizeof...(Rest)>;

/// It is stored, and written, row by row: `mat<float, 2, 2>{{{1, 2}, {3, 4}}}`.
template <class T, std::size_t Rows, std::size_t Columns = Rows>
struct mat {
  static_assert(Rows > 0, "a mat has at least one row");

  vec<T, Columns> rows[Rows];

  static mat identity() {
    return detail::mat_of<T, Rows, Columns>(
        [](std::size_t r, std::size_t c) { return r == c ? T(1) : T(0); });
  }
  constexpr vec<T, Columns>& operator[](std::size_t r) { return rows[r]; }
  constexpr const vec<T, Columns>& operator[](std::size_t r) const { return rows[r]; }
  constexpr T& operator()(std::size_t r, std::size_t c) { return rows[r][c]; }
  constexpr const T& operator()(std::size_t r, std::size_t c) const { return rows[r][c]; }
  bool operator==(const mat&) const = default;

  template <detail::OfKernel U>
    requires std::convertible_to<T, U>
  operator mat<U, Rows, Columns>() const {
    return detail::mat_of<U, Rows, Columns>(
        [&](std::size_t r, std::size_t c) { return detail::ReadAs<T>(rows[r][c]); });
  }
};

/// `function` of each entry, or of the entries at each position.
template <class Function, std::size_t N, class... T>
auto map(const Function& function, const vec<T, N>&... v) {
  return detail::make_vec<N>([&](std::size_t i) { return function(detail::ReadAs<T>(v[i])...); });
}
template <class Function, std::size_t R, std::size_t C, class... T>
auto map(const Function& function, const mat<T, R, C>&... m) {
  return detail::make_mat<R, C>(
      [&](std::size_t r, std::size_t c) { return function(detail::ReadAs<T>(m(r, c))...); });
}

// What is done entry by entry, to a `Shape<T, N...>` that is a vec or a mat.
#define SUBLET_ENTRYWISE(Shape, SIZES, ...)                                                          \
  template <class A, class B, SIZES>                                                                 \
  auto operator+(const Shape<A, __VA_ARGS__>& a, const Shape<B, __VA_ARGS__>& b) {                   \
    return linalg::map([](const auto& x, const auto& y) { return x + y; }, a, b);                    \
  }                                                                                                  \
  template <class A, class B, SIZES>                                                                 \
  auto operator-(const Shape<A, __VA_ARGS__>& a, const Shape<B, __VA_ARGS__>& b) {                   \
    return linalg::map([](const auto& x, const auto& y) { return x - y; }, a, b);                    \
  }                                                                                                  \
  template <class T, SIZES>                                                                          \
  auto operator-(const Shape<T, __VA_ARGS__>& a) {                                                   \
    return linalg::map([](const auto& x) { return -x; }, a);                                         \
  }                                                                                                  \
  template <class T, SIZES, detail::AnyNumber X>                                                     \
  auto operator*(const Shape<T, __VA_ARGS__>& a, const X& factor) {                                  \
    return linalg::map([&](const auto& x) { return x * detail::beside<T>(factor); }, a);             \
  }                                                                                                  \
  template <class T, SIZES, detail::AnyNumber X>                                                     \
  auto operator*(const X& factor, const Shape<T, __VA_ARGS__>& a) {                                  \
    return a * factor;                                                                               \
  }                                                                                                  \
  template <class T, SIZES, detail::AnyNumber X>                                                     \
  auto operator/(const Shape<T, __VA_ARGS__>& a, const X& divisor) {                                 \
    return linalg::map([&](const auto& x) { return x / detail::beside<T>(divisor); }, a);            \
  }                                                                                                  \
  template <class A, class B, SIZES>                                                                 \
  auto select(const Val<bool>& c, const Shape<A, __VA_ARGS__>& a, const Shape<B, __VA_ARGS__>& b) {  \
    return linalg::map([&](const auto& x, const auto& y) { return sublet::select(c, x, y); }, a, b); \
  }
#define SUBLET_MAT_SIZES std::size_t R, std::size_t C
SUBLET_ENTRYWISE(vec, std::size_t N, N)
SUBLET_ENTRYWISE(mat, SUBLET_MAT_SIZES, R, C)
#undef SUBLET_MAT_SIZES
#undef SUBLET_ENTRYWISE

// On the host. In a kernel a `Var` and an `Element` have them as any struct does.
#define SUBLET_COMPOUND(compound, op)                            \
  template <class T, std::size_t N, class X>                     \
    requires(!detail::OfKernel<T>)                               \
  vec<T, N>& operator compound(vec<T, N>& a, const X& x) {       \
    return a = a op x;                                           \
  }                                                              \
  template <class T, std::size_t R, std::size_t C, class X>      \
    requires(!detail::OfKernel<T>)                               \
  mat<T, R, C>& operator compound(mat<T, R, C>& a, const X& x) { \
    return a = a op x;                                           \
  }
SUBLET_COMPOUND(+=, +)
SUBLET_COMPOUND(-=, -)
SUBLET_COMPOUND(*=, *)
SUBLET_COMPOUND(/=, /)
#undef SUBLET_COMPOUND

/// `linalg::select` also takes the condition of the host, so that a function template can use it on either
/// side.
using sublet::select;
template <class T>
T select(std::same_as<bool> auto condition, const T& a, const T& b) {
  return condition ? a : b;
}

/// The entries of `a` are conjugated if they are complex.
template <class A, class B, std::size_t N>
auto dot(const vec<A, N>& a, const vec<B, N>& b) {
  return detail::sum_of<N>([&](std::size_t i) { return detail::conjugate(a[i]) * b[i]; });
}

template <class A, class B>
auto cross(const vec<A, 3>& a, const vec<B, 3>& b) {
  return detail::make_vec<3>([&](std::size_t i) {
    const std::size_t j = (i + 1) % 3, k = (i + 2) % 3;
    return a[j] * b[k] - a[k] * b[j];
  });
}

/// It is real, even for a complex vector.
template <class T, std::size_t N>
auto length_squared(const vec<T, N>& v) {
  return detail::sum_of<N>([&](std::size_t i) { return detail::squared_magnitude(v[i]); });
}
template <class T, std::size_t N>
auto length(const vec<T, N>& v) {
  using std::sqrt;
  return sqrt(linalg::length_squared(v));
}
template <class T, std::size_t N>
auto normalize(const vec<T, N>& v) {
  return v / linalg::length(v);
}

template <class A, class B, std::size_t R, std::size_t K, std::size_t C>
auto operator*(const mat<A, R, K>& a, const mat<B, K, C>& b) {
  return detail::make_mat<R, C>([&](std::size_t r, std::size_t c) {
    return detail::sum_of<K>([&](std::size_t k) { return a(r, k) * b(k, c); });
  });
}
/// The vector is a column.
template <class A, class B, std::size_t R, std::size_t C>
auto operator*(const mat<A, R, C>& m, const vec<B, C>& v) {
  return detail::make_vec<R>(
      [&](std::size_t r) { return detail::sum_of<C>([&](std::size_t c) { return m(r, c) * v[c]; }); });
}
/// The vector is a row.
template <class A, class B, std::size_t R, std::size_t C>
auto operator*(const vec<A, R>& v, const mat<B, R, C>& m) {
  return detail::make_vec<C>(
      [&](std::size_t c) { return detail::sum_of<R>([&](std::size_t r) { return v[r] * m(r, c); }); });
}

template <class T, std::size_t R, std::size_t C>
auto transpose(const mat<T, R, C>& m) {
  return detail::make_mat<C, R>([&](std::size_t r, std::size_t c) { return detail::ReadAs<T>(m(c, r)); });
}
/// The conjugate transpose.
template <class T, std::size_t R, std::size_t C>
auto adjoint(const mat<T, R, C>& m) {
  return detail::make_mat<C, R>([&](std::size_t r, std::size_t c) { return detail::conjugate(m(c, r)); });
}
template <class T, std::size_t N>
auto trace(const mat<T, N, N>& m) {
  return detail::sum_of<N>([&](std::size_t i) { return detail::ReadAs<T>(m(i, i)); });
}

template <class T, std::size_t N>
  requires(N <= 4)
detail::ReadAs<T> determinant(const mat<T, N, N>& m);

/// The determinant of what is left without one row and one column, with the sign of their place.
template <class T, std::size_t N>
  requires(N <= 4)
detail::ReadAs<T> cofactor(const mat<T, N, N>& m, std::size_t row, std::size_t column) {
  if constexpr (N == 1) {
    return detail::ReadAs<T>(1);
  } else {
    const auto rest = linalg::determinant(detail::make_mat<N - 1, N - 1>([&](std::size_t r, std::size_t c) {
      return detail::ReadAs<T>(m(r < row ? r : r + 1, c < column ? c : c + 1));
    }));
    return (row + column) % 2 == 0 ? rest : -rest;
  }
}

template <class T, std::size_t N>
  requires(N <= 4)
detail::ReadAs<T> determinant(const mat<T, N, N>& m) {
  if constexpr (N == 1) {
    return m(0, 0);
  } else {
    return detail::sum_of<N>([&](std::size_t c) { return m(0, c) * linalg::cofactor(m, 0, c); });
  }
}

/// By cofactors, with no pivoting and so no branch. That of a singular matrix is not finite.
template <class T, std::size_t N>
  requires(N <= 4 && !detail::IntegerOperand<T>)
auto inverse(const mat<T, N, N>& m) {
  const auto adjugate =
      detail::make_mat<N, N>([&](std::size_t r, std::size_t c) { return linalg::cofactor(m, c, r); });
  return adjugate * (detail::ReadAs<T>(1) / linalg::determinant(m));
}

}  // namespace linalg

namespace detail {

template <class T, std::size_t N>
struct Entries<linalg::vec<T, N>> : std::type_identity<T> {};
template <class T, std::size_t R, std::size_t C>
struct Entries<linalg::mat<T, R, C>> : std::type_identity<linalg::vec<T, C>> {};

template <class T>
Val<T> value_at(Handle bytes, std::size_t position) {
  return ReadOnly<T>::from(trace::member(bytes, position * sizeof(T), struct_layout<T>(), {}));
}

template <class T, class U, std::size_t N>
Handle join_entries(const linalg::vec<U, N>& v) {
  std::array<Handle, N> entries{};
  for (std::size_t i = 0; i < N; ++i) entries[i] = bytes_for<T>(v[i]);
  return trace::join(entries);
}

template <class T, std::size_t N>
linalg::vec<Var<T>, N> variables_for(const linalg::vec<Val<T>, N>& v, Location where) {
  return vec_of<Var<T>, N>([&](std::size_t i) { return Var<T>(v[i], where); });
}
template <class T, std::size_t R, std::size_t C>
linalg::mat<Var<T>, R, C> variables_for(const linalg::mat<Val<T>, R, C>& m, Location where) {
  return mat_of<Var<T>, R, C>([&](std::size_t r, std::size_t c) { return Var<T>(m(r, c), where); });
}

template <class T, std::size_t N>
void assign_entries(linalg::vec<Var<T>, N>& to, const linalg::vec<Val<T>, N>& from, Location where) {
  for (std::size_t i = 0; i < N; ++i) to[i] = {from[i], where};
}
template <class T, std::size_t R, std::size_t C>
void assign_entries(linalg::mat<Var<T>, R, C>& to, const linalg::mat<Val<T>, R, C>& from, Location where) {
  for (std::size_t r = 0; r < R; ++r) assign_entries(to[r], from[r], where);
}

/// A variable of the vec or mat `S`, as the same shape of variables.
template <class S, class Shape>
class EntryVariables : public Shape {
 public:
  using struct_type = S;

  EntryVariables(Location where = Location::current()) : EntryVariables(S{}, where) {}
  template <std::convertible_to<Val<S>> X>
  EntryVariables(const X& initial, Location where = Location::current())
      : Shape(variables_for(Val<S>(initial), where)) {}
  EntryVariables(const EntryVariables& other, Location where = Location::current())
      : EntryVariables(Val<S>(other), where) {}

  // NOLINTBEGIN(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
  Var<S>& operator=(const LocatedStruct<S>& x) {
    assign_entries(*this, x.value, x.where);
    return static_cast<Var<S>&>(*this);
  }
  // Not const, or it would compete with the overload above for everything that converts to a Var.
  Var<S>& operator=(EntryVariables& other) { return *this = LocatedStruct<S>(other, Location()); }
  // NOLINTEND(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
};

}  // namespace detail

/// Its subscript may be traced.
template <detail::Storable T, std::size_t N>
class Val<linalg::vec<T, N>> : public linalg::vec<Val<T>, N>,
                               public detail::StructExpression<linalg::vec<T, N>> {
  using Whole = detail::StructExpression<linalg::vec<T, N>>;

 public:
  template <std::convertible_to<Val<T>> U>
  Val(const linalg::vec<U, N>& v) : Val(detail::join_entries<T>(v)) {}
  template <std::convertible_to<Val<T>>... X>
    requires(sizeof...(X) == N && N > 1)
  Val(const X&... x) : Val(linalg::vec<Val<T>, N>{{Val<T>(x)...}}) {}
  Val(const Val&) = default;
  Val& operator=(const Val&) = delete;  // Use a Var.

  using Whole::operator[];

 protected:
  friend struct detail::Inside;
  explicit Val(detail::Handle bytes)
      : linalg::vec<Val<T>, N>(
            detail::vec_of<Val<T>, N>([&](std::size_t i) { return detail::value_at<T>(bytes, i); })),
        Whole(bytes) {}
};

/// The subscripts of `m[r][c]` may be traced.
template <detail::Storable T, std::size_t R, std::size_t C>
class Val<linalg::mat<T, R, C>> : public linalg::mat<Val<T>, R, C>,
                                  public detail::StructExpression<linalg::mat<T, R, C>> {
  using Whole = detail::StructExpression<linalg::mat<T, R, C>>;

 public:
  template <std::convertible_to<Val<T>> U>
  Val(const linalg::mat<U, R, C>& m) : Val(join_rows(m)) {}
  Val(const Val&) = default;
  Val& operator=(const Val&) = delete;  // Use a Var.

  using Whole::operator[];

 protected:
  friend struct detail::Inside;
  explicit Val(detail::Handle bytes)
      : linalg::mat<Val<T>, R, C>(detail::mat_of<Val<T>, R, C>(
            [&](std::size_t r, std::size_t c) { return detail::value_at<T>(bytes, r * C + c); })),
        Whole(bytes) {}

 private:
  template <class U>
  static detail::Handle join_rows(const linalg::mat<U, R, C>& m) {
    std::array<detail::Handle, R> joined{};
    for (std::size_t r = 0; r < R; ++r) joined[r] = detail::join_entries<T>(m[r]);
    return detail::trace::join(joined);
  }
};

template <detail::Storable T, std::size_t N>
class Var<linalg::vec<T, N>, linalg::vec<T, N>>
    : public detail::EntryVariables<linalg::vec<T, N>, linalg::vec<Var<T>, N>> {
  using Base = detail::EntryVariables<linalg::vec<T, N>, linalg::vec<Var<T>, N>>;

 public:
  Var(detail::Location where = detail::Location::current()) : Base(where) {}
  using Base::Base;
  using Base::operator=;
};

template <detail::Storable T, std::size_t R, std::size_t C>
class Var<linalg::mat<T, R, C>, linalg::mat<T, R, C>>
    : public detail::EntryVariables<linalg::mat<T, R, C>, linalg::mat<Var<T>, R, C>> {
  using Base = detail::EntryVariables<linalg::mat<T, R, C>, linalg::mat<Var<T>, R, C>>;

 public:
  Var(detail::Location where = detail::Location::current()) : Base(where) {}
  using Base::Base;
  using Base::operator=;
};

template <class T, std::size_t N>
Var(const linalg::vec<Val<T>, N>&) -> Var<linalg::vec<T, N>>;
template <class T, std::size_t R, std::size_t C>
Var(const linalg::mat<Val<T>, R, C>&) -> Var<linalg::mat<T, R, C>>;

}  // namespace sublet
