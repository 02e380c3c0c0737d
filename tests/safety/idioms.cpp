// Loops that are free of races although their subscripts pin nothing, or overlap: what is accepted, and the
// near misses that are not.
#include "support/test.hpp"

TEST_SUITE_BEGIN("safety");

namespace {

using Matrix = const Mut<int, 2>&;
using Guard = std::function<Val<bool>(const Index& i, const Index& j, const Val<int>& colour)>;

/// Each chosen point becomes the sum of its neighbours along the axes, and perhaps the diagonals.
Kernel sweep(const Guard& chosen, bool diagonals = false) {
  return Kernel("sweep", [&](Mut<int, 2> u, Val<int> colour) {
    parallel_for({Range(1, u.extent(0) - 1), Range(1, u.extent(1) - 1)}, [&](Index i, Index j) {
      when(chosen(i, j, colour), [&] {
        u(i, j) = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1);
        if (diagonals) u(i, j) += u(i - 1, j - 1) + u(i + 1, j - 1);
      });
    });
  });
}

void check_sweep(const Kernel& kernel, const std::function<bool(int, int)>& chosen, bool diagonals = false) {
  constexpr int n = 11;
  auto u = filled<int, 2>({n, n}, noise);
  device().launch(kernel, u, 1);
  check_each(u, [&](int at) {
    const int i = at / n, j = at % n;
    if (i % (n - 1) == 0 || j % (n - 1) == 0 || !chosen(i, j)) return noise(at);
    return noise(at - n) + noise(at + n) + noise(at - 1) + noise(at + 1) +
           (diagonals ? noise(at - n - 1) + noise(at + n - 1) : 0);
  });
}

Kernel on_matrix(const std::function<void(Matrix, const Index&)>& body) {
  return Kernel("rows", [&](Mut<int, 2> m) { parallel_for(m.extent(0), [&](Index i) { body(m, i); }); });
}

using Append = std::function<void(const Val<int>& x, const Mut<int>& count, const Mut<int>& out)>;

Kernel appending(const Append& body) {
  return Kernel("append", {.names = {"x", "count", "out"}}, [&](In<int> x, Mut<int> count, Mut<int> out) {
    parallel_for(x.size(), [&](Index i) { body(x[i], count, out); });
  });
}

std::vector<int> sorted(const Buffer<int>& buffer) {
  std::vector<int> values = buffer.to_vector();
  std::ranges::sort(values);
  return values;
}

using Filter =
    std::function<void(const In<int>& x, const Mut<int>& flags, const Mut<int>& at, const Mut<int>& out)>;

Kernel filtering(const Filter& body) {
  return Kernel("filter", {.names = {"x", "flags", "at", "out"}},
                [&](In<int> x, Mut<int> flags, Mut<int> at, Mut<int> out) { body(x, flags, at, out); });
}

void flag_positives(const In<int>& x, const Mut<int>& flags) {
  parallel_for(x.size(), [&](Index i) { flags[i] = cast<int>(x[i] > 0); });
}

void check_filter(const Filter& body, Where where = Where::current()) {
  constexpr int n = 300;
  std::vector<int> kept;
  std::ranges::copy_if(tabulate<int>(n, noise), std::back_inserter(kept), [](int x) { return x > 0; });
  Buffer<int> out(kept.size());
  device().launch(filtering(body), filled<int>({n}, noise), Buffer<int>(n + 1), Buffer<int>(n + 1), out);
  check_equal(out, kept, where);
}

}  // namespace

TEST_CASE("a guard on a remainder keeps the colours of a sweep apart") {
  const auto odd = [](int i, int j) { return (i + j) % 2 == 1; };
  check_sweep(sweep([](Index i, Index j, Val<int> c) { return (i + j) % 2 == c; }), odd);
  check_sweep(sweep([](Index i, Index j, Val<int> c) { return (i + 2 * j) % 3 == c; }),
              [](int i, int j) { return (i + 2 * j) % 3 == 1; });
  check_sweep(
      sweep([](Index i, Index j, Val<int> c) { return i % 2 + 2 * (j % 2) == c; }, true),
      [](int i, int j) { return i % 2 == 1 && j % 2 == 0; }, true);
  sweep([](Index i, Index j, Val<int> c) { return ((i + j) & 1) == c; });
  sweep([](Index i, Index j, Val<int> c) { return ((i ^ j) & 1) == c; });
  sweep([](Index i, Index j, Val<int> c) { return (i + j + c) % 2 != 0; });
  sweep([](Index i, Index j, Val<int> c) { return (cast<int>(i) + cast<int>(j) + c) % 2 == 0; });
  sweep([](Index i, Index j, Val<int> c) { return (i % 2 == j % 2) == (c == 0); });
  sweep([](Index i, Index j, Val<int> c) { return (i - j) % 3 == c && i > 2; });
}

