// What the GPUs' compilers make of foreign functions. None of it needs a device.
#include <cstdlib>

#include "foreign/kernels.hpp"

TEST_SUITE_BEGIN("foreign_code");

namespace {

/// Those that can compile source on this machine.
const std::vector<std::string>& gpus() {
  static const std::vector<std::string> found = [] {
    std::vector<std::string> names;
    for (const char* name : {"sm_90", "gfx942"}) {
      try {
        compile(Kernel("k", [](Mut<int> y) { y[0] = 1; }), Target(name, Compiler::vendor));
        names.emplace_back(name);
      } catch (const CompileError&) {
        fmt::print("skipped for {}: its vendor's compiler is not installed\n", name);
      }
    }
    return names;
  }();
  return found;
}

/// Has ptxas assemble it too, where that is installed.
std::string assembly_of(const Kernel& kernel, const std::string& target) {
  const std::string assembly = compile(kernel, Target(target)).assembly();
  static const bool has_ptxas = std::system("ptxas --version > /dev/null 2>&1") == 0;
  if (target == "sm_90" && has_ptxas) {
    const TemporaryFolder folder;
    write_file(folder.path() / "k.ptx", assembly);
    const bool needs_90a = occurrences(assembly, "sm_90a") > 0;
    CHECK(std::system(fmt::format("cd '{}' && ptxas -c -arch sm_90{} k.ptx", folder.path().string(),
                                  needs_90a ? "a" : "")
                          .c_str()) == 0);
  }
  return assembly;
}

std::size_t calls_in(const std::string& assembly) {
  return occurrences(assembly, "\tcall") + occurrences(assembly, ".func") + occurrences(assembly, "s_swappc");
}

template <class T = float>
Kernel from_source(const std::string& name, const std::string& text,
                   const foreign::SourceOptions& options = {}) {
  return applying(foreign::Function<T(T)>(name, foreign::source(text, options)));
}

Message rejected(const Kernel& kernel, const std::string& target, Where where = Where::current()) {
  return throws<CompileError>([&] { compile(kernel, Target(target)); }, where);
}

foreign::Code llvm_text(std::string_view triple, std::string_view body) {
  const std::string text = fmt::format("target triple = \"{}\"\n{}", triple, body);
  return foreign::bitcode(std::as_bytes(std::span(text)));
}

}  // namespace

TEST_CASE("no call remains, in any kind of kernel") {
  const Air air;
  for (const std::string& gpu : gpus()) {
    for (const Kernel& kernel : {air.scalars(), air.structs(), air.histogram(), air.groups(), air.tiles()}) {
      INFO(gpu, " ", kernel.name());
      const std::string assembly = assembly_of(kernel, gpu);
      CHECK(calls_in(assembly) == 0);
      if (kernel.name() == "tiles") CHECK(occurrences(assembly, gpu == "sm_90" ? "mma" : "v_mfma") > 0);
    }
  }
  const foreign::Function<int(int)> triple(
      "triple",
      {triple_for(cpu_triple, 1001), triple_for(nvidia_triple, 1002), triple_for(amd_triple, 1003)});
  for (const auto& [target, factor] : {std::pair{"cpu", "1001"}, {"sm_90", "1002"}, {"gfx942", "1003"}}) {
    const Binary binary = compile(applying(triple), Target(target));
    CHECK(calls_in(binary.assembly()) == 0);
    Message{binary.llvm_ir()}.mentions({factor});
  }
}

TEST_CASE("a result of several words takes one call") {
  const Air air;
  const Kernel kernel("once", [&](Mut<air::Body> y) { y[0] = air.fall(y[1], 1, true); });
  CHECK(occurrences(compile(kernel, Target("cpu")).llvm_ir(), "call void @sublet_call_host") == 1);
}

