// A Local outside all parallel loops, and scans that join their neighbours or stand in an item.
#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

TEST_CASE("scratch takes its extents from each launch, and starts as zero in each") {
  const Kernel kernel("reverse", [](Index repeats, Mut<int> y) {
    const Index n = y.size();
    Local<int> copy(n), unwritten(n + repeats);
    Local<int, 2> table(repeats, n);
    parallel_for(n, [&](Index i) { copy[i] = y[i]; });
    parallel_for(table.shape(), [&](Index r, Index i) { table(r, i) += copy[n - 1 - i]; });
    parallel_for(n, [&](Index i) {
      Sum<int> total;
      serial_for(repeats, [&](Index r) { total += table(r, i); });
      y[i] = total.value() + unwritten[i + 1];
    });
  });
  for (const int n : {5, 3000, 0, 700}) {
    auto y = counting(n);
    device().launch(kernel, int64_t{3}, y);
    check_each(y, [&](int i) { return 3 * (n - 1 - i); });
  }
}

TEST_CASE("scratch in a serial loop starts as zero in each round, and takes atomics") {
  const auto keys = filled<int>(500, [](int i) { return i % 7; });
  Buffer<int> most(3);
  run(
      [](In<int> x, Mut<int> y) {
        serial_for(y.size(), [&](Index round) {
          Local<int> bins(7);
          parallel_for(x.size() - round, [&](Index i) { atomic_add(bins[x[i]], 1); });
          y[round] = bins[2];
        });
      },
      keys, most);
  check_equal(most, {72, 71, 71});
}

TEST_CASE("scratch that stays within an item of joined loops gives the same values either way") {
  const Kernel kernel("chain", [](In<int> x, Mut<int> y, Mut<int, 0> last) {
    Local<int> a(x.size()), b(x.size());
    parallel_for(x.size(), [&](Index i) { a[i] = 2 * x[i]; });
    parallel_for(x.size(), [&](Index i) {
      when(x[i] > 0, [&] { b[i] = a[i]; });
      serial_for(2, [&](Index) { a[i] += b[i]; });
    });
    parallel_for(x.size(), [&](Index i) { y[i] = a[i] + b[i]; });
    last() = a[x.size() - 1];
  });
  const auto x = filled<int>(1000, [](int i) { return i == 999 ? 7 : noise(i); });
  for (const Fusion fusion : {Fusion::fused, Fusion::separate}) {
    Buffer<int> y(1000);
    Buffer<int, 0> last;
    device().launch(kernel.with({.fusion = fusion}), x, y, last);
    check_each(y, [](int i) { return i == 999 ? 56 : noise(i) * (noise(i) > 0 ? 8 : 2); });
    CHECK(last.read()() == 42);
  }
}

TEST_CASE("a copy of scratch has the values of its time") {
  auto y = counting(300);
  run(
      [](Mut<int> out) {
        Local<int> first(out.size());
        parallel_for(out.size(), [&](Index i) { first[i] = out[i]; });
        const Local<int> second = first;
        parallel_for(out.size(), [&](Index i) { first[i] = -1; });
        parallel_for(out.size(), [&](Index i) { out[i] = second[out.size() - 1 - i] + first[0]; });
      },
      y);
  check_each(y, [](int i) { return 298 - i; });
}

