// The parameters of one launch of an entry that takes tensor maps: its slots, and then the maps.
#pragma once

#include "runtime/backend/backend.hpp"
#include "runtime/gpu/context.hpp"

namespace sublet::detail {

class TensorParameters {
 public:
  TensorParameters(const GpuContext& gpu, std::span<const TensorMap> tensors, const Call& call);

  std::uint64_t** all() { return addresses_.data(); }

 private:
  std::vector<driver::cuda::TensorMap> maps_;
  std::vector<std::uint64_t*> addresses_;
};

}  // namespace sublet::detail
