// Scans and reductions with the user's operation, against the standard library.
#include "algorithm/inputs.hpp"

TEST_SUITE_BEGIN("algorithm");

namespace {

/// The map `x -> a * x + b` modulo 2^16, as `a << 16 | b`. Composing them does not commute.
const auto compose = [](const auto& f, const auto& g) {
  return (f >> 16) * (g >> 16) << 16 | (((f & 0xffff) * (g >> 16) + g) & 0xffff);
};
constexpr uint32_t unchanged = 1 << 16;

/// Odd factors never multiply to 0, so every term shows in the result.
std::vector<uint32_t> maps(int count) {
  std::vector<uint32_t> values = arbitrary<uint32_t>(count);
  for (uint32_t& value : values) value |= unchanged;
  return values;
}

}  // namespace

TEST_CASE("scans and reduce keep the order of their operands") {
  const Kernel kernel("scans", [](Mut<uint32_t> x, Mut<uint32_t> before, Mut<uint32_t, 0> total) {
    total() = algorithm::reduce(x, unchanged, compose);
    algorithm::exclusive_scan(x, before, unchanged, compose);
    algorithm::inclusive_scan(x, x, unchanged, compose);
  });
  std::vector<int> sizes = sizes_round({has_gpu_forms() ? 2048 : 4096});
  // On a GPU the tiles' totals are scanned in tiles too.
  sizes.push_back(on_gpu() ? 2048 * 2048 * 2 + 5 : 10'000);
  for (const int size : sizes) {
    CAPTURE(size);
    std::vector<uint32_t> x = maps(size), expected(size);
    Buffer<uint32_t> through(x), before(size);
    Buffer<uint32_t, 0> total;
    device().launch(kernel, through, before, total);
    CHECK(total.read()() == std::accumulate(x.begin(), x.end(), unchanged, compose));
    std::exclusive_scan(x.begin(), x.end(), expected.begin(), unchanged, compose);
    check_equal(before, expected);
    std::inclusive_scan(x.begin(), x.end(), expected.begin(), compose);
    check_equal(through, expected);
  }
}

TEST_CASE("scans and reduce stand in an item too") {
  const auto larger = [](Val<double> a, Val<double> b) { return max(a, b); };
  Buffer<double, 2> y({3, 4});
  Buffer<double> tops(3);
  run(
      [&](In<double, 2> x, Mut<double, 2> out, Mut<double> top) {
        parallel_for(x.extent(0), [&](Index r) {
          algorithm::exclusive_scan(x[r], out[r], -9, larger);
          top[r] = algorithm::reduce(x[r], -9, larger);
        });
      },
      Buffer<double, 2>(std::vector<double>{1, 3, 2, 4, -1, -2, -3, -4, NAN, 5, 0, 0}, {3, 4}), y, tops);
  check_equal(y, {-9, 1, 3, 3, -9, -1, -1, -1, -9, -9, 5, 5});
  check_equal(tops, {4, -1, 5});
  refused<BuildError>([&](In<double> x) {
    parallel_groups(1, 8, [&](Group, Index) { algorithm::reduce(x, 0, larger); });
  }).mentions({"algorithm::reduce", "group.each"});
}

TEST_CASE("segmented forms start afresh in each segment, and leave the rest alone") {
  const Kernel kernel("segmented",
                      [](Mut<uint32_t> x, In<int> offsets, Mut<uint32_t> before, Mut<uint32_t> totals) {
                        algorithm::segmented_reduce(x, offsets, totals, unchanged, compose);
                        algorithm::segmented_exclusive_scan(x, offsets, before, unchanged, compose);
                        algorithm::segmented_inclusive_scan(x, offsets, x, unchanged, compose);
                      });
  const auto check = [&](int size, const std::vector<int>& offsets) {
    CAPTURE(size);
    std::vector<uint32_t> x = maps(size), exclusive(size), folded;
    Buffer<uint32_t> through(x), before(size), totals(std::max<std::size_t>(offsets.size(), 1) - 1);
    device().launch(kernel, through, buffer_of(offsets), before, totals);
    for (std::size_t s = 0; s < totals.size(); ++s) {
      const auto begin = x.begin() + offsets[s], end = x.begin() + offsets[s + 1];
      folded.push_back(std::accumulate(begin, end, unchanged, compose));
      std::exclusive_scan(begin, end, exclusive.begin() + offsets[s], unchanged, compose);
      std::inclusive_scan(begin, end, begin, compose);
    }
    check_equal(totals, folded);
    check_equal(before, exclusive);
    check_equal(through, x);
  };
  check(0, {});
  check(0, {0, 0});
  check(5, {2});
  check(13'000, {3, 3, 4, 8, 31, 32, 255, 256, 2047, 2048, 2049, 2049, 4096, 12'500, 12'990});
  check(4096, {0, 4096, 4096});
  for (const std::vector<int>& offsets : {std::vector{0, 3, 2}, {-1, 2, 3}, {0, 2, 6}}) {
    fails(kernel, Buffer<uint32_t>(5), buffer_of(offsets), Buffer<uint32_t>(5), Buffer<uint32_t>(2))
        .mentions({"must ascend", "scans.cpp"});
  }
}