TEST_CASE("a guard that lets neighbours through is refused") {
  const auto check_racy = [](const Guard& guard, bool diagonals = false) {
    throws<BorrowError>([&] { sweep(guard, diagonals); }).mentions({"another item may write"});
  };
  check_racy([](Index i, Index j, Val<int> c) { return (i + j) % 2 == c; }, true);
  check_racy([](Index i, Index j, Val<int> c) { return (i + 2 * j) % 2 == c; });
  check_racy([](Index i, Index j, Val<int> c) { return (i + j) % 3 != c; });
  check_racy([](Index i, Index j, Val<int> c) { return (i + j) % 2 != c; });
  check_racy([](Index i, Index j, Val<int> c) { return ((i + j) & 2) == c; });
  check_racy([](Index i, Index j, Val<int> c) { return (i + j) % 2 == c || i == 3; });
  // 255 and 256 both wrap around to multiples of 3.
  check_racy([](Index i, Index j, Val<int>) { return cast<uint8_t>(i + j) % 3 == 0; });
  // Items may round their own copies of a multiply-add apart, and so disagree on the colour.
  refused([](In<float> x, Mut<int> y) {
    parallel_for(y.size(),
                 [&](Index i) { when((i % 2 == 0) == (x[0] * x[1] + x[2] > 0), [&] { y[i] = y[i + 1]; }); });
  });
  refused([](Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { when(i % 3 == 0, [&] { y[i] = y[i + 3]; }); });
  });
}

TEST_CASE("colours may come from a loop's bounds, a subscript, an else or a Const") {
  const auto odd = [](int i, int j) { return (i + j) % 2 == 1; };
  const auto relax = [](Matrix u, const Index& i, const Index& j) {
    u(i, j) = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1);
  };
  check_sweep(Kernel("bounds",
                     [&](Mut<int, 2> u, Val<int> c) {
                       parallel_for(Range(1, u.extent(0) - 1), [&](Index i) {
                         serial_for(Range(1 + ((i + c + 1) & 1), u.extent(1) - 1, 2),
                                    [&](Index j) { relax(u, i, j); });
                       });
                     }),
              odd);
  check_sweep(Kernel("modulus",
                     [&](Mut<int, 2> u, Const<int> c) {
                       parallel_for({Range(1, u.extent(0) - 1), Range(1, u.extent(1) - 1)},
                                    [&](Index i, Index j) {
                                      when((i + j) % (c + 1) != c, [] {}).otherwise([&] { relax(u, i, j); });
                                    });
                     }),
              odd);
  Kernel("halved", [&](Mut<int, 2> u, Val<int> c) {
    parallel_for({u.extent(0), u.extent(1) / 2},
                 [&](Index i, Index k) { relax(u, i, 2 * k + ((i + c) & 1)); });
  });
  Kernel("cube", [](Mut<int, 3> u, Val<int> c) {
    parallel_for(u.shape(), [&](Index i, Index j, Index k) {
      when((i + j + k) % 2 == c, [&] { u(i, j, k) = u(max(i - 1, 0), j, k) + u.get_or({i, j, k + 1}, 0); });
    });
  });
}

TEST_CASE("bounds and comparisons keep a triangle apart from its mirror image") {
  auto m = counting<int, 2>({40, 40});
  device().launch(on_matrix([](Matrix r, Index i) {
                    serial_for(i + 1, [&](Index j) {
                      const Val<int> lower = r(i, j);
                      r(i, j) = r(j, i);
                      r(j, i) = lower;
                    });
                  }),
                  m);
  check_each(m, [](int at) { return at % 40 * 40 + at / 40; });
  run(
      [](Mut<int, 2> r) {
        parallel_for(r.shape(), [&](Index i, Index j) { when(j <= i, [&] { r(i, j) = r(j, i); }); });
      },
      m);
  check_each(m, [](int at) { return std::max(at % 40, at / 40) * 40 + std::min(at % 40, at / 40); });
  on_matrix([](Matrix r, Index i) {
    parallel_for(Range(i + 1, r.extent(1)), [&](Index j) { r(i, j) = r(j, i); });
  });

  throws<BorrowError>(
      [] { on_matrix([](Matrix r, Index i) { serial_for(i + 2, [&](Index j) { r(i, j) = r(j, i); }); }); });
  throws<BorrowError>(
      [] { on_matrix([](Matrix r, Index i) { serial_for(i, [&](Index j) { r(i, j) = r(j, j / 2); }); }); });
}

