#include "support/test.hpp"

TEST_SUITE_BEGIN("targets");

namespace {

Kernel saxpy() {
  return Kernel("saxpy", [](Val<float> a, In<float> x, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) { y[i] += a * x[i]; });
  });
}

/// All its checks are proved, so it takes no pointers for faults, and vectorises whatever its arguments.
Kernel doubling() {
  return Kernel("doubling", [](In<float> x, Mut<float> y) {
    parallel_for(min(x.size(), y.size()), [&](Index i) { y[i] = 2 * x[i]; });
  });
}

/// The line of LLVM IR that declares the first entry point's parameters.
std::string signature(const Kernel& kernel) {
  const std::string ir = compile(kernel, Target("sm_90")).llvm_ir();
  const std::size_t start = ir.find("ptx_kernel");
  REQUIRE(start != std::string::npos);
  return ir.substr(start, ir.find('\n', start) - start);
}

/// How many pointers may be written through and lack `noalias`.
std::size_t aliased_outputs(const Kernel& kernel) {
  const std::string line = signature(kernel);
  std::size_t count = 0;
  for (std::size_t at = line.find("ptr "); at != std::string::npos; at = line.find("ptr ", at + 1)) {
    const std::string parameter = line.substr(at, line.find('%', at) - at);
    const auto has = [&](const char* attribute) { return occurrences(parameter, attribute) > 0; };
    if (!has("readonly") && !has("readnone") && !has("noalias")) ++count;
  }
  return count;
}

const Scenario no_libdevice("no-libdevice", [](const std::string&) {
  ensure(!compile(saxpy(), Target("sm_90")).assembly().empty(), "plain arithmetic needs no library");
  try {
    compile(Kernel("wave", [](Mut<double> y) { y[0] = sin(y[0]); }), Target("sm_90"));
  } catch (const CompileError& error) {
    fmt::print("{}\n", error.what());
  }
  auto y = buffer_of<float>({1});
  device().launch(saxpy(), 2, buffer_of<float>({3}), y);
  ensure(y.read()[0] == 7, "a kernel that needs no library runs");
});

const Scenario with_lines("with-lines", [](const std::string&) {
  const int line = __LINE__ + 1;
  const Kernel placed("placed", [](Mut<double> y) { y[0] = sqrt(y[1]); });
  fmt::print("{}\n{}", line, compile(placed, Target("sm_90")).assembly());
});

}  // namespace

TEST_CASE("a kernel compiles with no device present") {
  const Binary gpu = compile(saxpy(), Target("sm_90"));
  Message{gpu.assembly()}.mentions({".target sm_90", ".entry", "saxpy", "ld.global.nc", "fma.rn.f32"});
  CHECK(!gpu.image().empty());
  CHECK(gpu.source().empty());
  Message{compile(saxpy(), Target("sm_80")).assembly()}.mentions({".target sm_80"});

  const Binary cpu = compile(doubling(), Target("cpu"));
  Message{cpu.llvm_ir()}.mentions({"noalias", "x float>"});
  CHECK(!cpu.assembly().empty());
  CHECK(!cpu.image().empty());
}

TEST_CASE("the CPU reaches scattered elements with plain loads and stores") {
  const Kernel indirect("indirect", [](In<double> x, In<std::int64_t> list, Mut<double, 2> y) {
    parallel_for(min(list.size(), y.extent(0)),
                 [&](Index i) { when(y.contains(i, 0), [&] { y(i, 0) = sqrt(x.get_or(list[i], 0)); }); });
  });
  const std::string assembly = compile(indirect, Target("cpu")).assembly();
  CHECK(occurrences(assembly, "sqrt") > 0);
  CHECK(occurrences(assembly, "gather") + occurrences(assembly, "scatter") == 0);
}

TEST_CASE("on NVIDIA, an atomic fetches the old value only if it is used") {
  const Kernel tally("tally",
                     [](Mut<double> sums, Mut<int> least, Mut<std::uint64_t> next, Mut<std::uint64_t> y) {
                       parallel_for(y.size(), [&](Index i) {
                         atomic_add(sums[i / 2], 1);
                         atomic_min(least[i / 2], cast<int>(i));
                         y[i] = atomic_add(next[0], 1);
                       });
                     });
  const std::string ptx = compile(tally, Target("sm_90")).assembly();
  Message{ptx}.mentions({"red.global.add.f64", "red.global.min.s32", "atom.global.add.u64"});
  CHECK(occurrences(ptx, "atom.global.add.f64") + occurrences(ptx, "atom.global.min") == 0);
}

TEST_CASE("the compiler is told what the borrow check has proved") {
  CHECK(occurrences(signature(saxpy()), "noalias") >= 2);
  CHECK(occurrences(signature(saxpy()), "readonly") == 1);
  CHECK(aliased_outputs(doubling()) == 0);
  Message{signature(saxpy())}.mentions({"align"});
  CHECK(aliased_outputs(doubling().with({.aliasing = Aliasing::unknown})) >= 1);
}

