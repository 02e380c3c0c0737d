// A header of device functions, as an application might have it, and kernels of each kind that call them.
#pragma once

#include <sublet/foreign.hpp>
#include <sublet/tile.hpp>

#include "support/test.hpp"

// The host compiles the text that the GPUs' compilers are given.
#define HOST_DEVICE inline
#define SHARED_TEXT(name, ...)    \
  __VA_ARGS__                     \
  inline const std::string name = \
      "#include <cmath>\n#include <cstdint>\n#define HOST_DEVICE __host__ __device__ inline\n" #__VA_ARGS__;

namespace air {

// clang-format off
SHARED_TEXT(text,
  struct Body { float x, v; double mass; std::int16_t bounces; };
  struct Colour { std::uint8_t red, green, blue; };

  HOST_DEVICE float drag(float speed, float area) { return 0.5f * area * speed * std::fabs(speed); }
  HOST_DEVICE double drag(double speed, double area) { return -area * speed; }
  HOST_DEVICE double wave(double t) { return std::sin(t) + std::pow(t, 1.5); }
  HOST_DEVICE int steps(int n) {
    int count = 0;
    for (; n > 1; ++count) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    return count;
  }
  HOST_DEVICE int prime(int k) {
    static const int table[] = {2, 3, 5, 7, 11, 13, 17, 19};
    int sums[8] = {};
    for (int j = 0; j < 8; ++j) sums[(j + k) & 7] = table[(j * k) & 7];
    return sums[(k * k) & 7];
  }
  HOST_DEVICE Body fall(const Body& body, float dt, bool bounces) {
    return {body.x + dt * body.v, bounces ? -body.v : body.v, 2 * body.mass, std::int16_t(body.bounces + bounces)};
  }
  HOST_DEVICE Colour turn(Colour c, std::int8_t by) { return {c.green, c.blue, std::uint8_t(c.red + by)}; }
  HOST_DEVICE std::int8_t narrow(std::uint64_t x) { return std::int8_t(x >> 40); }
  namespace ranges { template <class T> HOST_DEVICE bool inside(T x, T low, T high) { return low <= x && x < high; } }
)
// clang-format on

}  // namespace air

struct Air {
  foreign::Code code = foreign::source(air::text);
  foreign::Function<float(float, float)> drag{"drag", code, air::drag};
  foreign::Function<double(double, double)> slow_drag{"drag", code, air::drag};
  foreign::Function<double(double)> wave{"wave", code, air::wave};
  foreign::Function<int(int)> steps{"steps", code, air::steps}, prime{"prime", code, air::prime};
  foreign::Function<decltype(air::fall)> fall{"fall", code, air::fall};
  foreign::Function<decltype(air::turn)> turn{"turn", code, air::turn};
  foreign::Function<decltype(air::narrow)> narrow{"narrow", code, air::narrow};
  foreign::Function<bool(int, int, int)> inside{"ranges::inside<int>", code, air::ranges::inside};

  Kernel scalars() const {
    return Kernel("scalars", [&](In<int> x, Mut<float> y, Mut<double> z, Mut<int> n) {
      parallel_for(x.size(), [&](Index i) {
        y[i] = drag(cast<float>(x[i]), 4);
        z[i] = slow_drag(cast<double>(x[i]), 3);
        n[i] =
            select(inside(x[i], -5, 20), prime(x[i]), steps(x[i])) + narrow(cast<std::uint64_t>(x[i]) << 40);
      });
    });
  }

  Kernel structs() const {
    return Kernel("structs", [&](Val<air::Colour> first, Mut<air::Body> bodies, Mut<air::Colour> colours) {
      parallel_for(bodies.size(), [&](Index i) {
        bodies[i] = fall(bodies[i], 0.5, i % 2 == 1);
        colours[i] = turn(turn(first, cast<std::int8_t>(i)), -1);
      });
    });
  }

  /// Calls outside a loop and in its bounds, in a subscript, and beside atomics and a reducer.
  Kernel histogram() const {
    return Kernel("histogram", [&](Val<int> seed, In<int> x, Mut<int> bins, Mut<int> total) {
      const Val<int> skipped = steps(seed);
      Sum<int> sum;
      parallel_for(x.size() - skipped, [&](Index i) {
        atomic_add(bins[prime(x[i + skipped])], 1);
        sum += steps(x[i + skipped]);
      });
      total[0] = steps(sum.value());
    });
  }

  Kernel groups() const {
    return Kernel("groups", [&](In<int, 2> x, Mut<int, 2> y) {
      parallel_groups(x.extent(0), 64, [&](Group group, Index g) {
        Shared<int> row(64);
        const Val<int> first = prime(x(g, 0));
        group.each([&](Index t) { row[t] = steps(x(g, t)); });
        group.each([&](Index t) { y(g, t) = first + prime(row[63 - t]); });
      });
    });
  }

  /// A product with a call in one factor, and one in its result.
  Kernel product() const {
    return Kernel("product", [&](In<half, 2> a, In<half, 2> b, Mut<float, 2> c) {
      parallel_for(c.shape(), [&](Index i, Index j) {
        Sum<float> sum;
        serial_for(a.extent(1), [&](Index k) {
          sum += cast<float>(cast<half>(drag(cast<float>(a(i, k)), 2))) * cast<float>(b(k, j));
        });
        c(i, j) = drag(sum.value(), 2);
      });
    });
  }

  Kernel tiles() const {
    return Kernel("tiles", [&](In<half, 2> a, In<half, 2> b, Mut<float, 2> c) {
      tile::parallel_groups(ceil_div(c.extent(0), 64), [&](Group, Index g) {
        const auto factor = tile::map([&](Val<half> x) { return cast<half>(drag(cast<float>(x), 2)); },
                                      tile::load<64, 32>(a, g, 0));
        const auto sums = tile::matmul(factor, tile::load<32, 32>(b, 0, 0));
        tile::store(c, g, 0, tile::map([&](Val<float> x) { return drag(x, 2); }, sums));
      });
    });
  }
};

/// `int triple(int)` by way of a helper, as LLVM's text for one target.
inline foreign::Code triple_for(std::string_view triple, int factor = 3) {
  const std::string text = fmt::format(R"(target triple = "{}"
define internal i32 @exp(i32 %x) noinline optnone {{
  %y = mul i32 %x, {}
  ret i32 %y
}}
define i32 @_Z6triplei(i32 %x) noinline {{
  %y = call i32 @exp(i32 %x)
  ret i32 %y
}})",
                                       triple, factor);
  return foreign::bitcode(std::as_bytes(std::span(text)));
}
inline constexpr std::string_view nvidia_triple = "nvptx64-nvidia-cuda", amd_triple = "amdgcn-amd-amdhsa";
#ifdef __aarch64__
inline constexpr std::string_view cpu_triple = "aarch64-unknown-linux-gnu";
#else
inline constexpr std::string_view cpu_triple = "x86_64-unknown-linux-gnu";
#endif

/// The kernel that replaces each element by a function of it.
template <class T>
Kernel applying(const foreign::Function<T(T)>& function) {
  return Kernel("applying",
                [&](Mut<T> y) { parallel_for(y.size(), [&](Index i) { y[i] = function(y[i]); }); });
}
