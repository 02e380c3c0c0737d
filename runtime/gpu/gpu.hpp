// The back end for NVIDIA's and AMD's GPUs.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "runtime/backend/backend.hpp"
#include "runtime/gpu/batch_copier.hpp"
#include "runtime/gpu/box.hpp"
#include "runtime/gpu/context.hpp"
#include "runtime/gpu/gpu_stream.hpp"
#include "runtime/gpu/memory_pool.hpp"

namespace sublet::detail {

class Gpu final : public Backend {
 public:
  /// Kernels go into the application's stream, if one is given.
  Gpu(const GpuContext& context, std::optional<driver::Stream> stream);

  Gpu* gpu() override { return this; }
  Tick now() const override { return compute_.now(); }
  Tick advance() override { return compute_.advance(); }
  void synchronize() override { compute_.synchronize(); }
  std::chrono::duration<double> time(FunctionRef<void()> queue) override;
  std::unique_ptr<DeviceGraph> make_graph(const Script& script) override;
  void copy(std::byte* to, std::span<const std::byte> from) override;
  std::uint64_t await_word(const std::byte* from) override;
  void peek(std::span<std::byte> host, const std::byte* from) override;
  void clear(std::span<std::byte> memory) override;

  const GpuContext& context() const { return context_; }
  GpuStream& compute() { return compute_; }
  GpuStream& uploads() { return uploads_; }
  BuiltinKernels& builtins() { return builtins_; }

  /// Queues zeros in the compute stream.
  Tick zero(std::span<std::byte> memory);
  /// Groups ranges into the copies that this driver can make.
  std::vector<Box> copies_for(std::span<const ByteRange> ranges) const;
  /// Queues a copy in the upload stream, behind the compute stream's tick `after`. The box counts from both
  /// addresses alike.
  Tick upload(std::byte* to, const std::byte* host, const Box& box, Tick after);
  /// Copies once the compute stream has passed `after`, and waits for the copy.
  void download(std::byte* host, const std::byte* from, const Box& box, Tick after);
  /// The same for a batch of small copies. Returns how many transfers they took.
  std::size_t download(std::span<const Copy> copies, Tick after);
  /// Whether so many small copies are to be uploaded as a batch.
  bool uploads_as_one(std::size_t copies) { return uploader_.takes(copies); }
  Tick upload(std::span<const Copy> copies, Tick after);
  /// Makes later work in the compute stream wait for a tick of the upload stream.
  void join_uploads(Tick tick);

  /// Whether another GPU's memory can be copied to this one's without the host. It enables that, if need be.
  bool reaches(Gpu& peer);
  /// Queues such copies in the compute stream, behind the peer's tick `after`. The ranges count from both
  /// addresses alike. The peer's later work waits for them.
  Tick copy_from(Gpu& peer, std::byte* to, const std::byte* from, std::span<const ByteRange> ranges,
                 Tick after);

  /// Like `synchronize`, for destructors: by then the application may have destroyed the stream, or be
  /// capturing it.
  void quiesce();

  // A kernel that overlaps the one before it may load its inputs at once, so all that changed them must come
  // before that one. The device's lock must be held.
  bool may_overlap(Tick inputs_changed) const { return inputs_changed <= before_latest_kernel_; }
  /// `before` was the compute stream's tick when the kernel was submitted.
  void note_kernel(Tick before) { before_latest_kernel_ = before; }

 private:
  void identify();
  void open_mailbox();
  bool enable_access(const GpuContext& peer) const;

  const GpuContext& context_;
  GpuStream compute_, uploads_, downloads_;
  BuiltinKernels builtins_;
  /// There are two, so that no upload waits for the kernels that a download does.
  BatchCopier downloader_, uploader_;
  std::atomic<Tick> joined_upload_ = 0;
  /// All work up to this tick was submitted before the latest kernel.
  Tick before_latest_kernel_ = 0;

  std::mutex peers_mutex_;
  std::map<const GpuContext*, bool> reached_peers_;

  std::mutex timer_mutex_;
  driver::Event timer_start_ = nullptr, timer_stop_ = nullptr;
};

}  // namespace sublet::detail
