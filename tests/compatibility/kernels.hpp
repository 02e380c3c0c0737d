// Kernels that between them use every number of the interface. Their digests are in release/winners.json, so
// they must not change.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <sublet/sublet.hpp>
#include <vector>

namespace compatibility {

using namespace sublet;

struct Particle {
  float position[3];
  int charge;
};

struct Case {
  Kernel kernel;
  Args arguments;
  /// Whether one launch has given the right result.
  std::function<bool()> is_right;
};

template <class T>
Buffer<T> ramp(std::size_t count) {
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<T>(i % 100);
  return Buffer<T>(values);
}

/// A kernel whose last argument is a fresh buffer of `count` elements, of which the first should be `first`.
template <class T, class... X>
Case make_case(const Kernel& kernel, std::size_t count, double first, X&&... inputs) {
  const auto out = std::make_shared<Buffer<T>>(count);
  Args arguments;
  (arguments.add(inputs), ...);
  arguments.add(*out);
  return {kernel, arguments, [=] { return std::abs(static_cast<double>(out->read()[0]) - first) < 1e-4; }};
}

inline Case math_functions() {
  const Kernel kernel("math", [](Val<double> a, Mut<double> y) {
    parallel_for(y.size(), [&](Index i) {
      const auto x = a + cast<double>(i) / 4096;
      y[i] = sqrt(x) + floor(x) + ceil(x) + trunc(x) + round(x) + rint(x) + copysign(x, -1) + fma(x, x, 2) +
             exp(x) + exp2(x) + exp10(x) + expm1(x) + log(x) + log2(x) + log10(x) + log1p(x) + logb(x) +
             2 * sin(x) + 3 * cos(x) + tan(x) + asin(x) + acos(x) + atan(x) + atan2(x, 2) + sinh(x) +
             cosh(x) + tanh(x) + asinh(x) + acosh(x + 1) + atanh(x) + pow(x, 3) + cbrt(x) + hypot(x, 2) +
             erf(x) + erfc(x) + tgamma(x) + lgamma(x) + fmod(2, x) + remainder(2, x) + fdim(1, x) +
             nextafter(x, 1);
    });
  });
  const double x = 0.3;
  const double sum = std::sqrt(x) + 1 - x + std::fma(x, x, 2) + std::exp(x) + std::exp2(x) + std::pow(10, x) +
                     std::expm1(x) + std::log(x) + std::log2(x) + std::log10(x) + std::log1p(x) +
                     std::logb(x) + 2 * std::sin(x) + 3 * std::cos(x) + std::tan(x) + std::asin(x) +
                     std::acos(x) + std::atan(x) + std::atan2(x, 2) + std::sinh(x) + std::cosh(x) +
                     std::tanh(x) + std::asinh(x) + std::acosh(x + 1) + std::atanh(x) + std::pow(x, 3) +
                     std::cbrt(x) + std::hypot(x, 2) + 1 + std::tgamma(x) + std::lgamma(x) + std::fmod(2, x) +
                     std::remainder(2, x) + 1;
  return make_case<double>(kernel, 1000, sum, x);
}

inline Case integers() {
  const Kernel kernel("integers", [](Val<int> a, Val<std::uint8_t> small, Mut<std::int64_t> y) {
    parallel_for(y.size(), [&](Index i) {
      const auto n = a + cast<int>(i);
      const auto inside = (n > 2 && n <= 50) || !(n != 7) || n == 9;
      y[i] = select(inside, n * 3 - n / 4 + n % small, -n) + abs(n) + min(n, 5) + max(n, 50) +
             clamp(n, 0, 3) + ((n & 6) | (~n ^ 1)) + (n << 2) + (n >> 1) + popcount(n) + countl_zero(n) +
             countr_zero(n) + ceil_div(n, 5) + rotl(small, 1) + cast<int>(bit_cast<unsigned>(n));
    });
  });
  return make_case<std::int64_t>(kernel, 1000, 35 + 12 + 5 + 50 + 3 - 10 + 48 + 6 + 2 + 28 + 2 + 3 + 10 + 12,
                                 12, 5);
}

inline Case shifted_numbers() {
  const Kernel kernel("shifted numbers", [](Val<int> n, Val<unsigned> u, Index level, Mut<std::int64_t> y) {
    parallel_for(y.size(), [&](Index i) {
      const Val<int> mask = (1U << n) - 1;
      y[i] = i + (1 << level) + (1ULL << level) + (1 << n) + (1 << u) + (1000 >> n) + mask + (n & ~(1U << n));
    });
  });
  return make_case<std::int64_t>(kernel, 1000, 32 + 32 + 8 + 16 + 125 + 7 + 3, 3, 4, 5);
}

inline Case narrow_types() {
  const Kernel kernel("narrow types", {.math = Math::strict},
                      [](Val<sublet::half> h, Val<bfloat16> b, Val<std::int8_t> s, Val<std::int16_t> t,
                         Val<std::uint16_t> u, Val<bool> on, Mut<float> y) {
                        parallel_for(y.size(), [&](Index i) {
                          y[i] = cast<float>(h * 2) + cast<float>(b + 1) + select(on, cast<float>(s + t), 0) +
                                 cast<float>(u) + cast<float>(random_bits(1, i) == 0);
                        });
                      });
  return make_case<float>(kernel, 1000, 3 + 5 - 1 + 9, 1.5, 4, -3, 2, 9, true);
}

inline Case structs() {
  const Kernel kernel("structs", {.math = Math::fast}, [](In<Particle> particles, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) {
      y[i] = particles.field(&Particle::position)(i, 1) * cast<float>(particles.field(&Particle::charge)[i]);
    });
  });
  return make_case<float>(kernel, 1000, 14, Buffer<Particle>(std::vector<Particle>(1000, {{1, 2, 3}, 7})));
}

