#include <sublet/foreign.hpp>
#include <sublet/library.hpp>

#include "support/test.hpp"

TEST_SUITE_BEGIN("library");

namespace {

Kernel doubler(std::string_view name = "double") {
  return {name, [](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] *= 2; }); }};
}

struct Saving {
  Library saved(const std::vector<LibraryEntry>& kernels, const std::vector<Target>& targets) const {
    save_library(file, kernels, targets);
    return Library(file);
  }
  Message refusal_of(std::string_view contents) const {
    write_file(file, contents);
    return throws<LibraryError>([&] { Library{file}; });
  }
  /// Makes each tuned schedule one that no search would find.
  void separate_the_winners() const {
    const fs::path records = folder.path() / "tuning.json";
    export_tuning(records);
    std::string text = read_file(records);
    for (std::size_t at = 0; (at = text.find("\"fused\"")) != std::string::npos;)
      text.replace(at, 7, "\"separate\"");
    write_file(records, text);
    import_tuning(records);
  }

  TemporaryFolder folder;
  fs::path file = folder.path() / "a library, é.sublet";
  Target baseline{"x86-64"};
};

}  // namespace

TEST_CASE_FIXTURE(Saving, "a target that the file lacks is compiled") {
  const Kernel kernel = saved({doubler("lacking")}, {Target("gfx942")}).kernel("lacking");
  CHECK(kernel.ir() == doubler("lacking").ir());
  auto y = counting(5);
  const Counters counters;
  device().launch(kernel, y);
  check_equal(y, {0, 2, 4, 6, 8});
  CHECK(counters().compiles == 1);
}

TEST_CASE_FIXTURE(Saving, "each level of CPU names its features, and brings the baseline") {
  const std::string text = saved({doubler()}, {Target("x86-64-v3")}).explain();
  Message{text}.mentions({"x86-64-v3    needs avx avx2", "  x86-64\n"});
  CHECK(occurrences(text, "x86-64-v4") == 0);
  const Kernel scale("scale", [](Mut<float> y) { parallel_for(y.size(), [&](Index i) { y[i] *= 3; }); });
  CHECK(occurrences(compile(scale, baseline).assembly(), "vmulps") == 0);
  CHECK(occurrences(compile(scale, Target("x86-64-v3")).assembly(), "ymm") > 0);
  CHECK(occurrences(compile(scale, Target("x86-64-v3")).assembly(), "zmm") == 0);
}

TEST_CASE_FIXTURE(Saving, "a product for sm_90 keeps PTX that later cards can run") {
  const Kernel product("product", [](In<half, 2> a, In<half, 2> b, Mut<float, 2> c) {
    parallel_for(c.shape(), [&](Index i, Index j) {
      Sum<float> sum;
      serial_for(a.extent(1), [&](Index k) { sum += cast<float>(a(i, k)) * cast<float>(b(j, k)); });
      c(i, j) = sum.value();
    });
  });
  saved({product}, {Target("sm_90")});
  Message{read_file(file)}.mentions({".target sm_90a", "wgmma", ".target sm_90\n", "mma.sync"});
}

TEST_CASE_FIXTURE(Saving, "a tuned schedule is saved, and needs no record where it runs") {
  const Kernel kernel("tuned", [](Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { y[i] += 1; });
    parallel_for(y.size(), [&](Index i) { y[i] *= 2; });
  });
  Buffer<int> y(1000);
  const Device cpu = Device::open("cpu");
  cpu.tune({.candidates = {Schedule{}}}, kernel, y);
  separate_the_winners();

  Message{saved({kernel}, {Target("cpu")}).explain()}.mentions({"tuned on", "loops separate"});
  const Kernel shipped = Library(file).kernel("tuned");
  const Stats before = cpu.stats();
  cpu.launch(shipped, y);
  // That it was the winner's code shows in asking for that schedule: nothing more is loaded.
  cpu.launch(shipped.with({.fusion = Fusion::separate}), y);
  check_each(y, [](int) { return 6; });
  CHECK(cpu.stats().compiles == before.compiles);
  CHECK(cpu.stats().cache_hits == before.cache_hits + 1);
}

TEST_CASE_FIXTURE(Saving, "a launch that is refused for want of a Const's value says to name it") {
  const Kernel shift("shift", [](Const<int> distance, Mut<int> y) {
    parallel_for(2, [&](Index i) { y[i] = 2 * y[i + distance]; });
  });
  const Device cpu = Device::open("cpu");
  auto y = counting(4);
  const Kernel general = saved({shift}, {baseline}).kernel("shift");
  cpu.launch(general, 2, y);
  throws<BorrowError>([&] { cpu.launch(general, 0, y); }).mentions({"as a Val", "LibraryEntry::constants"});
  cpu.launch(saved({LibraryEntry(shift).constants(0)}, {baseline}).kernel("shift"), 0, y);
  check_equal(y, {8, 12, 2, 3});
}

