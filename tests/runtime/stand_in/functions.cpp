// The functions that the stand-in exports, under each vendor's name.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "machine.hpp"

using namespace stand_in;
using std::byte;
using std::size_t;

namespace {

constexpr int out_of_memory = 2, invalid_context = 201, not_ready = 600;
std::array<int, 2> contexts{0, 1};

Work kernel_work(Machine& machine, Module* module, std::uint64_t** parameters) {
  std::vector<byte*> pointers;
  for (size_t k = 0; k < machine.behaviour.pointers; ++k) {
    pointers.push_back(reinterpret_cast<byte*>(*parameters[k]));
    machine.require(machine.is_device_memory(pointers.back(), 1), "a kernel is given foreign memory");
  }
  machine.require(module->device == current_device(),
                  "a kernel is launched on another device than its module's");
  return [run = machine.behaviour.run, pointers] {
    if (run) run(pointers);
  };
}

struct LaunchConfig {
  std::array<unsigned, 3> grid, block;
  unsigned shared;
  Stream* stream;
};

void launch(Machine& machine, const LaunchConfig& config, Module* module, std::uint64_t** parameters) {
  machine.require(config.grid[0] != 0 && config.block[0] != 0 && config.block[0] <= 1024,
                  "a launch has an impossible shape");
  if (module->is_courier) {
    auto *to = reinterpret_cast<byte*>(*parameters[0]), *from = reinterpret_cast<byte*>(*parameters[1]);
    machine.require(machine.is_device_memory(from, config.block[0]), "the courier reads foreign memory");
    machine.enqueue(config.stream, [=, size = config.block[0]] { std::memcpy(to, from, size); });
    return;
  }
  machine.census.dynamic_shared_bytes = config.shared;
  const Work work = kernel_work(machine, module, parameters);
  if (config.stream->capture) {
    config.stream->capture->kernels.push_back(work);
    return;
  }
  ++module->in_flight;
  machine.enqueue(config.stream, [=] {
    work();
    --module->in_flight;
  });
}

struct BoxCopy {
  struct Side {
    std::array<size_t, 4> origin;
    int memory;
    byte *host, *device;
    std::array<size_t, 2> unused;
    size_t row_pitch, plane_rows;

    bool in_host() const { return memory == 1; }
    byte* row(size_t plane, size_t y) const {
      return (in_host() ? host : device) + (plane * plane_rows + y) * row_pitch;
    }
  };
  Side from, to;
  size_t width, rows, planes;
};

void copy_box(Machine& machine, const BoxCopy& copy, Stream* stream) {
  for (const BoxCopy::Side& side : {copy.from, copy.to})
    machine.require(side.row_pitch >= copy.width && side.plane_rows >= copy.rows,
                    "the rows of a copy overlap");
  for (size_t plane = 0; plane < copy.planes; ++plane) {
    for (size_t y = 0; y < copy.rows; ++y) {
      byte *to = copy.to.row(plane, y), *from = copy.from.row(plane, y);
      machine.transfer(stream, to, from, copy.width, copy.from.in_host() ? from : to);
    }
  }
}

}  // namespace

/// Defines a recorded function that may be made to fail. Its body sees the `machine`, and may set `result`.
#define FUNCTION(name, parameters, ...)                         \
  extern "C" int name parameters {                              \
    return call(#name, [&]([[maybe_unused]] Machine& machine) { \
      int result = 0;                                           \
      __VA_ARGS__;                                              \
      return result;                                            \
    });                                                         \
  }
#define BOTH(cuda, hip, parameters, ...) \
  FUNCTION(cuda, parameters, __VA_ARGS__) FUNCTION(hip, parameters, __VA_ARGS__)

// clang-format off
BOTH(cuInit, hipInit, (unsigned), if (const char* code = std::getenv("STAND_IN_INIT_RESULT")) result = std::atoi(code))
FUNCTION(cuDriverGetVersion, (int* version), *version = 12040)
FUNCTION(hipRuntimeGetVersion, (int* version), *version = 60342134)
BOTH(cuDeviceGetCount, hipGetDeviceCount, (int* count), *count = 2)
BOTH(cuDeviceGet, hipDeviceGet, (int* device, int index), *device = index)
BOTH(cuDeviceGetName, hipDeviceGetName, (char* name, int size, int), std::snprintf(name, size, "Stand-in"))
FUNCTION(cuDeviceGetAttribute, (int* value, int which, int), *value = which == 75 ? 9 : which == 76 ? 0 : 4)
FUNCTION(hipDeviceGetAttribute, (int* value, int, int), *value = 4)
FUNCTION(hipGetDevicePropertiesR0600, (char* properties, int), std::strcpy(properties + 1160, "gfx942:xnack-"))
BOTH(cuDeviceTotalMem_v2, hipDeviceTotalMem, (size_t* bytes, int), *bytes = device_memory)
BOTH(cuCtxSynchronize, hipDeviceSynchronize, (), machine.drain_device(current_device()))

