#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

namespace {

using Exact = long double;

template <class T>
struct Function {
  const char* text;
  double ulps, low, high;
  Val<T> (*traced)(const Val<T>&, const Val<T>&);
  Exact (*exact)(Exact, Exact);
};

// The reference has only 11 more bits than a double, so a right result can seem a little past half an ulp.
constexpr double rounded = 0.501;

#define FUNCTION(traced, exact, ulps, low, high)                                                        \
  Function<T> {                                                                                         \
    #traced, ulps, low, high, [](const Val<T>& a, [[maybe_unused]] const Val<T>& b) { return traced; }, \
        [](Exact a, [[maybe_unused]] Exact b) -> Exact { return exact; }                                \
  }
#define UNARY(name, ulps, low, high) FUNCTION(name(a), name##l(a), ulps, low, high)
#define BINARY(name, ulps, low, high) FUNCTION(name(a, b), name##l(a, b), ulps, low, high)

/// The greatest error in ulps that any back end may have, and the interval that is sampled.
template <class T>
std::vector<Function<T>> functions() {
  return {
      UNARY(floor, 0, -9, 9),
      UNARY(ceil, 0, -9, 9),
      UNARY(trunc, 0, -9, 9),
      UNARY(round, 0, -9, 9),
      UNARY(rint, 0, -9, 9),
      UNARY(nearbyint, 0, -9, 9),
      UNARY(logb, 0, -900, 900),
      BINARY(copysign, 0, -9, 9),
      BINARY(fmod, 0, -90, 90),
      BINARY(remainder, 0, -90, 90),
      BINARY(fdim, rounded, -9, 9),
      UNARY(sqrt, rounded, 0, 900),
      FUNCTION(rsqrt(a), 1 / sqrtl(a), 2, 0.01, 900),
      UNARY(cbrt, 4, -900, 900),
      BINARY(hypot, 4, -900, 900),
      UNARY(exp, 4, -80, 80),
      UNARY(exp2, 4, -100, 100),
      UNARY(exp10, 4, -30, 30),
      UNARY(expm1, 4, -3, 3),
      UNARY(log, 4, 0, 900),
      UNARY(log2, 4, 0, 900),
      UNARY(log10, 4, 0, 900),
      UNARY(log1p, 4, -1, 9),
      BINARY(pow, 4, 0, 12),
      UNARY(sin, 4, -100, 100),
      UNARY(cos, 4, -100, 100),
      UNARY(tan, 4, -100, 100),
      UNARY(asin, 4, -1, 1),
      UNARY(acos, 4, -1, 1),
      UNARY(atan, 4, -20, 20),
      BINARY(atan2, 4, -9, 9),
      UNARY(sinh, 4, -20, 20),
      UNARY(cosh, 4, -20, 20),
      UNARY(tanh, 4, -6, 6),
      UNARY(asinh, 4, -90, 90),
      UNARY(acosh, 4, 1, 90),
      UNARY(atanh, 4, -1, 1),
      UNARY(erf, 4, -4, 4),
      UNARY(erfc, 6, -4, 8),
      UNARY(tgamma, 10, 0.1, 25),
      UNARY(lgamma, 8, 3, 90),
  };
}

template <class T>
double error_in_ulps(T result, Exact exact) {
  constexpr bool is_half = std::same_as<T, half>;
  constexpr int digits = is_half ? 11 : std::same_as<T, bfloat16> ? 8 : std::numeric_limits<Wide<T>>::digits;
  constexpr int lowest_exponent = is_half ? -14 : std::numeric_limits<Wide<T>>::min_exponent - 1;
  const Exact actual = Wide<T>(result), nearest = Wide<T>(convert<T>(exact));
  if (std::isnan(nearest) || std::isnan(actual))
    return std::isnan(nearest) == std::isnan(actual) ? 0 : HUGE_VAL;
  if (std::isinf(nearest)) return actual == nearest ? 0 : HUGE_VAL;
  const int exponent = exact == 0 ? lowest_exponent : std::max(std::ilogb(exact), lowest_exponent);
  return static_cast<double>(std::ldexp(std::abs(actual - exact), digits - 1 - exponent));
}

}  // namespace

TEST_CASE_TEMPLATE("math functions keep within their error bounds", T, FLOATING_TYPES) {
  const auto table = functions<T>();
  const std::vector<double> special{0, -0.0, 1, -1, 0.5, 2.5, HUGE_VAL, -HUGE_VAL, std::nan("")};
  constexpr std::size_t samples = 501;
  const std::size_t pairs = special.size() * special.size();
  std::vector<T> first, second;
  for (const Function<T>& function : table) {
    // Multiples of an irrational number cover the interval evenly, and fill all the digits.
    const auto sample = [&](std::size_t i, double step) {
      return function.low + (function.high - function.low) * std::fmod(static_cast<double>(i) * step, 1.0);
    };
    for (std::size_t i = 0; i < samples; ++i) {
      first.push_back(convert<T>(i < pairs ? special[i % special.size()] : sample(i, std::numbers::phi)));
      second.push_back(convert<T>(i < pairs ? special[i / special.size()] : sample(i, std::numbers::sqrt2)));
    }
  }

  const Shape<2> shape(table.size(), samples);
  Buffer<T, 2> out(shape);
  run(
      [&](In<T, 2> a, In<T, 2> b, Mut<T, 2> y) {
        parallel_for(y.extent(1), [&](Index i) {
          for (std::size_t f = 0; f < table.size(); ++f) y(f, i) = table[f].traced(a(f, i), b(f, i));
        });
      },
      Buffer<T, 2>(first, shape), Buffer<T, 2>(second, shape), out);

  const auto results = out.read();
  for (std::size_t f = 0; f < table.size(); ++f) {
    double worst = -1;
    std::string place;
    for (std::size_t i = f * samples; i < (f + 1) * samples; ++i) {
      const Wide<T> a = first[i], b = second[i];
      const double error = error_in_ulps(results[i], table[f].exact(a, b));
      if (error > worst) place = fmt::format("{} with a = {}, b = {}", table[f].text, a, b);
      worst = std::max(worst, error);
    }
    // A few ulps of a float are lost in the rounding to 16 bits.
    const double bound = sizeof(T) == 2 ? std::min(table[f].ulps, 0.51) : table[f].ulps;
    CHECK_MESSAGE(worst <= bound, place);
  }
}