TEST_CASE("a graph keeps its scratch when a later launch needs more") {
  const Kernel reverse("reverse", [](Mut<int> y) {
    Local<int> copy(y.size());
    parallel_for(y.size(), [&](Index i) { copy[i] = y[i]; });
    parallel_for(y.size(), [&](Index i) { y[i] = copy[y.size() - 1 - i]; });
  });
  auto small = counting(10), large = counting(20'000);
  const Graph graph = device().record([&] { device().launch(reverse, small); });
  device().launch(graph);
  device().launch(reverse, large);
  device().launch(graph);
  check_each(small, std::identity());
  check_each(large, [](int i) { return 19'999 - i; });
}

TEST_CASE("scratch is checked as a Mut is") {
  refused([](Index n) {
    Local<int> scratch(n);
    parallel_for(n, [&](Index i) { scratch[i] = scratch[i + 1]; });
  }).mentions({"the Local declared at"});
  refused<BuildError>([](In<int> sizes) { Local<int> scratch(sizes[0]); }).mentions({"launched", "slice"});

  const Kernel kernel("k", [](Index rows, Index columns, Mut<int, 0> y) {
    Local<int, 2> scratch(rows, columns);
    y() = scratch(y() + 1, y() + 1);
  });
  Buffer<int, 0> y;
  fails(kernel, int64_t{-2}, int64_t{-2}, y).mentions({"negative extent", "scratch.cpp"});
  fails(kernel, int64_t{1} << 32, int64_t{1} << 32, y).mentions({"2^48"});
  fails(kernel, int64_t{2}, int64_t{1}, y).mentions({"out of range", "the Local declared at"});
}

TEST_CASE("a scan joins the loops that make its terms and use its sums") {
  const Kernel kernel("weights", [](In<int> x, Mut<int> y, Mut<int> results) {
    const Index n = x.size();
    Local<int> flags(n), sums(n);
    Sum<int> total;
    Max<int> highest;
    parallel_for(n, [&](Index i) {
      flags[i] = cast<int>(x[i] > 0);
      sums[i] = x[i];
      total += x[i];
    });
    exclusive_scan(flags, flags);
    parallel_for(n, [&](Index i) { y[i] = flags[i]; });
    inclusive_scan(sums, sums);
    parallel_for(n, [&](Index i) { highest.add(sums[i]); });
    results[0] = total.value();
    results[1] = highest.value();
    results[2] = flags.get_or(n - 1, -1);
  });
  for (const int n : {0, 1, 4097, 40'000}) {
    std::vector<int> counts, results{0, INT32_MIN, -1};
    for (int i = 0, count = 0; i < n; count += noise(i++) > 0 ? 1 : 0) {
      counts.push_back(results[2] = count);
      results[1] = std::max(results[1], results[0] += noise(i));
    }
    Buffer<int> y(n), found(3);
    device().launch(kernel, filled<int>(n, noise), y, found);
    check_equal(y, counts);
    check_equal(found, results);
  }
}

TEST_CASE("a scan stays apart from loops that reach other items' elements") {
  auto y = filled<int>(5000, [](int) { return 1; });
  run(
      [](Mut<int> x) {
        Local<int> sums(x.size());
        parallel_for(x.size(), [&](Index i) { x[i] *= 2; });
        inclusive_scan(x, sums);
        parallel_for(x.size(), [&](Index i) { x[i] = sums[x.size() - 1 - i]; });
      },
      y);
  check_each(y, [](int i) { return 2 * (5000 - i); });
}

TEST_CASE("scratch may be a list, which is whole before it is tested") {
  const Kernel kernel("spread", [](In<int> steps, Mut<int> y) {
    Local<int> places(steps.size());
    inclusive_scan(steps, places);
    parallel_for(steps.size(), [&](Index i) { y.through(places)[i] = cast<int>(i); });
  });
  for (const int n : {3, 5000}) {
    Buffer<int> y(2 * n + 1);
    device().launch(kernel, filled<int>(n, [](int) { return 2; }), y);
    check_each(y, [](int i) { return i > 0 && i % 2 == 0 ? i / 2 - 1 : 0; });
    fails<BorrowError>(kernel, filled<int>(n, [&](int i) { return i < n - 1 ? 2 : 0; }), y)
        .mentions({"duplicate"});
  }
}

TEST_CASE("a scan in scratch places a filter's results, and rows whose counts the device tests") {
  const Kernel filter("filter", [](In<int> x, Mut<int> out) {
    Local<int> keep(x.size()), at(x.size());
    parallel_for(x.size(), [&](Index i) { keep[i] = cast<int>(x[i] % 2 == 1); });
    exclusive_scan(keep, at);
    parallel_for(x.size(), [&](Index i) { when(keep[i] != 0, [&] { out[at[i]] = x[i]; }); });
  });
  Buffer<int> y(2500);
  device().launch(filter, counting(5001), y);
  check_each(y, [](int i) { return 2 * i + 1; });
  // With room for every item the launch settles the check of `out`, and with one element less it must not.
  const auto odd = filled<int>(600, [](int i) { return 2 * i + 1; });
  Buffer<int> all(600);
  device().launch(filter, odd, all);
  check_equal(all, odd.to_vector());
  fails(filter, odd, Buffer<int>(599)).mentions({"index 599"});

  const Kernel pick("pick", [](In<int> counts, Mut<int> out) {
    Local<int> at(counts.size());
    exclusive_scan(counts, at);
    parallel_for(counts.size(), [&](Index i) { when(counts[i] > 0, [&] { out[at[i]] = counts[i]; }); });
  });
  Buffer<int> z(4);
  device().launch(pick, buffer_of({2, 0, 1, 1}), z);
  check_equal(z, {2, 0, 1, 1});
  fails<BorrowError>(pick, buffer_of({1, -1, 1, 1}), z).mentions({"race", "scan"});
}

TEST_CASE("a count of flags may subscript a buffer that is shorter than the scan") {
  Buffer<int> y(100);
  run(
      [](In<int> names, Mut<int> out) {
        Local<int> starts(out.size()), number(out.size());
        parallel_for(out.size(), [&](Index i) { starts[i] = cast<int>(i % 50 == 49); });
        exclusive_scan(starts, number);
        parallel_for(out.size(), [&](Index i) { out[i] = names[number[i]]; });
      },
      buffer_of({7, 9}), y);
  check_each(y, [](int i) { return i < 50 ? 7 : 9; });
}

TEST_CASE("a scan in an item runs along its row") {
  const auto x = filled<int8_t, 2>({5, 300}, [](int i) { return i / 300; });
  Buffer<int, 2> before({5, 300});
  auto through = filled<float, 2>({5, 300}, [](int) { return 0.5; });
  run(
      [](In<int8_t, 2> in, Mut<int, 2> out, Mut<float, 2> both) {
        parallel_for(in.extent(0), [&](Index r) { exclusive_scan(in[r], out[r]); });
        parallel_groups(1, 5, [&](Group group, Index) {
          group.each([&](Index r) { inclusive_scan(both[r], both[r]); });
        });
      },
      x, before, through);
  check_each(before, [](int i) { return i / 300 * (i % 300); });
  check_each(through, [](int i) { return 0.5 * (i % 300 + 1); });
  refused([](In<int> in, Mut<int> out) {
    parallel_for(3, [&](Index) { inclusive_scan(in, out); });
  }).mentions({"race"});
}

TEST_CASE("one side of a branch does not see what the other stores in scratch") {
  Buffer<int> y(100);
  run(
      [](In<int> x, Mut<int> out) {
        Local<int> held(x.size());
        parallel_for(x.size(), [&](Index i) {
          held[i] = x[i];
          when(x[i] > 0, [&] { held[i] = 1; }).otherwise([&] { out[i] = held[i]; });
        });
      },
      filled<int>(100, noise), y);
  check_each(y, [](int i) { return std::min(noise(i), 0); });
}

TEST_CASE("serial code finds one small member in a copy of scratch of structs") {
  struct Entry {
    double weight;
    int16_t first, second;
  };
  Buffer<int16_t, 0> found;
  run(
      [](Index n, Mut<int16_t, 0> y) {
        Local<Entry> entries(n);
        parallel_for(n, [&](Index i) { entries[i].field(&Entry::second) = cast<int16_t>(i + 1); });
        const Local<Entry> copy = entries;
        y() = copy[7].field(&Entry::second);
      },
      int64_t{100}, found);
  CHECK(found.read()() == 8);
}

TEST_CASE("a filter leaves no gap where a fused product and sum would turn its flags") {
  // The product is rounded down to `-offset`, unless the sum is fused with it.
  constexpr int n = 40'000;
  constexpr float factor = 1 + 0x1p-12F, offset = -(1 + 0x1p-11F);
  Buffer<int> flags(n), kept(n);
  run(
      [](In<float> x, Val<float> a, Val<float> b, Mut<float> products, Mut<int> keep, Mut<int> out) {
        Local<int> at(keep.size());
        parallel_for(keep.size(), [&](Index i) {
          const Val<float> product = a * x[i];
          products[i] = product;
          keep[i] = cast<int>(product + b > 0);
        });
        exclusive_scan(keep, at);
        parallel_for(keep.size(), [&](Index i) { when(keep[i] != 0, [&] { out[at[i]] = cast<int>(i); }); });
      },
      filled<float>(n, [](int i) { return i % 2 == 0 ? 2 : factor; }), factor, offset, Buffer<float>(n),
      flags, kept);
  std::vector<int> expected = tabulate<int>(n, std::identity());
  std::erase_if(expected, [chosen = flags.to_vector()](int i) { return chosen[i] == 0; });
  expected.resize(n);
  check_equal(kept, expected);
}

TEST_CASE("a loop runs although nothing uses the scan that it is joined with") {
  Buffer<int> y(100);
  run(
      [](In<int> x, Mut<int> out) {
        Local<int> unused(x.size());
        exclusive_scan(x, unused);
        parallel_for(x.size(), [&](Index i) { out[i] = x[i]; });
      },
      filled<int>(100, noise), y);
  check_each(y, noise);
}