BOTH(cuMemAlloc_v2, hipMalloc, (byte** data, size_t size),
     if (machine.census.device_bytes + size > device_memory) return out_of_memory;
     *data = static_cast<byte*>(std::aligned_alloc(256, (size + 255) / 256 * 256));
     std::memset(*data, 0xcd, size);
     machine.allocations[*data] = {size, current_device()};
     machine.census.device_bytes += size)
BOTH(cuMemFree_v2, hipFree, (byte* data),
     machine.drain_device(current_device());
     machine.census.device_bytes -= machine.allocations.extract(data).mapped().size;
     std::free(data))
BOTH(cuMemHostAlloc, hipHostMalloc, (byte** data, size_t size, unsigned), *data = new byte[size])
BOTH(cuMemHostGetDevicePointer_v2, hipHostGetDevicePointer, (byte** data, byte* host, unsigned), *data = host)
BOTH(cuMemHostRegister_v2, hipHostRegister, (byte* data, size_t size, unsigned),
     machine.require(machine.pinned.emplace(data, Allocation{size}).second, "memory is pinned twice"))
BOTH(cuMemHostUnregister, hipHostUnregister, (byte* data),
     machine.require(machine.pinned.extract(data).mapped().in_flight == 0, "memory is unpinned during a copy"))
BOTH(cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync, (byte* to, const byte* from, size_t size, Stream* stream),
     machine.transfer(stream, to, from, size, from))
BOTH(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync, (byte* to, const byte* from, size_t size, Stream* stream),
     machine.transfer(stream, to, from, size, to))
BOTH(cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync, (byte* to, const byte* from, size_t size, Stream* stream),
     machine.transfer(stream, to, from, size, nullptr))
FUNCTION(cuMemcpy3DAsync_v2, (const BoxCopy* copy, Stream* stream), copy_box(machine, *copy, stream))
FUNCTION(hipMemcpy2DAsync,
         (byte* to, size_t to_pitch, byte* from, size_t from_pitch, size_t width, size_t rows, int way, Stream* stream),
         copy_box(machine, {{{}, way, from, from, {}, from_pitch, rows}, {{}, 3 - way, to, to, {}, to_pitch, rows},
                            width, rows, 1}, stream))
BOTH(cuMemsetD8Async, hipMemsetD8Async, (byte* data, unsigned char value, size_t size, Stream* stream),
     machine.require(machine.is_device_memory(data, size), "a fill goes outside the device's memory");
     machine.enqueue(stream, [=] { std::memset(data, value, size); }))

BOTH(cuStreamCreate, hipStreamCreateWithFlags, (Stream** stream, unsigned),
     *stream = &machine.streams.emplace_back(Stream{current_device()}))
BOTH(cuStreamSynchronize, hipStreamSynchronize, (Stream* stream),
     machine.enqueue(stream, [] {});
     machine.drain(*stream))
BOTH(cuStreamWaitEvent, hipStreamWaitEvent, (Stream* stream, Event* event, unsigned),
     machine.enqueue(stream, [&machine, point = *event] { machine.run_to(*point.stream, point.position); }))
BOTH(cuEventCreate, hipEventCreateWithFlags, (Event** event, unsigned), *event = new Event; ++machine.census.events)
BOTH(cuEventRecord, hipEventRecord, (Event* event, Stream* stream),
     machine.enqueue(stream, [] {});
     *event = {stream, stream->finished + stream->pending.size()})
BOTH(cuEventQuery, hipEventQuery, (Event* event), if (event->stream->finished < event->position) result = not_ready)
BOTH(cuEventSynchronize, hipEventSynchronize, (Event* event), machine.run_to(*event->stream, event->position))
BOTH(cuEventElapsedTime, hipEventElapsedTime, (float* milliseconds, Event*, Event*), *milliseconds = 1)