TEST_CASE("sources share no name and no macro, with each other or with the kernel") {
  const auto code = [](int number) {
    return foreign::source(fmt::format(R"(
      __constant__ float table[] = {{1, 2, {}}};
      __device__ __noinline__ float helper(float x) {{ return table[int(x)]; }}
      __device__ float applying_stage0(float x) {{ return helper(x) + float(sin(double(x))); }}
      #define word )
      #define memcpy (
      #define float ,
      #define T \)",
                                       number));
  };
  const foreign::Function<float(float)> first("applying_stage0", code(3)), second("applying_stage0", code(4));
  const Kernel kernel("applying", [&](Mut<float> y) { y[0] = first(y[1]) + second(y[2]) + first(y[3]); });
  for (const std::string& gpu : gpus()) {
    const std::string assembly = assembly_of(kernel, gpu);
    Message{assembly}.mentions({"sublet_foreign0", "sublet_foreign1"});
  }
}

TEST_CASE("a header as applications have them") {
  const TemporaryFolder folder;
  for (const char* part : {"a", "b"}) fs::create_directory(folder.path() / part);
  write_file(folder.path() / "a/util.h", "#pragma once\n#include \"../main.cuh\"\nconstexpr float a = 1;");
  write_file(folder.path() / "b/util.h", "#pragma once\ninline float b() { return SCALE; }");
  write_file(folder.path() / "b/b.h", "  #  include\t\"util.h\"  // another");
  write_file(folder.path() / "main.cuh", R"(#pragma once
    #include <algorithm>
    #include <cassert>
    #include <cfloat>
    #include <climits>
    #include <cmath>
    #include <cstddef>
    #include <cstdint>
    #include <limits>
    #include <type_traits>
    #ifdef __HIP__
    #include <hip/hip_runtime.h>
    #include <hip/hip_fp16.h>
    #else
    #include <cuda_runtime.h>
    #include <cuda_fp16.h>
    #endif
    #include "a/util.h"
    #include <b.h>
    __constant__ float set_by_the_application;
    __host__ float on_host(float x) { return x; }
    __global__ void kernel(float* y) { y[threadIdx.x] = set_by_the_application; }
    enum class Mode : std::int32_t { plain };
    __host__ __device__ __forceinline__ __half f(float2 p, __half h, Mode, float unused = INFINITY) {
      assert(p.x > 0);
      const float most = std::min(std::numeric_limits<float>::max(), FLT_MAX) / INT_MAX;
      return std::clamp(std::sqrt(p.x) * float(M_PI) + a + b(), p.y, most) + float(h);
    })");
  const foreign::Function<half(std::array<float, 2>, half, int)> f(
      "f", foreign::source_file(folder.path() / "main.cuh", {.include_folders = {folder.path() / "b"},
                                                             .defines = {"SCALE=2.5f", "given"}}));
  fs::remove_all(folder.path() / "b");
  const Kernel kernel("k", [&](In<std::array<float, 2>> p, Mut<half> y) { y[0] = f(p[0], y[1], 0); });
  for (const std::string& gpu : gpus()) CHECK(calls_in(assembly_of(kernel, gpu)) == 0);
}

TEST_CASE("an error in the source shows its own file and line") {
  const TemporaryFolder folder;
  write_file(folder.path() / "inner.h",
             "\xef\xbb\xbf// One.\r\n\r\nfloat g(float x) { return x + mistake; }\r\n");
  write_file(folder.path() / "outer.cuh", "#include \"inner.h\"\nfloat f(float x) { return g(x); }");
  const foreign::Function<float(float)> f("f", foreign::source_file(folder.path() / "outer.cuh"));
  for (const std::string& gpu : gpus()) {
    rejected(applying(f), gpu).mentions({"\"f\"", gpu == "sm_90" ? "inner.h(3)" : "inner.h:3", "mistake"});
    rejected(from_source("f", "float f(float x) { return x; } /* open"), gpu)
        .mentions({"<source at ", "comment"});
  }
}

