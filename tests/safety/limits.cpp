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

/// `y[i]` becomes the sum over `columns` of a weight times an element. Each brings a scalar and a matrix.
Kernel with_columns(int columns) {
  KernelBuilder builder("columns");
  std::vector<std::pair<Val<int>, In<int, 2>>> terms;
  for (int k = 0; k < columns; ++k) {
    const Val<int> weight = builder.val<int>();
    terms.emplace_back(weight, builder.in<int, 2>());
  }
  const auto y = builder.mut<int>();
  const auto total = builder.mut<int, 0>();
  Sum<int> sum;
  parallel_for(y.size(), [&](Index i) {
    Var<int> row;
    for (const auto& [weight, x] : terms) row += weight * x(0, i);
    y[i] = row;
    sum += row;
  });
  total() = sum.value();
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
  for (int i = 1; i < 4096; ++i) arguments.add(i);
  const Kernel widest = with_parameters(4096);
  device().launch(widest, arguments);
  check_equal(out, {4095 * 2048});
  CHECK(fails<ArgumentError>(widest, out).text.size() < 1000);
  throws<BuildError>([] { with_parameters(4097); }).mentions({"limit", "4096"});
}

TEST_CASE("parameters past what a driver passes arrive too, in launches and in graphs") {
  constexpr int columns = 600, rows = 70;
  const auto table = counting<int, 2>({columns, rows});
  const auto arguments_for = [&](int shift, Buffer<int>& y, Buffer<int, 0>& total) {
    Args arguments;
    for (int k = 0; k < columns; ++k) {
      arguments.add(noise(k + shift));
      arguments.add(table.slice(k, k + 1));
    }
    arguments.add(y);
    arguments.add(total);
    return arguments;
  };
  const auto check_result = [&](int shift, const Buffer<int>& y, const Buffer<int, 0>& total) {
    std::vector<int> expected(rows);
    for (int at = 0; at < columns * rows; ++at) expected[at % rows] += noise(at / rows + shift) * at;
    check_equal(y, expected);
    CHECK(total.read()() == std::reduce(expected.begin(), expected.end()));
  };

  const Kernel kernel = with_columns(columns);
  Buffer<int> first(rows), second(rows), third(rows);
  Buffer<int, 0> first_total, second_total, third_total;
  const Graph graph = device().record([&] {
    device().launch(kernel, arguments_for(1, first, first_total));
    device().launch(kernel, arguments_for(2, second, second_total));
  });
  device().launch(kernel, arguments_for(3, third, third_total));
  device().launch(graph);
  check_result(1, first, first_total);
  check_result(2, second, second_total);
  check_result(3, third, third_total);
}

TEST_CASE("one overlap is found among many arguments") {
  constexpr int count = 40;
  KernelBuilder builder("many");
  for (int k = 0; k < count; ++k) builder.in<int>();
  builder.mut<int>("out")[0] = 1;
  const Kernel kernel = builder.finish();
  std::vector<int> memory(100);
  const auto launch = [&](std::size_t begin, std::size_t end) {
    Args arguments;
    // The first reaches past all the others, which overlap one another.
    arguments.add(std::span(memory).first(60));
    for (int k = 1; k < count; ++k) arguments.add(std::span(memory).subspan(count - k, 3));
    arguments.add(std::span(memory).subspan(begin, end - begin));
    device().launch(kernel, arguments);
  };
  throws<BorrowError>([&] { launch(59, 70); }).mentions({"Mut parameter \"out\"", "\"arg0\""});
  launch(60, 70);
  CHECK(memory[60] == 1);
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
