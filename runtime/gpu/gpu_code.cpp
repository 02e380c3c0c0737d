#include "runtime/gpu/gpu_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <sublet/error.hpp>

#include "runtime/gpu/thread_stacks.hpp"
#include "support/system.hpp"

namespace sublet::detail {
namespace {

/// The linker makes relocatable code, in which any call stops wide products from overlapping. The assembler
/// writes one for the rare cases of each of these instructions.
bool suffers_from_linking(std::string_view ptx) {
  constexpr std::array calls{"call",    "div.r",   "rcp.r",   "sqrt.r", "rsqrt.approx.f64",
                             "div.s64", "div.u64", "rem.s64", "rem.u64"};
  const auto has = [&](std::string_view text) { return ptx.find(text) != std::string_view::npos; };
  return has("wgmma") && std::ranges::any_of(calls, has);
}

}  // namespace

Image assemble_ptx(const GpuContext& gpu, const Signature& kernel, const Image& ptx, LineInfo lines) {
  // The driver then assembles it whole when it is loaded, one module at a time, and caches the result itself.
  if (suffers_from_linking(as_text(ptx))) return ptx;

  const OnGpu api(gpu);
  // The linker keeps pointers to all three until it is destroyed.
  std::array<char, 4096> log{};
  std::array options{driver::cuda::jit_error_log, driver::cuda::jit_error_log_size,
                     driver::cuda::jit_line_info};
  std::array<std::uintptr_t, 3> values{reinterpret_cast<std::uintptr_t>(log.data()), log.size() - 1,
                                       lines == LineInfo::keep ? 1U : 0U};

  driver::Linker linker = nullptr;
  api->link_create(options.size(), options.data(), values.data(), &linker);
  const auto destroy = [&](driver::Linker finished) { api->link_destroy.attempt(finished); };
  const std::unique_ptr<driver::OpaqueLinker, decltype(destroy)> owner(linker, destroy);

  std::byte* cubin = nullptr;
  std::size_t size = 0;
  try {
    api->link_add(linker, driver::cuda::jit_input_ptx, ptx.data(), ptx.size(), "sublet", 0, nullptr, nullptr);
    api->link_complete(linker, &cubin, &size);
  } catch (const DeviceError& error) {
    throw CompileError(fmt::format("{}the driver refuses its PTX\n{}\n{}", heading("CompileError", kernel),
                                   error.what(), log.data()));
  }
  return {cubin, cubin + size};
}

GpuCode::GpuCode(Gpu& gpu, const Signature& kernel, const Variant& variant)
    : gpu_(gpu),
      signature_(kernel),
      image_(variant.image),
      can_overlap_(variant.awaits_predecessor && gpu.context().driver->launch_configured) {
  if (variant.entries.empty()) return;
  const OnGpu api(gpu_.context());
  api->module_load(&module_, image_->data());
  try {
    for (const EntryLayout& entry : variant.entries) functions_.push_back(prepare(api, entry));
    // HIP finds such memory for each launch by itself.
    if (api.vendor() == Vendor::nvidia)
      stack_bytes_ = static_cast<std::size_t>(GpuCode::resources().value_or(Resources{}).local_bytes);
  } catch (...) {
    unload();
    throw;
  }
  agree_on_blocks(variant);
}

void GpuCode::agree_on_blocks(const Variant& variant) {
  std::map<std::size_t, std::uint64_t> fewest;
  for (std::size_t k = 0; k < functions_.size(); ++k) {
    std::uint64_t& blocks =
        fewest.try_emplace(variant.entries[k].stage, functions_[k].resident).first->second;
    blocks = std::min(blocks, functions_[k].resident);
  }
  for (std::size_t k = 0; k < functions_.size(); ++k)
    functions_[k].resident = fewest[variant.entries[k].stage];
}

GpuCode::Function GpuCode::prepare(const OnGpu& api, const EntryLayout& entry) const {
  Function function{.threads = entry.threads,
                    .block_limit = std::numeric_limits<std::int32_t>::max(),
                    .tensors = entry.tensors};
  api->module_function(&function.handle, module_, entry.symbol.c_str());
  if (entry.shared_bytes > static_shared_limit) {
    function.dynamic_shared_bytes = static_cast<unsigned>(entry.shared_bytes);
    if (api->function_set &&
        api->function_set.attempt(function.handle, driver::cuda::max_dynamic_shared_bytes,
                                  static_cast<int>(entry.shared_bytes)) != driver::success) {
      throw CompileError(fmt::format(
          "{}a group needs {} bytes of shared memory, more than the {} has\n"
          "Use smaller Shared arrays.",
          heading("CompileError", signature_), entry.shared_bytes, gpu_.properties().description));
    }
  }
  int blocks = 0;
  api->occupancy(&blocks, function.handle, static_cast<int>(entry.threads), function.dynamic_shared_bytes);
  function.resident = static_cast<std::uint64_t>(std::max(blocks, 1)) * gpu_.properties().target.cores;
  // AMD's hardware counts a grid in threads, with 32 bits.
  if (gpu_.context().driver.vendor() == Vendor::amd) {
    function.block_limit = std::numeric_limits<std::uint32_t>::max() / entry.threads;
  }
  return function;
}

void GpuCode::unload() noexcept {
  if (module_ == nullptr) return;
  quietly([&] { OnGpu(gpu_.context())->module_unload(module_); });
  if (drivers_usable()) quietly([&] { gpu_.context().stacks().shrink(stack_bytes_); });
}

std::optional<Resources> GpuCode::resources() const {
  const OnGpu api(gpu_.context());
  if (!api->function_get) return std::nullopt;
  Resources most;
  for (const Function& function : functions_) {
    Resources used;
    api->function_get(&used.registers, driver::function_registers, function.handle);
    api->function_get(&used.local_bytes, driver::function_local_bytes, function.handle);
    most = {std::max(most.registers, used.registers), std::max(most.local_bytes, used.local_bytes)};
  }
  return most;
}

KernelLaunch GpuCode::launch_for(const Call& call) const {
  const Function& function = functions_[call.entry];
  if (call.blocks > function.block_limit) {
    throw DeviceError(
        fmt::format("{}a loop needs {} blocks, and the device can launch {}\n"
                    "Give each thread more items with a Schedule, or launch on slices.",
                    heading("DeviceError", signature_), call.blocks, function.block_limit));
  }
  const auto tensors = function.tensors.empty()
                           ? nullptr
                           : std::make_shared<TensorParameters>(gpu_.context(), function.tensors, call);
  return {function.handle,
          static_cast<unsigned>(call.blocks),
          function.threads,
          function.dynamic_shared_bytes,
          tensors ? tensors->all() : call.slot_addresses.data(),
          can_overlap_,
          tensors};
}

void GpuCode::launch(const Call& call) const {
  if (call.blocks <= 0) return;
  KernelLaunch launch = launch_for(call);
  const OnGpu api(gpu_.context(), OnGpu::Calls::launches);
  gpu_.compute().submit(
      api,
      [&](driver::Stream stream) {
        const Tick before = gpu_.now();
        launch.overlaps = launch.overlaps && gpu_.may_overlap(call.inputs_changed);
        queue_kernel(api, launch, stream);
        gpu_.note_kernel(before);
      },
      [&](driver::Stream captured) {
        call.capture->admit();
        launch.overlaps = false;
        queue_kernel(api, launch, captured);
      });
}

}  // namespace sublet::detail
