// Decides which recorded launches to fuse, and which of their arguments become one parameter.
#pragma once

#include <map>

#include "jit/lower/fuse_kernels.hpp"
#include "runtime/graph/combiner.hpp"

namespace sublet::detail {

class LaunchFuser {
 public:
  explicit LaunchFuser(const DeviceState& device) : device_(device) {}

  /// As `Combiner::fuse`.
  std::optional<Combiner::Combined> fuse(Combiner::Launches launches);

 private:
  /// A kernel with its constants bound.
  struct Bound {
    const Program* program = nullptr;
    ir::Function function{};
  };
  struct Group;

  /// Null if the launch cannot be fused.
  const Bound* bound_for(const RecordedLaunch& launch);
  /// The group with one more launch, or nothing.
  std::optional<Group> extend(const Group& group, const RecordedLaunch& launch);
  bool gains(const Group& group, const RecordedLaunch& launch) const;
  bool is_large(const Group& group) const;
  std::optional<Combiner::Combined> finish(const Group& group);

  const DeviceState& device_;
  std::map<const Deployment*, std::optional<Bound>> bound_;
  // A time step repeats itself, so both are remembered by a hash of all that they depend on.
  std::map<Digest, std::optional<FusedKernel>> trials_;
  std::map<Digest, std::shared_ptr<const Program>> programs_;
};

}  // namespace sublet::detail
