// Code on a GPU: assembling it, loading it and launching it.
#pragma once

#include <memory>
#include <vector>

#include "runtime/gpu/gpu.hpp"
#include "runtime/gpu/kernel_launch.hpp"

namespace sublet::detail {

/// Whether the cubin keeps the lines that the PTX names.
enum class LineInfo : std::uint8_t { drop, keep };

/// Has NVIDIA's driver turn PTX into a cubin, which loads hundreds of times faster.
Image assemble_ptx(const GpuContext& gpu, const Signature& kernel, const Image& ptx, LineInfo lines);

class GpuCode final : public Code {
 public:
  GpuCode(Gpu& gpu, const Signature& kernel, const Variant& variant);
  ~GpuCode() override { unload(); }
  GpuCode(const GpuCode&) = delete;
  GpuCode& operator=(const GpuCode&) = delete;

  void launch(const Call& call) const override;
  /// It `overlaps` if the code allows that at all.
  KernelLaunch launch_for(const Call& call) const;
  std::uint64_t resident_blocks(std::size_t entry) const override { return functions_[entry].resident; }
  std::optional<Resources> resources() const override;

 private:
  struct Function {
    driver::Function handle = nullptr;
    unsigned threads = 0;
    unsigned dynamic_shared_bytes = 0;
    std::int64_t block_limit = 0;
    std::uint64_t resident = 0;
    std::vector<TensorMap> tensors{};
  };

  Function prepare(const OnGpu& api, const EntryLayout& entry) const;
  /// The entries of a stage share their partial results, so they must agree on the number of blocks.
  void agree_on_blocks(const Variant& variant);
  void unload() noexcept;

  Gpu& gpu_;
  const Signature& signature_;
  /// Drivers that load lazily may read it later.
  std::shared_ptr<const Image> image_;
  bool can_overlap_;
  driver::Module module_ = nullptr;
  std::vector<Function> functions_;
};

}  // namespace sublet::detail
