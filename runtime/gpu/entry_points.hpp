// The part of the CUDA driver API and of HIP that Sublet calls. The two agree in all but a few places, so
// one table serves both. A test compares it with the vendors' headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace sublet::detail::driver {

using Result = int;
using Ordinal = int;
using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Graph = struct OpaqueGraph*;
using GraphNode = struct OpaqueGraphNode*;
using GraphExec = struct OpaqueGraphExec*;
using Linker = struct OpaqueLinker*;

inline constexpr Result success = 0;
inline constexpr Result invalid_value = 1;
inline constexpr Result out_of_memory = 2;
inline constexpr Result no_device = 100;
inline constexpr Result invalid_device = 101;
inline constexpr Result invalid_context = 201;
inline constexpr Result peer_access_already_enabled = 704;
inline constexpr Result context_destroyed = 709;
inline constexpr Result not_supported = 801;
/// The legacy stream cannot be used, since a stream that synchronizes with it is being captured.
inline constexpr Result capture_implicit = 906;

/// Handles that name a stream of whichever context is current, as null does.
inline constexpr std::uintptr_t legacy_stream = 1, per_thread_stream = 2;
inline std::uintptr_t number_of(Stream stream) { return reinterpret_cast<std::uintptr_t>(stream); }
inline bool is_implicit(Stream stream) { return number_of(stream) <= per_thread_stream; }

inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_with_timing = 0;
inline constexpr unsigned event_without_timing = 2;
inline constexpr unsigned host_portable = 1;
inline constexpr unsigned host_mapped = 2;
inline constexpr int capture_relaxed = 2;
inline constexpr int not_capturing = 0;
/// A pointer's attribute: a number that no other allocation of the process ever has.
inline constexpr int allocation_id = 7;
inline constexpr int function_local_bytes = 3;
inline constexpr int function_registers = 4;

namespace cuda {
inline constexpr Result stub_library = 34;
inline constexpr int multiprocessor_count = 16;
inline constexpr int capability_major = 75;
inline constexpr int capability_minor = 76;
inline constexpr int max_dynamic_shared_bytes = 8;
inline constexpr int jit_error_log = 5;
inline constexpr int jit_error_log_size = 6;
inline constexpr int jit_line_info = 13;
inline constexpr int jit_input_ptx = 1;
inline constexpr int stack_size = 0;

struct alignas(128) TensorMap {
  std::array<std::uint64_t, 16> words;
};
// The types of a tensor's elements, and its further settings.
inline constexpr int tensor_u8 = 0, tensor_u16 = 1, tensor_u32 = 2, tensor_u64 = 4, tensor_tf32 = 11;
inline constexpr int not_interleaved = 0, promoted_to_128_bytes = 2, filled_with_zeros = 0;

struct LaunchAttribute {
  int id = 0;
  alignas(8) std::array<int, 16> value{};
};
/// Programmatic dependent launch: the kernel may start once all blocks of the one before it have left.
inline constexpr LaunchAttribute overlap{6, {1}};

struct LaunchConfig {
  std::array<unsigned, 3> grid, block;
  unsigned shared_bytes;
  Stream stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct KernelNode {
  Function function;
  std::array<unsigned, 3> grid, block;
  unsigned shared_bytes;
  std::uint64_t** parameters;
  std::uint64_t** extras = nullptr;
};

struct GraphEdge {
  unsigned char from_port = 0, to_port = 0, type = 0;
  std::array<unsigned char, 5> unused{};
};
/// What `overlap` is in a graph.
inline constexpr GraphEdge overlap_edge{.from_port = 1, .type = 1};

/// The first driver in which conditional nodes are complete.
inline constexpr int version_with_conditions = 12040;
using Condition = std::uint64_t;

struct ConditionalNode {
  static constexpr int run_if = 0, run_while = 1;

  int node_type = 13;
  std::array<int, 3> reserved{};
  Condition condition = 0;
  int kind = run_if;
  unsigned body_count = 1;
  /// The driver sets it, and owns them.
  Graph* bodies = nullptr;
  Context context = nullptr;
  std::array<long long, 26> unused{};
};

/// A copy of planes of rows.
struct BoxCopy {
  static constexpr int in_host = 1, in_device = 2;
  struct Side {
    std::array<std::size_t, 4> origin{};
    int memory = 0;
    const std::byte *host = nullptr, *device = nullptr;
    std::array<std::uintptr_t, 2> unused{};
    /// Planes start this many rows apart.
    std::size_t row_pitch = 0, plane_rows = 0;
  };

