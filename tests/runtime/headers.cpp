// The table of entry points against the vendors' headers, where those are installed.
#include <doctest/doctest.h>

#include <cstddef>
#include <cstdlib>
#include <set>
#include <string>
#include <type_traits>

#include "runtime/gpu/entry_points.hpp"

#if __has_include(<cuda.h>)
#include <cuda.h>
#include <cudaTypedefs.h>
#define HAS_CUDA
#endif
#if __has_include(<hip/hip_runtime_api.h>)
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#define HAS_HIP
#endif

using namespace sublet::detail::driver;

namespace {

/// Lists the functions that the table asks for. Each check strikes one off, so none can be forgotten.
struct NoLibrary final : Library {
  mutable std::set<std::string> cuda, hip;

  Address find(Names names, Need) const override {
    if (names.cuda != nullptr) cuda.insert(names.cuda);
    if (names.hip != nullptr) hip.insert(names.hip);
    return nullptr;
  }
  [[noreturn]] void fail(Names, Result) const override { std::abort(); }
  bool has_last_error() const override { return false; }
  void clear_last_error() const override {}
};

/// Whether two types travel alike. A pointer to a result must also point to something of the same size.
template <class Ours, class Theirs>
constexpr bool same_slot() {
  using A = std::remove_cv_t<std::remove_pointer_t<Ours>>;
  using B = std::remove_cv_t<std::remove_pointer_t<Theirs>>;
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs> && std::is_scalar_v<A> &&
                std::is_scalar_v<B>) {
    return sizeof(A) == sizeof(B);
  }
  return sizeof(Ours) == sizeof(Theirs) && std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
}

template <class R, class... Ours, class S, class... Theirs>
constexpr bool same_signature(const EntryPoint<R(Ours...)>&, std::type_identity<S(Theirs...)>) {
  return same_slot<R, S>() && (same_slot<Ours, Theirs>() && ...);
}

[[maybe_unused]] const NoLibrary nowhere;
[[maybe_unused]] const EntryPoints table{nowhere};

}  // namespace

// The headers rename functions with macros, so the name is spelled after expansion.
#define SPELL(name) #name
#define MATCHES(vendor, entry, function)                             \
  CHECK(std::string(table.entry.names().vendor) == SPELL(function)); \
  nowhere.vendor.erase(SPELL(function));                             \
  CHECK(same_signature(table.entry, std::type_identity<decltype(function)>()))
#define EQUALS(ours, theirs) CHECK(static_cast<long>(ours) == static_cast<long>(theirs))
#define LIES_AT(Ours, ours, Theirs, theirs) EQUALS(offsetof(Ours, ours), offsetof(Theirs, theirs))

#ifdef HAS_CUDA
// Every driver keeps the older versions of a function, which newer headers name only by their types.
#define MATCHES_VERSION(entry, symbol, type)                \
  CHECK(std::string(table.entry.names().cuda) == (symbol)); \
  nowhere.cuda.erase(symbol);                               \
  CHECK(same_signature(table.entry, std::type_identity<std::remove_pointer_t<type>>()))