TEST_CASE("a guard may single out one item, and a bound may keep a flat subscript in its row") {
  Buffer<int> y(3), z(8);
  run(
      [](Mut<int> last, Mut<int> flat) {
        parallel_groups(3, 32, [&](Group group, Index g) {
          group.each([&](Index t) { when(t == 31, [&] { last[g] = cast<int>(t + g); }); });
        });
        parallel_for({2, 4}, [&](Index i, Index j) { flat[4 * i + j] = cast<int>(i - j); });
      },
      y, z);
  check_equal(y, {31, 32, 33});
  check_equal(z, {0, -1, -2, -3, 1, 0, -1, -2});
  refused(
      [](Mut<int> flat) { parallel_for({2, 5}, [&](Index i, Index j) { flat[4 * i + j] = cast<int>(i); }); });
}

TEST_CASE("tickets give each item slots of its own") {
  constexpr int n = 500;
  const auto check_append = [&](const Append& body, const std::function<int(int)>& copies) {
    std::vector<int> expected;
    for (int x = 0; x < n; ++x) expected.insert(expected.end(), static_cast<std::size_t>(copies(x)), x);
    Buffer<int> count(2), out(expected.size());
    device().launch(appending(body), counting(n), count, out);
    CHECK(count.read()[0] == std::ssize(expected));
    check_equal(sorted(out), expected);
  };
  check_append(
      [](Val<int> x, Mut<int> count, Mut<int> out) {
        when(x % 3 == 0, [&] { out[atomic_add(count[0], 1)] = x; }).otherwise([&] {
          atomic_sub(count[1], 1);
        });
      },
      [](int x) { return x % 3 == 0; });
  check_append(
      [](Val<int> x, Mut<int> count, Mut<int> out) {
        const auto t = atomic_add(count[0], 2);
        out[t] = x;
        out[t + 1] = out[t];
      },
      [](int) { return 2; });
  check_append(
      [](Val<int> x, Mut<int> count, Mut<int> out) {
        const auto t = atomic_add(count[0], x % 4);
        parallel_for(x % 4, [&](Index k) { out[t + k] = x; });
        serial_for(x % 2,
                   [&](Index) { out[out.size() - 1 - (out.size() - 1 - atomic_add(count[0], 1))] = x; });
      },
      [](int x) { return x % 4 + x % 2; });
}

TEST_CASE("each bin may have a counter of its own") {
  Buffer<int> count(4);
  Buffer<int, 2> bins({4, 50});
  run(
      [](In<int> x, Mut<int> filled, Mut<int, 2> out) {
        parallel_for(x.size(), [&](Index i) { out(x[i] % 4, atomic_add(filled[x[i] % 4], 1)) = x[i]; });
      },
      counting(200), count, bins);
  std::vector<int> values = bins.to_vector();
  for (auto row = values.begin(); row != values.end(); row += 50) std::sort(row, row + 50);
  check_equal(values, tabulate<int>(200, [](int at) { return at % 50 * 4 + at / 50; }));
}

TEST_CASE("tickets that could repeat are refused") {
  const auto check_racy = [](const Append& body, const std::string& cause) {
    throws<BorrowError>([&] { appending(body); }).mentions({"\"out\"", cause});
  };
  check_racy(
      [](Val<int> x, Mut<int> count, Mut<int> out) {
        when(x > 0, [&] { out[atomic_add(count[0], 1)] = x; }).otherwise([&] { atomic_sub(count[0], 1); });
      },
      "may lower it");
  check_racy([](Val<int> x, Mut<int> count, Mut<int> out) { out[atomic_max(count[0], x)] = x; },
             "may lower it");
  check_racy([](Val<int> x, Mut<int> count, Mut<int> out) { out[atomic_add(count[0], x)] = x; },
             "as many as");
  check_racy([](Val<int> x, Mut<int> count, Mut<int> out) { out[atomic_add(count[x], 1)] = x; },
             "through(list)");
  check_racy([](Val<int> x, Mut<int> count, Mut<int> out) { out[atomic_add(count[0], 1) / 2] = x; },
             "atomic_add(count[0], 1)");
  check_racy(
      [](Val<int> x, Mut<int> count, Mut<int> out) { out[cast<uint8_t>(atomic_add(count[0], 1))] = x; },
      "pins");
  check_racy([](Val<int>, Mut<int> count, Mut<int> out) { out[atomic_add(count[0], 1)] = out[0]; },
             "second buffer");
  check_racy(
      [](Val<int> x, Mut<int> count, Mut<int> out) {
        const auto t = atomic_add(count[0], 1);
        out[t] = x;
        out[t + 1] = x;
      },
      "as many as");
  check_racy(
      [](Val<int> x, Mut<int> count, Mut<int> out) {
        out[atomic_add(count[0], 1)] = x;
        out[atomic_add(count[1], 1)] = x;
      },
      "one counter");
  check_racy(
      [](Val<int> x, Mut<int>, Mut<int> out) {
        Local<int> own(1);
        out[atomic_add(own[0], 1)] = x;
      },
      "pins");
}