BOTH(cuModuleLoadData, hipModuleLoadData, (Module** module, const char* image),
     const bool is_courier = std::string_view(image, 4) == ".ver" && std::strstr(image, "sublet_courier") != nullptr;
     machine.require(is_courier || std::string_view(image, 4) == "\177ELF", "a module is not an ELF image");
     *module = new Module{.device = current_device(), .is_courier = is_courier};
     if (!is_courier) ++machine.census.modules)
BOTH(cuModuleUnload, hipModuleUnload, (Module* module),
     machine.require(module->in_flight == 0, "a module is unloaded while it runs");
     delete module;
     --machine.census.modules)
BOTH(cuModuleGetFunction, hipModuleGetFunction, (Module** function, Module* module, const char*), *function = module)
BOTH(cuFuncGetAttribute, hipFuncGetAttribute, (int* value, int attribute, Module*), *value = 10 * attribute)
BOTH(cuOccupancyMaxActiveBlocksPerMultiprocessor, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,
     (int* blocks, Module*, int threads, size_t), *blocks = 2048 / threads)
BOTH(cuLaunchKernel, hipModuleLaunchKernel,
     (Module* module, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned, unsigned shared,
      Stream* stream, std::uint64_t** parameters, std::uint64_t**),
     launch(machine, {{blocks}, {threads}, shared, stream}, module, parameters))
FUNCTION(cuLaunchKernelEx, (const LaunchConfig* config, Module* module, std::uint64_t** parameters, std::uint64_t**),
         launch(machine, *config, module, parameters))

BOTH(cuStreamBeginCapture_v2, hipStreamBeginCapture, (Stream* stream, int), stream->capture = std::make_unique<Graph>())
BOTH(cuStreamEndCapture, hipStreamEndCapture, (Stream* stream, Graph** graph), *graph = stream->capture.release())
BOTH(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags, (Graph** copy, Graph* graph, unsigned long long),
     *copy = new Graph(*graph);
     ++machine.census.graphs)
BOTH(cuGraphDestroy, hipGraphDestroy, (Graph* graph), delete graph)
BOTH(cuGraphLaunch, hipGraphLaunch, (Graph* graph, Stream* stream),
     for (const Work& work : graph->kernels) machine.enqueue(stream, work))
BOTH(cuGraphExecDestroy, hipGraphExecDestroy, (Graph* graph), delete graph; --machine.census.graphs)

FUNCTION(cuDevicePrimaryCtxRetain, (int** context, int device), *context = &contexts.at(device))
FUNCTION(cuStreamGetCtx, (Stream* stream, int** context),
         if (stream == nullptr) return invalid_context;
         *context = &contexts.at(stream->device))
FUNCTION(cuFuncSetAttribute, (Module*, int, int), )
FUNCTION(cuLinkCreate_v2, (unsigned, int*, std::uintptr_t*, std::string** linker), *linker = new std::string("\177ELF"))
FUNCTION(cuLinkAddData_v2, (std::string* linker, int, const char* ptx, size_t size, const char*, unsigned, int*, int*),
         machine.require(size != 0 && ptx[size - 1] == '\0', "PTX does not end in a NUL");
         linker->append(ptx, size))
FUNCTION(cuLinkComplete, (std::string* linker, char** image, size_t* size), *image = linker->data(); *size = linker->size())
FUNCTION(cuLinkDestroy, (std::string* linker), delete linker)

// These only name errors and select devices. They are neither recorded nor made to fail.
extern "C" {
int cuGetErrorName(int, const char** name) { *name = "CUDA_ERROR_STAND_IN"; return 0; }
const char* hipGetErrorName(int) { return "hipErrorStandIn"; }
int cuCtxGetCurrent(int** context) { *context = current_device() < 0 ? nullptr : &contexts.at(current_device()); return 0; }
int cuCtxGetDevice(int* device) { *device = current_device(); return *device < 0 ? invalid_context : 0; }
int cuCtxPushCurrent_v2(int* context) { device_stack().push_back(*context); return 0; }
int cuCtxPopCurrent_v2(int** context) { cuCtxGetCurrent(context); device_stack().pop_back(); return 0; }
int hipGetDevice(int* device) { if (current_device() < 0) select_device(0); *device = current_device(); return 0; }
int hipSetDevice(int device) { select_device(device); return 0; }
int hipGetStreamDeviceId(Stream* stream) { return stream == nullptr ? 0 : stream->device; }
}
// clang-format on
