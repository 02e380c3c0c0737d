#include "tests/jit/kernels.hpp"

#include <sublet/sublet.hpp>

namespace sublet::test {
namespace {

struct Body {
  double mass;
  std::int16_t kind;
};

template <class T>
Kernel atomics() {
  return Kernel("atomics", [](In<T> x, Mut<T> y, Mut<T> old) {
    const auto update = [](const auto& place, const Val<T>& value) {
      Var<T> seen(atomic_add(place[0], value));
      seen += atomic_min(place[1], value);
      seen += atomic_max(place[2], value);
      seen += atomic_exchange(place[3], value);
      if constexpr (std::integral<T>) {
        seen += atomic_and(place[4], value);
        seen += atomic_or(place[5], value);
        seen += atomic_xor(place[6], value);
        seen += atomic_compare_exchange(place[7], 0, value);
      }
      return Val<T>(seen);
    };
    parallel_for(x.size(), [&](Index i) { old[i] = update(y, x[i]); });
    parallel_groups(old.size() / 64, 64, [&](Group group, Index g) {
      Shared<T> shared(8);
      const auto rows = old.chunks(64);
      group.each([&](Index t) { rows(g, t) = update(shared, x[t]); });
    });
  });
}

template <class T>
Kernel reducers() {
  return Kernel("reducers", [](In<T> x, Mut<T> y, Mut<std::int64_t, 0> where) {
    Sum<T> sum;
    Min<T> least;
    MaxLoc<T> peak;
    parallel_for(x.size(), [&](Index i) {
      sum += x[i];
      least.add(x[i]);
      peak.add(x[i], i);
    });
    where() = peak.index();
    inclusive_scan(x, y);
    y[0] = sum.value() + least.value();
  });
}

Kernel control() {
  return Kernel("control", [](Val<bool> verbose, In<int> x, Mut<bool> y) {
    parallel_for(x.size(), [&](Index i) {
      Local<int> counts(16);
      Var<int> n(x[i]);
      while_loop([&] { return n > 1; },
                 [&] {
                   counts[n & 15] += 1;
                   when(n % 2 == 0, [&] { n /= x[n]; }).otherwise([&] { n = 3 * n + 1; });
                 });
      serial_for(Range(15, 0, -1), [&](Index k) {
        when(counts[k] == 0, [&] { continue_loop(); });
        when(counts[k] > 9, [&] { break_loop(); });
        y[i] = !y[i];
      });
      require(n >= 0, "n is negative");
      when(verbose, [&] { print("{} {}\n", i, cast<double>(n)); });
    });
  });
}

Kernel views() {
  return Kernel("views", [](In<int> list, In<int> offsets, In<Body> bodies, Mut<double> y) {
    const auto rows = bodies.field(&Body::mass).segments(offsets);
    const auto chosen = y.through(list);
    parallel_for(list.size(),
                 [&](Index i) { chosen[i] = rows(i, 0) + cast<double>(bodies.field(&Body::kind)[i]); });
  });
}

Kernel narrow_floats(Math math) {
  return Kernel("narrow_floats", {.math = math}, [](Val<half> a, In<bfloat16> x, Mut<half> y, Mut<float> z) {
    parallel_for(y.size(), [&](Index i) {
      y[i] = a * y[i] + cast<half>(x[i] * x[i]);
      z[i] = exp(random_normal<float>(7, i)) / sqrt(z[i]) + 1e-42F;
    });
  });
}

/// 96 x 80 doubles are more than can be declared in the code, and less than every target has.
Kernel shared_rows(int rows) {
  return Kernel("shared_rows", [rows](In<double, 2> x, Mut<double> y) {
    parallel_groups(y.size(), 128, [&](Group group, Index g) {
      Shared<double, 2> tile(rows, 80);
      PerItem<double> own;
      Sum<double> sum;
      group.each({rows, 80}, [&](Index r, Index c) { tile(r, c) = x.get_or({g + r, c}, 0); });
      group.each([&](Index t) { own = tile(t % rows, t % 80); });
      group.each([&](Index t) { sum += own * tile(rows - 1, t % 80); });
      group.each(1, [&](Index) { y[g] = sum.value(); });
    });
  });
}

}  // namespace

std::vector<Kernel> language_kernels() {
  return {atomics<int>(),
          atomics<std::uint32_t>(),
          atomics<std::int64_t>(),
          atomics<std::uint64_t>(),
          atomics<float>(),
          atomics<double>(),
          reducers<std::int8_t>(),
          reducers<float>(),
          reducers<double>(),
          control(),
          views(),
          narrow_floats(Math::standard),
          narrow_floats(Math::strict),
          narrow_floats(Math::fast),
          shared_rows(4),
          shared_rows(96)};
}

}  // namespace sublet::test
