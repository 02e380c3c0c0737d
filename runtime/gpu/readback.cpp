#include "runtime/gpu/readback.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "runtime/gpu/kernel_launch.hpp"

namespace sublet::detail {
namespace {

constexpr std::uint64_t fetches_without_kernel = 32;

/// Each thread copies one byte.
constexpr std::string_view ptx = R"(.version {}
.target {}
.address_size 64
.visible .entry sublet_readback(.param .u64 to, .param .u64 from) {{
  .reg .b32 thread, byte;
  .reg .b64 target, source;
  {}
  mov.u32 thread, %tid.x;
  ld.param.u64 target, [to];
  ld.param.u64 source, [from];
  mad.wide.u32 target, thread, 1, target;
  mad.wide.u32 source, thread, 1, source;
  ld.global.u8 byte, [source];
  st.global.u8 [target], byte;
}}
)";

}  // namespace

Readback::Readback(const GpuContext& gpu, const TargetInfo& target) : gpu_(gpu), target_(target) {
  const OnGpu api(gpu_);
  api->host_allocate(&staging_, most_bytes, driver::host_portable | driver::host_mapped);
  api->host_map(&mapped_, staging_, 0);
}

void Readback::fetch(std::span<std::byte> host, const std::byte* from, GpuStream& stream) {
  const OnGpu api(gpu_);
  const std::scoped_lock lock(mutex_);
  if (gpu_.driver.vendor() == Vendor::nvidia && ++fetches_ > fetches_without_kernel) {
    if (kernel_ == nullptr) load(api);
    std::array<std::uint64_t, 2> slots{reinterpret_cast<std::uintptr_t>(mapped_),
                                       reinterpret_cast<std::uintptr_t>(from)};
    std::array parameters{slots.data(), slots.data() + 1};
    const KernelLaunch launch{.function = kernel_,
                              .threads = static_cast<unsigned>(host.size()),
                              .parameters = parameters.data(),
                              .overlaps = can_overlap()};
    stream.submit(api, [&](driver::Stream handle) { queue_kernel(api, launch, handle); });
  } else {
    stream.submit(api, [&](driver::Stream handle) { api->download(staging_, from, host.size(), handle); });
  }
  stream.synchronize();
  std::copy_n(staging_, host.size(), host.begin());
}

bool Readback::can_overlap() const { return target_.has_dependent_launch && gpu_.driver->launch_configured; }

void Readback::load(const OnGpu& api) {
  const std::string text = can_overlap() ? fmt::format(ptx, "7.8", "sm_90", "griddepcontrol.wait;")
                                         : fmt::format(ptx, "6.0", "sm_50", "");
  if (module_ == nullptr) api->module_load(&module_, reinterpret_cast<const std::byte*>(text.c_str()));
  api->module_function(&kernel_, module_, "sublet_readback");
}

}  // namespace sublet::detail
