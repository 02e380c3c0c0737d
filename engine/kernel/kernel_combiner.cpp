#include "engine/kernel/kernel_combiner.hpp"

#include <algorithm>
#include <map>

#include "engine/kernel/compiled_kernel.hpp"
#include "engine/kernel/launch_fuser.hpp"
#include "jit/schedule/join_entries.hpp"

namespace sublet::detail {
namespace {

/// Code that is at the device level already, and has no plan of its own.
class JoinedKernel final : Program, public KernelState, public std::enable_shared_from_this<JoinedKernel> {
 public:
  explicit JoinedKernel(Module module)
      : Program{{{"side by side", {}}}, module.math, {Site{}}, {}, {}, module.foreign, {}, {}},
        KernelState(static_cast<const Program&>(*this)),
        module_(std::move(module)) {}

  std::shared_ptr<KernelState> share() override { return shared_from_this(); }
  std::shared_ptr<const LaunchPlan> make_plan(DeviceState& /*device*/, const PlanKey& /*key*/,
                                              const Schedule& /*schedule*/) override {
    return std::make_shared<const LaunchPlan>(LaunchPlan{.signature = signature()});
  }
  Made make_variant(DeviceState& device, const PlanKey& /*key*/, const Schedule& /*schedule*/,
                    const Specialization& specialization) override {
    return compile_variant(device, *this, module_, device.target(), specialization);
  }

 private:
  Module module_;
};

class KernelCombiner final : public Combiner {
 public:
  explicit KernelCombiner(DeviceState& device) : device_(device), fuser_(device) {}

  std::optional<Combined> fuse(Launches launches) override { return fuser_.fuse(launches); }

  bool can_join(const RecordedLaunch& launch) override { return module_of(launch) != nullptr; }

  bool is_brief(const RecordedLaunch& launch) override {
    const auto& kernel = static_cast<const CompiledKernel&>(launch.kernel().state);
    return device_.target().has_dependent_launch &&
           std::ranges::none_of(kernel.program().function.ops, ir::is_loop, &ir::Op::code) &&
           std::ranges::count(kernel.program().function.ops, Opcode::parallel, &ir::Op::code) == 1;
  }

  std::optional<Combined> join(Launches launches) override {
    std::vector<const Module*> modules;
    for (const RecordedLaunch* launch : launches.first(std::min(launches.size(), direct_slots / 2)))
      modules.push_back(module_of(*launch));
    modules.resize(count_joinable(modules));
    auto& made = launches.size() == 1 ? lone_ : joined_;
    if (modules.size() < std::min<std::size_t>(launches.size(), 2) ||
        (made.size() == most_joined && !made.contains(modules)))
      return std::nullopt;
    std::shared_ptr<JoinedKernel>& kernel = made[modules];
    if (!kernel) kernel = std::make_shared<JoinedKernel>(join_entries(modules));
    return Combined{modules.size(), kernel};
  }

 private:
  static constexpr std::size_t most_joined = 32;

  /// Null if it cannot be joined.
  const Module* module_of(const RecordedLaunch& recorded) {
    const Launch& launch = recorded.launch();
    const auto [entry, is_new] = modules_.try_emplace(&launch.variant());
    auto* const kernel = dynamic_cast<CompiledKernel*>(&recorded.kernel().state);
    if (is_new && kernel != nullptr && launch.schedule().compiler == Schedule{}.compiler) {
      Module module = kernel->module_for(device_, launch.deployment().key(), launch.schedule(),
                                         launch.variant().specialization);
      if (detail::can_join(module)) entry->second = std::move(module);
    }
    return entry->second ? &*entry->second : nullptr;
  }

  DeviceState& device_;
  LaunchFuser fuser_;
  std::map<const Variant*, std::optional<Module>> modules_;
  std::map<std::vector<const Module*>, std::shared_ptr<JoinedKernel>> joined_, lone_;
};

}  // namespace

std::shared_ptr<Combiner> make_kernel_combiner(DeviceState& device) {
  return std::make_shared<KernelCombiner>(device);
}

}  // namespace sublet::detail
