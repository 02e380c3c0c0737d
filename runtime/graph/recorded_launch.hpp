#pragma once

#include <list>
#include <unordered_map>
#include <vector>

#include "runtime/launch/launch.hpp"

namespace sublet::detail {

using BytesByStorage = std::unordered_map<const Storage*, RangeSet>;

/// A launch that owns its kernel and its arguments. Its variant suits any contents of its lists.
class RecordedLaunch {
 public:
  /// Checks and compiles it. The lists that earlier launches have `written` are tested within each replay.
  RecordedLaunch(DeviceState& device, const KernelRef& kernel, Arguments arguments,
                 const BytesByStorage& written = {});
  RecordedLaunch(const RecordedLaunch&) = delete;
  RecordedLaunch& operator=(const RecordedLaunch&) = delete;

  const KernelRef& kernel() const { return kernel_; }
  Arguments arguments() const { return arguments_; }
  Launch& launch() { return launch_; }
  const Launch& launch() const { return launch_; }
  /// It outlasts a `refresh` that is refused.
  const LaunchPlan& plan() const { return *plan_; }
  std::span<const Binding> bindings() const { return launch_.arguments().bindings(); }

  /// Whether some scalars are passed by reference.
  bool has_references() const { return !references_.empty(); }
  /// Reads those again. If one has changed, it checks the launch as a new one would be checked, and returns
  /// true. No storage may be locked.
  bool refresh();

  /// Whether every replay has the same variant and footprints, since no reference has a say in them.
  bool is_settled() const { return is_settled_; }
  bool tests_lists() const;
  bool can_fault() const;
  /// Whether it may leave a fault or output, whose order with those of other launches shows.
  bool is_heard() const { return !is_settled_ || can_fault() || launch_.variant().prints; }
  /// Whether a replay may end here, with the launches before it done and those after it not.
  bool can_throw() const { return !is_settled_ || plan().waits || tests_lists(); }
  /// Bytes of the storage that hold for every replay. If it is not settled, they are all of the argument.
  Footprint footprint_of(const Binding& binding) const;

  /// Its place in the recording, from 1; or 0 if it stands for the `parts`.
  std::size_t number = 0;
  std::vector<RecordedLaunch*> parts;
  /// For each parameter: whether later launches overwrite all of its argument before anything reads it.
  std::vector<bool> is_overwritten;
  /// Whether a reference has changed since its calls were last written down.
  bool has_changed = false;

 private:
  void prepare();
  bool decides(std::size_t parameter) const;

  DeviceState& device_;
  std::shared_ptr<KernelState> owner_;
  KernelRef kernel_;
  /// They point into the next four, but for references, whose values are kept only for comparison.
  std::vector<Argument> arguments_;
  std::vector<Part> buffers_;
  std::list<StridedPart> strided_;
  std::vector<std::vector<std::size_t>> extents_;
  std::vector<std::vector<std::byte>> values_;
  std::vector<std::size_t> references_;
  Launch launch_;
  const LaunchPlan* plan_ = nullptr;
  bool is_settled_ = true, is_prepared_ = false;
};

}  // namespace sublet::detail
