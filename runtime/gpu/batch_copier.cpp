#include "runtime/gpu/batch_copier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>

#include "runtime/gpu/kernel_launch.hpp"

namespace sublet::detail {
namespace {

constexpr std::size_t copies_without_kernel = 32;
constexpr std::size_t threads = 256, vector_bytes = 16;
/// Each copy has so many blocks that the largest gives none more than this, within a limit.
constexpr std::size_t bytes_per_block = 2 * threads * vector_bytes, most_blocks_per_copy = 16;
/// Large parameters slow a launch by about 2 µs, so there is a second kernel with room for only a few copies.
constexpr std::size_t few_copies = 4;
/// After this, the host waits as the application has told the driver to.
constexpr std::chrono::microseconds longest_poll{200};

/// Moves units of the widest kind that the addresses and the size allow.
std::string loop_for(std::size_t unit, std::string_view type, std::string_view value) {
  return fmt::format(R"(
  and.b64 low, bits, {0} - 1;
  setp.ne.u64 skip, low, 0;
  @skip bra narrower_than_{0};
  mul.wide.u32 offset, first, {0};
next_{0}:
  setp.ge.u64 skip, offset, bytes;
  @skip bra done;
  add.u64 address, from, offset;
  ld.global.{1} {2}, [address];
  add.u64 address, to, offset;
  st.global.{1} [address], {2};
  mad.wide.u32 offset, stride, {0}, offset;
  bra next_{0};
narrower_than_{0}:)",
                     unit, type, value);
}

struct CopyKernel {
  /// Its one parameter is three words, and then three for each copy.
  explicit CopyKernel(std::size_t capacity)
      : name(fmt::format("sublet_copy{}", capacity)),
        ptx(fmt::format(R"(
.visible .entry {0}(.param .align 8 .b8 batch[{1}]) {{
  .reg .pred skip;
  .reg .b32 block, thread, blocks_per_copy, copy, first, stride, a, b, c, d;
  .reg .b64 signals, serial, row, to, from, bytes, bits, low, offset, address;
  ld.param.u64 signals, [batch];
  ld.param.u64 serial, [batch + 8];
  ld.param.u32 blocks_per_copy, [batch + 16];
  mov.u32 block, %ctaid.x;
  mov.u32 thread, %tid.x;
  div.u32 copy, block, blocks_per_copy;
  rem.u32 first, block, blocks_per_copy;
  mad.lo.u32 first, first, {2}, thread;
  mul.lo.u32 stride, blocks_per_copy, {2};
  mov.u64 row, batch;
  mad.wide.u32 row, copy, 24, row;
  ld.param.u64 to, [row + 24];
  ld.param.u64 from, [row + 32];
  ld.param.u64 bytes, [row + 40];
  or.b64 bits, to, from;
  or.b64 bits, bits, bytes;
  AWAIT_PREDECESSOR{3}{4}{5}
done:
  bar.sync 0;
  setp.eq.u64 skip, signals, 0;
  setp.ne.or.u32 skip, thread, 0, skip;
  @skip ret;
  membar.sys;
  mad.wide.u32 address, block, 8, signals;
  st.volatile.global.u64 [address], serial;
  ret;
}}
)",
                        name, 24 * (1 + capacity), threads, loop_for(vector_bytes, "v4.b32", "{a, b, c, d}"),
                        loop_for(4, "b32", "a"), loop_for(1, "u8", "a"))) {}

  std::string name, ptx;
};

std::size_t staged_size(const Copy& copy) {
  return copy.mapped != nullptr ? 0 : (copy.bytes + vector_bytes - 1) / vector_bytes * vector_bytes;
}

std::size_t staged_size(std::span<const Copy> copies) {
  std::size_t bytes = 0;
  for (const Copy& copy : copies) bytes += staged_size(copy);
  return bytes;
}

}  // namespace

bool CopyBatch::add(const Copy& copy) {
  constexpr std::size_t most_staged_in_all = 8 * most_staged_bytes;
  if (copy.bytes > (copy.mapped != nullptr ? most_mapped_bytes : most_staged_bytes) ||
      copies_.size() == most_copies || staged_bytes_ + staged_size(copy) > most_staged_in_all)
    return false;
  copies_.push_back(copy);
  bytes_ += copy.bytes;
  staged_bytes_ += staged_size(copy);
  return true;
}

bool BatchCopier::takes(std::size_t copies) {
  return kernels_.are_available() &&
         copies_made_.fetch_add(copies, std::memory_order_relaxed) >= copies_without_kernel;
}

void BatchCopier::reserve(const OnGpu& api, Pinned& memory, std::size_t bytes) const {
  constexpr std::size_t least_bytes = 4096;
  if (memory.host != nullptr && memory.size >= bytes) return;
  Pinned larger{.size = std::bit_ceil(std::max(bytes, least_bytes))};
  api->host_allocate(&larger.host, larger.size, driver::host_portable | driver::host_mapped);
  api->host_map(&larger.mapped, larger.host, 0);
  std::fill_n(larger.host, larger.size, std::byte{});
  memory = larger;
}

