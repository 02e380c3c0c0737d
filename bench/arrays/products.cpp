// Products for the matrix units. A case's name gives the factors' type, whether each is stored transposed (T)
// or not (N), and the extents: batch, rows, columns and depth. peers.py reads the same names.
#include <fmt/format.h>

#include "../samples/attention.hpp"
#include "arrays/cases.hpp"

namespace sublet::bench::workloads {
namespace {

struct Problem {
  std::string_view layout;
  Long batch, rows, columns, depth;
};
/// A layer adds a bias to each column, and keeps what is positive.
enum class Ending : std::uint8_t { product, layer };

/// What a factor becomes before it is multiplied.
template <class T>
auto widened(const Val<T>& x) {
  if constexpr (std::is_same_v<T, float>) return tile::to_tf32(x);
  if constexpr (!std::is_same_v<T, float>) return cast<detail::SumOfProducts<T, T>>(x);
}

template <class T>
Buffer<T, 3> factor(const Shape<3>& shape, unsigned seed) {
  if constexpr (std::is_same_v<T, std::int8_t>) {
    Buffer<T, 3> bytes(shape);
    Long position = 0;
    for (T& element : bytes.write()) element = static_cast<T>(127 * noise(position++, seed));
    return bytes;
  } else {
    return noisy<T, 3>(shape, seed);
  }
}

template <class T, class Out>
void measure_product(Bench& bench, const Problem& problem, Ending ending) {
  using Total = detail::SumOfProducts<T, T>;
  const Long batch = bench.extent(problem.batch), m = bench.extent(problem.rows),
             n = bench.extent(problem.columns), depth = bench.extent(problem.depth);
  const bool turns_a = problem.layout[0] == 'T', turns_b = problem.layout[1] == 'T';
  const Kernel kernel("product", [&](In<T, 3> a, In<T, 3> b, In<Out> bias, Mut<Out, 3> c) {
    parallel_for(c.shape(), [&](Index h, Index i, Index j) {
      Sum<Total> sum;
      serial_for(a.extent(turns_a ? 1 : 2), [&](Index k) {
        sum += widened<T>(turns_a ? a(h, k, i) : a(h, i, k)) * widened<T>(turns_b ? b(h, j, k) : b(h, k, j));
      });
      c(h, i, j) =
          cast<Out>(ending == Ending::layer ? max(sum.value() + cast<Total>(bias[j]), 0) : sum.value());
    });
  });

  const auto a = factor<T>({batch, turns_a ? depth : m, turns_a ? m : depth}, 1);
  const auto b = factor<T>({batch, turns_b ? n : depth, turns_b ? depth : n}, 2);
  const auto bias = noisy<Out>({n}, 3);
  Buffer<Out, 3> c({batch, m, n});
  const auto stored = [](Long position, unsigned seed) {
    return static_cast<double>(static_cast<T>(noise(position, seed) * (std::is_integral_v<T> ? 127 : 1)));
  };
  const auto expected = [&](Long at) {
    const Long h = at / (m * n), i = at / n % m, j = at % n;
    double dot = 0;
    for (Long k = 0; k < depth; ++k)
      dot += stored(h * m * depth + (turns_a ? k * m + i : i * depth + k), 1) *
             stored(h * n * depth + (turns_b ? j * depth + k : k * n + j), 2);
    return ending == Ending::layer ? std::max(dot + static_cast<double>(static_cast<Out>(noise(j, 3))), 0.0)
                                   : dot;
  };
  const double tolerance = std::is_same_v<T, float> ? 5e-2 : sizeof(T) == 2 ? 1e-2 : 1e-10;
  bench.measure({.launches = {{kernel, a, b, bias, c}},
                 .reset = [&] { fill(c, static_cast<Out>(-12345.0)); },
                 .right = [&] { return bench.matches(c, tolerance, expected); }});
}

template <class T, class Out = T>
Case product(std::string_view type, const Problem& problem, Ending ending = Ending::product) {
  const std::string name =
      fmt::format("{} {} {} {}x{}x{}x{}", ending == Ending::layer ? "layer" : "product", type, problem.layout,
                  problem.batch, problem.rows, problem.columns, problem.depth);
  return {name, ending == Ending::layer ? "layers" : "products",
          [=](Bench& bench) { measure_product<T, Out>(bench, problem, ending); }};
}

void measure_attention(Bench& bench, bool causal) {
  constexpr Long width = 64;
  const Long heads = bench.extent(32), length = bench.extent(2048);
  const Shape<3> shape{heads, length, width};
  const auto q = noisy<bfloat16, 3>(shape, 1), k = noisy<bfloat16, 3>(shape, 2),
             v = noisy<bfloat16, 3>(shape, 3);
  Buffer<bfloat16, 3> out(shape);
  const auto expected = [&](Long at) {
    const Long first = at / (length * width) * length, row = at / width;
    double sum = 0, total = 0;
    for (Long j = first; j < (causal ? row + 1 : first + length); ++j) {
      double score = 0;
      for (Long d = 0; d < width; ++d) score += noise(row * width + d, 1) * noise(j * width + d, 2);
      const double weight = std::exp(score / std::sqrt(width));
      total += weight;
      sum += weight * noise(j * width + at % width, 3);
    }
    return sum / total;
  };
  bench.measure({.launches = {{Kernel("attention", samples::attention<width>), causal, q, k, v, out}},
                 .reset = [&] { fill(out, bfloat16(-12345.0f)); },
                 .right = [&] { return bench.matches(out, 1e-2, expected); }});
}

}  // namespace

void add_products(std::vector<Case>& cases) {
  constexpr Problem square{"NN", 1, 4096, 4096, 4096}, turned{"NT", 1, 4096, 4096, 4096};
  cases.insert(cases.end(), {product<bfloat16>("bfloat16", square), product<half>("float16", square),
                             product<double>("float64", square), product<float>("tf32", square),
                             product<float>("tf32", turned), product<std::int8_t, int>("int8", square),
                             product<std::int8_t, int>("int8", turned)});
  for (const Problem& problem : std::initializer_list<Problem>{{"NN", 1, 1000, 3000, 2000},
                                                               {"NT", 1, 4097, 1023, 2049},
                                                               {"TN", 1, 1536, 1536, 6000},
                                                               {"TT", 1, 2504, 712, 1304},
                                                               {"NT", 1, 16, 11008, 4096},
                                                               {"NT", 1, 65536, 96, 384},
                                                               {"TN", 1, 128, 192, 100000},
                                                               {"NT", 1, 8192, 8192, 80},
                                                               {"NN", 64, 520, 264, 328},
                                                               {"NT", 768, 196, 196, 64}})
    cases.push_back(product<bfloat16>("bfloat16", problem, Ending::layer));
  for (const bool causal : {false, true}) {
    cases.push_back({fmt::format("attention {} 32x2048x64", causal ? "causal" : "full"), "attention",
                     [=](Bench& bench) { measure_attention(bench, causal); }});
  }
}

}  // namespace sublet::bench::workloads