TEST_CASE("a counter that would fall or wrap around is a fault, and no ticket is given twice") {
  const Kernel kernel = appending([](Val<int> x, Mut<int> count, Mut<int> out) {
    const auto t = atomic_add(count[0], x);
    when(x != 0 && out.contains(t), [&] { out[t] += 1; });
  });
  // A subgroup's worth of the large amounts would take the counter all the way round in one step.
  for (const std::vector<int>& amounts : {std::vector{1, -1, 1}, std::vector(200, 1 << 29)}) {
    Buffer<int> out(2);
    fails(kernel, buffer_of(amounts), Buffer<int>(1), out).mentions({"\"count\" counts tickets", "int64"});
    CHECK(out.read()[0] == 1);
  }
  for (const int start : {-1, INT32_MAX - 2}) {
    Buffer<int> out(2);
    fails(kernel, buffer_of({1, 1, 1}), buffer_of({start}), out).mentions({"counts tickets"});
  }
}

TEST_CASE("large and small amounts may share a counter") {
  const auto amount = [](int i) { return i % 3 == 0 ? 2000 : 1; };
  constexpr int n = 90, total = n / 3 * 2002;
  Buffer<int> count(1), out(total);
  device().launch(appending([](Val<int> x, Mut<int> counter, Mut<int> starts) {
                    const auto t = atomic_add(counter[0], x);
                    when(x > 0, [&] { starts[t] = x; });
                  }),
                  filled<int>({n}, amount), count, out);
  CHECK(count.read()[0] == total);
  const std::vector<int> starts = out.to_vector();
  int tickets = 0;
  for (std::size_t at = 0; at < total && starts[at] > 0; at += static_cast<std::size_t>(starts[at]))
    ++tickets;
  CHECK(tickets == n);
}

TEST_CASE("a ticket may place a whole struct, and may come from a group's own counter") {
  struct Hit {
    int id;
    float at[2];
  };
  std::vector<Hit> hits(70), kept(35);
  for (int i = 0; i < 70; ++i) hits[static_cast<std::size_t>(i)] = {i, {static_cast<float>(i), 1}};
  run(
      [](In<Hit> all, Mut<uint64_t> count, Mut<Hit> out) {
        parallel_for(all.size(), [&](Index i) {
          when(i % 2 == 0, [&] { out[cast<int64_t>(atomic_add(count[0], 1))] = all[i]; });
        });
      },
      hits, Buffer<uint64_t>(1), kept);
  std::ranges::sort(kept, {}, &Hit::id);
  for (std::size_t k = 0; k < kept.size(); ++k) CHECK(kept[k].at[0] == static_cast<float>(2 * k));

  Buffer<int> odd(32);
  run(
      [](Mut<int> out) {
        parallel_groups(2, 32, [&](Group group, Index g) {
          Shared<int> count(1);
          group.each([&](Index t) {
            when(t % 2 == 1, [&] { out.chunks(16)(g, atomic_add(count[0], 1)) = cast<int>(32 * g + t); });
          });
        });
      },
      odd);
  check_equal(sorted(odd), tabulate<int>(32, [](int k) { return 2 * k + 1; }));
}

TEST_CASE("a loop with too many accesses to compare is refused, unless they store one value") {
  throws<BorrowError>([] {
    appending([](Val<int> x, Mut<int> count, Mut<int> out) {
      const auto t = atomic_add(count[0], 300);
      for (int k = 0; k < 300; ++k) out[t + k] = x;
    });
  }).mentions({"2500 pairs", "serial_for"});
  appending([](Val<int> x, Mut<int> count, Mut<int> out) {
    const auto t = atomic_add(count[0], 300);
    serial_for(300, [&](Index k) { out[t + k] = x; });
  });
  appending([](Val<int> x, Mut<int>, Mut<int> out) {
    for (int k = 0; k < 300; ++k) out[x + k] = 1;
  });
}

