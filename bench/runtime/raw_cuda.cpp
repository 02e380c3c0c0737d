#include "runtime/raw_cuda.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <stdexcept>
#include <string>
#include <vector>

namespace sublet::bench {
namespace {

void check(int result, const char* name) {
  if (result != 0)
    throw std::runtime_error(fmt::format("the baseline's {} failed with error {}", name, result));
}

template <class Function>
Function find(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr) throw std::runtime_error(fmt::format("the baseline finds no {}", name));
  return reinterpret_cast<Function>(address);
}

/// For calls that are too slow for the look-up to matter. The arguments must have the parameters' types.
template <class... Arguments>
void call(void* library, const char* name, Arguments... arguments) {
  check(find<int (*)(Arguments...)>(library, name)(arguments...), name);
}

}  // namespace

std::optional<RawCuda> RawCuda::beside(const Device& device) {
  if (!device.name().starts_with("cuda")) return std::nullopt;
  auto* driver = static_cast<Handle>(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
  if (driver == nullptr) return std::nullopt;
  for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12", "/usr/local/cuda/lib64/libnvrtc.so"}) {
    if (auto* nvrtc = static_cast<Handle>(dlopen(name, RTLD_NOW)))
      return RawCuda(driver, nvrtc, device.cuda_stream());
  }
  return std::nullopt;
}

RawCuda::RawCuda(Handle driver, Handle nvrtc, CUstream_st* stream)
    : driver_(driver),
      nvrtc_(nvrtc),
      stream_(stream),
      launch_(find<decltype(launch_)>(driver, "cuLaunchKernel")),
      synchronize_(find<decltype(synchronize_)>(driver, "cuStreamSynchronize")) {
  call(driver_, "cuStreamGetCtx", stream_, &context_);
}

void RawCuda::push_context() { call(driver_, "cuCtxPushCurrent_v2", context_); }

void RawCuda::pop_context() { call(driver_, "cuCtxPopCurrent_v2", &context_); }

void RawCuda::compile_triad(int salt) {
  const std::string source = fmt::format(R"(
    extern "C" __global__ void triad(double scale, double* __restrict__ a, const double* __restrict__ b,
                                     const double* __restrict__ c, unsigned long long n) {{
      const unsigned long long i = blockIdx.x * 256ull + threadIdx.x;
      if (i < n) a[i] = b[i] + scale * c[i] + {}.0;
    }})",
                                         salt);
  constexpr int capability_major = 75, capability_minor = 76;
  int device = 0, major = 0, minor = 0;
  call(driver_, "cuCtxGetDevice", &device);
  call(driver_, "cuDeviceGetAttribute", &major, capability_major, device);
  call(driver_, "cuDeviceGetAttribute", &minor, capability_minor, device);
  const std::string architecture = fmt::format("--gpu-architecture=sm_{}{}", major, minor);
  const char* option = architecture.c_str();

  Handle program = nullptr, module = nullptr;
  std::size_t size = 0;
  call(nvrtc_, "nvrtcCreateProgram", &program, source.c_str(), "triad.cu", 0, Handle{}, Handle{});
  call(nvrtc_, "nvrtcCompileProgram", program, 1, &option);
  call(nvrtc_, "nvrtcGetCUBINSize", program, &size);
  std::vector<char> cubin(size);
  call(nvrtc_, "nvrtcGetCUBIN", program, cubin.data());
  call(nvrtc_, "nvrtcDestroyProgram", &program);
  call(driver_, "cuModuleLoadData", &module, cubin.data());
  call(driver_, "cuModuleGetFunction", &triad_, module, "triad");
}

void RawCuda::launch(int count, std::size_t size) {
  constexpr unsigned threads = 256;
  double scale = 3;
  std::uint64_t a = memory_, b = a + size * sizeof(double), c = b + size * sizeof(double);
  std::array<void*, 5> parameters{&scale, &a, &b, &c, &size};
  const auto blocks = static_cast<unsigned>((size + threads - 1) / threads);
  for (int k = 0; k < count; ++k) {
    check(launch_(triad_, blocks, 1, 1, threads, 1, 1, 0, stream_, parameters.data(), nullptr),
          "cuLaunchKernel");
  }
}

void RawCuda::record_graph(int launches, std::size_t size) {
  Handle graph = nullptr;
  call(driver_, "cuStreamBeginCapture_v2", stream_, 0);
  launch(launches, size);
  call(driver_, "cuStreamEndCapture", stream_, &graph);
  call(driver_, "cuGraphInstantiateWithFlags", &graph_, graph, 0ULL);
  call(driver_, "cuGraphDestroy", graph);
}

void RawCuda::replay() { call(driver_, "cuGraphLaunch", graph_, stream_); }

void RawCuda::sync() { check(synchronize_(stream_), "cuStreamSynchronize"); }

void RawCuda::reserve(std::size_t bytes) {
  reserved_ = bytes;
  call(driver_, "cuMemAlloc_v2", &memory_, bytes);
  call(driver_, "cuMemHostAlloc", &pinned_, bytes, 0U);
}

void RawCuda::upload() {
  call(driver_, "cuMemcpyHtoDAsync_v2", memory_, pinned_, reserved_, stream_);
  sync();
}

void RawCuda::download() {
  call(driver_, "cuMemcpyDtoHAsync_v2", pinned_, memory_, reserved_, stream_);
  sync();
}

}  // namespace sublet::bench
