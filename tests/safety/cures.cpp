// Each kind of refusal, and beside it the same kernel with the cure that its message names.
#include "support/test.hpp"

TEST_SUITE_BEGIN("safety");

namespace {

using Body = std::function<void(const In<int>& x, const Mut<int>& y, const Mut<int>& spare)>;

Kernel kernel_of(const Body& body) {
  return Kernel("k", {.names = {"x", "y", "spare"}},
                [&](In<int> x, Mut<int> y, Mut<int> spare) { body(x, y, spare); });
}

/// `x` is 2, 0, 3, 1; `y` starts as 10, 20, 30, 40; and `spare` is eight zeros.
void check_cure(const Body& racy, const std::string& cure, const Body& cured,
                const std::vector<int>& expected, Where where = Where::current()) {
  throws<BorrowError>([&] { kernel_of(racy); }, where).mentions({cure}, where);
  auto y = buffer_of({10, 20, 30, 40});
  device().launch(kernel_of(cured), buffer_of({2, 0, 3, 1}), y, Buffer<int>(8));
  check_equal(y, expected, where);
}

void in_group(const std::function<void(Group)>& body) {
  parallel_groups(1, 4, [&](Group group, Index) { body(group); });
}

}  // namespace

TEST_CASE("the cures for a write that pins nothing work") {
  const Body scatter = [](auto x, auto y, auto) {
    parallel_for(4, [&](Index i) { y[3 - x[i]] = cast<int>(i); });
  };
  check_cure(scatter, "through(list)[i]",
             [](auto x, auto y, auto list) {
               parallel_for(4, [&](Index i) { list[i] = 3 - x[i]; });
               parallel_for(4, [&](Index i) { y.through(list)[i] = cast<int>(i); });
             },
             {2, 0, 3, 1});
  check_cure(
      scatter, "unchecked(y)",
      [](auto x, auto y, auto) { parallel_for(4, [&](Index i) { unchecked(y)[3 - x[i]] = cast<int>(i); }); },
      {2, 0, 3, 1});
  check_cure([](auto x, auto y, auto) { parallel_for(4, [&](Index i) { y[x[i] / 2] += 1; }); }, "atomic_add",
             [](auto x, auto y, auto) { parallel_for(4, [&](Index i) { atomic_add(y[x[i] / 2], 1); }); },
             {12, 22, 30, 40});
  check_cure([](auto x, auto y, auto) { parallel_for(4, [&](Index i) { y[0] += x[i]; }); }, "Sum<T>",
             [](auto x, auto y, auto) {
               Sum<int> total;
               parallel_for(4, [&](Index i) { total += x[i]; });
               y[0] += total.value();
             },
             {16, 20, 30, 40});
  check_cure([](auto x, auto y,
                auto) { parallel_for({2, x[0]}, [&](Index i, Index j) { y[i * x[0] + j] = cast<int>(j); }); },
             "reshape",
             [](auto x, auto y, auto) {
               const auto m = y.reshape(2, x[0]);
               parallel_for({2, x[0]}, [&](Index i, Index j) { m(i, j) = cast<int>(j); });
             },
             {0, 1, 0, 1});
  refused([](In<int> x, Mut<uint8_t> y) {
    parallel_for(4, [&](Index i) { y[x[i]] += uint8_t{1}; });
  }).mentions({"elements of 32 bits"});
}

TEST_CASE("the cures for tickets and scans work") {
  check_cure(
      [](auto x, auto y, auto count) {
        parallel_for(4, [&](Index i) {
          when(x[i] == 3, [&] { y[atomic_add(count[0], 1)] = x[i]; }).otherwise([&] {
            atomic_sub(count[0], 1);
          });
        });
      },
      "on another counter",
      [](auto x, auto y, auto count) {
        parallel_for(4, [&](Index i) {
          when(x[i] == 3, [&] { y[atomic_add(count[0], 1)] = x[i]; }).otherwise([&] {
            atomic_sub(count[1], 1);
          });
        });
      },
      {3, 20, 30, 40});
  check_cure(
      [](auto x, auto y, auto count) {
        parallel_for(4, [&](Index i) { y[x[i] + atomic_add(count[x[i]], 1)] = cast<int>(i); });
      },
      "write through(list) in a later loop",
      [](auto x, auto y, auto count) {
        const Mut<int> list = y, out = count;
        parallel_for(4, [&](Index i) { list[i] = x[i] + atomic_add(count[x[i]], 1); });
        parallel_for(4, [&](Index i) { out.through(list)[i] = cast<int>(i); });
        parallel_for(4, [&](Index i) { y[i] = out[i]; });
      },
      {1, 3, 0, 2});

  const auto pair = [](int amount) -> Body {
    return [=](auto x, auto y, auto count) {
      parallel_for(4, [&](Index i) {
        when(x[i] == 3, [&] {
          const auto t = atomic_add(count[0], amount);
          y[t] = x[i];
          y[t + 1] = -x[i];
        });
      });
    };
  };
  check_cure(pair(1), "Add as many as the item writes", pair(2), {3, -3, 30, 40});
  const auto beside_ticket = [](bool apart) -> Body {
    return [=](auto x, auto y, auto count) {
      if (apart) parallel_for(4, [&](Index i) { y[i] = x[i]; });
      parallel_for(4, [&](Index i) {
        if (!apart) y[i] = x[i];
        when(x[i] == 3, [&] { y[atomic_add(count[0], 1)] = -x[i]; });
      });
    };
  };
  check_cure(beside_ticket(false), "separate loops", beside_ticket(true), {-3, 0, 3, 1});

  const auto filter = [](bool keeps_flags) {
    return Kernel("k", [=](In<float> x, Mut<int> flags, Mut<int> at, Mut<float> out) {
      const auto passes = [&](Index i) { return x[i] * 0.3F + 1 > 1.5F; };
      parallel_for(4, [&](Index i) { flags[i] = cast<int>(passes(i)); });
      exclusive_scan(flags, at);
      parallel_for(
          4, [&](Index i) { when(keeps_flags ? flags[i] != 0 : passes(i), [&] { out[at[i]] = x[i]; }); });
    });
  };
  throws<BorrowError>([&] { filter(false); }).mentions({"keep the flags"});
  Buffer<float> kept(2);
  device().launch(filter(true), buffer_of<float>({2, 0, 3, 1}), Buffer<int>(4), Buffer<int>(4), kept);
  check_equal(kept, {2, 3});
}

