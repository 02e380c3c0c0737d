// Foreign functions on the device under test. A GPU runs their source, and the others their host functions.
#include "foreign/kernels.hpp"

TEST_SUITE_BEGIN("foreign");

namespace {

const Scenario host_adds("host-adds", [](const std::string& argument) {
  const int amount = std::stoi(argument);
  const foreign::Function<int(int)> add("add", foreign::source(""), [amount](int x) { return x + amount; });
  auto y = counting(100);
  device().launch(applying(add), y);
  ensure(y.read()[99] == 99 + amount, "this process's function is called");
  report_stats();
});

}  // namespace

TEST_CASE("overloads, templates, loops, tables and narrow integers") {
  const auto x = filled<int>(1003, noise);
  Buffer<float> y(1003);
  Buffer<double> z(1003);
  Buffer<int> n(1003);
  device().launch(Air().scalars(), x, y, z, n);
  check_each(y, [](int i) { return 2 * noise(i) * std::abs(noise(i)); });
  check_each(z, [](int i) { return -3.0 * noise(i); });
  check_each(n, [](int i) {
    const int given = noise(i);
    return given + (-5 <= given && given < 20 ? air::prime(given) : air::steps(given));
  });
}

TEST_CASE("the math library, with the large arguments for which it calls out of line") {
  const auto at = [](int i) { return std::pow(3.0, i); };
  auto y = filled<double>(30, at);
  const foreign::Function<double(double)> sine("sin", foreign::source(""),
                                               [](double t) { return std::sin(t); });
  const Air air;
  run(
      [&](Mut<double> t) {
        parallel_for(t.size(), [&](Index i) { t[i] = air.wave(sine(t[i]) + 2) + cos(t[i]); });
      },
      y);
  for (int i = 0; i < 30; ++i)
    CHECK(y.read()[i] == doctest::Approx(air::wave(std::sin(at(i)) + 2) + std::cos(at(i))).epsilon(1e-12));
}

TEST_CASE("structs go in and come out") {
  std::vector<air::Body> bodies;
  for (int i = 0; i < 70; ++i) bodies.push_back({static_cast<float>(i), 4, 0.25 * i, -3});
  std::vector<air::Colour> colours(70);
  device().launch(Air().structs(), air::Colour{10, 20, 30}, bodies, colours);
  for (int i = 0; i < 70; ++i) {
    CHECK(std::tuple(bodies[i].x, bodies[i].v, bodies[i].mass, bodies[i].bounces) ==
          std::tuple(i + 2, i % 2 == 1 ? -4 : 4, 0.5 * i, i % 2 - 3));
    CHECK(std::tuple(colours[i].red, colours[i].green, colours[i].blue) == std::tuple(30, 10 + i, 19));
  }
}

TEST_CASE("outside a loop, in its bounds, and beside atomics and a reducer") {
  const auto x = filled<int>(3000, noise);
  Buffer<int> bins(20), total(1);
  device().launch(Air().histogram(), 27, x, bins, total);
  std::vector<int> counts(20);
  int sum = 0;
  for (int i = air::steps(27); i < 3000; ++i) {
    ++counts[air::prime(noise(i))];
    sum += air::steps(noise(i));
  }
  check_equal(bins, counts);
  check_equal(total, {air::steps(sum)});
}

TEST_CASE("in groups") {
  Buffer<int, 2> y({5, 64});
  device().launch(Air().groups(), filled<int, 2>({5, 64}, noise), y);
  check_each(y, [](int i) { return air::prime(noise(i / 64 * 64)) + air::prime(air::steps(noise(i ^ 63))); });
}

TEST_CASE("in a matrix product and in tiles") {
  const auto small = [](int i) { return noise(i) % 3; };
  const auto a = filled<half, 2>({70, 32}, small), b = filled<half, 2>({32, 32}, small);
  for (const Kernel& kernel : {Air().product(), Air().tiles()}) {
    Buffer<float, 2> c({70, 32});
    device().launch(kernel, a, b, c);
    check_each(c, [&](int i) {
      int sum = 0;
      for (int k = 0; k < 32; ++k)
        sum += small(i / 32 * 32 + k) * std::abs(small(i / 32 * 32 + k)) * small(k * 32 + i % 32);
      return sum * std::abs(sum);
    });
  }
}

TEST_CASE("a graph fuses launches, and joins them, whose functions have one name") {
  const auto scaling = [](int factor) {
    const auto code = foreign::source(fmt::format(
        "static __device__ int helper() {{ return {}; }}\n__device__ int f(int x) {{ return helper() * x; }}",
        factor));
    return applying(foreign::Function<int(int)>("f", code, [factor](int x) { return factor * x; }));
  };
  auto x = counting(100), y = counting(37);
  const Graph graph = device().record([&] {
    device().launch(scaling(2), x);
    device().launch(scaling(3), x);
    device().launch(scaling(5), y);
  });
  device().launch(graph);
  check_each(x, [](int i) { return 6 * i; });
  check_each(y, [](int i) { return 5 * i; });
  if (!on_check()) Message{graph.explain()}.mentions({"fused"});
  if (on_gpu() || on_simulator()) Message{graph.explain()}.mentions({"side by side"});
}

