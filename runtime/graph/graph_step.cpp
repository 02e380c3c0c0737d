#include "runtime/graph/graph_step.hpp"

#include <algorithm>

namespace sublet::detail {

GraphStep::GraphStep(std::span<RecordedLaunch* const> launches, std::shared_ptr<KernelState> joined)
    : launches_(launches.begin(), launches.end()), joined_kernel_(std::move(joined)) {
  const Schedule& schedule = joined_kernel_->intern({});
  Deployment& deployment =
      joined_kernel_->deployment(launches.front()->launch().deployment().device(), {}, schedule);
  Specialization none;
  LoadedVariant& variant = deployment.variant_for(none, schedule);
  deployment.build(variant);
  joined_ = &variant;
}

std::size_t GraphStep::stack_bytes() const {
  return (joined_ != nullptr ? *joined_->code : launches_.front()->launch().code()).stack_bytes();
}

void GraphStep::describe(const DeviceState::Lock& lock, Script& script) {
  if (std::ranges::any_of(launches_, &RecordedLaunch::has_changed)) {
    calls_.clear(script.sweeps);
    for (RecordedLaunch* each : launches_)
      each->launch().describe(lock, ListPolicy::test_only, DeviceState::some_replay, calls_);
    if (joined_ != nullptr) describe_joined();
    for (RecordedLaunch* each : launches_) each->has_changed = false;
  }
  script.append(calls_);
}

void GraphStep::describe_joined() {
  std::vector<std::span<std::byte>> memories;
  std::vector<Bits> registers;
  for (const Script::Node& call : calls_.nodes()) {
    const auto own = calls_.memories(call);
    const auto scalars = calls_.slots(call).subspan(own.size());
    memories.insert(memories.end(), own.begin(), own.end());
    registers.push_back(static_cast<Bits>(call.blocks));
    registers.insert(registers.end(), scalars.begin(), scalars.end());
  }
  const Variant& variant = joined_->variant;
  registers.resize(variant.register_count);

  const Backend::Mailbox& mailbox = launches_.front()->launch().deployment().device().backend().mailbox();
  const auto resolve = [&](const Memory& memory) -> std::span<std::byte> {
    if (memory.source == Memory::Source::parameter) return memories[memory.index];
    if (memory.source == Memory::Source::workspace)
      return {joined_->workspace->data(), variant.workspace_bytes};
    if (memory.source == Memory::Source::log) return {mailbox.log, sizeof(Log)};
    return {mailbox.record, sizeof(FaultRecord)};
  };
  calls_.clear(calls_.sweeps);
  CallMaker maker;
  for (std::size_t k = 0; k < variant.entries.size(); ++k)
    calls_.add(*joined_->code, variant.entries[k], maker.make(variant.entries[k], k, registers, resolve));
}

}  // namespace sublet::detail