  Side from, to;
  std::size_t width, rows, planes;
};
}  // namespace cuda

namespace hip {
inline constexpr int multiprocessor_count = 63;
inline constexpr unsigned host_coherent = 0x40000000;
inline constexpr int host_to_device = 1, device_to_host = 2;

struct KernelNode {
  std::array<unsigned, 3> block;
  std::uint64_t** extras;
  Function function;
  std::array<unsigned, 3> grid;
  std::uint64_t** parameters;
  unsigned shared_bytes;
};

/// Where `gcnArchName` lies in `hipDeviceProp_t`, which changed with ROCm 6.
struct PropertiesLayout {
  std::size_t size, architecture_name;
};
inline constexpr PropertiesLayout properties_rocm5{792, 396};
inline constexpr PropertiesLayout properties_r0600{1472, 1160};
}  // namespace hip

/// A function's name in each vendor's library; null where it has none.
struct Names {
  const char* cuda;
  const char* hip;
};

enum class Need : std::uint8_t { required, optional };

/// Where entry points are found.
class Library {
 public:
  using Address = void (*)();

  virtual Address find(Names names, Need need) const = 0;
  [[noreturn]] virtual void fail(Names names, Result result) const = 0;
  /// HIP keeps a thread's last error for the application to ask about. Sublet's own must not show there.
  virtual bool has_last_error() const = 0;
  virtual void clear_last_error() const = 0;

 protected:
  ~Library() = default;
};

template <class Signature>
class EntryPoint;

template <class Returned, class... Parameters>
class EntryPoint<Returned(Parameters...)> {
 public:
  EntryPoint(const Library& library, Names names, Need need = Need::required)
      : address_(reinterpret_cast<Returned (*)(Parameters...)>(library.find(names, need))),
        library_(library),
        names_(names) {}

  explicit operator bool() const { return address_ != nullptr; }
  Names names() const { return names_; }

  /// The bare call, which leaves HIP's last error to itself.
  Returned value(Parameters... parameters) const { return address_(parameters...); }
  /// For a call that may fail.
  Result attempt(Parameters... parameters) const {
    const bool application_has_error = library_.has_last_error();
    const Result result = address_(parameters...);
    if (result != success && !application_has_error) library_.clear_last_error();
    return result;
  }
  /// Throws a `DeviceError` unless the call succeeds.
  void operator()(Parameters... parameters) const {
    const Result result = address_(parameters...);
    if (result != success) library_.clear_last_error();
    check(result);
  }
  void check(Result result) const {
    if (result != success) library_.fail(names_, result);
  }

 private:
  Returned (*address_)(Parameters...);
  const Library& library_;
  Names names_;
};

template <class... Parameters>
using Call = EntryPoint<Result(Parameters...)>;

struct EntryPoints {
  using Bytes = std::byte*;
  using ConstBytes = const std::byte*;
  using Size = std::size_t;

  const Library& from;

  Call<unsigned> init{from, {"cuInit", "hipInit"}};
  Call<int*> version{from, {"cuDriverGetVersion", "hipRuntimeGetVersion"}};
  Call<int*> device_count{from, {"cuDeviceGetCount", "hipGetDeviceCount"}};
  Call<Ordinal*, int> device_get{from, {"cuDeviceGet", "hipDeviceGet"}};
  Call<char*, int, Ordinal> device_name{from, {"cuDeviceGetName", "hipDeviceGetName"}};
  Call<int*, int, Ordinal> device_attribute{from, {"cuDeviceGetAttribute", "hipDeviceGetAttribute"}};
  Call<Size*, Ordinal> device_memory{from, {"cuDeviceTotalMem_v2", "hipDeviceTotalMem"}};
  Call<Ordinal*> current_device{from, {"cuCtxGetDevice", "hipGetDevice"}};
  Call<> device_synchronize{from, {"cuCtxSynchronize", "hipDeviceSynchronize"}};
  /// Whether the first device can reach the memory of the second.
  Call<int*, Ordinal, Ordinal> can_access_peer{from, {"cuDeviceCanAccessPeer", "hipDeviceCanAccessPeer"}};