TEST_CASE("the compiler is told nothing that is untrue") {
  const Kernel waived("waived",
                      [](Mut<int> y) { parallel_for(y.size(), [&](Index i) { unchecked(y)[i] += 1; }); });
  CHECK(aliased_outputs(waived) >= 1);
  CHECK(occurrences(signature(waived), "readonly") == 0);

  const Kernel phases("phases", [](Mut<int, 2> y) {
    parallel_groups(y.extent(0), 32, [&](Group group, Index g) {
      PerItem<int> next;
      group.each([&](Index t) { next = y.get_or({g, t + 1}, 0); });
      group.each([&](Index t) { when(t < y.extent(1), [&] { y(g, t) = next; }); });
    });
  });
  CHECK(aliased_outputs(phases) >= 1);
  CHECK(occurrences(compile(phases, Target("sm_90")).assembly(), "ld.global.nc") == 0);
}

TEST_CASE("a kernel waits for the one before it, and loads only its inputs non-coherently") {
  const Kernel relay("relay", [](Mut<float> x, Mut<float> y) {
    parallel_for(min(x.size(), y.size()), [&](Index i) { y[i] = x[i]; });
  });
  const std::string ptx = compile(relay, Target("sm_90")).assembly();
  CHECK(ptx.find("griddepcontrol.wait") < ptx.find("ld.global"));
  CHECK(occurrences(ptx, "ld.global.nc") == 0);
  CHECK(occurrences(compile(relay, Target("sm_80")).assembly(), "griddepcontrol") == 0);
}

TEST_CASE("loads go ahead of a division") {
  const Kernel ratio("ratio", [](In<double> x, In<double> z, Mut<double> y) {
    parallel_for(min(min(x.size(), z.size()), y.size()), [&](Index i) {
      const auto inverse = 1.0 / x[i];
      y[i] = inverse * z[i];
    });
  });
  const std::string ptx = compile(ratio.with({.items = {1}}), Target("sm_90")).assembly();
  CHECK(ptx.rfind("ld.global") < ptx.find("rcp.rn.f64"));
}

TEST_CASE("lanes merge their additions to neighbouring elements") {
  const auto scatter = [](int step) {
    const Kernel kernel("scatter", [step](In<int> where, Mut<float> y) {
      parallel_for(where.size(), [&](Index i) {
        const Index first = cast<int64_t>(where[i]);
        atomic_add(y[first], 1);
        atomic_add(y[first + step], 1);
      });
    });
    return occurrences(compile(kernel.with({.items = {1}}), Target("sm_90")).assembly(), "shfl.sync");
  };
  CHECK(scatter(1) > 0);
  CHECK(scatter(2) == 0);
}

TEST_CASE("PTX carries C++ lines for profilers, and only for them") {
  const std::string out = run_child("with-lines", {{"SUBLET_LINE_INFO", "1"}}).out;
  Message{out}.mentions({"compile.cpp", fmt::format(".loc\t1 {} ", std::stoi(out))});
  CHECK(occurrences(run_child("with-lines", {{"SUBLET_LINE_INFO", "0"}}).out, ".loc\t") == 0);
}

TEST_CASE("strict math is not fused in PTX") {
  const Kernel strict("strict", {.math = Math::strict}, [](Mut<float> y) { y[0] = y[1] * y[2] + y[3]; });
  Message{compile(strict, Target("sm_90")).assembly()}.mentions({"mul.rn.f32", "add.rn.f32"});
}

TEST_CASE("a group's reducer uses warp shuffles") {
  const Kernel rows("rows", [](In<float, 2> x, Mut<float> y) {
    parallel_groups(x.extent(0), 128, [&](Group group, Index g) {
      Sum<float> sum;
      group.each(x.extent(1), [&](Index t) { sum += x(g, t); });
      group.each(1, [&](Index) { y[g] = sum.value(); });
    });
  });
  Message{compile(rows, Target("sm_90")).assembly()}.mentions({"shfl.sync"});
}

TEST_CASE("compile takes the values of Const parameters") {
  const Kernel set("set", [](Const<int> c, Mut<int> y) { y[0] = c; });
  Message{compile(set, Target("sm_90"), 987654).assembly()}.mentions({"987654"});
  throws<ArgumentError>([&] { compile(set, Target("sm_90")); });
  throws<ArgumentError>([&] { compile(set, Target("sm_90"), 0.5); });
}

TEST_CASE("an unknown target is an error, and the next compile works") {
  for (const std::string name : {"z80", "sm_", "sm_9x", "sm_1"}) {
    throws<CompileError>([&] { compile(saxpy(), Target(name)); }).mentions({name});
  }
  CHECK(!compile(saxpy(), Target("sm_90")).image().empty());
}

TEST_CASE("without libdevice, only kernels that need it fail") {
  const TemporaryFolder folder;
  const std::string missing = folder.path() / "missing.bc";
  Environment environment = cached_in(folder);
  environment["SUBLET_LIBDEVICE"] = missing;
  Message{run_child("no-libdevice", environment).out}.mentions({"libdevice", missing});
}

TEST_CASE("names stay text, whatever they hold") {
  for (const std::string name :
       {"a \"quoted\" name", "../up/and/away", "größe 行列", "{0} %s */ \\", "9", "sin"}) {
    INFO(name);
    const Kernel kernel(name, {.names = {name + " in", "y"}},
                        [](In<int> x, Mut<int> y) { y[0] = x[x[0] * x[0]]; });
    CHECK(kernel.name() == name);
    CHECK(occurrences(compile(kernel, Target("sm_90")).assembly(), ".entry") == 1);
    Buffer<int> y(1);
    device().launch(kernel, buffer_of({1, 8}), y);
    check_equal(y, {8});
    fails(kernel, buffer_of({3}), y).mentions({name, name + " in"});
  }
}
