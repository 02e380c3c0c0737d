// The baselines: NVIDIA's driver and NVRTC, called directly. Both are loaded at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <sublet/device.hpp>

namespace sublet::bench {

/// Works in a Sublet device's own context and stream, and leaves its memory to the end of the process.
class RawCuda {
 public:
  /// Nothing, unless the device is NVIDIA's and NVRTC is installed.
  static std::optional<RawCuda> beside(const Device& device);

  /// Runs `work` with the context current, as a CUDA program has it. The other calls need that. Sublet is
  /// timed without it, as most of its users have it.
  template <class Work>
  double in_context(const Work& work) {
    push_context();
    const double result = work();
    pop_context();
    return result;
  }

  /// Compiles `a[i] = b[i] + scale * c[i] + salt` to a cubin and loads it. Launches use the latest.
  void compile_triad(int salt);
  void launch(int count, std::size_t size);
  void record_graph(int launches, std::size_t size);
  void replay();
  void sync();

  /// Allocates this much pinned and device memory, for the launches and the copies.
  void reserve(std::size_t bytes);
  /// Each copies all of it, and waits.
  void upload();
  void download();

 private:
  using Handle = struct Opaque*;

  RawCuda(Handle driver, Handle nvrtc, CUstream_st* stream);
  void push_context();
  void pop_context();

  Handle driver_, nvrtc_;
  CUstream_st* stream_;
  Handle context_ = nullptr, triad_ = nullptr, graph_ = nullptr;
  int (*launch_)(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream_st*,
                 void**, void**);
  int (*synchronize_)(CUstream_st*);
  std::byte* pinned_ = nullptr;
  std::uint64_t memory_ = 0;
  std::size_t reserved_ = 0;
};

}  // namespace sublet::bench
