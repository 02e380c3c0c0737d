// A kernel whose plans and variants come from a library's file.
#pragma once

#include "executable/library_file.hpp"
#include "runtime/launch/arguments.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "support/definition.hpp"

namespace sublet::detail {

/// What a `LibraryKernel` needs for as long as its launches and its code last, so it is the first base.
struct LibraryDefinition : SavedDefinition {
  LibraryDefinition(std::shared_ptr<const LibraryFile> library, const SavedKernel& kernel);

  const std::shared_ptr<const LibraryFile> file;
  const SavedKernel& saved;
};

class LibraryKernel final : public LibraryDefinition,
                            public KernelState,
                            public std::enable_shared_from_this<LibraryKernel> {
 public:
  LibraryKernel(std::shared_ptr<const LibraryFile> library, const SavedKernel& kernel);
  /// Null unless the kernel is from a library.
  static LibraryKernel* of(const Kernel& kernel);

  // A graph keeps its kernel and its schedule while a `Const` changes that it holds by reference. So these
  // two take such a launch to need code for every value.

  /// Under the fixed schedule, or if that is null, the one that was tuned for the launch.
  KernelRef under(const Schedule* fixed, Arguments arguments, Occasion occasion);
  /// Whether the file has code for such a launch.
  bool serves(const DeviceState& device, const Schedule* fixed, Arguments arguments, Occasion occasion) const;

  std::shared_ptr<KernelState> share() override { return shared_from_this(); }
  std::shared_ptr<const LaunchPlan> make_plan(DeviceState& device, const PlanKey& key,
                                              const Schedule& schedule) override;
  bool generalize(const DeviceState& device, const PlanKey& key, const Schedule& schedule,
                  Specialization& specialization) override;
  Made make_variant(DeviceState& device, const PlanKey& key, const Schedule& schedule,
                    const Specialization& specialization) override;

 private:
  static Schedule tuned_schedule(DeviceState& device, KernelState& state, Arguments arguments,
                                 Occasion occasion);

  /// Of the file's target that suits the device best.
  std::optional<std::size_t> target_for(const DeviceState& device) const;
  /// Throws a `LibraryError` if there is none with the schedule.
  const SavedPlan& plan_for(const DeviceState& device, const PlanKey& key, const Schedule& schedule) const;
  const Executable& executable_of(const SavedPlan& plan);
  /// The first of the plan's that is right for the launch.
  std::size_t variant_for(const DeviceState& device, const SavedPlan& plan, const Schedule& schedule,
                          const Specialization& specialization);
  [[noreturn]] void refuse(std::string_view problem, std::string_view remedy) const;

  /// What the names of the file's targets mean; nothing for the CPUs of another architecture.
  std::vector<std::optional<TargetInfo>> targets_;
  /// Kept so that `serves` allocates nothing.
  mutable BoundArguments bound_;
  mutable std::mutex bound_mutex_;
  std::mutex mutex_;
  std::map<const SavedPlan*, Executable> executables_;
};

}  // namespace sublet::detail