TEST_CASE("every schedule gives the same, and a branch guards a call") {
  const foreign::Function<int(int)> share("share", foreign::source("int share(int n) { return 1000 / n; }"),
                                          [](int n) { return 1000 / n; });
  const Kernel kernel("shares", [&](In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { when(x[i] != 0, [&] { y[i] = share(x[i]); }); });
  });
  const auto x = filled<int>(1003, [](int i) { return i % 5; });
  const auto expected = [](int i) { return i % 5 == 0 ? 0 : 1000 / (i % 5); };
  const std::vector<Schedule> schedules{
      {.items = {4}}, {.items = {8}, .layout = Layout::strided}, {.compiler = Compiler::vendor}};
  for (const Schedule& schedule : schedules) {
    Buffer<int> y(1003);
    device().launch(kernel.with(schedule), x, y);
    check_each(y, expected);
  }
  Buffer<int> y(1003);
  const TuneReport report = device().tune({.candidates = schedules}, kernel, x, y);
  for (const Trial& trial : report.trials) CHECK(trial.outcome <= Trial::Outcome::dropped);
  device().launch(report.kernel, x, y);
  check_each(y, expected);
}

TEST_CASE("a branch guards a call in an item that a team shares") {
  const foreign::Function<int(int)> share("share", foreign::source("int share(int n) { return 1000 / n; }"),
                                          [](int n) {
                                            if (n == 0) throw std::domain_error("called with 0");
                                            return 1000 / n;
                                          });
  const Kernel kernel("shares", [&](In<int> has_count, Mut<int, 2> y) {
    parallel_for(y.extent(0), [&](Index row) {
      when(has_count[row] != 0, [&] {
        const Val<int> each = share(y(row, 0));
        serial_for(y.extent(1), [&](Index column) { y(row, column) += each; });
      });
    });
  });
  const auto count = [](int row) { return row % 3; };
  for (const Schedule& schedule : {Schedule{}, Schedule{.block = {4}, .team = 32}}) {
    auto y = filled<int, 2>({5, 64}, [&](int i) { return count(i / 64); });
    device().launch(kernel.with(schedule), filled<int>(5, count), y);
    check_each(y, [&](int i) { return count(i / 64) == 0 ? 0 : count(i / 64) + 1000 / count(i / 64); });
  }
}

TEST_CASE("bitcode serves the target that it names") {
  const auto triple = [](int x) { return 3 * x; };
  const bool needs_host = on_check() || on_simulator();
  const foreign::Function<int(int)> function(
      "triple", {triple_for(amd_triple), triple_for(nvidia_triple), triple_for(cpu_triple)},
      needs_host ? +triple : nullptr);
  auto y = counting(1000);
  device().launch(applying(function), y);
  check_each(y, triple);
}

TEST_CASE("a result is unknown to the proofs, and is checked as a subscript") {
  const Air air;
  refused([&](Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { y[air.steps(cast<int>(i))] = cast<int>(i); });
  }).mentions({"race", "steps(...)"});
  const Kernel gather("gather", [&](Val<int> n, In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = x[air.steps(n)]; });
  });
  Buffer<int> y(4);
  fails(gather, 27, counting(111), y).mentions({"111"});
  device().launch(gather, 27, counting(112), y);
  check_equal(y, {111, 111, 111, 111});
}

TEST_CASE("the host never calls a function to settle a check") {
  // The two disagree, which shows whose value the kernel has used.
  const foreign::Function<int(int)> count("count", foreign::source("int count(int n) { return n + 1; }"),
                                          [](int n) { return n + 2; });
  Buffer<int> y(6);
  run([&](Val<int> n, Mut<int> out) { parallel_for(count(n), [&](Index i) { out[i] = 1; }); }, 3, y);
  check_equal(y, {1, 1, 1, 1, on_gpu() ? 0 : 1, 0});
}

TEST_CASE("a host function's exception reaches the launch" * doctest::skip(on_gpu())) {
  const Kernel kernel = applying(foreign::Function<int(int)>("f", foreign::source(""), [](int x) {
    if (x == 70'000) throw std::domain_error("too large");
    return x + 1;
  }));
  auto y = counting(80'000), z = counting(80'000);
  fails<std::domain_error>(kernel, y).mentions({"too large"});
  device().launch(kernel, z.slice(0, 70'000));
  CHECK(z.read()[69'999] == 70'000);
}

TEST_CASE("a device that needs the host function says so" * doctest::skip(on_gpu())) {
  auto y = counting(4);
  fails<CompileError>(applying(foreign::Function<int(int)>("steps", Air().code)), y)
      .mentions({"\"steps\"", "no host function"});
  check_equal(y, {0, 1, 2, 3});
}

TEST_CASE("a cached image holds no host function" * doctest::skip(device_name() != "cpu")) {
  const TemporaryFolder cache;
  CHECK(run_child("host-adds", cached_in(cache), "5").number("compiles") == 1);
  CHECK(run_child("host-adds", cached_in(cache), "7").number("compiles") == 0);
}

TEST_CASE("the text of a file, and of what it includes, is in the cache's key" *
          doctest::skip(on_check() || on_simulator())) {
  const TemporaryFolder folder;
  const auto compiles = [&](const std::string& file, const std::string& start, int amount,
                            const char* line_end) {
    write_file(folder.path() / "amount.h", fmt::format("#define AMOUNT {}{}", amount, line_end));
    write_file(
        folder.path() / file,
        fmt::format("{1}#include \"amount.h\"{0}int add(int x) {{ return x + AMOUNT; }}", line_end, start));
    const foreign::Function<int(int)> add("add", foreign::source_file(folder.path() / file),
                                          [amount](int x) { return x + amount; });
    const Counters counters;
    auto y = counting(10);
    device().launch(applying(add), y);
    CHECK(y.read()[9] == 9 + amount);
    return counters().compiles;
  };
  CHECK(compiles("add.cuh", "", 1, "\n") == 1);
  CHECK(compiles("add.cuh", "", 2, "\n") == 1);
  CHECK(compiles("moved.cuh", "\xef\xbb\xbf", 2, "\r\n") == 0);
}
