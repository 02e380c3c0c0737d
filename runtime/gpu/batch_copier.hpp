// Makes small copies between the host and a GPU, any number of them as one.
//
// A copy engine takes about 10 µs to get going behind a kernel, and makes one copy at a time. A kernel that
// reaches into pinned host memory starts sooner, makes them all at once, and can tell the host itself that it
// is done. It has to be compiled, so it comes into use only once such copies prove frequent.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "runtime/gpu/builtin_kernels.hpp"
#include "runtime/gpu/gpu_stream.hpp"

namespace sublet::detail {

struct Copy {
  std::byte *host = nullptr, *device = nullptr;
  std::size_t bytes = 0;
  /// Where the GPU finds `host`, if that is pinned. Otherwise the copy goes by way of memory that is.
  std::byte* mapped = nullptr;
};

class CopyBatch {
 public:
  static constexpr std::size_t most_copies = 128;
  /// A copy engine is as quick for more.
  static constexpr std::size_t most_mapped_bytes = std::size_t{2} << 20,
                               most_staged_bytes = std::size_t{256} << 10;

  /// Returns false if the copy is too large, or the batch is full.
  bool add(const Copy& copy);

  std::span<const Copy> copies() const { return copies_; }
  std::size_t bytes() const { return bytes_; }

 private:
  std::vector<Copy> copies_;
  std::size_t bytes_ = 0, staged_bytes_ = 0;
};

class BatchCopier {
 public:
  /// Both must outlive it.
  BatchCopier(const GpuContext& gpu, BuiltinKernels& kernels) : gpu_(gpu), kernels_(kernels) {}

  /// Copies behind all that is in the stream, and waits. Returns how many transfers that took.
  std::size_t download(std::span<const Copy> copies, GpuStream& stream);

  /// Counts some copies that are about to be made, and tells whether they are to go as one.
  bool takes(std::size_t copies);
  /// Queues copies that it `takes`. Only the `mapped` ones read the host's memory after it has returned.
  Tick upload(std::span<const Copy> copies, GpuStream& stream);

 private:
  /// Pinned memory, as the host and the GPU address it.
  struct Pinned {
    std::byte *host = nullptr, *mapped = nullptr;
    std::size_t size = 0;
  };
  struct Transfer {
    std::byte* to;
    const std::byte* from;
    std::uint64_t bytes;
  };

  /// Memory that is outgrown is left to the process's end, since freeing it would wait for the whole GPU.
  void reserve(const OnGpu& api, Pinned& memory, std::size_t bytes) const;
  /// Queues `transfers_`. Returns the number of blocks, each of which ends by writing `serial_` to its word
  /// of `signals`, unless that is null.
  std::size_t launch(const OnGpu& api, GpuStream& stream, std::byte* signals);
  bool poll(std::size_t blocks) const;

  const GpuContext& gpu_;
  BuiltinKernels& kernels_;
  std::atomic<std::size_t> copies_made_ = 0;

  std::mutex mutex_;
  std::vector<Transfer> transfers_;
  Pinned signals_, staging_;
  std::uint64_t serial_ = 0;
  /// Uploads fill it from the start. The latest of them must have ended before it is used again.
  std::size_t staged_uploads_ = 0;
  Tick last_upload_ = 0;
};

}  // namespace sublet::detail
