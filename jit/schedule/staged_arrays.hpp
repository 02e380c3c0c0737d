// Small arrays that a loop only reads, copied into each block's shared memory before its items run.
#pragma once

#include "jit/schedule/cooperation.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {

class StagedArrays {
 public:
  StagedArrays() = default;
  /// Finds the `In` buffers of numbers whose extents are compiled in, as far as there is room for them.
  StagedArrays(const Setting& setting, const ir::Function& function);

  bool empty() const { return buffers_.empty(); }
  /// For all threads of a block. It changes each buffer's entry in `map` to its copy.
  void stage(ir::Builder& b, Cooperation& team, std::span<ir::Value> map) const;

 private:
  struct Staged {
    ir::Value buffer;
    Type type;
    std::int64_t elements;
  };

  std::vector<Staged> buffers_;
};

}  // namespace sublet::detail