TEST_CASE_TEMPLATE("items may meet where they store one value", T, bool, uint8_t, half, double) {
  Buffer<T> seen(5);
  Buffer<int> found(3);
  run(
      [](In<int> ids, Val<int> stamp, Mut<T> marks, Mut<int> any) {
        parallel_for(ids.size(), [&](Index i) {
          marks[ids[i]] = cast<T>(stamp);
          when(ids[i] == 3, [&] { any[0] = stamp; });
          when(ids[i] == 4, [&] { any[1] = 2; });
          serial_for(ids[i], [&](Index) { any[2] = 3; });
        });
      },
      filled<int>({300}, [](int i) { return 1 + i % 2 * 2; }), 1, seen, found);
  const auto marks = seen.read();
  for (std::size_t k = 0; k < 5; ++k) CHECK(static_cast<double>(marks[k]) == static_cast<double>(k % 2));
  check_equal(found, {1, 0, 3});
}

TEST_CASE("an item sees the one value that its inner items have stored") {
  Buffer<int> any(3), copy(3);
  const Kernel kernel("any", [](In<int, 2> x, Mut<int> flag, Mut<int> seen) {
    parallel_for(x.extent(0), [&](Index r) {
      parallel_for(x.extent(1), [&](Index k) { when(x(r, k) > 150, [&] { flag[r] = cast<int>(r); }); });
      seen[r] = flag[r];
    });
  });
  device().launch(kernel.with({.team = 64}), counting<int, 2>({3, 100}), any, copy);
  check_equal(copy, {0, 1, 2});
}

TEST_CASE("stores that differ, or that something reads, may not meet") {
  refused([](In<int> ids, Mut<int> y) {
    parallel_for(ids.size(),
                 [&](Index i) { when(i < 5, [&] { y[ids[i]] = 1; }).otherwise([&] { y[ids[i]] = 2; }); });
  }).mentions({"separate loops"});
  refused([](In<int> ids, Mut<int> y) {
    parallel_for(ids.size(), [&](Index i) { y[ids[i]] = select(i < 5, 1, 2); });
  });
  refused([](In<int> ids, Mut<int> y) {
    parallel_for(ids.size(), [&](Index i) { when(y[ids[i]] == 0, [&] { y[ids[i]] = 1; }); });
  });
  refused([](Mut<int> y) {
    parallel_for(4, [&](Index r) { parallel_for(4, [&](Index) { y[0] = cast<int>(r); }); });
  });
}

TEST_CASE("a scan of flags gives each flagged item a place") {
  check_filter([](auto x, auto flags, auto at, auto out) {
    flag_positives(x, flags);
    exclusive_scan(flags, at);
    parallel_for(x.size(), [&](Index i) { when(flags[i] != 0, [&] { out[at[i]] = x[i]; }); });
  });
  check_filter([](auto x, auto, auto at, auto out) {
    parallel_for(x.size(), [&](Index i) { at[i] = select(x[i] > 0, 1, 0); });
    inclusive_scan(at, at);
    parallel_for(x.size(),
                 [&](Index i) { when(x[i] <= 0, [] {}).otherwise([&] { out[at[i] - 1] = x[i]; }); });
  });
  check_filter([](auto x, auto, auto at, auto out) {
    flag_positives(x, at);
    exclusive_scan(at, at);
    parallel_for(x.size(), [&](Index i) { when(at[i + 1] != at[i], [&] { out[at[i]] = x[i]; }); });
  });
  Buffer<float> out(2);
  run(
      [](In<float> x, Val<float> limit, Mut<int64_t> at, Mut<float> kept) {
        const auto passes = [&](Index i) { return abs(x[i]) * x[i] > limit / 2 && i != 0; };
        parallel_for(x.size(), [&](Index i) { at[i] = cast<int64_t>(passes(i)); });
        exclusive_scan(at, at);
        parallel_for(x.size(), [&](Index i) { when(passes(i), [&] { kept[at[i]] = x[i]; }); });
      },
      buffer_of<float>({5, 3, -4, 1, 2}), 4.0F, Buffer<int64_t>(5), out);
  check_equal(out, {3, 2});
}