TEST_CASE("the cures for accesses that meet work") {
  check_cure([](auto, auto y, auto) { parallel_for(3, [&](Index i) { y[i] = y[i + 1]; }); }, "second buffer",
             [](auto, auto y, auto before) {
               parallel_for(4, [&](Index i) { before[i] = y[i]; });
               parallel_for(3, [&](Index i) { y[i] = before[i + 1]; });
             },
             {20, 30, 40, 40});
  check_cure(
      [](auto x, auto y, auto) {
        parallel_for(3, [&](Index i) {
          y[i] = x[i];
          y[i + 1] = -x[i];
        });
      },
      "separate loops",
      [](auto x, auto y, auto) {
        parallel_for(3, [&](Index i) { y[i] = x[i]; });
        parallel_for(3, [&](Index i) { y[i + 1] = -x[i]; });
      },
      {2, -2, 0, -3});
  const auto coloured = [](bool waived) -> Body {
    return [=](auto x, auto y, auto) {
      const Mut<int> u = waived ? unchecked(y) : y;
      parallel_for(3, [&](Index i) { when(x[i] >= 2, [&] { u[i] = u[i + 1]; }); });
    };
  };
  check_cure(coloured(false), "unchecked(y)", coloured(true), {20, 20, 40, 40});
  check_cure([](auto, auto y,
                auto) { parallel_for(2, [&](Index i) { y.slice(2 * i, 2 * i + 2)[0] = cast<int>(i); }); },
             "chunks",
             [](auto, auto y, auto) { parallel_for(2, [&](Index i) { y.chunks(2)(i, 0) = cast<int>(i); }); },
             {0, 20, 1, 40});
  check_cure([](auto, auto y, auto) { parallel_for(2, [&](Index i) { y[i] = y.slice(2, 4)[i]; }); },
             "through one view",
             [](auto, auto y, auto) { parallel_for(2, [&](Index i) { y[i] = y[i + 2]; }); },
             {30, 40, 30, 40});
  check_cure(
      [](auto x, auto y, auto) {
        parallel_for(4, [&](Index i) {
          y[i] = 0;
          atomic_add(y[x[i] / 2], 1);
        });
      },
      "in another loop",
      [](auto x, auto y, auto) {
        parallel_for(4, [&](Index i) { y[i] = 0; });
        parallel_for(4, [&](Index i) { atomic_add(y[x[i] / 2], 1); });
      },
      {2, 2, 0, 0});
  check_cure(
      [](auto x, auto y, auto list) {
        parallel_for(4, [&](Index i) {
          list[i] = x[i];
          y.through(list)[i] = cast<int>(i);
        });
      },
      "in an earlier loop",
      [](auto x, auto y, auto list) {
        parallel_for(4, [&](Index i) { list[i] = x[i]; });
        parallel_for(4, [&](Index i) { y.through(list)[i] = cast<int>(i); });
      },
      {1, 3, 0, 2});
}

TEST_CASE("the cures for groups work") {
  const auto in_phases = [](bool apart, const auto& first, const auto& second) -> Body {
    return [=](auto x, auto y, auto) {
      in_group([&](Group group) {
        Shared<int> s(4);
        if (apart) group.each([&](Index t) { first(s, x, t); });
        group.each([&](Index t) {
          if (!apart) first(s, x, t);
          y[t] = second(s, t);
        });
      });
    };
  };
  const auto reversed = [](const auto& s, Index t) -> Val<int> { return s[3 - t]; };
  const auto fill = [](const auto& s, auto x, Index t) { s[t] = x[t]; };
  check_cure(in_phases(false, fill, reversed), "a later phase", in_phases(true, fill, reversed),
             {1, 3, 0, 2});
  const auto count = [](const auto& s, auto x, Index t) { atomic_add(s[x[t] / 2], 1); };
  check_cure(in_phases(false, count, reversed), "another phase", in_phases(true, count, reversed),
             {0, 0, 2, 2});
  check_cure(
      [](auto, auto y, auto) { in_group([&](Group) { y[0] = 1; }); }, "group.each(1, ...)",
      [](auto, auto y, auto) { in_group([&](Group group) { group.each(1, [&](Index) { y[0] = 1; }); }); },
      {1, 20, 30, 40});
}
