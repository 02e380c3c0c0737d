// A kernel must give on any layout what it gives on dense copies, and must leave the gaps alone.
#include <random>
#include <sublet/algorithm.hpp>
#include <sublet/strided.hpp>

#include "support/test.hpp"

TEST_SUITE_BEGIN("data");

namespace {

using Dice = std::mt19937;
std::size_t below(Dice& dice, std::size_t count) { return dice() % count; }

enum class Use : std::uint8_t { read, written };

/// An array in a random layout, in a buffer or in the host's memory, and its dense twin.
template <class T, std::size_t Rank>
class Placed {
 public:
  Placed(Dice& dice, const Shape<Rank>& shape, Use use) : shape_(shape), in_buffer_(below(dice, 3) != 0) {
    std::array<std::size_t, Rank> order{};
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t k = 1; k < Rank; ++k) std::swap(order[k], order[below(dice, k + 1)]);
    // Half of the layouts keep the alignment that wide accesses need.
    const bool is_aligned = below(dice, 2) == 0;
    std::size_t reach = is_aligned || below(dice, 2) == 0 ? 1 : 2 + below(dice, 2);
    for (const std::size_t axis : order) {
      const std::size_t kind = below(dice, 12);
      if (use == Use::read && kind == 0) continue;
      const std::size_t stride = use == Use::read && kind == 1 ? 1 : reach;
      strides_[axis] = static_cast<std::ptrdiff_t>(kind == 2 ? -stride : stride);
      if (kind == 2) first_ += stride * (shape[axis] - 1);
      reach = reach * shape[axis] + (below(dice, 2) == 0 ? 0 : is_aligned ? 8 * reach : 1 + below(dice, 5));
    }
    lowest_ = is_aligned ? 16 : below(dice, 7);
    first_ += lowest_;
    const auto seed = static_cast<int>(below(dice, 1000));
    memory_ = tabulate<T>(lowest_ + reach + 5, [&](int i) { return noise(seed + i) % 4; });
    buffer_ = Buffer<T>(memory_);

    std::vector<T> values;
    for (const std::size_t offset : offsets()) values.push_back(memory_[offset]);
    dense = Buffer<T, Rank>(values, shape);
  }

  Strided<T, Rank> view() {
    if (in_buffer_) return {buffer_.slice(lowest_, buffer_.size()), shape_, strides_};
    return {&memory_[first_], shape_, strides_};
  }
  std::vector<T> contents() const { return in_buffer_ ? buffer_.to_vector() : memory_; }
  /// What the memory must hold after the launches on both, if it is taken between them.
  std::vector<T> expected() const {
    std::vector<T> all = memory_;
    const std::vector<T> values = dense.to_vector();
    std::size_t next = 0;
    for (const std::size_t offset : offsets()) all[offset] = values[next++];
    return all;
  }

  Buffer<T, Rank> dense{std::array<std::size_t, Rank>{}};

 private:
  /// In row-major order.
  std::vector<std::size_t> offsets() const {
    std::vector<std::size_t> all{first_};
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      for (const std::size_t offset : std::exchange(all, {})) {
        for (std::size_t k = 0; k < shape_[axis]; ++k) all.push_back(offset + k * strides_[axis]);
      }
    }
    return all;
  }

  Shape<Rank> shape_;
  bool in_buffer_;
  std::array<std::ptrdiff_t, Rank> strides_{};
  std::size_t lowest_ = 0, first_ = 0;
  std::vector<T> memory_;
  Buffer<T> buffer_{0};
};

template <class Out, std::size_t Rank, class... Inputs>
void compare(const Kernel& kernel, Placed<Out, Rank> out, Inputs... inputs) {
  device().launch(kernel, inputs.dense..., out.dense);
  const std::vector<Out> expected = out.expected();
  device().launch(kernel, inputs.view()..., out.view());
  check_equal(out.contents(), expected);
}

/// Each layout is compiled anew on a real device. `--rand-seed` gives other rounds.
void for_each_round(const std::function<void(Dice&, std::size_t, std::size_t)>& body) {
  const bool compiles = device().name() != "check" && !device().name().starts_with("simulator");
  const unsigned rounds = compiles ? 3 : 12;
  for (unsigned round = 0; round < rounds; ++round) {
    const unsigned seed = doctest::getContextOptions()->rand_seed * rounds + round;
    INFO("seed ", seed);
    std::seed_seq words{seed, static_cast<unsigned>(doctest::getContextOptions()->currentTest->m_line)};
    Dice dice(words);
    constexpr std::size_t extents[] = {1, 3, 8, 16, 21, 32, 48, 132};
    const std::size_t rows = extents[below(dice, 7)], columns = extents[below(dice, 8)];
    body(dice, rows, columns);
  }
}