TEST_CASE("the entry points match cuda.h") {
  MATCHES(cuda, init, cuInit);
  MATCHES(cuda, version, cuDriverGetVersion);
  MATCHES(cuda, device_count, cuDeviceGetCount);
  MATCHES(cuda, device_get, cuDeviceGet);
  MATCHES(cuda, device_name, cuDeviceGetName);
  MATCHES(cuda, device_attribute, cuDeviceGetAttribute);
  MATCHES(cuda, device_memory, cuDeviceTotalMem);
  MATCHES(cuda, current_device, cuCtxGetDevice);
  MATCHES(cuda, device_synchronize, cuCtxSynchronize);
  MATCHES(cuda, allocate, cuMemAlloc);
  MATCHES(cuda, free, cuMemFree);
  MATCHES(cuda, host_allocate, cuMemHostAlloc);
  MATCHES(cuda, host_map, cuMemHostGetDevicePointer);
  MATCHES(cuda, host_register, cuMemHostRegister);
  MATCHES(cuda, host_unregister, cuMemHostUnregister);
  MATCHES(cuda, upload, cuMemcpyHtoDAsync);
  MATCHES(cuda, download, cuMemcpyDtoHAsync);
  MATCHES(cuda, copy, cuMemcpyDtoDAsync);
  MATCHES(cuda, fill, cuMemsetD8Async);
  MATCHES(cuda, stream_create, cuStreamCreate);
  MATCHES(cuda, stream_synchronize, cuStreamSynchronize);
  MATCHES(cuda, stream_wait, cuStreamWaitEvent);
  MATCHES(cuda, event_create, cuEventCreate);
  MATCHES(cuda, event_record, cuEventRecord);
  MATCHES(cuda, event_query, cuEventQuery);
  MATCHES(cuda, event_synchronize, cuEventSynchronize);
  MATCHES(cuda, module_load, cuModuleLoadData);
  MATCHES(cuda, module_unload, cuModuleUnload);
  MATCHES(cuda, module_function, cuModuleGetFunction);
  MATCHES(cuda, function_get, cuFuncGetAttribute);
  MATCHES(cuda, occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor);
  MATCHES(cuda, launch, cuLaunchKernel);
  MATCHES(cuda, launch_configured, cuLaunchKernelEx);
  MATCHES(cuda, capture_status, cuStreamIsCapturing);
  MATCHES(cuda, exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
  MATCHES(cuda, pointer_attribute, cuPointerGetAttribute);
  MATCHES(cuda, graph_create, cuGraphCreate);
  MATCHES(cuda, graph_instantiate, cuGraphInstantiateWithFlags);
  MATCHES(cuda, graph_destroy, cuGraphDestroy);
  MATCHES(cuda, graph_launch, cuGraphLaunch);
  MATCHES(cuda, graph_exec_destroy, cuGraphExecDestroy);
  MATCHES(cuda, cuda_error_name, cuGetErrorName);
  MATCHES(cuda, context_retain, cuDevicePrimaryCtxRetain);
  MATCHES(cuda, context_current, cuCtxGetCurrent);
  MATCHES(cuda, context_push, cuCtxPushCurrent);
  MATCHES(cuda, context_pop, cuCtxPopCurrent);
  MATCHES(cuda, stream_context, cuStreamGetCtx);
  MATCHES(cuda, copy_box, cuMemcpy3DAsync);
  MATCHES(cuda, function_set, cuFuncSetAttribute);
  MATCHES(cuda, encode_tensor, cuTensorMapEncodeTiled);
  MATCHES(cuda, link_create, cuLinkCreate);
  MATCHES(cuda, link_add, cuLinkAddData);
  MATCHES(cuda, link_complete, cuLinkComplete);
  MATCHES(cuda, link_destroy, cuLinkDestroy);
  MATCHES(cuda, can_access_peer, cuDeviceCanAccessPeer);
  MATCHES(cuda, enable_cuda_peer, cuCtxEnablePeerAccess);
  MATCHES(cuda, copy_cuda_peer, cuMemcpyPeerAsync);
  MATCHES_VERSION(graph_set_cuda_kernel, "cuGraphExecKernelNodeSetParams",
                  PFN_cuGraphExecKernelNodeSetParams_v10010);
  MATCHES(cuda, limit_get, cuCtxGetLimit);
  MATCHES(cuda, limit_set, cuCtxSetLimit);
  MATCHES_VERSION(event_elapsed, "cuEventElapsedTime", PFN_cuEventElapsedTime_v2000);
  MATCHES_VERSION(graph_add_cuda_kernel, "cuGraphAddKernelNode", PFN_cuGraphAddKernelNode_v10000);
#if CUDA_VERSION >= 12030
  MATCHES(cuda, context_id, cuCtxGetId);
  MATCHES_VERSION(graph_add_edges, "cuGraphAddDependencies_v2", PFN_cuGraphAddDependencies_v12030);
  MATCHES(cuda, graph_create_condition, cuGraphConditionalHandleCreate);
  MATCHES_VERSION(graph_add_conditional, "cuGraphAddNode_v2", PFN_cuGraphAddNode_v12030);
  EQUALS(sizeof(cuda::ConditionalNode), sizeof(CUgraphNodeParams));
  LIES_AT(cuda::ConditionalNode, condition, CUgraphNodeParams, conditional.handle);
  LIES_AT(cuda::ConditionalNode, kind, CUgraphNodeParams, conditional.type);
  LIES_AT(cuda::ConditionalNode, body_count, CUgraphNodeParams, conditional.size);
  LIES_AT(cuda::ConditionalNode, bodies, CUgraphNodeParams, conditional.phGraph_out);
  LIES_AT(cuda::ConditionalNode, context, CUgraphNodeParams, conditional.ctx);
  EQUALS(cuda::ConditionalNode{}.node_type, CU_GRAPH_NODE_TYPE_CONDITIONAL);
  EQUALS(cuda::ConditionalNode::run_if, CU_GRAPH_COND_TYPE_IF);
  EQUALS(cuda::ConditionalNode::run_while, CU_GRAPH_COND_TYPE_WHILE);
  EQUALS(sizeof(cuda::GraphEdge), sizeof(CUgraphEdgeData));
  LIES_AT(cuda::GraphEdge, from_port, CUgraphEdgeData, from_port);
  LIES_AT(cuda::GraphEdge, type, CUgraphEdgeData, type);
  EQUALS(cuda::overlap_edge.from_port, CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC);
  EQUALS(cuda::overlap_edge.type, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);
  for (const std::string& unchecked : nowhere.cuda) FAIL_CHECK(unchecked);
#endif
  EQUALS(sizeof(cuda::KernelNode), sizeof(CUDA_KERNEL_NODE_PARAMS_v1));
  LIES_AT(cuda::KernelNode, function, CUDA_KERNEL_NODE_PARAMS_v1, func);
  LIES_AT(cuda::KernelNode, grid, CUDA_KERNEL_NODE_PARAMS_v1, gridDimX);
  LIES_AT(cuda::KernelNode, block, CUDA_KERNEL_NODE_PARAMS_v1, blockDimX);
  LIES_AT(cuda::KernelNode, shared_bytes, CUDA_KERNEL_NODE_PARAMS_v1, sharedMemBytes);
  LIES_AT(cuda::KernelNode, parameters, CUDA_KERNEL_NODE_PARAMS_v1, kernelParams);
  LIES_AT(cuda::KernelNode, extras, CUDA_KERNEL_NODE_PARAMS_v1, extra);

  EQUALS(invalid_value, CUDA_ERROR_INVALID_VALUE);
  EQUALS(invalid_context, CUDA_ERROR_INVALID_CONTEXT);
  EQUALS(context_destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EQUALS(capture_implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  EQUALS(not_capturing, CU_STREAM_CAPTURE_STATUS_NONE);
  EQUALS(allocation_id, CU_POINTER_ATTRIBUTE_BUFFER_ID);
  EQUALS(legacy_stream, reinterpret_cast<std::uintptr_t>(CU_STREAM_LEGACY));
  EQUALS(per_thread_stream, reinterpret_cast<std::uintptr_t>(CU_STREAM_PER_THREAD));
  EQUALS(cuda::stack_size, CU_LIMIT_STACK_SIZE);
  EQUALS(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
  EQUALS(no_device, CUDA_ERROR_NO_DEVICE);
  EQUALS(not_supported, CUDA_ERROR_NOT_SUPPORTED);
  EQUALS(peer_access_already_enabled, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  EQUALS(host_mapped, CU_MEMHOSTREGISTER_DEVICEMAP);
  EQUALS(cuda::stub_library, CUDA_ERROR_STUB_LIBRARY);
  EQUALS(stream_non_blocking, CU_STREAM_NON_BLOCKING);
  EQUALS(event_with_timing, CU_EVENT_DEFAULT);
  EQUALS(event_without_timing, CU_EVENT_DISABLE_TIMING);
  EQUALS(host_portable, CU_MEMHOSTALLOC_PORTABLE);
  EQUALS(host_portable, CU_MEMHOSTREGISTER_PORTABLE);
  EQUALS(host_mapped, CU_MEMHOSTALLOC_DEVICEMAP);
  EQUALS(capture_relaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
  EQUALS(function_local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  EQUALS(function_registers, CU_FUNC_ATTRIBUTE_NUM_REGS);
  EQUALS(cuda::multiprocessor_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EQUALS(cuda::capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EQUALS(cuda::capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EQUALS(cuda::max_dynamic_shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  EQUALS(cuda::jit_error_log, CU_JIT_ERROR_LOG_BUFFER);
  EQUALS(cuda::jit_error_log_size, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  EQUALS(cuda::jit_line_info, CU_JIT_GENERATE_LINE_INFO);
  EQUALS(cuda::jit_input_ptx, CU_JIT_INPUT_PTX);

  EQUALS(sizeof(cuda::TensorMap), sizeof(CUtensorMap));
  CHECK(alignof(cuda::TensorMap) >= alignof(CUtensorMap));
  EQUALS(cuda::tensor_u8, CU_TENSOR_MAP_DATA_TYPE_UINT8);
  EQUALS(cuda::tensor_u16, CU_TENSOR_MAP_DATA_TYPE_UINT16);
  EQUALS(cuda::tensor_u32, CU_TENSOR_MAP_DATA_TYPE_UINT32);
  EQUALS(cuda::tensor_u64, CU_TENSOR_MAP_DATA_TYPE_UINT64);
  EQUALS(cuda::tensor_tf32, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32);
  EQUALS(cuda::not_interleaved, CU_TENSOR_MAP_INTERLEAVE_NONE);
  EQUALS(cuda::promoted_to_128_bytes, CU_TENSOR_MAP_L2_PROMOTION_L2_128B);
  EQUALS(cuda::filled_with_zeros, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  EQUALS(1, CU_TENSOR_MAP_SWIZZLE_32B);
  EQUALS(3, CU_TENSOR_MAP_SWIZZLE_128B);

  EQUALS(cuda::overlap.id, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
  EQUALS(sizeof(cuda::LaunchAttribute), sizeof(CUlaunchAttribute));
  EQUALS(offsetof(cuda::LaunchAttribute, value), offsetof(CUlaunchAttribute, value));
  EQUALS(sizeof(cuda::LaunchConfig), sizeof(CUlaunchConfig));
  EQUALS(offsetof(cuda::LaunchConfig, block), offsetof(CUlaunchConfig, blockDimX));
  EQUALS(offsetof(cuda::LaunchConfig, shared_bytes), offsetof(CUlaunchConfig, sharedMemBytes));
  EQUALS(offsetof(cuda::LaunchConfig, stream), offsetof(CUlaunchConfig, hStream));
  EQUALS(offsetof(cuda::LaunchConfig, attributes), offsetof(CUlaunchConfig, attrs));
  EQUALS(offsetof(cuda::LaunchConfig, attribute_count), offsetof(CUlaunchConfig, numAttrs));

  EQUALS(cuda::BoxCopy::in_host, CU_MEMORYTYPE_HOST);
  EQUALS(cuda::BoxCopy::in_device, CU_MEMORYTYPE_DEVICE);
  EQUALS(sizeof(cuda::BoxCopy), sizeof(CUDA_MEMCPY3D));
  LIES_AT(cuda::BoxCopy, from.origin, CUDA_MEMCPY3D, srcXInBytes);
  LIES_AT(cuda::BoxCopy, from.memory, CUDA_MEMCPY3D, srcMemoryType);
  LIES_AT(cuda::BoxCopy, from.host, CUDA_MEMCPY3D, srcHost);
  LIES_AT(cuda::BoxCopy, from.device, CUDA_MEMCPY3D, srcDevice);
  LIES_AT(cuda::BoxCopy, from.row_pitch, CUDA_MEMCPY3D, srcPitch);
  LIES_AT(cuda::BoxCopy, from.plane_rows, CUDA_MEMCPY3D, srcHeight);
  LIES_AT(cuda::BoxCopy, to.origin, CUDA_MEMCPY3D, dstXInBytes);
  LIES_AT(cuda::BoxCopy, to.memory, CUDA_MEMCPY3D, dstMemoryType);
  LIES_AT(cuda::BoxCopy, to.host, CUDA_MEMCPY3D, dstHost);
  LIES_AT(cuda::BoxCopy, to.device, CUDA_MEMCPY3D, dstDevice);
  LIES_AT(cuda::BoxCopy, to.row_pitch, CUDA_MEMCPY3D, dstPitch);
  LIES_AT(cuda::BoxCopy, to.plane_rows, CUDA_MEMCPY3D, dstHeight);
  LIES_AT(cuda::BoxCopy, width, CUDA_MEMCPY3D, WidthInBytes);
  LIES_AT(cuda::BoxCopy, rows, CUDA_MEMCPY3D, Height);
  LIES_AT(cuda::BoxCopy, planes, CUDA_MEMCPY3D, Depth);
}
#else
TEST_CASE("the entry points match cuda.h" * doctest::skip()) { FAIL("cuda.h is not installed"); }
#endif

#ifdef HAS_HIP
TEST_CASE("the entry points match hip_runtime_api.h") {
  MATCHES(hip, init, hipInit);
  MATCHES(hip, version, hipRuntimeGetVersion);
  MATCHES(hip, device_count, hipGetDeviceCount);
  MATCHES(hip, device_get, hipDeviceGet);
  MATCHES(hip, device_name, hipDeviceGetName);
  MATCHES(hip, device_attribute, hipDeviceGetAttribute);
  MATCHES(hip, device_memory, hipDeviceTotalMem);
  MATCHES(hip, current_device, hipGetDevice);
  MATCHES(hip, device_synchronize, hipDeviceSynchronize);
  MATCHES(hip, allocate, hipMalloc);
  MATCHES(hip, free, hipFree);
  MATCHES(hip, host_allocate, hipHostMalloc);
  MATCHES(hip, host_map, hipHostGetDevicePointer);
  MATCHES(hip, host_register, hipHostRegister);
  MATCHES(hip, host_unregister, hipHostUnregister);
  MATCHES(hip, upload, hipMemcpyHtoDAsync);
  MATCHES(hip, download, hipMemcpyDtoHAsync);
  MATCHES(hip, copy, hipMemcpyDtoDAsync);
  MATCHES(hip, fill, hipMemsetD8Async);
  MATCHES(hip, stream_create, hipStreamCreateWithFlags);
  MATCHES(hip, stream_synchronize, hipStreamSynchronize);
  MATCHES(hip, stream_wait, hipStreamWaitEvent);
  MATCHES(hip, event_create, hipEventCreateWithFlags);
  MATCHES(hip, event_record, hipEventRecord);
  MATCHES(hip, event_query, hipEventQuery);
  MATCHES(hip, event_synchronize, hipEventSynchronize);
  MATCHES(hip, event_elapsed, hipEventElapsedTime);
  MATCHES(hip, module_load, hipModuleLoadData);
  MATCHES(hip, module_unload, hipModuleUnload);
  MATCHES(hip, module_function, hipModuleGetFunction);
  MATCHES(hip, function_get, hipFuncGetAttribute);
  MATCHES(hip, occupancy, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor);
  MATCHES(hip, launch, hipModuleLaunchKernel);
  MATCHES(hip, capture_status, hipStreamIsCapturing);
  MATCHES(hip, exchange_capture_mode, hipThreadExchangeStreamCaptureMode);
  MATCHES(hip, pointer_attribute, hipPointerGetAttribute);
  MATCHES(hip, graph_create, hipGraphCreate);
  MATCHES(hip, graph_add_hip_kernel, hipGraphAddKernelNode);
  MATCHES(hip, peek_last_error, hipPeekAtLastError);
  MATCHES(hip, take_last_error, hipGetLastError);
  MATCHES(hip, graph_instantiate, hipGraphInstantiateWithFlags);
  MATCHES(hip, graph_destroy, hipGraphDestroy);
  MATCHES(hip, graph_launch, hipGraphLaunch);
  MATCHES(hip, graph_exec_destroy, hipGraphExecDestroy);
  MATCHES(hip, hip_error_name, hipGetErrorName);
  MATCHES(hip, stream_device, hipGetStreamDeviceId);
  MATCHES(hip, set_device, hipSetDevice);
  MATCHES(hip, copy_rows, hipMemcpy2DAsync);
  MATCHES(hip, can_access_peer, hipDeviceCanAccessPeer);
  MATCHES(hip, enable_hip_peer, hipDeviceEnablePeerAccess);
  MATCHES(hip, copy_hip_peer, hipMemcpyPeerAsync);
  MATCHES(hip, graph_set_hip_kernel, hipGraphExecKernelNodeSetParams);
#if HIP_VERSION_MAJOR >= 6
  MATCHES(hip, properties_r0600, hipGetDeviceProperties);
  const auto layout = hip::properties_r0600;
#else
  MATCHES(hip, properties_rocm5, hipGetDeviceProperties);
  const auto layout = hip::properties_rocm5;
#endif
  for (const std::string& unchecked : nowhere.hip) CHECK(unchecked.starts_with("hipGetDeviceProperties"));
  EQUALS(layout.size, sizeof(hipDeviceProp_t));
  EQUALS(layout.architecture_name, offsetof(hipDeviceProp_t, gcnArchName));

  EQUALS(sizeof(hip::KernelNode), sizeof(hipKernelNodeParams));
  LIES_AT(hip::KernelNode, function, hipKernelNodeParams, func);
  LIES_AT(hip::KernelNode, grid, hipKernelNodeParams, gridDim);
  LIES_AT(hip::KernelNode, block, hipKernelNodeParams, blockDim);
  LIES_AT(hip::KernelNode, shared_bytes, hipKernelNodeParams, sharedMemBytes);
  LIES_AT(hip::KernelNode, parameters, hipKernelNodeParams, kernelParams);
  LIES_AT(hip::KernelNode, extras, hipKernelNodeParams, extra);

  EQUALS(invalid_value, hipErrorInvalidValue);
  EQUALS(invalid_context, hipErrorInvalidContext);
  EQUALS(context_destroyed, hipErrorContextIsDestroyed);
  EQUALS(capture_implicit, hipErrorStreamCaptureImplicit);
  EQUALS(not_capturing, hipStreamCaptureStatusNone);
  EQUALS(allocation_id, HIP_POINTER_ATTRIBUTE_BUFFER_ID);
  EQUALS(per_thread_stream, reinterpret_cast<std::uintptr_t>(hipStreamPerThread));
  EQUALS(out_of_memory, hipErrorOutOfMemory);
  EQUALS(no_device, hipErrorNoDevice);
  EQUALS(not_supported, hipErrorNotSupported);
  EQUALS(peer_access_already_enabled, hipErrorPeerAccessAlreadyEnabled);
  EQUALS(host_mapped, hipHostRegisterMapped);
  EQUALS(invalid_device, hipErrorInvalidDevice);
  EQUALS(stream_non_blocking, hipStreamNonBlocking);
  EQUALS(event_with_timing, hipEventDefault);
  EQUALS(event_without_timing, hipEventDisableTiming);
  EQUALS(host_portable, hipHostMallocPortable);
  EQUALS(host_portable, hipHostRegisterPortable);
  EQUALS(host_mapped, hipHostMallocMapped);
  EQUALS(hip::host_to_device, hipMemcpyHostToDevice);
  EQUALS(hip::device_to_host, hipMemcpyDeviceToHost);
  EQUALS(hip::host_coherent, hipHostMallocCoherent);
  EQUALS(capture_relaxed, hipStreamCaptureModeRelaxed);
  EQUALS(function_local_bytes, HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  EQUALS(function_registers, HIP_FUNC_ATTRIBUTE_NUM_REGS);
  EQUALS(hip::multiprocessor_count, hipDeviceAttributeMultiprocessorCount);
}
#else
TEST_CASE("the entry points match hip_runtime_api.h" * doctest::skip()) {
  FAIL("hip_runtime_api.h is not installed");
}
#endif