  Call<Bytes*, Size> allocate{from, {"cuMemAlloc_v2", "hipMalloc"}};
  Call<Bytes> free{from, {"cuMemFree_v2", "hipFree"}};
  Call<Bytes*, Size, unsigned> host_allocate{from, {"cuMemHostAlloc", "hipHostMalloc"}};
  Call<Bytes*, Bytes, unsigned> host_map{from, {"cuMemHostGetDevicePointer_v2", "hipHostGetDevicePointer"}};
  Call<Bytes, Size, unsigned> host_register{from, {"cuMemHostRegister_v2", "hipHostRegister"}};
  Call<Bytes> host_unregister{from, {"cuMemHostUnregister", "hipHostUnregister"}};
  /// HIP fills only the low half of the value.
  Call<std::uint64_t*, int, ConstBytes> pointer_attribute{
      from, {"cuPointerGetAttribute", "hipPointerGetAttribute"}};
  Call<Bytes, ConstBytes, Size, Stream> upload{from, {"cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync"}};
  Call<Bytes, ConstBytes, Size, Stream> download{from, {"cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync"}};
  Call<Bytes, ConstBytes, Size, Stream> copy{from, {"cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync"}};
  Call<Bytes, unsigned char, Size, Stream> fill{from, {"cuMemsetD8Async", "hipMemsetD8Async"}};

  Call<Stream*, unsigned> stream_create{from, {"cuStreamCreate", "hipStreamCreateWithFlags"}};
  Call<Stream> stream_synchronize{from, {"cuStreamSynchronize", "hipStreamSynchronize"}};
  Call<Stream, Event, unsigned> stream_wait{from, {"cuStreamWaitEvent", "hipStreamWaitEvent"}};
  Call<Event*, unsigned> event_create{from, {"cuEventCreate", "hipEventCreateWithFlags"}};
  Call<Event, Stream> event_record{from, {"cuEventRecord", "hipEventRecord"}};
  Call<Event> event_query{from, {"cuEventQuery", "hipEventQuery"}};
  Call<Event> event_synchronize{from, {"cuEventSynchronize", "hipEventSynchronize"}};
  Call<float*, Event, Event> event_elapsed{from, {"cuEventElapsedTime", "hipEventElapsedTime"}};

  Call<Module*, ConstBytes> module_load{from, {"cuModuleLoadData", "hipModuleLoadData"}};
  Call<Module> module_unload{from, {"cuModuleUnload", "hipModuleUnload"}};
  Call<Function*, Module, const char*> module_function{from, {"cuModuleGetFunction", "hipModuleGetFunction"}};
  Call<int*, int, Function> function_get{from, {"cuFuncGetAttribute", "hipFuncGetAttribute"}, Need::optional};
  /// Blocks for each multiprocessor, given their threads and dynamic shared memory.
  Call<int*, Function, int, Size> occupancy{
      from,
      {"cuOccupancyMaxActiveBlocksPerMultiprocessor", "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor"}};
  /// Grid, block, dynamic shared memory, stream, parameters, and extras.
  Call<Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream,
       std::uint64_t**, std::uint64_t**>
      launch{from, {"cuLaunchKernel", "hipModuleLaunchKernel"}};

  Call<Stream, int*> capture_status{from, {"cuStreamIsCapturing", "hipStreamIsCapturing"}};
  Call<int*> exchange_capture_mode{
      from, {"cuThreadExchangeStreamCaptureMode", "hipThreadExchangeStreamCaptureMode"}, Need::optional};
  Call<Graph*, unsigned> graph_create{from, {"cuGraphCreate", "hipGraphCreate"}};
  Call<GraphExec*, Graph, unsigned long long> graph_instantiate{
      from, {"cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags"}};
  Call<Graph> graph_destroy{from, {"cuGraphDestroy", "hipGraphDestroy"}};
  Call<GraphExec, Stream> graph_launch{from, {"cuGraphLaunch", "hipGraphLaunch"}};
  Call<GraphExec> graph_exec_destroy{from, {"cuGraphExecDestroy", "hipGraphExecDestroy"}};