using Matrix = Placed<int, 2>;
using Vector = Placed<int, 1>;

void compare_on_matrices(const Kernel& kernel) {
  for_each_round([&](Dice& dice, std::size_t n, std::size_t m) {
    Matrix in(dice, {n, m}, Use::read);
    compare(kernel, Matrix(dice, {n, m}, Use::written), std::move(in));
  });
}

void compare_on_vectors(const Kernel& kernel) {
  for_each_round([&](Dice& dice, std::size_t n, std::size_t m) {
    Vector in(dice, n * m, Use::read);
    compare(kernel, Vector(dice, n * m, Use::written), std::move(in));
  });
}

template <class T, class Total>
void compare_products() {
  const Kernel kernel("product", [](In<T, 2> a, In<T, 2> b, Mut<Total, 2> c) {
    parallel_for(c.shape(), [&](Index i, Index j) {
      Sum<Total> dot;
      serial_for(a.extent(1), [&](Index k) { dot += cast<Total>(a(i, k)) * cast<Total>(b(k, j)); });
      c(i, j) = dot.value();
    });
  });
  for_each_round([&](Dice& dice, std::size_t n, std::size_t m) {
    const std::size_t depth = 8 << below(dice, 4);
    Placed<T, 2> a(dice, {n, depth}, Use::read), b(dice, {depth, m}, Use::read);
    const Staging staging = std::is_same_v<T, half> ? Staging::matrices : Staging::none;
    compare(kernel.with({.staging = staging}), Placed<Total, 2>(dice, {n, m}, Use::written), std::move(a),
            std::move(b));
  });
}

}  // namespace

TEST_CASE("random layouts: three axes, element by element") {
  const Kernel kernel("update", [](In<int, 3> a, Mut<int, 3> b) {
    parallel_for(b.shape(), [&](Index i, Index j, Index k) { b(i, j, k) += 3 * a(i, j, k); });
  });
  for_each_round([&](Dice& dice, std::size_t n, std::size_t m) {
    const Shape<3> shape{1 + below(dice, 4), n, m};
    Placed<int, 3> in(dice, shape, Use::read);
    compare(kernel, Placed<int, 3>(dice, shape, Use::written), std::move(in));
  });
}

TEST_CASE("random layouts: a stencil that writes only the inside") {
  compare_on_matrices(Kernel("stencil", [](In<int, 2> u, Mut<int, 2> v) {
    parallel_for({Range(1, u.extent(0) - 1), Range(1, u.extent(1) - 1)}, [&](Index i, Index j) {
      v(i, j) = u(i - 1, j) + 2 * u(i + 1, j) + 3 * u(i, j - 1) + u.get_or({i, j + 2}, 9);
    });
  }));
}

TEST_CASE("random layouts: rows less their sums") {
  compare_on_matrices(Kernel("centre", [](In<int, 2> x, Mut<int, 2> y) {
    parallel_for(x.extent(0), [&](Index r) {
      Sum<int> total;
      serial_for(x.extent(1), [&](Index c) { total += x(r, c); });
      serial_for(x.extent(1), [&](Index c) { y(r, c) = x(r, c) - total.value(); });
    });
  }));
}

TEST_CASE("random layouts: other shapes of the same elements") {
  compare_on_matrices(Kernel("reshape", [](In<int, 2> x, Mut<int, 2> y) {
    const auto from = x.reshape(x.extent(1), x.extent(0)).transpose().reshape(-1);
    const auto to = y.reshape(-1);
    parallel_for(to.size(), [&](Index i) { to[i] = from[i] + x.reshape(-1).strided(-1)[i]; });
  }));
}

TEST_CASE("random layouts: atomics") {
  compare_on_matrices(Kernel("count", [](In<int, 2> x, Mut<int, 2> counts) {
    parallel_for(x.shape(), [&](Index i, Index j) {
      atomic_add(counts((x(i, j) + 4) % counts.extent(0), (i + j) % counts.extent(1)), 1);
    });
  }));
}

TEST_CASE("random layouts: a filter, and then a sort") {
  compare_on_vectors(Kernel("arrange", [](In<int> x, Mut<int> y) {
    algorithm::copy_if(x, y, [](Val<int> v) { return v > 0; });
    algorithm::sort(y.slice(0, y.size() / 2));
  }));
}

TEST_CASE("random layouts: products") {
  compare_products<int, int>();
  compare_products<half, float>();
}
