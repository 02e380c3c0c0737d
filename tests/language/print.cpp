#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

namespace {

const Scenario formats("print-formats", [](const std::string&) {
  run(
      [](Val<int> i, Val<double> d, Val<float> f, Val<uint64_t> u) {
        print("{} {} {} {} {}\n", i, d, f, u, i < 0);
        print("{:>5}|{:.2f}|{:#x}|{{}}|100%d\n", i, d, 255);
        print("{1} {0} {2}\n", cast<int8_t>(i), cast<half>(d), 97);
        serial_for(3, [&](Index k) { when(k != 1, [&] { print("round {}\n", k); }); });
      },
      -7, 2.5, 0.1f, ~uint64_t{0});
  device().sync();
});

const Scenario items("print-items", [](const std::string&) {
  const Kernel kernel("items", [](Index n) { parallel_for(n, [](Index i) { print("<{}>\n", i); }); });
  device().launch(kernel.with({.items = {3}}), 100);
  device().sync();
  device().sync();
});

}  // namespace

TEST_CASE("print follows fmt's syntax, in program order") {
  CHECK(run_child("print-formats").out ==
        "-7 2.5 0.1 18446744073709551615 true\n   -7|2.50|0xff|{}|100%d\n2.5 -7 97\nround 0\nround 2\n");
}

TEST_CASE("each item prints once") {
  const std::string out = run_child("print-items").out;
  CHECK(occurrences(out, "\n") == 100);
  for (int i = 0; i < 100; ++i) CHECK(occurrences(out, fmt::format("<{}>\n", i)) == 1);
}

TEST_CASE("a bad format is refused when the kernel is built") {
  std::string line;
  refused<BuildError>([&](Val<int> x) {
    line = next_line();
    print("{} {}", x);
  }).mentions({line, "format"});
  refused<BuildError>([](Val<int> x) { print("{", x); });
  refused<BuildError>([](Val<int> x) { print("{:.2f}", x); });
}