  Call<Result, const char**> cuda_error_name{from, {"cuGetErrorName", nullptr}};
  Call<Context*, Ordinal> context_retain{from, {"cuDevicePrimaryCtxRetain", nullptr}};
  Call<Context*> context_current{from, {"cuCtxGetCurrent", nullptr}};
  Call<Context> context_push{from, {"cuCtxPushCurrent_v2", nullptr}};
  Call<Context*> context_pop{from, {"cuCtxPopCurrent_v2", nullptr}};
  Call<Context, unsigned long long*> context_id{from, {"cuCtxGetId", nullptr}, Need::optional};
  Call<Size*, int> limit_get{from, {"cuCtxGetLimit", nullptr}};
  Call<int, Size> limit_set{from, {"cuCtxSetLimit", nullptr}};
  /// The new node, its graph, and the nodes that it follows.
  Call<GraphNode*, Graph, const GraphNode*, Size, const cuda::KernelNode*> graph_add_cuda_kernel{
      from, {"cuGraphAddKernelNode", nullptr}};
  Call<Graph, const GraphNode*, const GraphNode*, const cuda::GraphEdge*, Size> graph_add_edges{
      from, {"cuGraphAddDependencies_v2", nullptr}, Need::optional};
  Call<GraphExec, GraphNode, const cuda::KernelNode*> graph_set_cuda_kernel{
      from, {"cuGraphExecKernelNodeSetParams", nullptr}};
  /// The graph that its node will be in, the context, a value to begin with, and flags.
  Call<cuda::Condition*, Graph, Context, unsigned, unsigned> graph_create_condition{
      from, {"cuGraphConditionalHandleCreate", nullptr}, Need::optional};
  Call<GraphNode*, Graph, const GraphNode*, const cuda::GraphEdge*, Size, cuda::ConditionalNode*>
      graph_add_conditional{from, {"cuGraphAddNode_v2", nullptr}, Need::optional};
  Call<Context, unsigned> enable_cuda_peer{from, {"cuCtxEnablePeerAccess", nullptr}};
  Call<Bytes, Context, ConstBytes, Context, Size, Stream> copy_cuda_peer{from,
                                                                         {"cuMemcpyPeerAsync", nullptr}};
  Call<Stream, Context*> stream_context{from, {"cuStreamGetCtx", nullptr}};
  Call<const cuda::BoxCopy*, Stream> copy_box{from, {"cuMemcpy3DAsync_v2", nullptr}};
  Call<Function, int, int> function_set{from, {"cuFuncSetAttribute", nullptr}};
  Call<const cuda::LaunchConfig*, Function, std::uint64_t**, std::uint64_t**> launch_configured{
      from, {"cuLaunchKernelEx", nullptr}, Need::optional};
  /// Type, rank, address, extents, strides, box, steps, interleaving, swizzle, promotion and filling.
  Call<cuda::TensorMap*, int, unsigned, Bytes, const std::uint64_t*, const std::uint64_t*, const unsigned*,
       const unsigned*, int, int, int, int>
      encode_tensor{from, {"cuTensorMapEncodeTiled", nullptr}, Need::optional};
  Call<unsigned, int*, std::uintptr_t*, Linker*> link_create{from, {"cuLinkCreate_v2", nullptr}};
  Call<Linker, int, ConstBytes, Size, const char*, unsigned, int*, std::uintptr_t*> link_add{
      from, {"cuLinkAddData_v2", nullptr}};
  Call<Linker, Bytes*, Size*> link_complete{from, {"cuLinkComplete", nullptr}};
  Call<Linker> link_destroy{from, {"cuLinkDestroy", nullptr}};

  EntryPoint<const char*(Result)> hip_error_name{from, {nullptr, "hipGetErrorName"}};
  EntryPoint<Ordinal(Stream)> stream_device{from, {nullptr, "hipGetStreamDeviceId"}};
  Call<> peek_last_error{from, {nullptr, "hipPeekAtLastError"}};
  Call<> take_last_error{from, {nullptr, "hipGetLastError"}};
  Call<GraphNode*, Graph, const GraphNode*, Size, const hip::KernelNode*> graph_add_hip_kernel{
      from, {nullptr, "hipGraphAddKernelNode"}};
  Call<GraphExec, GraphNode, const hip::KernelNode*> graph_set_hip_kernel{
      from, {nullptr, "hipGraphExecKernelNodeSetParams"}, Need::optional};
  Call<Ordinal, unsigned> enable_hip_peer{from, {nullptr, "hipDeviceEnablePeerAccess"}};
  Call<Bytes, Ordinal, ConstBytes, Ordinal, Size, Stream> copy_hip_peer{from,
                                                                        {nullptr, "hipMemcpyPeerAsync"}};
  Call<Ordinal> set_device{from, {nullptr, "hipSetDevice"}};
  /// To and its pitch, from and its pitch, width, rows, direction and stream.
  Call<Bytes, Size, ConstBytes, Size, Size, Size, int, Stream> copy_rows{from, {nullptr, "hipMemcpy2DAsync"}};
  Call<char*, Ordinal> properties_r0600{from, {nullptr, "hipGetDevicePropertiesR0600"}, Need::optional};
  Call<char*, Ordinal> properties_rocm5{from, {nullptr, "hipGetDeviceProperties"}, Need::optional};
};

}  // namespace sublet::detail::driver
