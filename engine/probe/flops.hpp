// Counts a stage's floating operations without running it.
#pragma once

#include <sublet/detail/probe.hpp>

#include "jit/plan/plan.hpp"

namespace sublet::detail {

class FlopCounter {
 public:
  /// Adds one launch of a stage. Loops whose lengths follow other loops' indices are sampled, and of a branch
  /// on data the longer side counts.
  void add(const Stage& stage, Registers registers);
  /// Nothing, if the data has decided how often a loop with such operations runs.
  std::optional<Flops> total() const { return is_known_ ? std::optional(total_) : std::nullopt; }

 private:
  Flops total_;
  bool is_known_ = true;
  std::size_t sampled_launches_ = 0, samples_ = 0;
};

}  // namespace sublet::detail
