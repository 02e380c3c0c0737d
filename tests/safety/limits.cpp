#include "support/test.hpp"

TEST_SUITE_BEGIN("safety");

namespace {

void nest(int levels, const Mut<int>& y) {
  if (levels == 0) return y[0] += 1;
  when(y[0] < 1000 + levels, [&] { nest(levels - 1, y); });
}

Kernel with_parameters(int count) {
  KernelBuilder builder("wide");
  const auto y = builder.mut<int>();
  for (int i = 1; i < count; ++i) y[0] += builder.val<int>();
  return builder.finish();
}

}  // namespace

TEST_CASE("nesting is limited") {
  Buffer<int> out(1);
  run([](Mut<int> y) { nest(60, y); }, out);
  check_equal(out, {1});
  refused<BuildError>([](Mut<int> y) { nest(1'000'000, y); }).mentions({"limit", "64"});
}

TEST_CASE("operations are limited") {
  refused<BuildError>([](Mut<int> y) {
    Var<int> x = y[0];
    for (int i = 0; i < 2'000'000; ++i) x = x * x + i;
    y[0] = x;
  }).mentions({"limit", "operations"});
}

TEST_CASE("a long chain of operations does not overflow the stack") {
  const Kernel chain("chain", [](Mut<int> y) {
    parallel_for(y.size(), [&](Index i) {
      std::vector<Val<int>> values{y[i]};
      for (int k = 0; k < 50'000; ++k) values.push_back(values.back() * values.back() + values.front());
      y[i] = values.back();
    });
  });
  CHECK(occurrences(chain.ir(), "\n") > 100'000);
}

TEST_CASE("parameters are limited") {
  Buffer<int> out(1);
  Args arguments;
  arguments.add(out);
  for (int i = 1; i < 256; ++i) arguments.add(i);
  device().launch(with_parameters(256), arguments);
  check_equal(out, {255 * 128});
  throws<BuildError>([] { with_parameters(257); }).mentions({"limit", "256"});
}

TEST_CASE("private memory is limited, over all of an item's arrays") {
  const auto with_doubles = [](int extra) {
    return Kernel("private", [&](Mut<double> y) {
      parallel_for(y.size(), [&](Index i) {
        Local<double> a(4096), b(4096 + extra);
        a[i] = y[i];
        b[i] = a[2 * i];
        y[i] = b[3 * i];
      });
    });
  };
  CHECK_NOTHROW(with_doubles(0));
  throws<BuildError>([&] { with_doubles(1); }).mentions({"limit", "Local"});
  refused<BuildError>([] { Local<double, 2> huge(int64_t{1} << 32, int64_t{1} << 32); }).mentions({"limit"});
  refused<BuildError>([] { Local<double> negative(-1); });
}

TEST_CASE("shared memory and the size of a group are limited") {
  const auto body = [](const Index& items, const Index& bytes, const Mut<uint8_t, 2>& y) {
    parallel_groups(y.extent(0), items, [&](Group group, Index g) {
      Shared<uint8_t> s(bytes);
      group.each([&](Index t) { s[t] = 1; });
      group.each(1, [&](Index) { y(g, 0) = s[g]; });
    });
  };
  const auto fixed = [&](int items, int bytes) {
    return Kernel("fixed", [&](Mut<uint8_t, 2> y) { body(items, bytes, y); });
  };
  CHECK_NOTHROW(fixed(1024, 224 * 1024));
  throws<BuildError>([&] { fixed(1025, 2048); }).mentions({"limit", "1024"});
  throws<BuildError>([&] { fixed(32, 224 * 1024 + 1); }).mentions({"limit", "Shared"});

  const Kernel late("late",
                    [&](Const<int> items, Const<int> bytes, Mut<uint8_t, 2> y) { body(items, bytes, y); });
  Buffer<uint8_t, 2> y({1, 1});
  fails<BuildError>(late, 1025, 2048, y).mentions({"limit"});
  fails<BuildError>(late, 32, 224 * 1024 + 1, y).mentions({"limit"});
}