TEST_CASE("a scan of counts from outside is tested on the device") {
  const Kernel expand = filtering([](auto counts, auto, auto at, auto out) {
    exclusive_scan(counts, at);
    parallel_for(counts.size(), [&](Index i) {
      serial_for(min(counts[i], 9), [&](Index k) { out[at[i] + k] = cast<int>(i) + 1; });
    });
  });
  Buffer<int> none(0), at(4), out(5);
  fails<BorrowError>(expand, buffer_of({2, -1, 2, 1}), none, at, out)
      .mentions({"\"out\"", "scan in parameter \"at\"", "negative"});
  fails<BorrowError>(expand, buffer_of({1, INT32_MAX, 0, 0}), none, at, out).mentions({"holds their sum"});
  check_equal(out, {0, 0, 0, 0, 0});
  device().launch(expand, buffer_of({2, 0, 1, 2}), none, at, out);
  check_equal(out, {1, 1, 3, 4, 4});
}

TEST_CASE("a launch refuses a scan that is too short for its loop, or too long for its type") {
  const Kernel kernel("filter", [](In<int> x, Mut<uint8_t> at, Mut<int> out) {
    parallel_for(at.size(), [&](Index i) { at[i] = cast<uint8_t>(x.get_or(i, 0) > 0); });
    exclusive_scan(at, at);
    parallel_for(x.size(), [&](Index i) {
      when(x.get_or(i, 0) > 0 && at.get_or(i, 0) < 9, [&] { out[at[i]] = x[i]; });
    });
  });
  Buffer<int> out(300);
  fails(kernel, Buffer<int>(5), Buffer<uint8_t>(4), out).mentions({"needs 5 entries", "there are 4"});
  fails(kernel, Buffer<int>(256), Buffer<uint8_t>(256), out).mentions({"256 terms", "255", "wider type"});
}

TEST_CASE("a write at a scan of something else is refused") {
  const auto check_racy =
      [](const std::function<void(const In<int>&, const Mut<int>&, const Mut<int>&)>& between,
         const std::function<Val<bool>(const In<int>&, const Mut<int>&, const Index&)>& guard) {
        throws<BorrowError>([&] {
          filtering([&](auto x, auto flags, auto at, auto out) {
            flag_positives(x, flags);
            exclusive_scan(flags, at);
            between(x, flags, at);
            parallel_for(x.size(), [&](Index i) { when(guard(x, flags, i), [&] { out[at[i]] = x[i]; }); });
          });
        }).mentions({"\"out\""});
      };
  const auto nothing = [](auto, auto, auto) {};
  const auto flagged = [](auto, auto flags, Index i) { return flags[i] != 0; };
  check_racy(nothing, [](auto x, auto, Index i) { return x[i] >= 0; });
  check_racy(nothing, [](auto, auto flags, Index i) { return flags[i] == 0; });
  check_racy(nothing, [](auto, auto flags, Index i) { return flags[i + 1] != 0; });
  check_racy([](auto, auto flags, auto) { flags[0] = 1; }, flagged);
  check_racy([](auto x, auto, auto at) { when(x[0] > 0, [&] { at[1] = 0; }); }, flagged);

  // Two copies of a multiply-add may be rounded apart.
  refused([](In<float> x, Mut<int> at, Mut<float> out) {
    const auto passes = [&](Index i) { return x[i] * x[i] - 2 > 0; };
    parallel_for(x.size(), [&](Index i) { at[i] = cast<int>(passes(i)); });
    exclusive_scan(at, at);
    parallel_for(x.size(), [&](Index i) { when(passes(i), [&] { out[at[i]] = x[i]; }); });
  }).mentions({"keep the flags"});
  // So may a product that is stored, and a sum of it: the first two loops can be fused.
  refused([](In<float> x, Mut<float> square, Mut<int> at, Mut<float> out) {
    parallel_for(x.size(), [&](Index i) { square[i] = x[i] * x[i]; });
    parallel_for(x.size(), [&](Index i) { at[i] = cast<int>(square[i] - 2 > 0); });
    exclusive_scan(at, at);
    parallel_for(x.size(), [&](Index i) { when(square[i] - 2 > 0, [&] { out[at[i]] = x[i]; }); });
  }).mentions({"keep the flags"});
  // The second round sees what the first has left.
  refused([](In<int> x, Mut<int> flags, Mut<int> at, Mut<int> out) {
    flag_positives(x, flags);
    exclusive_scan(flags, at);
    serial_for(2, [&](Index) {
      parallel_for(x.size(), [&](Index i) { when(flags[i] != 0, [&] { out[at[i]] = x[i]; }); });
      flags[0] = 1;
    });
  });
}