TEST_CASE("a missing function, and a wrong signature") {
  for (const std::string& gpu : gpus()) {
    for (const char* text : {"", "float f(double x) { return x; }", "int f(float x) { return x; }",
                             "float f(float& x) { return x; }"}) {
      INFO(text);
      rejected(from_source("f", text), gpu).mentions({"has no function f(float) -> float"});
    }
    rejected(from_source("f", "__device__ float g(float); float f(float x) { return g(x); }"), gpu)
        .mentions({"`g(float)`", "does not define"});
  }
  const foreign::Code code = triple_for(nvidia_triple);
  rejected(applying(foreign::Function<int(int)>("double_it", code)), "sm_90")
      .mentions({"no function of that name"});
  rejected(applying(foreign::Function<float(float)>("triple", code)), "sm_90")
      .mentions({"triple(float) -> float", "_Z6triplei: i32 (i32)"});
  rejected(applying(foreign::Function<air::Colour(air::Colour)>("triple", code)), "sm_90")
      .mentions({"struct"});
  rejected(applying(foreign::Function<int(int)>("triple", code)), "gfx942").mentions({"no code for gfx942"});
  rejected(from_source("f", "", {.dialect = foreign::Dialect::hip}), "sm_90").mentions({"CUDA source"});
}

TEST_CASE("what is not pure is refused") {
  for (const std::string& gpu : gpus()) {
    for (const char* text : {"__device__ float f(float x) { return x + threadIdx.x; }",
                             "__device__ int n = 1; __device__ float f(float x) { return ++n; }",
                             "__device__ int n = 1; __device__ float f(float x) { return atomicAdd(&n, 1); }",
                             "__device__ float f(float x) { __syncthreads(); return x; }"}) {
      INFO(text);
      rejected(from_source("f", text), gpu).mentions({"not pure"});
    }
    rejected(from_source("f", "__constant__ float gain; __device__ float f(float x) { return gain * x; }"),
             gpu)
        .mentions({"`gain`", "Pass the value"});
  }
}

TEST_CASE("bitcode may call the math library, and nothing else") {
  const auto calling = [](std::string_view triple, std::string_view callee) {
    return applying(foreign::Function<float(float)>(
        "f", llvm_text(triple, fmt::format("declare float @{0}(float)\ndefine float @f(float %x) {{\n"
                                           "%y = call float @{0}(float %x)\nret float %y\n}}",
                                           callee))));
  };
  Message{compile(calling(cpu_triple, "erff"), Target("cpu")).assembly()}.mentions({"erff"});
  rejected(calling(cpu_triple, "elsewhere"), "cpu").mentions({"`elsewhere`"});
  rejected(calling(nvidia_triple, "elsewhere"), "sm_90").mentions({"`elsewhere`"});
  for (const std::string& gpu : gpus()) {
    const Kernel kernel =
        gpu == "sm_90" ? calling(nvidia_triple, "__nv_erff") : calling(amd_triple, "__ocml_erf_f32");
    CHECK(calls_in(assembly_of(kernel, gpu)) == 0);
  }
}

TEST_CASE("bad input is refused where it is given") {
  using Function = foreign::Function<int(int)>;
  const foreign::Code code = foreign::source("");
  for (const char* name : {"", "f(1); g", "f<int", "2f", "f\n", "f, g", "f//"})
    throws<BuildError>([&] { Function(name, code); }).mentions({"no function's name"});
  throws<BuildError>([&] {
    foreign::Function<int(std::array<int, 129>)>("f", code);
  }).mentions({"limit of 128"});
  throws<BuildError>([] { foreign::source_file("no/such.cuh"); }).mentions({"no/such.cuh", "cannot be read"});
  throws<BuildError>([] { foreign::source_file("."); }).mentions({"cannot be read"});
  throws<BuildError>([] { foreign::source({"\xff\xfei\0n\0t\0", 8}); }).mentions({"UTF-8"});
  throws<BuildError>([] { foreign::source("", {.defines = {"A=1\n#error"}}); }).mentions({"no define"});
  throws<BuildError>([] {
    llvm_text(cpu_triple, "\nnonsense");
  }).mentions({"<bitcode at ", ":3:", "nonsense"});
  throws<BuildError>([] { llvm_text("wasm32", ""); }).mentions({"wasm32"});
  throws<BuildError>([] {
    foreign::bitcode(std::as_bytes(std::span("BC\xc0\xde cut")));
  }).mentions({"cannot read"});
  throws<BuildError>([&] { Function("f", code)(1); }).mentions({"outside any kernel"});
}
