// The table of entry points against the vendors' headers, where those are installed.
#include <doctest/doctest.h>

#include <cstddef>
#include <cstdlib>
#include <string>
#include <type_traits>

#include "runtime/gpu/entry_points.hpp"

#if __has_include(<cuda.h>)
#include <cuda.h>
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

struct NoLibrary final : Library {
  Address find(Names, Need) const override { return nullptr; }
  [[noreturn]] void fail(Names, Result) const override { std::abort(); }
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
  CHECK(same_signature(table.entry, std::type_identity<decltype(function)>()))
#define EQUALS(ours, theirs) CHECK(static_cast<long>(ours) == static_cast<long>(theirs))

#ifdef HAS_CUDA
// Newer headers rename this one, and every driver still has the first, with the same signature.
using ElapsedTime = decltype(cuEventElapsedTime);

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
  MATCHES(cuda, capture_begin, cuStreamBeginCapture);
  MATCHES(cuda, capture_end, cuStreamEndCapture);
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
  MATCHES(cuda, link_create, cuLinkCreate);
  MATCHES(cuda, link_add, cuLinkAddData);
  MATCHES(cuda, link_complete, cuLinkComplete);
  MATCHES(cuda, link_destroy, cuLinkDestroy);
  CHECK(same_signature(table.event_elapsed, std::type_identity<ElapsedTime>()));

  EQUALS(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
  EQUALS(no_device, CUDA_ERROR_NO_DEVICE);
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
  EQUALS(offsetof(cuda::BoxCopy, from.memory), offsetof(CUDA_MEMCPY3D, srcMemoryType));
  EQUALS(offsetof(cuda::BoxCopy, from.host), offsetof(CUDA_MEMCPY3D, srcHost));
  EQUALS(offsetof(cuda::BoxCopy, from.device), offsetof(CUDA_MEMCPY3D, srcDevice));
  EQUALS(offsetof(cuda::BoxCopy, from.row_pitch), offsetof(CUDA_MEMCPY3D, srcPitch));
  EQUALS(offsetof(cuda::BoxCopy, from.plane_rows), offsetof(CUDA_MEMCPY3D, srcHeight));
  EQUALS(offsetof(cuda::BoxCopy, to.memory), offsetof(CUDA_MEMCPY3D, dstMemoryType));
  EQUALS(offsetof(cuda::BoxCopy, width), offsetof(CUDA_MEMCPY3D, WidthInBytes));
  EQUALS(offsetof(cuda::BoxCopy, rows), offsetof(CUDA_MEMCPY3D, Height));
}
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
  MATCHES(hip, capture_begin, hipStreamBeginCapture);
  MATCHES(hip, capture_end, hipStreamEndCapture);
  MATCHES(hip, graph_instantiate, hipGraphInstantiateWithFlags);
  MATCHES(hip, graph_destroy, hipGraphDestroy);
  MATCHES(hip, graph_launch, hipGraphLaunch);
  MATCHES(hip, graph_exec_destroy, hipGraphExecDestroy);
  MATCHES(hip, hip_error_name, hipGetErrorName);
  MATCHES(hip, stream_device, hipGetStreamDeviceId);
  MATCHES(hip, set_device, hipSetDevice);
  MATCHES(hip, copy_rows, hipMemcpy2DAsync);
#if HIP_VERSION_MAJOR >= 6
  MATCHES(hip, properties_r0600, hipGetDeviceProperties);
  const auto layout = hip::properties_r0600;
#else
  MATCHES(hip, properties_rocm5, hipGetDeviceProperties);
  const auto layout = hip::properties_rocm5;
#endif
  EQUALS(layout.size, sizeof(hipDeviceProp_t));
  EQUALS(layout.architecture_name, offsetof(hipDeviceProp_t, gcnArchName));

  EQUALS(out_of_memory, hipErrorOutOfMemory);
  EQUALS(no_device, hipErrorNoDevice);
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
#endif
