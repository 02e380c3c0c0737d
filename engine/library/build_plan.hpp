// Compiles the variants that a library keeps of one plan, for one target.
#pragma once

#include "executable/library_file.hpp"
#include "jit/plan/plan.hpp"

namespace sublet::detail {

struct BuiltPlan {
  /// Its variants do not yet name their images.
  SavedPlan saved;
  struct Images {
    std::optional<Image> image, ptx;
  };
  /// One for each variant.
  std::vector<Images> images{};
};

/// `wanted` goes from the most special to the most general. It is done for each schedule. The first
/// is the kernel's own; any other is left out if it does not suit all that is wanted.
BuiltPlan build_plan(const Plan& plan, const TargetInfo& target, std::span<const Schedule> schedules,
                     std::span<const Specialization> wanted);

}  // namespace sublet::detail
