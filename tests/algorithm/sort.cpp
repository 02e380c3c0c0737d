// Sorting and searching, against the standard library.
#include "algorithm/inputs.hpp"

TEST_SUITE_BEGIN("algorithm");

namespace {

template <class Key>
const Kernel& sorter() {
  static const Kernel kernel("sort", [](Mut<Key> keys) { algorithm::sort(keys); });
  return kernel;
}

template <class Key, class Value>
const Kernel& pair_sorter() {
  static const Kernel kernel("sort_by_key",
                             [](Mut<Key> keys, Mut<Value> values) { algorithm::sort_by_key(keys, values); });
  return kernel;
}

template <class Key>
void check_sort(std::vector<Key> keys) {
  CAPTURE(keys.size());
  Buffer<Key> sorted(keys);
  device().launch(sorter<Key>(), sorted);
  std::ranges::stable_sort(keys, comes_before<Key>);
  // Bytes show the sign of a zero and the payload of a NaN.
  CHECK(std::ranges::equal(std::as_bytes(std::span(sorted.to_vector().data(), keys.size())),
                           std::as_bytes(std::span(keys))));
}

template <class Key, class Value = int>
void check_pairs(const std::vector<Key>& keys) {
  CAPTURE(keys.size());
  Buffer<Key> sorted(keys);
  auto values = counting<Value>(keys.size());
  device().launch(pair_sorter<Key, Value>(), sorted, values);
  std::vector<int> order = tabulate<int>(keys.size(), std::identity());
  std::ranges::stable_sort(order, comes_before<Key>, [&](int i) { return keys[i]; });
  check_each(sorted, [&](int i) { return keys[order[i]]; });
  check_each(values, [&](int i) { return order[i]; });
}

}  // namespace

