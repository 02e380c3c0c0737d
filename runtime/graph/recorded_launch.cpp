#include "runtime/graph/recorded_launch.hpp"

#include <algorithm>

namespace sublet::detail {

RecordedLaunch::RecordedLaunch(DeviceState& device, const KernelRef& kernel, Arguments arguments,
                               const BytesByStorage& written)
    : is_overwritten(arguments.size()),
      device_(device),
      owner_(kernel.state.share()),
      kernel_{*owner_, kernel.fixed, kernel.choose},
      arguments_(arguments.begin(), arguments.end()),
      buffers_(arguments.size()),
      extents_(arguments.size()),
      values_(arguments.size()),
      launch_(*owner_) {
  for (std::size_t k = 0; k < arguments_.size(); ++k) {
    Argument& argument = arguments_[k];
    if (argument.kind == Argument::Kind::buffer) {
      buffers_[k] = *argument.part;
      extents_[k].assign(argument.extents.begin(), argument.extents.end());
      argument.part = &buffers_[k];
      argument.extents = extents_[k];
    } else if (argument.kind == Argument::Kind::strided) {
      argument =
          strided_.emplace_back(StridedPart::of(argument)).as_argument(argument.element, argument.writable);
    }
    values_[k].assign(argument.host.begin(), argument.host.end());
    if (argument.kind == Argument::Kind::reference) {
      references_.push_back(k);
    } else {
      argument.host = values_[k];
    }
  }
  launch_.bind(device_, kernel_, arguments_, Occasion::recording);
  // Later tuning leaves a graph as it is.
  kernel_.fixed = &launch_.schedule();
  for (const Binding& binding : bindings()) {
    const auto earlier = written.find(binding.storage);
    if (earlier != written.end() && earlier->second.meets(binding.range))
      launch_.expect_list(binding.parameter);
  }
  prepare();
  is_settled_ = std::ranges::none_of(references_, [&](std::size_t k) { return decides(k); });
}

bool RecordedLaunch::decides(std::size_t parameter) const {
  const Parameter& declared = launch_.kernel().parameters[parameter];
  const Register first = plan().inputs[parameter];
  const auto next = std::ranges::lower_bound(plan().deciding, first);
  return declared.kind == ParameterKind::constant ||
         (next != plan().deciding.end() && *next < first + declared.registers());
}

void RecordedLaunch::prepare() {
  plan_ = &launch_.deployment().plan();
  {
    const StorageLocks locks(launch_.arguments().storages());
    launch_.assess(tests_lists() ? ListPolicy::defer : ListPolicy::test_only);
  }
  launch_.build();
  is_prepared_ = true;
}

bool RecordedLaunch::refresh() {
  for (const std::size_t k : references_) {
    if (std::ranges::equal(arguments_[k].host, values_[k])) continue;
    std::ranges::copy(arguments_[k].host, values_[k].begin());
    is_prepared_ = false;
  }
  if (is_prepared_) return false;
  has_changed = true;
  launch_.bind(device_, kernel_, arguments_, Occasion::recording);
  prepare();
  return true;
}

bool RecordedLaunch::tests_lists() const {
  return std::ranges::any_of(plan().tests, [](const StageTests& stage) {
    return std::ranges::any_of(stage.tests,
                               [](const LaunchTest& test) { return test.kind != LaunchTest::Kind::apart; });
  });
}

bool RecordedLaunch::can_fault() const {
  return std::ranges::any_of(launch_.variant().entries, [](const EntryLayout& entry) {
    return std::ranges::count(entry.memories, Memory::Source::fault_record, &Memory::source) != 0;
  });
}

Footprint RecordedLaunch::footprint_of(const Binding& binding) const {
  if (is_settled_) return launch_.footprint_of(binding);
  return {binding.range, binding.access == Access::read ? ByteRange{} : binding.range, true};
}

}  // namespace sublet::detail
