// copy_if, unique and reduce_by_key, against the standard library.
#include "algorithm/inputs.hpp"

TEST_SUITE_BEGIN("algorithm");

namespace {

Val<bool> is_positive(const Val<float>& x) { return x > 0; }

/// Checks the start of `out`, and that the rest still holds zeros.
template <class T>
void check_packed(const Buffer<T>& out, const Buffer<int64_t, 0>& count, std::vector<T> expected) {
  CHECK(count.read()() == std::ssize(expected));
  expected.resize(out.size());
  check_equal(out, expected);
}

}  // namespace

TEST_CASE("copy_if keeps the order") {
  const Kernel kernel("copy_if", [](In<float> x, Mut<float> out, Mut<int64_t, 0> count) {
    count() = algorithm::copy_if(x, out, is_positive);
  });
  const auto check = [&](const std::vector<float>& x) {
    CAPTURE(x.size());
    Buffer<float> out(x.size());
    Buffer<int64_t, 0> count;
    device().launch(kernel, Buffer<float>(x), out, count);
    std::vector<float> expected;
    std::ranges::copy_if(x, std::back_inserter(expected), [](float v) { return v > 0; });
    check_packed(out, count, expected);
  };
  for (const int size : sizes_round({512, 4096, 16384})) check(arbitrary<float>(size));
  check(arbitrary<float>(on_gpu() ? 10'000'019 : 50'000));
  check(std::vector<float>(5000, 1));
  check(std::vector<float>(5000, -1));
  fails(kernel, buffer_of<float>({1, -1, 2}), Buffer<float>(1), Buffer<int64_t, 0>())
      .mentions({"index 1", "selection.cpp"});
}

TEST_CASE("copy_if may write its input, or what its predicate reads") {
  auto x = filled<float>(5000, [](int i) { return i % 2 * i; });
  auto y = filled<float>(5000, [](int) { return 4990; });
  run(
      [](Mut<float> a, Mut<float> b) {
        algorithm::copy_if(a, b, [&](Val<float> v) { return v > b[0]; });
        algorithm::copy_if(a, a, is_positive);
      },
      x, y);
  check_each(x, [](int i) { return i < 2500 ? 2 * i + 1 : i % 2 * i; });
  check_each(y, [](int i) { return i < 5 ? 4991 + 2 * i : 4990; });
}

TEST_CASE("copy_if waives nothing of the user's") {
  refused([](In<float> x, Mut<float> out) {
    algorithm::copy_if(x, out, [&](Val<float> v) {
      out[0] = v;
      return v > 0;
    });
  }).mentions({"race"});
  const Kernel listed("k", [](In<float> x, In<int> list, Mut<float> out) {
    algorithm::copy_if(x, out.through(list), is_positive);
  });
  fails<BorrowError>(listed, buffer_of<float>({1, 2}), buffer_of({0, 0}), Buffer<float>(2))
      .mentions({"duplicate"});
}

TEST_CASE("unique keeps the first of each run") {
  const Kernel kernel("unique", [](In<float> x, Mut<float> out, Mut<int64_t, 0> count) {
    count() = algorithm::unique(x, out);
  });
  const float values[] = {0.0f, -0.0f, NAN, 1, 1, 1};
  for (const int size : sizes_round({4096})) {
    std::vector<float> x = tabulate<float>(size, [&](int i) { return values[(noise(i) + 50) % 6]; });
    Buffer<float> out(size);
    Buffer<int64_t, 0> count;
    device().launch(kernel, Buffer<float>(x), out, count);
    x.erase(std::unique(x.begin(), x.end()), x.end());
    check_packed(out, count, x);
  }
}

TEST_CASE("reduce_by_key folds each run of equal keys") {
  const Kernel kernel(
      "by_key", [](In<int> keys, In<int8_t> values, Mut<int> out_keys, Mut<int> sums, Mut<int64_t, 0> count) {
        count() = algorithm::reduce_by_key(keys, values, out_keys, sums, 0,
                                           [](Val<int> a, Val<int> b) { return a + b; });
      });
  for (const int size : {0, 1, 2048, 9000}) {
    const auto key_at = [](int i) { return i < 1000 ? noise(i) / 40 : i < 8500 ? 7 : i; };
    std::vector<int> keys, sums;
    for (int i = 0; i < size; ++i) {
      if (i == 0 || key_at(i) != keys.back()) {
        keys.push_back(key_at(i));
        sums.push_back(0);
      }
      sums.back() += noise(i);
    }
    Buffer<int> found_keys(size), found_sums(size);
    Buffer<int64_t, 0> count;
    device().launch(kernel, filled<int>(size, key_at), filled<int8_t>(size, noise), found_keys, found_sums,
                    count);
    check_packed(found_keys, count, keys);
    check_packed(found_sums, count, sums);
  }
}
