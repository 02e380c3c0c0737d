// Executables on disk, from which a later process launches with no planning and no scheduling.
#pragma once

#include "jit/cache/cache.hpp"

namespace sublet::detail::jit {

/// Covers all of a kernel that its executable depends on. Unlike its digest, that takes in names and lines,
/// which are in the plan's messages.
Digest exact_digest(const Program& program);

/// The cache's entry for one kernel, target, schedule and `PlanKey`.
class CachedExecutable {
 public:
  CachedExecutable(const Program& program, Digest exact, const PlanKey& key, const Schedule& schedule,
                   const TargetInfo& target);

  /// Its variants have no images: `find_cached` gives those. Nothing, if the entry is absent or damaged.
  std::optional<Executable> load() const;
  void store(Executable executable) const;

 private:
  /// Empty if nothing is to be loaded or stored.
  std::optional<std::filesystem::path> folder_;
  Digest key_;
};

}  // namespace sublet::detail::jit