TEST_CASE_TEMPLATE("sort orders every type of key, with NaNs last and zeros as they came", Key, INTEGER_TYPES,
                   FLOATING_TYPES) {
  check_sort(arbitrary<Key>(on_gpu() ? 100'003 : 300));
}

TEST_CASE("sort at sizes round the edges of its tiles and parts") {
  for (const int size : has_gpu_forms() ? sizes_round({8192}) : sizes_round({32768}))
    check_sort(arbitrary<int16_t>(size));
  for (const int size : sizes_round({7168})) check_pairs(arbitrary<int16_t>(size));
  check_sort(arbitrary<uint8_t>(32769));
}

TEST_CASE("sort_by_key is stable on equal, sorted and reversed keys") {
  const int size = on_gpu() ? 200'000 : 9000;
  check_pairs(std::vector<int16_t>(size, INT16_MAX));
  check_pairs(tabulate<int16_t>(size, [](int i) { return i / 100; }));
  check_pairs(tabulate<int16_t>(size, [](int i) { return -i / 100; }));
  check_pairs<float, double>(arbitrary<float>(size / 2));
}

TEST_CASE("sort_by_key moves values that are narrower than their keys") {
  auto keys = buffer_of<int16_t>({300, -1, 2});
  auto flags = filled<bool>(3, [](int i) { return i == 0; });
  device().launch(pair_sorter<int16_t, bool>(), keys, flags);
  check_each(flags, [](int i) { return i == 2; });
}

TEST_CASE("sort takes views, and a length that the device has found") {
  auto rows = filled<int16_t, 2>({2, 6}, [](int i) { return i < 6 ? (i * 5) % 6 : i; });
  auto picked = buffer_of<int16_t>({9, 1, 8, 2, 7, 3});
  run(
      [](In<int> list, Mut<int16_t, 2> m, Mut<int16_t> x) {
        algorithm::sort_by_key(m[0].slice(0, list[0]), m[1].slice(0, list[0]));
        algorithm::sort(x.through(list));
      },
      buffer_of({4, 0, 2}), rows, picked);
  check_equal(rows, {0, 3, 4, 5, 2, 1, 6, 9, 8, 7, 10, 11});
  check_equal(picked, {8, 1, 9, 2, 7, 3});
}

TEST_CASE("sort waives nothing of the user's, and says what is wrong") {
  const Kernel listed("k", [](In<int> list, Mut<uint8_t> x) { algorithm::sort(x.through(list)); });
  fails<BorrowError>(listed, buffer_of({1, 0, 1}), Buffer<uint8_t>(2)).mentions({"duplicate"});
  fails(pair_sorter<int16_t, int>(), Buffer<int16_t>(3), Buffer<int>(2))
      .mentions({"as many values as keys", "sort.cpp"});
  refused<BuildError>([](Mut<uint8_t, 2> m) {
    parallel_for(m.extent(0), [&](Index r) { algorithm::sort(m[r]); });
  }).mentions({"algorithm::sort", "serial_for"});
}

TEST_CASE("lower_bound searches in the order of sort") {
  const Kernel kernel("search", [](In<float> sorted, In<float> keys, Mut<int64_t> places) {
    parallel_for(keys.size(), [&](Index i) { places[i] = algorithm::lower_bound(sorted, keys[i]); });
  });
  const std::vector<float> keys = arbitrary<float>(200);
  for (const int size : {0, 1, 2, 200, 1001}) {
    std::vector<float> sorted = arbitrary<float>(size);
    std::ranges::sort(sorted, comes_before<float>);
    Buffer<int64_t> places(keys.size());
    device().launch(kernel, Buffer<float>(sorted), Buffer<float>(keys), places);
    check_each(places, [&](int i) {
      return std::ranges::lower_bound(sorted, keys[i], comes_before<float>) - sorted.begin();
    });
  }
}

TEST_CASE("top_k gives the largest first, and the earlier of equals") {
  const Kernel kernel("top", [](In<half> x, Mut<half> values, Mut<int64_t> positions) {
    algorithm::top_k(x, values, positions);
  });
  const auto check = [&](const std::vector<half>& x, int k) {
    CAPTURE(x.size());
    CAPTURE(k);
    Buffer<half> values(k);
    Buffer<int64_t> positions(k);
    device().launch(kernel, Buffer<half>(x), values, positions);
    std::vector<int> order = tabulate<int>(x.size(), std::identity());
    std::ranges::stable_sort(order, [&](int a, int b) { return comes_before(x[b], x[a]); });
    check_each(positions, [&](int i) { return order[i]; });
    check_each(values, [&](int i) { return x[order[i]]; });
  };
  check({}, 0);
  check(arbitrary<half>(1), 1);
  check(arbitrary<half>(60), 60);
  const int size = on_gpu() ? 200'000 : 20'000;
  check(tabulate<half>(size, [](int i) { return i % 1061 == 5 ? 100 + noise(i) : noise(i); }), 10);
  check(arbitrary<half>(1500), 1025);
  if (!on_simulator() && !on_check()) {
    for (const int k : {1, 100, 1024}) check(arbitrary<half>(size), k);
    check(std::vector<half>(size), 100);
    check(tabulate<half>(size, [](int i) { return i / 64; }), 100);
  }
  fails(kernel, Buffer<half>(2), Buffer<half>(3), Buffer<int64_t>(3)).mentions({"more elements than"});
}

TEST_CASE("sort and copy_if on more than 2^31 elements" * doctest::test_suite("large") *
          doctest::skip(!on_gpu())) {
  constexpr int64_t count = (int64_t{1} << 31) + 12'345;
  const Kernel kernel("large", [](Mut<uint16_t> keys, Mut<uint16_t> kept, Mut<int64_t> results) {
    const Index n = keys.size();
    const auto key_at = [](const Index& i) { return cast<uint16_t>(i * 40'503 >> 7); };
    parallel_for(n, [&](Index i) { keys[i] = key_at(i); });
    algorithm::sort(keys);
    Sum<int64_t> disorder, change, lost;
    parallel_for(n, [&](Index i) {
      const Index now = keys[i], before = key_at(i);
      disorder += cast<int64_t>(keys.get_or(i - 1, 0) > now);
      change += now * now - before * before;
    });
    const Index zeros = algorithm::lower_bound(keys, 1);
    const Index size = algorithm::copy_if(keys, kept, [](Val<uint16_t> key) { return key != 0; });
    parallel_for(
        n, [&](Index i) { when(i < size, [&] { lost += cast<int64_t>(kept[i] != keys[i + zeros]); }); });
    results[0] = disorder.value();
    results[1] = change.value();
    results[2] = lost.value();
    results[3] = size + zeros;
  });
  Buffer<int64_t> results(4);
  device().launch(kernel, Buffer<uint16_t>(count + 100'000), Buffer<uint16_t>(count + 100'000), results);
  check_equal(results, {0, 0, 0, count + 100'000});
}
