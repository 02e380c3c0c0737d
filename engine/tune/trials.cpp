#include "engine/tune/trials.hpp"

#include <array>
#include <cstring>

#include "engine/kernel/compiled_kernel.hpp"
#include "runtime/data/parts.hpp"
#include "runtime/graph/recording.hpp"
#include "runtime/launch/launch.hpp"

namespace sublet::detail {
namespace {

void assess(const LaunchLease& lease, DeviceState& device, const KernelRef& kernel, Arguments arguments) {
  refuse_forked_child();
  lease->bind(device, kernel, arguments);
  const StorageLocks locks(lease->arguments().storages());
  if (is_recording(device)) {
    lease->assess(ListPolicy::defer);
    return;
  }
  lease->arguments().check_loans(lease->kernel());
  lease->assess(ListPolicy::rely);
}

/// Whatever lies in the gaps would count among the values whose size sets the tolerance.
Part without_gaps(const Part& original, const Lattice& lattice) {
  const TrialScope trial;
  Part copy = allocate(std::array{original.size}, 1, 1);
  const Loan from(original, Access::read), to(copy, Access::write);
  for (const ByteRange run : runs_of(lattice, 0, {0, original.size}))
    std::memcpy(to.data() + run.begin, from.data() + run.begin, size_of(run));
  return copy;
}

}  // namespace

bool is_recording(const DeviceState& device) { return Recording::in_progress(device) != nullptr; }

Inspection inspect(DeviceState& device, const Kernel& kernel, Arguments arguments) {
  const LaunchLease lease(untuned(kernel).state);
  assess(lease, device, untuned(kernel), arguments);
  const PlanKey& key = lease->arguments().key();
  return {plan_of(device, kernel, key), lease->assessment().specialization, key.constants,
          lease->assessment().footprints};
}

std::vector<Bits> constants_of(const Kernel& kernel, Arguments arguments) {
  BoundArguments bound;
  bound.bind(*Program::of(kernel), arguments);
  return bound.key().constants;
}

bool precompile(DeviceState& device, const Kernel& kernel, Arguments arguments) {
  const TrialScope trial;
  const KernelRef launched = for_arguments(device, untuned(kernel), arguments);
  const LaunchLease lease(launched.state);
  assess(lease, device, launched, arguments);
  return lease->build();
}

void launch_trial(DeviceState& device, const Kernel& kernel, Arguments arguments) {
  const TrialScope trial;
  launch(device, for_arguments(device, untuned(kernel), arguments), arguments);
}

void upload_buffers(DeviceState& device, Arguments arguments) {
  for (const Argument& argument : arguments) {
    if (argument.part != nullptr) Loan(*argument.part, Access::read, device.handle()).end();
  }
}

std::chrono::duration<double> time_trials(DeviceState& device, const Kernel& kernel, Arguments arguments,
                                          int count) {
  const TrialScope trial;
  precompile(device, kernel, arguments);
  upload_buffers(device, arguments);
  const auto elapsed = device.backend().time([&] {
    for (int round = 0; round < count; ++round)
      launch(device, for_arguments(device, untuned(kernel), arguments), arguments);
  });
  device.sync();
  return elapsed;
}

struct ScratchCopy::State {
  DeviceState& device;
  Argument argument;
  Part original{}, copy{};
  StridedPart strided{};
  std::vector<std::size_t> extents{};
};

ScratchCopy::ScratchCopy(DeviceState& device, const Argument& original)
    : state_(std::make_unique<State>(State{device, original})) {
  if (is_value(original)) return;
  State& state = *state_;
  state.original = is_passing(original) ? pass_through(original.host) : *original.part;
  state.extents.assign(original.extents.begin(), original.extents.end());
  if (original.kind == Argument::Kind::host_memory)
    state.extents = {original.host.size() / original.element.size};
  const std::size_t offset = (state.original.storage->misalignment(device) + state.original.offset) % 16;
  const std::array bytes{offset + state.original.size};
  state.copy = subpart(allocate(bytes, 1, 256), bytes[0], offset, bytes[0]);
  state.argument = {.kind = Argument::Kind::buffer,
                    .writable = original.writable,
                    .element = original.element,
                    .part = &state.copy,
                    .extents = state.extents};
  if (original.kind == Argument::Kind::strided) {
    state.strided = {.lattice = StridedPart::of(original).lattice, .part = state.copy};
    state.argument = state.strided.as_argument(original.element, original.writable);
    const Lattice& lattice = state.strided.lattice;
    if (find_overlap(lattice) == Overlap::none && has_gaps(lattice))
      state.original = without_gaps(state.original, lattice);
  }
  restore();
}

ScratchCopy::ScratchCopy(ScratchCopy&&) noexcept = default;
ScratchCopy& ScratchCopy::operator=(ScratchCopy&&) noexcept = default;
ScratchCopy::~ScratchCopy() = default;

const Argument& ScratchCopy::argument() const { return state_->argument; }

void ScratchCopy::restore() {
  if (state_->copy.size == 0) return;
  const TrialScope trial;
  const Loan from(state_->original, Access::read, state_->device.handle());
  const Loan to(state_->copy, Access::overwrite, state_->device.handle());
  state_->device.backend().copy(to.data(), {from.data(), state_->copy.size});
}

std::vector<std::byte> ScratchCopy::contents() const {
  if (state_->copy.size == 0) return {};
  const TrialScope trial;
  const Loan loan(state_->copy, Access::read);
  return {loan.data(), loan.data() + state_->copy.size};
}

}  // namespace sublet::detail
