// The functions that the stand-in exports, under each vendor's name.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "machine.hpp"

using namespace stand_in;
using std::byte;
using std::size_t;

namespace {

/// What the driver needs to load a module or instantiate a graph.
constexpr size_t working_room = size_t{1} << 20;

/// Its blocks are shared equally among the copies. Each ends by giving a signal, if there is a place for
/// that.
Work copy_work(Machine& machine, unsigned blocks, const std::uint64_t* batch) {
  const std::vector words(batch, batch + 3 * (1 + blocks / batch[2]));
  const auto at = [](std::uint64_t address) { return reinterpret_cast<byte*>(address); };
  for (size_t k = 3; k < words.size(); k += 3) {
    machine.require(
        machine.is_mapped(at(words[k]), words[k + 2]) && machine.is_mapped(at(words[k + 1]), words[k + 2]),
        "a kernel copies memory that it cannot reach");
  }
  return [=] {
    for (size_t k = 3; k < words.size(); k += 3) std::memcpy(at(words[k]), at(words[k + 1]), words[k + 2]);
    if (words[0] != 0) std::fill_n(reinterpret_cast<std::uint64_t*>(words[0]), blocks, words[1]);
  };
}

Work test_work(std::uint64_t** parameters) {
  return [condition = reinterpret_cast<bool*>(*parameters[0]), flag = reinterpret_cast<byte*>(*parameters[1]),
          faulted = reinterpret_cast<std::uint64_t*>(*parameters[2])] {
    *condition = *flag != byte{} && *faulted == 0;
  };
}

Work interpretation(Machine& machine, Function& function, unsigned blocks, unsigned threads,
                    std::uint64_t** parameters) {
  if (!function.code) function.code.emplace(function.module->ptx, function.symbol);
  return [&machine, &function, blocks, threads, values = function.code->read(parameters)] {
    try {
      function.code->run(blocks, threads, values,
                         [&](const byte* data, size_t size) { return machine.is_mapped(data, size); });
    } catch (const std::runtime_error& error) {
      machine.require(false, error.what());
    }
  };
}

Work kernel_work(Machine& machine, Function& function, unsigned blocks, unsigned threads,
                 std::uint64_t** parameters) {
  Module* const module = function.module;
  if (module->is_builtin) return test_work(parameters);
  std::vector<byte*> pointers;
  for (size_t k = 0; k < machine.behaviour.pointers; ++k) {
    pointers.push_back(reinterpret_cast<byte*>(*parameters[k]));
    machine.require(machine.is_device_memory(pointers.back(), 1), "a kernel is given foreign memory");
  }
  machine.require_alive(module->owner);
  machine.require(module->owner.context == Thread::current().context(),
                  "a kernel is launched in another context than its module's");
  Work prepared;
  if (machine.behaviour.prepare) prepared = machine.behaviour.prepare(function.symbol, parameters);
  if (machine.behaviour.interprets) prepared = interpretation(machine, function, blocks, threads, parameters);
  return [&machine, module, run = machine.behaviour.run, pointers, prepared] {
    machine.require(!module->unloaded, "a kernel runs after its module was unloaded");
    if (run) run(pointers);
    if (prepared) prepared();
  };
}

struct LaunchConfig {
  std::array<unsigned, 3> grid, block;
  unsigned shared;
  Stream* stream;
};

int launch(Machine& machine, const LaunchConfig& config, Function* function, std::uint64_t** parameters) {
  Module* const module = function->module;
  machine.require(config.grid[0] != 0 && config.block[0] != 0 && config.block[0] <= 1024,
                  "a launch has an impossible shape");
  if (module->is_builtin) {
    machine.enqueue(config.stream, copy_work(machine, config.grid[0], parameters[0]));
    return 0;
  }
  const auto stack = static_cast<size_t>(module->local_bytes);
  if (stack > module->owner.context->stack && machine.resize_stacks(stack) != 0) return out_of_memory;
  machine.census.dynamic_shared_bytes = config.shared;
  const Work work = kernel_work(machine, *function, config.grid[0], config.block[0], parameters);
  if (Graph* capture = machine.resolve(config.stream).capture) {
    capture->kernels.push_back(work);
    return 0;
  }
  ++module->in_flight;
  machine.enqueue(config.stream, [=] {
    work();
    --module->in_flight;
  });
  return 0;
}

struct CudaKernelNode {
  Function* function;
  std::array<unsigned, 3> grid, block;
  unsigned shared;
  std::uint64_t** parameters;
};

struct HipKernelNode {
  std::array<unsigned, 3> block;
  std::uint64_t** extras;
  Function* function;
  std::array<unsigned, 3> grid;
  std::uint64_t** parameters;
};

/// Sublet's graphs are chains, so an edge must join the last two nodes.
void add_edge(Machine& machine, Graph& graph, const Work* from, const Work* to) {
  machine.require(
      graph.kernels.size() >= 2 && from == &graph.kernels.end()[-2] && to == &graph.kernels.back(),
      "an edge joins other nodes than the last two");
  ++graph.edges;
}

template <class Node>
Work* add_node(Machine& machine, Graph& graph, std::span<Work* const> after, const Node& node) {
  machine.require(node.grid[0] != 0 && node.block[0] != 0 && node.block[0] <= 1024,
                  "a node has an impossible shape");
  Work* const added = &graph.kernels.emplace_back(
      kernel_work(machine, *node.function, node.grid[0], node.block[0], node.parameters));
  for (const Work* from : after) add_edge(machine, graph, from, added);
  return added;
}

template <class Node>
void set_node(Machine& machine, const Graph& executable, Work& node, const Node& kernel) {
  machine.require_alive(executable.owner);
  machine.require(kernel.grid[0] != 0, "a node has an impossible shape");
  node = kernel_work(machine, *kernel.function, kernel.grid[0], kernel.block[0], kernel.parameters);
}

struct ConditionalNode {
  std::array<int, 4> node_type;
  const bool* condition;
  int repeats;
  unsigned body_count;
  Graph** bodies;
  Context* context;
};

Work* add_conditional(Machine& machine, Graph& graph, const Work* after, ConditionalNode& node) {
  machine.require(node.context == Thread::current().context() && node.body_count == 1,
                  "a conditional node is of another context, or has several bodies");
  static Graph* body = nullptr;
  body = &graph.bodies.emplace_back();
  node.bodies = &body;
  Work* const added = &graph.kernels.emplace_back([own = body, node] {
    while (*node.condition) {
      for (const Work& work : own->kernels) work();
      if (node.repeats == 0) break;
    }
  });
  add_edge(machine, graph, after, added);
  return added;
}

bool is_chain(const Graph& graph) {
  return (graph.kernels.empty() || graph.edges == graph.kernels.size() - 1) &&
         std::ranges::all_of(graph.bodies, is_chain);
}

int enable_peer(Machine& machine, const Context& peer) {
  machine.require(machine.peers_are_connected, "access is enabled to a peer that is out of reach");
  return Thread::current().context()->peers.insert(peer.id).second ? 0 : already_enabled;
}

int query_context(const Context* context, std::uint64_t* id) {
  return locked([&](Machine& machine) {
    machine.require(context->id != 0 || context->is_primary || context == Thread::current().context(),
                    "the handle of a destroyed context is used");
    *id = context->id;
    return *id != 0 ? 0 : context_destroyed;
  });
}

int query_capture(Stream* handle, int* status) {
  return locked([&](Machine& machine) {
    const Stream& stream = machine.resolve(handle);
    machine.require(!stream.destroyed, "a destroyed stream is asked about");
    *status = stream.capture != nullptr ? 1 : 0;
    return machine.captures != 0 && (handle == nullptr || handle == legacy_stream()) ? capture_implicit : 0;
  });
}

template <class Id>
int query_pointer(Id* id, const byte* data) {
  *id = static_cast<Id>(locked([&](Machine& machine) { return machine.id_of(data); }));
  return *id != 0 ? 0 : invalid_value;
}

int kept_as_last_error(int result) {
  if (result != 0) set_last_error(result);
  return result;
}

int exchange_capture_mode(int* mode) {
  std::swap(*mode, Thread::current().capture_mode);
  return 0;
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

int copy_box(Machine& machine, const BoxCopy& copy, Stream* stream) {
  const BoxCopy::Side& host = copy.from.in_host() ? copy.from : copy.to;
  const byte* const end = host.row(copy.planes - 1, copy.rows - 1) + copy.width;
  if (machine.leaves_pinned(host.row(0, 0), static_cast<size_t>(end - host.row(0, 0)))) return invalid_value;
  for (const BoxCopy::Side& side : {copy.from, copy.to})
    machine.require(side.row_pitch >= copy.width && side.plane_rows >= copy.rows,
                    "the rows of a copy overlap");
  for (size_t plane = 0; plane < copy.planes; ++plane) {
    for (size_t y = 0; y < copy.rows; ++y) {
      byte *to = copy.to.row(plane, y), *from = copy.from.row(plane, y);
      if (const int result = machine.transfer(stream, to, from, copy.width, copy.from.in_host() ? from : to))
        return result;
    }
  }
  return 0;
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
/// One that waits or allocates.
#define UNSAFE(cuda, hip, parameters, ...) \
  BOTH(cuda, hip, parameters, machine.require_no_capture(); __VA_ARGS__)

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
BOTH(cuCtxSynchronize, hipDeviceSynchronize, (),
     machine.require(machine.captures == 0, "synchronizing the context ruins the application's capture");
     machine.drain_device(current_device()))

UNSAFE(cuMemAlloc_v2, hipMalloc, (byte** data, size_t size),
     if (!machine.has_room(size)) return out_of_memory;
     *data = static_cast<byte*>(std::aligned_alloc(256, (size + 255) / 256 * 256));
     std::memset(*data, 0xcd, size);
     machine.allocations[*data] = {.size = size, .id = ++machine.last_id};
     machine.census.device_bytes += size)
UNSAFE(cuMemFree_v2, hipFree, (byte* data),
     machine.drain_device(current_device());
     machine.census.device_bytes -= machine.allocations.extract(data).mapped().size;
     std::free(data))
UNSAFE(cuMemHostAlloc, hipHostMalloc, (byte** data, size_t size, unsigned), 
     *data = static_cast<byte*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
     machine.host_allocations[*data] = {size})
BOTH(cuMemHostGetDevicePointer_v2, hipHostGetDevicePointer, (byte** data, byte* host, unsigned), *data = host)
FUNCTION(cuMemHostRegister_v2, (byte* data, size_t size, unsigned), machine.require_no_capture(); result = machine.pin(data, size))
FUNCTION(hipHostRegister, (byte* data, size_t size, unsigned),
         machine.require_no_capture();
         machine.require(machine.id_of(data) == 0, "memory is pinned twice");
         result = machine.pin(data, size))
UNSAFE(cuMemHostUnregister, hipHostUnregister, (byte* data),
     if (!machine.pinned.contains(data)) return invalid_value;
     machine.require(machine.pinned.extract(data).mapped().in_flight == 0, "memory is unpinned during a copy"))
BOTH(cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync, (byte* to, const byte* from, size_t size, Stream* stream),
     result = machine.transfer(stream, to, from, size, from))
BOTH(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync, (byte* to, const byte* from, size_t size, Stream* stream),
     result = machine.transfer(stream, to, from, size, to))
BOTH(cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync, (byte* to, const byte* from, size_t size, Stream* stream),
     result = machine.transfer(stream, to, from, size, nullptr))
FUNCTION(cuMemcpy3DAsync_v2, (const BoxCopy* copy, Stream* stream), result = copy_box(machine, *copy, stream))
FUNCTION(hipMemcpy2DAsync,
         (byte* to, size_t to_pitch, byte* from, size_t from_pitch, size_t width, size_t rows, int way, Stream* stream),
         result = copy_box(machine, {{{}, way, from, from, {}, from_pitch, rows}, {{}, 3 - way, to, to, {}, to_pitch, rows},
                            width, rows, 1}, stream))
BOTH(cuDeviceCanAccessPeer, hipDeviceCanAccessPeer, (int* possible, int device, int peer), *possible = machine.peers_are_connected && device != peer)
FUNCTION(cuCtxEnablePeerAccess, (Context* peer, unsigned), result = enable_peer(machine, *peer))
FUNCTION(hipDeviceEnablePeerAccess, (int peer, unsigned), result = enable_peer(machine, machine.primary(peer)))
FUNCTION(cuMemcpyPeerAsync, (byte* to, Context*, const byte* from, Context* peer, size_t size, Stream* stream),
         machine.copy_from_peer(stream, to, from, *peer, size))
FUNCTION(hipMemcpyPeerAsync, (byte* to, int, const byte* from, int peer, size_t size, Stream* stream),
         machine.copy_from_peer(stream, to, from, machine.primary(peer), size))
BOTH(cuMemsetD8Async, hipMemsetD8Async, (byte* data, unsigned char value, size_t size, Stream* stream),
     machine.require(machine.is_device_memory(data, size), "a fill goes outside the device's memory");
     machine.enqueue(stream, [=] { std::memset(data, value, size); }))

BOTH(cuStreamCreate, hipStreamCreateWithFlags, (Stream** stream, unsigned),
     *stream = &machine.streams.emplace_back())
UNSAFE(cuStreamSynchronize, hipStreamSynchronize, (Stream* stream),
     machine.enqueue(stream, [] {});
     machine.drain(machine.resolve(stream)))
BOTH(cuStreamWaitEvent, hipStreamWaitEvent, (Stream* stream, Event* event, unsigned),
     machine.enqueue(stream, [&machine, point = *event] { if (point.stream) machine.run_to(*point.stream, point.position); }))
BOTH(cuEventCreate, hipEventCreateWithFlags, (Event** event, unsigned), *event = new Event; ++machine.census.events)
BOTH(cuEventRecord, hipEventRecord, (Event* event, Stream* stream),
     machine.enqueue(stream, [] {});
     machine.require_alive(event->owner);
     event->stream = &machine.resolve(stream);
     event->position = event->stream->finished + event->stream->pending.size())
UNSAFE(cuEventQuery, hipEventQuery, (Event* event), if (event->stream->finished < event->position) result = not_ready)
UNSAFE(cuEventSynchronize, hipEventSynchronize, (Event* event), machine.run_to(*event->stream, event->position))
BOTH(cuEventElapsedTime, hipEventElapsedTime, (float* milliseconds, Event*, Event*), *milliseconds = 1)

UNSAFE(cuModuleLoadData, hipModuleLoadData, (Module** module, const char* image),
     const bool is_builtin = std::string_view(image, 4) == ".ver" && std::strstr(image, ".entry sublet_") != nullptr;
     machine.require(is_builtin || std::string_view(image, 4) == "\177ELF", "a module is not an ELF image");
     if (!machine.has_room(working_room)) return out_of_memory;
     *module = &machine.modules.emplace_back(Module{.local_bytes = machine.behaviour.local_bytes, .ptx = image, .is_builtin = is_builtin});
     if (!is_builtin) ++machine.census.modules)
UNSAFE(cuModuleUnload, hipModuleUnload, (Module* module),
     machine.require(module->in_flight == 0, "a module is unloaded while it runs");
     machine.require_alive(module->owner);
     module->unloaded = true;
     --machine.census.modules)
BOTH(cuModuleGetFunction, hipModuleGetFunction, (Function** function, Module* module, const char* symbol), *function = &module->functions.emplace_back(Function{module, symbol}))
BOTH(cuFuncGetAttribute, hipFuncGetAttribute, (int* value, int attribute, Function* function), *value = attribute == 3 ? function->module->local_bytes : 40)
BOTH(cuOccupancyMaxActiveBlocksPerMultiprocessor, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,
     (int* blocks, Function*, int threads, size_t), *blocks = 2048 / threads)
BOTH(cuLaunchKernel, hipModuleLaunchKernel,
     (Function* function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned, unsigned shared,
      Stream* stream, std::uint64_t** parameters, std::uint64_t**),
     result = launch(machine, {{blocks}, {threads}, shared, stream}, function, parameters))
FUNCTION(cuLaunchKernelEx, (const LaunchConfig* config, Function* function, std::uint64_t** parameters, std::uint64_t**),
         result = launch(machine, *config, function, parameters))

BOTH(cuGraphCreate, hipGraphCreate, (Graph** graph, unsigned), *graph = new Graph)
FUNCTION(cuGraphAddKernelNode, (Work** node, Graph* graph, Work** after, size_t count, const CudaKernelNode* kernel),
         *node = add_node(machine, *graph, {after, count}, *kernel))
FUNCTION(hipGraphAddKernelNode, (Work** node, Graph* graph, Work** after, size_t count, const HipKernelNode* kernel),
         *node = add_node(machine, *graph, {after, count}, *kernel))
FUNCTION(cuGraphAddDependencies_v2, (Graph* graph, Work** from, Work** to, const byte*, size_t), add_edge(machine, *graph, *from, *to))
FUNCTION(cuGraphConditionalHandleCreate, (bool** condition, Graph* graph, Context*, unsigned, unsigned),
         if (!machine.has_conditions) return not_supported;
         *condition = &graph->conditions.emplace_back())
FUNCTION(cuGraphAddNode_v2, (Work** node, Graph* graph, Work** after, const byte*, size_t, ConditionalNode* conditional),
         *node = add_conditional(machine, *graph, *after, *conditional))
FUNCTION(cuGraphExecKernelNodeSetParams, (Graph* graph, Work* node, const CudaKernelNode* kernel), set_node(machine, *graph, *node, *kernel))
FUNCTION(hipGraphExecKernelNodeSetParams, (Graph* graph, Work* node, const HipKernelNode* kernel),
         machine.require(graph->in_flight == 0, "a graph of HIP's is updated while it runs");
         set_node(machine, *graph, *node, *kernel))
UNSAFE(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags, (Graph** copy, Graph* graph, unsigned long long),
     machine.require(is_chain(*graph), "a graph is not one chain");
     if (!machine.has_room(working_room)) return out_of_memory;
     *copy = new Graph{.source = graph};
     machine.census.graph_kernels = graph->kernels.size() - graph->bodies.size();
     ++machine.census.graphs)
BOTH(cuGraphDestroy, hipGraphDestroy, (Graph* graph), delete graph)
BOTH(cuGraphLaunch, hipGraphLaunch, (Graph* graph, Stream* stream),
     machine.require_alive(graph->owner);
     for (const Work& work : graph->source->kernels) machine.enqueue(stream, work);
     ++graph->in_flight;
     machine.enqueue(stream, [graph] { --graph->in_flight; }))
BOTH(cuGraphExecDestroy, hipGraphExecDestroy, (Graph* graph),
     machine.require_alive(graph->owner);
     machine.require(graph->in_flight == 0, "a graph is destroyed while it runs");
     if (graph->in_flight == 0) delete graph;
     --machine.census.graphs)

FUNCTION(cuDevicePrimaryCtxRetain, (Context** context, int device), *context = &machine.primary(device))
FUNCTION(cuStreamGetCtx, (Stream* stream, Context** context), *context = stream->owner.context)
FUNCTION(cuCtxGetLimit, (size_t* bytes, int), *bytes = Thread::current().context()->stack)
FUNCTION(cuCtxSetLimit, (int, size_t bytes), machine.require_no_capture(); result = machine.resize_stacks(bytes))
FUNCTION(cuFuncSetAttribute, (Function*, int, int), )
FUNCTION(cuLinkCreate_v2, (unsigned, int*, std::uintptr_t*, std::string** linker), *linker = new std::string("\177ELF"))
FUNCTION(cuLinkAddData_v2, (std::string* linker, int, const char* ptx, size_t size, const char*, unsigned, int*, int*),
         machine.require(size != 0 && ptx[size - 1] == '\0', "PTX does not end in a NUL");
         linker->append(ptx, size))
FUNCTION(cuLinkComplete, (std::string* linker, char** image, size_t* size), *image = linker->data(); *size = linker->size())
FUNCTION(cuLinkDestroy, (std::string* linker), delete linker)

// These only select devices and answer questions. They are neither recorded nor made to fail.
extern "C" {
int cuGetErrorName(int, const char** name) { *name = "CUDA_ERROR_STAND_IN"; return 0; }
const char* hipGetErrorName(int) { return "hipErrorStandIn"; }
int cuCtxGetCurrent(Context** context) { *context = Thread::current().context(); return 0; }
int cuCtxGetId(Context* context, std::uint64_t* id) { return query_context(context, id); }
int cuCtxGetDevice(int* device) { *device = current_device(); return *device < 0 ? invalid_context : Owner::current().id == 0 ? context_destroyed : 0; }
int cuCtxPushCurrent_v2(Context* context) { std::uint64_t id = 0; Thread::current().contexts.push_back(context); return query_context(context, &id); }
int cuCtxPopCurrent_v2(Context** context) { cuCtxGetCurrent(context); Thread::current().contexts.pop_back(); return 0; }
int hipGetDevice(int* device) { if (Owner::current().id == 0) select_device(std::max(current_device(), 0)); *device = current_device(); return 0; }
int hipSetDevice(int device) { select_device(device); return 0; }
int hipGetStreamDeviceId(Stream* stream) { return stream->owner.context->device; }
int cuPointerGetAttribute(std::uint64_t* id, int, const byte* data) { return query_pointer(id, data); }
int hipPointerGetAttribute(std::uint32_t* id, int, const byte* data) { return kept_as_last_error(query_pointer(id, data)); }
int cuStreamIsCapturing(Stream* stream, int* status) { return query_capture(stream, status); }
int hipStreamIsCapturing(Stream* stream, int* status) { return kept_as_last_error(query_capture(stream, status)); }
int cuThreadExchangeStreamCaptureMode(int* mode) { return exchange_capture_mode(mode); }
int hipThreadExchangeStreamCaptureMode(int* mode) { return exchange_capture_mode(mode); }
int hipPeekAtLastError() { return Thread::current().last_error; }
int hipGetLastError() { return take_last_error(); }
}
// clang-format on
