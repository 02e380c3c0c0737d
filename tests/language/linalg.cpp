// Complex numbers, vectors and matrices. Each formula is one template, which the host runs too.
#include <complex>
#include <sublet/linalg.hpp>

#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

namespace {

using linalg::mat;
using linalg::vec;
using Z = std::complex<double>;

template <class T>
std::span<const double> numbers_in(const std::vector<T>& values) {
  return {reinterpret_cast<const double*>(values.data()), values.size() * sizeof(T) / sizeof(double)};
}

template <class T>
std::vector<T> random_values(int seed) {
  std::vector<T> values(37);
  auto* numbers = reinterpret_cast<double*>(values.data());
  for (int k = 0; k < std::ssize(numbers_in(values)); ++k) numbers[k] = std::sin(k * k + seed);
  return values;
}

template <class T>
void check_close(const std::vector<T>& actual, const std::vector<T>& expected) {
  CHECK(std::ranges::equal(numbers_in(actual), numbers_in(expected),
                           [](double a, double b) { return std::abs(a - b) <= 1e-10 * (1 + std::abs(b)); }));
}

/// Checks that `formula(a, b)` gives the same in a kernel as on the host.
template <class A, class B>
void check_formula(const auto& formula) {
  const std::vector<A> a = random_values<A>(1);
  const std::vector<B> b = random_values<B>(2);
  using Result = decltype(formula(a[0], b[0]));
  std::vector<Result> expected, found(a.size());
  std::ranges::transform(a, b, std::back_inserter(expected), formula);
  run([&](In<A> x, In<B> y,
          Mut<Result> out) { parallel_for(x.size(), [&](Index i) { out[i] = formula(x[i], y[i]); }); },
      a, b, found);
  check_close(found, expected);
}

/// Written as a user would write physics.
template <class T>
vec<T, 3> force(const vec<T, 3>& apart, const vec<T, 3>& field) {
  const T square = length_squared(apart);
  return linalg::select(square < 1.5, 2 * apart / square, vec<T, 3>{0, 0, 1}) - cross(apart, field) * 0.5;
}

static_assert(sizeof(mat<std::complex<float>, 3>) == 72 && std::is_trivially_copyable_v<vec<float, 3>>);
static_assert(std::same_as<decltype(vec<float, 2>{} * 0.5), vec<float, 2>>);

}  // namespace

TEST_CASE("complex arithmetic agrees with the standard library") {
  static constexpr Z i{0, 1};
  check_formula<Z, Z>([](auto a, auto b) {
    const auto x = real(b);
    return vec{a + b, a - b,   a * b, a / b,   -a,    conj(a), exp(a),    a + x,
               x - a, 2.0 * a, a / x, 1.0 / a, i * a, x * i,   i / x - a, a * imag(b) - 1.0};
  });
  check_formula<Z, Z>([](auto a, auto b) { return vec{norm(a), abs(a), arg(b), (a * b).imag()}; });
}

TEST_CASE("complex division and abs neither overflow nor vanish on the way") {
  using C = std::complex<float>;
  std::vector<C> z{{3e30f, 4e30f}, {3e-30f, -4e-30f}};
  Buffer<float> ratio(2);
  run(
      [](Mut<C> x, Mut<float> out) {
        parallel_for(x.size(), [&](Index i) {
          out[i] = select(x[i] == conj(x[i]), 0, abs(x[i]) / x[i].real());
          x[i] /= conj(x[i]);
        });
      },
      z, ratio);
  CHECK(std::abs(z[0] - C(-0.28f, 0.96f)) + std::abs(z[1] - C(-0.28f, -0.96f)) < 1e-6);
  for (const float each : ratio.to_vector()) CHECK(each == doctest::Approx(5.0 / 3));
}

TEST_CASE("a complex number is a variable and a launch's argument") {
  std::vector<Z> powers(5);
  run(
      [](Val<Z> base, Mut<Z> out) {
        parallel_for(out.size(), [&](Index i) {
          Var<Z> power = 1;
          serial_for(i, [&](Index) { power *= base; });
          power += Val<Z>(0, cast<double>(i));
          out[i] = {power.imag(), power.real()};
        });
      },
      Z(1, 1), powers);
  CHECK((powers == std::vector<Z>{{0, 1}, {2, 1}, {4, 0}, {5, -2}, {4, -4}}));
}

TEST_CASE("vectors and matrices have their textbook values") {
  const vec<double, 3> a{1, 2, 2}, b{3, 0, -1};
  const mat<double, 2, 3> m{{{1, 2, 3}, {4, 5, 6}}};
  CHECK((dot(a, b) == 1 && length(a) == 3 && cross(a, b) == vec{-2.0, 7.0, -6.0}));
  CHECK((m * a == vec{11.0, 26.0} && vec{1.0, -1.0} * m == vec{-3.0, -3.0, -3.0}));
  CHECK((m * transpose(m) == mat<double, 2>{{{14, 32}, {32, 77}}}));
  CHECK((determinant(m * transpose(m)) == 54 && linalg::trace(m * transpose(m)) == 91));
  CHECK((dot(vec{Z(0, 1)}, vec{Z(0, 2)}) == Z(2) && length(vec{Z(3, 4), Z(0, 12)}) == 13));
  CHECK((adjoint(mat<Z, 1, 2>{{{Z(1, 2), Z(3, 4)}}})(1, 0) == Z(3, -4)));
  const auto square = random_values<mat<Z, 4>>(3)[0];
  check_close(std::vector{square * inverse(square)}, {mat<Z, 4>::identity()});
}

TEST_CASE("one template serves the host and a kernel") {
  using V = vec<double, 3>;
  check_formula<V, V>([](auto a, auto b) { return force(a, b) + normalize(a) * dot(a, -b); });
  check_formula<mat<double, 3>, V>(
      [](auto m, auto v) { return inverse(m) * v - v * transpose(m) / determinant(m); });
  check_formula<mat<Z, 2>, vec<Z, 2>>(
      [](auto m, auto v) { return (adjoint(m) * inverse(m) - m * Z(0, 2)) * dot(v, m * v) / length(v); });
}

TEST_CASE("vectors and matrices are variables, members and elements") {
  struct Body {
    vec<float, 3> position;
    int id;
    mat<float, 2> spin;
  };
  std::vector<Body> bodies(3, {{1, 2, 3}, 7, {{{1, 2}, {3, 4}}}});
  run(
      [](Val<vec<float, 3>> step, Mut<Body> all) {
        parallel_for(all.size(), [&](Index i) {
          Var<vec<float, 3>> moved;
          Var spin = all[i].field(&Body::spin);
          serial_for(i, [&](Index k) {
            moved += step * step[k];
            moved[2] -= 1;
            spin = transpose(spin);
          });
          Var<Body> body = all[i];
          body.field(&Body::position) += moved;
          body.field(&Body::spin) = spin;
          all[i] = body;
          all[i].field(&Body::position) *= 2;
          all[i].field(&Body::spin)[i % 2][0] = spin(0, 1);
        });
      },
      vec<float, 3>{1, 10, 0}, bodies);
  CHECK((bodies[2].position == vec<float, 3>{24, 224, 2} && bodies[2].id == 7));
  CHECK((bodies[1].spin == mat<float, 2>{{{1, 3}, {3, 4}}} &&
         bodies[2].spin == mat<float, 2>{{{2, 2}, {3, 4}}}));
}