TEST_CASE_FIXTURE(Saving, "a Const that a graph holds by reference may leave the values that are saved") {
  const Kernel general("general", [](Const<int> digit, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = 10 * y[i] + digit; });
  });
  const Kernel sized("sized", [](Const<int> digit, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) {
      Local<int> own(digit);
      y[i] = 10 * y[i] + digit + own[i % digit];
    });
  });
  const Device cpu = Device::open("cpu");
  Buffer<int> y(2);
  // This winner is saved for one value only.
  cpu.tune({.candidates = {Schedule{}}}, general, 1, y);
  separate_the_winners();
  const Library library = saved({general, LibraryEntry(sized).constants(1)}, {Target("cpu")});
  Message{library.explain()}.mentions({"loops separate"});

  int digit = 1;
  const Graph graph = cpu.record([&] {
    for (const char* name : {"general", "sized"}) cpu.launch(library.kernel(name), std::cref(digit), y);
  });
  for (; digit <= 2; ++digit) cpu.launch(graph);
  check_equal(y, {1122, 1122});
}

TEST_CASE_FIXTURE(Saving, "saving twice gives the same bytes") {
  saved({doubler()}, {baseline, Target("sm_80"), Target("gfx90a")});
  const std::string first = read_file(file);
  save_library(file, std::vector{doubler()}, {baseline, Target("sm_80"), Target("gfx90a"), baseline});
  CHECK((read_file(file) == first));
}

TEST_CASE_FIXTURE(Saving, "what cannot be saved is refused, and the old file stays") {
  write_file(file, "old");
  const Kernel sized("sized", {.names = {"count"}}, [](Const<int> count, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) {
      Local<int> own(count);
      y[i] = own[i % count];
    });
  });
  const auto refusal = [&](const std::vector<LibraryEntry>& kernels) {
    return throws<ArgumentError>([&] { saved(kernels, {baseline}); });
  };
  refusal({sized}).mentions({"every value of its Const", "LibraryEntry(kernel).constants(16)"});
  refusal({LibraryEntry(sized).constants(1, 2)}).mentions({"1 Const parameter", "given 2"});
  refusal({LibraryEntry(sized).typical(4, Buffer<float>(3))}).mentions({"is Mut<int", "buffer of float"});
  refusal({doubler(), doubler()}).mentions({"\"double\"", "two kernels of this name"});
  throws<ArgumentError>([&] { saved({doubler()}, {}); }).mentions({"no targets"});
  throws<BuildError>([&] { saved({LibraryEntry(sized).constants(0)}, {baseline}); }).mentions({"extent 0"});
  throws<CompileError>([&] { saved({doubler()}, {Target("gfx1")}); }).mentions({"gfx1"});
  const foreign::Function<int(int)> absolute("abs", foreign::source(""), [](int x) { return std::abs(x); });
  const Kernel calling("calling",
                       [&](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] = absolute(y[i]); }); });
  throws<CompileError>([&] {
    saved({calling}, {baseline});
  }).mentions({"host function of \"abs\"", "bitcode"});
  CHECK(read_file(file) == "old");
  throws<LibraryError>([&] {
    save_library(folder.path() / "none" / "k.sublet", {doubler()}, {baseline});
  }).mentions({"cannot write", "none/k.sublet", "No such file"});
}

TEST_CASE_FIXTURE(Saving, "a missing, cut, damaged or newer file is a clear error") {
  throws<LibraryError>([&] { Library{file}; }).mentions({"a library, é.sublet", "No such file"});
  throws<LibraryError>([&] { Library{folder.path()}; }).mentions({"not a file"});
  saved({doubler()}, {baseline});
  const std::string good = read_file(file);
  const auto with = [&](std::size_t position, std::string_view text) {
    return std::string(good).replace(position, 1, text);
  };
  refusal_of("").mentions({"is empty"});
  refusal_of("version https://git-lfs").mentions({"is no kernel library"});
  refusal_of(good.substr(0, 20)).mentions({"is cut short"});
  refusal_of(good.substr(0, good.size() - 9)).mentions({"is cut short: 9 bytes are missing"});
  refusal_of(good + "\n\n").mentions({"2 bytes follow its end"});
  refusal_of(with(7, "\r\n")).mentions({"line ends have been converted"});
  refusal_of(with(8, "\x63")).mentions({"is newer than this Sublet", "format 99"});
  refusal_of(with(50, "\x7f")).mentions({"checksum"});
}

TEST_SUITE_END();