std::size_t BatchCopier::launch(const OnGpu& api, GpuStream& stream, std::byte* signals) {
  static const auto& kernels = *new std::array{CopyKernel(few_copies), CopyKernel(CopyBatch::most_copies)};
  const CopyKernel& kernel = kernels[transfers_.size() <= few_copies ? 0 : 1];
  const std::size_t largest = std::ranges::max(transfers_, {}, &Transfer::bytes).bytes;
  const std::size_t blocks_per_copy = std::min(1 + largest / bytes_per_block, most_blocks_per_copy);

  std::array<std::uint64_t, 3 * (1 + CopyBatch::most_copies)> batch{reinterpret_cast<std::uintptr_t>(signals),
                                                                    ++serial_, blocks_per_copy};
  std::uint64_t* row = batch.data();
  for (const auto& [to, from, bytes] : transfers_) {
    row += 3;
    row[0] = reinterpret_cast<std::uintptr_t>(to);
    row[1] = reinterpret_cast<std::uintptr_t>(from);
    row[2] = bytes;
  }
  std::uint64_t* parameter = batch.data();
  const KernelLaunch copying{.function = kernels_.function(api, kernel.name, kernel.ptx),
                             .blocks = static_cast<unsigned>(transfers_.size() * blocks_per_copy),
                             .threads = threads,
                             .parameters = &parameter,
                             .overlaps = kernels_.can_overlap()};
  stream.submit(api, [&](driver::Stream handle) { queue_kernel(api, copying, handle); });
  return copying.blocks;
}

bool BatchCopier::poll(std::size_t blocks) const {
  const auto deadline = std::chrono::steady_clock::now() + longest_poll;
  for (std::uint64_t& signal : std::span(reinterpret_cast<std::uint64_t*>(signals_.host), blocks)) {
    while (std::atomic_ref(signal).load(std::memory_order_acquire) != serial_) {
      if (std::chrono::steady_clock::now() > deadline) return false;
    }
  }
  return true;
}

std::size_t BatchCopier::download(std::span<const Copy> copies, GpuStream& stream) {
  const OnGpu api(gpu_);
  const std::scoped_lock lock(mutex_);
  const bool by_kernel = takes(copies.size());
  reserve(api, staging_, staged_size(copies));
  if (by_kernel) reserve(api, signals_, CopyBatch::most_copies * most_blocks_per_copy * sizeof serial_);

  transfers_.clear();
  std::byte* next = by_kernel ? staging_.mapped : staging_.host;
  for (const Copy& copy : copies) {
    transfers_.push_back({copy.mapped == nullptr ? next
                          : by_kernel            ? copy.mapped
                                                 : copy.host,
                          copy.device, copy.bytes});
    next += staged_size(copy);
  }
  const Tick tick = stream.now();
  try {
    if (!by_kernel) {
      for (const Transfer& each : transfers_)
        stream.submit(api,
                      [&](driver::Stream handle) { api->download(each.to, each.from, each.bytes, handle); });
    }
    if (!by_kernel || !poll(launch(api, stream, signals_.mapped))) stream.synchronize();
  } catch (const DeviceError&) {
    quietly([&] { stream.synchronize(); });  // the copies must not land after the caller has moved on
    throw;
  }
  stream.note_passed(tick);

  next = staging_.host;
  for (const Copy& copy : copies) {
    if (copy.mapped == nullptr) std::copy_n(next, copy.bytes, copy.host);
    next += staged_size(copy);
  }
  return by_kernel ? 1 : copies.size();
}

Tick BatchCopier::upload(std::span<const Copy> copies, GpuStream& stream) {
  // The host may run so many batches ahead of the GPU.
  constexpr std::size_t batches_ahead = 4;
  const OnGpu api(gpu_);
  const std::scoped_lock lock(mutex_);
  const std::size_t bytes = staged_size(copies);
  reserve(api, staging_, batches_ahead * bytes);
  if (staged_uploads_ + bytes > staging_.size) {
    stream.wait(last_upload_);
    staged_uploads_ = 0;
  }
  transfers_.clear();
  for (const Copy& copy : copies) {
    if (copy.mapped == nullptr) std::copy_n(copy.host, copy.bytes, staging_.host + staged_uploads_);
    transfers_.push_back(
        {copy.device, copy.mapped != nullptr ? copy.mapped : staging_.mapped + staged_uploads_, copy.bytes});
    staged_uploads_ += staged_size(copy);
  }
  launch(api, stream, nullptr);
  return last_upload_ = stream.advance();
}

}  // namespace sublet::detail
