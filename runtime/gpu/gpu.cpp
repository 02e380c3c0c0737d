#include "runtime/gpu/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sublet/error.hpp>

#include "runtime/gpu/gpu_graph.hpp"
#include "runtime/gpu/transfer.hpp"

namespace sublet::detail {
namespace {

constexpr std::uint64_t blocks_per_multiprocessor = 8;

int attribute(const GpuContext& gpu, int which) {
  int value = 0;
  gpu.driver->device_attribute(&value, which, gpu.ordinal);
  return value;
}

std::string amd_architecture(const GpuContext& gpu) {
  const bool recent = static_cast<bool>(gpu.driver->properties_r0600);
  const auto& query = recent ? gpu.driver->properties_r0600 : gpu.driver->properties_rocm5;
  const auto layout = recent ? driver::hip::properties_r0600 : driver::hip::properties_rocm5;
  alignas(std::max_align_t) std::array<char, 4 * driver::hip::properties_r0600.size> properties{};
  if (query) query(properties.data(), gpu.ordinal);
  const std::string_view name = &properties.at(layout.architecture_name);
  if (!name.starts_with("gfx")) {
    throw DeviceError(
        "DeviceError: the HIP runtime does not name the GPU's architecture.\nUse ROCm 5, 6 or 7.");
  }
  return std::string(name);
}

Compiler compiler_from_environment() {
  const std::string name = environment("SUBLET_COMPILER").value_or("llvm");
  if (name == "vendor") return Compiler::vendor;
  if (name == "llvm") return Compiler::llvm;
  throw DeviceError(fmt::format("DeviceError: SUBLET_COMPILER is \"{}\".\nSet it to llvm or vendor.", name));
}

}  // namespace

Gpu::Gpu(const GpuContext& context, std::optional<driver::Stream> stream)
    : context_(context),
      compute_(context_, stream),
      uploads_(context_),
      downloads_(context_),
      builtins_(context_, properties_.target),
      downloader_(context_, builtins_),
      uploader_(context_, builtins_) {
  identify();
  open_mailbox();
}

void Gpu::identify() {
  std::array<char, 256> product{};
  context_.driver->device_name(product.data(), static_cast<int>(product.size() - 1), context_.ordinal);
  properties_.description = product.data();

  const bool nvidia = context_.driver.vendor() == Vendor::nvidia;
  const std::string name = nvidia
                               ? fmt::format("sm_{}{}", attribute(context_, driver::cuda::capability_major),
                                             attribute(context_, driver::cuda::capability_minor))
                               : amd_architecture(context_);
  TargetInfo& target = properties_.target = describe_target(name, compiler_from_environment());
  context_.driver->version(&target.driver_version);
  target.cores = static_cast<unsigned>(
      attribute(context_, nvidia ? driver::cuda::multiprocessor_count : driver::hip::multiprocessor_count));
  properties_.identity = fmt::format("{} {} x{}", properties_.description, target.name, target.cores);
  properties_.width = blocks_per_multiprocessor * target.cores;
  // HIP has no conditional nodes, and does not say what an update does to a graph that is running.
  properties_.graphs = {.exist = true,
                        .update_in_flight = nvidia,
                        .steer = nvidia && target.driver_version >= driver::cuda::version_with_conditions &&
                                 context_.driver->graph_create_condition &&
                                 context_.driver->graph_add_conditional};
}

std::unique_ptr<DeviceGraph> Gpu::make_graph(const Script& script) {
  return std::make_unique<GpuGraph>(*this, script);
}

void Gpu::open_mailbox() {
  const OnGpu api(context_);
  const unsigned coherent = context_.driver.vendor() == Vendor::amd ? driver::hip::host_coherent : 0;
  std::byte* host = nullptr;
  api->host_allocate(&host, sizeof(FaultRecord), driver::host_portable | driver::host_mapped | coherent);
  mailbox_.host_record = new (host) FaultRecord{};
  api->host_map(&mailbox_.record, host, 0);

  // Through the pool, which gives up its idle blocks if the GPU is full.
  const auto log = context_.pool().take(sizeof(Log), SIZE_MAX, compute_);
  if (!log) api->allocate.check(driver::out_of_memory);
  mailbox_.log = log->data;
  clear({mailbox_.log, sizeof(Log)});
}

std::chrono::duration<double> Gpu::time(FunctionRef<void()> queue) {
  const OnGpu api(context_);
  const std::scoped_lock lock(timer_mutex_);
  if (timer_start_ == nullptr) api->event_create(&timer_start_, driver::event_with_timing);
  if (timer_stop_ == nullptr) api->event_create(&timer_stop_, driver::event_with_timing);
  compute_.submit(api, [&](driver::Stream stream) { api->event_record(timer_start_, stream); });
  queue();
  compute_.submit(api, [&](driver::Stream stream) { api->event_record(timer_stop_, stream); });
  api->event_synchronize(timer_stop_);
  float milliseconds = 0;
  api->event_elapsed(&milliseconds, timer_start_, timer_stop_);
  return std::chrono::duration<double, std::milli>(milliseconds);
}

void Gpu::copy(std::byte* to, std::span<const std::byte> from) {
  const OnGpu api(context_);
  compute_.submit(api, [&](driver::Stream stream) { api->copy(to, from.data(), from.size(), stream); });
}

std::uint64_t Gpu::await_word(const std::byte* from) {
  std::uint64_t word = 0;
  const Copy copy{reinterpret_cast<std::byte*>(&word), const_cast<std::byte*>(from), sizeof word};
  downloader_.download({&copy, 1}, compute_);
  return word;
}

void Gpu::peek(std::span<std::byte> host, const std::byte* from) {
  download(host.data(), from, {0, host.size()}, 0);
}

void Gpu::clear(std::span<std::byte> memory) {
  const OnGpu api(context_);
  downloads_.submit(api, [&](driver::Stream stream) { api->fill(memory.data(), 0, memory.size(), stream); });
  downloads_.synchronize();
}

Tick Gpu::zero(std::span<std::byte> memory) {
  const OnGpu api(context_);
  compute_.submit(api, [&](driver::Stream stream) { api->fill(memory.data(), 0, memory.size(), stream); });
  return compute_.advance();
}

std::vector<Box> Gpu::copies_for(std::span<const ByteRange> ranges) const {
  return boxes_of(ranges, context_.driver.vendor() == Vendor::nvidia ? Planes::many : Planes::one);
}

Tick Gpu::upload(std::byte* to, const std::byte* host, const Box& box, Tick after) {
  const OnGpu api(context_);
  uploads_.follow(compute_, after);
  try {
    uploads_.submit(api, [&](driver::Stream stream) {
      queue_transfer(api, CopyDirection::upload, to, host, box, stream);
    });
  } catch (const DeviceError&) {
    quietly([&] { uploads_.synchronize(); });  // a part of it may have been queued
    throw;
  }
  return uploads_.advance();
}

void Gpu::download(std::byte* host, const std::byte* from, const Box& box, Tick after) {
  // A small result of the latest work has nothing to overlap with, and an event would only add to its wait.
  constexpr std::size_t small_result = 1024;
  const bool is_small = box.rows == 1 && box.width <= small_result;
  if (is_small && after == compute_.now() && !compute_.is_wrapped()) {
    const Copy copy{host + box.begin, const_cast<std::byte*>(from) + box.begin, box.width};
    downloader_.download({&copy, 1}, compute_);
    return;
  }
  const OnGpu api(context_);
  downloads_.follow(compute_, after);
  try {
    downloads_.submit(api, [&](driver::Stream stream) {
      queue_transfer(api, CopyDirection::download, host, from, box, stream);
    });
    downloads_.synchronize();
  } catch (const DeviceError&) {
    quietly([&] { downloads_.synchronize(); });  // the copy must not land after the caller has moved on
    throw;
  }
  compute_.note_passed(after);
}

std::size_t Gpu::download(std::span<const Copy> copies, Tick after) {
  if (!compute_.is_wrapped() && !compute_.has_passed(after)) return downloader_.download(copies, compute_);
  downloads_.follow(compute_, after);
  const std::size_t transfers = downloader_.download(copies, downloads_);
  compute_.note_passed(after);
  return transfers;
}

Tick Gpu::upload(std::span<const Copy> copies, Tick after) {
  uploads_.follow(compute_, after);
  return uploader_.upload(copies, uploads_);
}

void Gpu::join_uploads(Tick tick) {
  if (tick <= joined_upload_) return;
  compute_.follow(uploads_, tick);
  joined_upload_ = tick;
}

bool Gpu::reaches(Gpu& peer) {
  // The peer's stream is made to wait, which the application's own must not be.
  if (&peer.context_.driver != &context_.driver || peer.context_.ordinal == context_.ordinal ||
      peer.compute_.is_wrapped() || peer.context_.is_destroyed() ||
      peer.compute_.is_captured(OnGpu(peer.context_)))
    return false;
  const std::scoped_lock lock(peers_mutex_);
  if (!reached_peers_.contains(&peer.context_))
    reached_peers_.emplace(&peer.context_, enable_access(peer.context_));
  return reached_peers_.at(&peer.context_);
}

bool Gpu::enable_access(const GpuContext& peer) const {
  const OnGpu api(context_);
  int possible = 0;
  api->can_access_peer(&possible, context_.ordinal, peer.ordinal);
  if (possible == 0) return false;
  // It can fail all the same, since a GPU has room for only so many peers.
  const driver::Result result = api.vendor() == Vendor::nvidia
                                    ? api->enable_cuda_peer.attempt(peer.handle, 0)
                                    : api->enable_hip_peer.attempt(peer.ordinal, 0);
  return result == driver::success || result == driver::peer_access_already_enabled;
}

Tick Gpu::copy_from(Gpu& peer, std::byte* to, const std::byte* from, std::span<const ByteRange> ranges,
                    Tick after) {
  const OnGpu api(context_);
  compute_.follow(peer.compute_, after);
  try {
    compute_.submit(api, [&](driver::Stream stream) {
      for (const ByteRange range : ranges) {
        if (api.vendor() == Vendor::nvidia) {
          api->copy_cuda_peer(to + range.begin, context_.handle, from + range.begin, peer.context_.handle,
                              size_of(range), stream);
        } else {
          api->copy_hip_peer(to + range.begin, context_.ordinal, from + range.begin, peer.context_.ordinal,
                             size_of(range), stream);
        }
      }
    });
    const Tick tick = compute_.advance();
    peer.compute_.follow(compute_, tick);
    return tick;
  } catch (const DeviceError&) {
    quietly([&] { compute_.synchronize(); });  // nothing else keeps the source as it is
    throw;
  }
}

void Gpu::quiesce() {
  if (!compute_.is_wrapped() && !compute_.is_captured(OnGpu(context_))) {
    compute_.synchronize();
    return;
  }
  const Tick tick = compute_.now();
  context_.wait_for_all_streams();
  compute_.note_passed(tick);
}

}  // namespace sublet::detail