inline Case views() {
  const Kernel kernel("views", [](In<int> x, In<int> list, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) {
      const auto matrix = x.reshape(-1, 10);
      unchecked(y)[i] = x.slice(3, x.size())[i] + x.strided(-1)[i] + matrix.transpose()(1, i) +
                        matrix.tiles(2, 2)(1, 1, 0, i % 2) + x.chunks(4)[2][1] + x.through(list)[i + 5] +
                        x.segments(list)[i + 6][0] + x.get_or(i - 1, 40) + cast<int>(x.contains(i));
    });
  });
  return make_case<int>(kernel, 50, 3 + 99 + 1 + 22 + 9 + 5 + 6 + 40 + 1, ramp<int>(1000), ramp<int>(100));
}

inline Case control() {
  const Kernel kernel("control", [](Const<int> taps, Const<double> scale, Mut<double> y) {
    parallel_for(y.size(), [&](Index i) {
      require(taps > 0, "there are taps");
      Local<int> weights(taps);
      serial_for(Range(taps - 1, -1, -1), [&](Index k) { weights[k] = cast<int>(k + i); });
      Var<int> total, k;
      while_loop([&] { return k < taps; },
                 [&] {
                   ++k;
                   when(k == 2, [&] { continue_loop(); }).otherwise([&] { total += weights[k - 1]; });
                   when(total > 8, [&] { break_loop(); });
                 });
      y[i] = cast<double>(total) * scale;
    });
  });
  return make_case<double>(kernel, 1000, -4.5, 7, -0.5);
}

inline Case steps() {
  const Kernel kernel("steps", [](Index step, Const<int> fixed, In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) {
      serial_for(Range(0, 10, step), [&](Index k) { y[i] += x.strided(fixed)[k]; });
      serial_for(Range(0, 10, fixed), [&](Index k) { y[i] += x.strided(step)[k]; });
      when(y[i] < 0, [&] { print("{} at {}, not {}\n", y[i], i, 0); });
    });
  });
  return make_case<int>(kernel, 1000, 2 * 18 + 3 * 20, 3, 2, ramp<int>(100));
}

inline Case reducers() {
  const Kernel kernel("reducers", [](In<int> x, Mut<int> sums, Mut<std::int64_t> y) {
    Sum<int> sum;
    Min<int> least;
    Max<int> most;
    MinLoc<int> first;
    MaxLoc<int> last;
    parallel_for(x.size(), [&](Index i) {
      sum += x[i];
      least.add(x[i] - 2);
      most.add(x[i]);
      first.add(-x[i], i);
      last.add(x[i] % 7, i);
    });
    exclusive_scan(x, sums);
    inclusive_scan(sums, sums);
    y[0] = sum.value() + least.value() + most.value() + first.index() + last.index() + sums[3];
  });
  return make_case<std::int64_t>(kernel, 1, 49500 - 2 + 99 + 99 + 6 + 4, ramp<int>(1000), Buffer<int>(1000));
}

inline Case atomics() {
  const Kernel kernel("atomics", [](In<int> x, Mut<int> y) {
    parallel_for(x.size(), [&](Index i) {
      atomic_add(y[0], x[i]);
      atomic_min(y[1], -x[i]);
      atomic_max(y[2], x[i]);
      atomic_and(y[3], x[i]);
      atomic_or(y[4], x[i]);
      atomic_xor(y[5], x[i]);
      atomic_exchange(y[6], 1);
      atomic_compare_exchange(y[7], 0, 2);
    });
  });
  return make_case<int>(kernel, 8, 49500, ramp<int>(1000));
}

inline Case groups() {
  const Kernel kernel("groups", [](Const<int> width, In<float> x, Mut<float> y) {
    parallel_groups(x.size() / width, width, [&](Group group, Index g) {
      Shared<float> tile(width);
      PerItem<float> own;
      group.each([&](Index k) { own = x.chunks(width)[g][k] + 1; });
      group.each(width, [&](Index k) { tile[k] = x.chunks(width)[g][k]; });
      group.each([&](Index k) { y.chunks(width)[g][k] = tile[width - 1 - k] + own; });
    });
  });
  return make_case<float>(kernel, 1000, 8, 8, ramp<float>(1000));
}

inline std::vector<Case> cases() {
  return {math_functions(), integers(), shifted_numbers(), narrow_types(), structs(), views(),
          control(),        steps(),    reducers(),        atomics(),      groups()};
}

}  // namespace compatibility
