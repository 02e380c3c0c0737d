#include "runtime/launch/kernel_state.hpp"

#include <algorithm>

#include "runtime/data/parts.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/timeline.hpp"

namespace sublet::detail {

Deployment::~Deployment() {
  // A second try, since a fault that is left in the mailbox would name a plan that is gone.
  try {
    device_.retire(last_launch_);
  } catch (...) {
    quietly([&] { device_.retire(last_launch_); });
  }
}

Variant& Deployment::variant_for(Specialization& specialization, const Schedule& schedule) {
  // A kernel that meets ever new shapes stops being compiled for each.
  constexpr std::ptrdiff_t most_specialized = 3;
  const auto same_schedule = [&](const Variant& variant) { return &variant.schedule == &schedule; };
  const auto find = [&] {
    return std::ranges::find_if(variants_, [&](const Variant& variant) {
      return same_schedule(variant) && variant.specialization == specialization;
    });
  };

  const std::scoped_lock lock(mutex_);
  auto found = find();
  if (found == variants_.end() && std::ranges::count_if(variants_, same_schedule) >= most_specialized) {
    generalize(specialization);
    found = find();
  }
  return found != variants_.end() ? *found : variants_.emplace_back(specialization, schedule);
}

bool Deployment::build(Variant& variant) {
  const std::scoped_lock building(variant.building);
  if (variant.ready) return false;

  if (const std::scoped_lock lock(scratch_mutex_); !scratch_loan_ && plan_.scratch_bytes() != 0) {
    const Loan& loan =
        scratch_loan_.emplace(allocate_scratch(plan_.scratch_bytes()), Access::write, device_.handle());
    scratch_ = {loan.data(), plan_.scratch_bytes()};
  }

  TimelineSpan span("compile", plan_.program().name, device_.name());
  Backend& backend = device_.backend();
  variant.module = plan_.schedule(variant.specialization, variant.schedule, backend.properties().machine);
  Backend::Loaded loaded;
  const auto load = [&] { loaded = backend.load(plan_, variant.module, variant.schedule.compiler); };
  if (device_.gpu() != nullptr) {
    despite_contention([&] { device_.residents().with_room({}, load); });
  } else {
    load();
  }
  if (loaded.compiled) {
    device_.count_binary(*loaded.compiled);
    span.note("cache", loaded.compiled->miss ? "miss" : "hit");
    if (loaded.compiled->miss) span.note("reason", *loaded.compiled->miss);
  }
  variant.code = std::move(loaded.code);
  variant.ready = true;
  return loaded.compiled && loaded.compiled->miss;
}

KernelState& KernelState::of(const Program& program) {
  std::call_once(program.attached, [&] { program.attachment = std::make_unique<KernelState>(program); });
  return static_cast<KernelState&>(*program.attachment);
}

void KernelState::keep_for_good(const Kernel& kernel) {
  static constinit std::mutex mutex;
  static auto& kept = *new std::map<const Program*, Kernel>;
  const std::scoped_lock lock(mutex);
  kept.try_emplace(&*Program::of(kernel), kernel);
}

KernelState::~KernelState() {
  for (const std::atomic<Launch*>& slot : idle_launches_) delete slot.load();
}

const Schedule& KernelState::intern(const Schedule& schedule) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(schedules_, schedule);
  return found != schedules_.end() ? *found : schedules_.emplace_back(schedule);
}

const Schedule* KernelState::choice(const Situation& situation) {
  const std::scoped_lock lock(mutex_);
  const auto found = choices_.find(situation);
  return found != choices_.end() ? found->second : nullptr;
}

const Schedule& KernelState::choose(const Situation& situation, const Schedule& schedule) {
  const Schedule& interned = intern(schedule);
  const std::scoped_lock lock(mutex_);
  return *choices_.insert_or_assign(situation, &interned).first->second;
}

void KernelState::forget_choices() {
  const std::scoped_lock lock(mutex_);
  choices_.clear();
  ++generation_;
}

Deployment& KernelState::deployment(DeviceState& device, const std::vector<ir::Bits>& constants,
                                    Fusion fusion) {
  const std::scoped_lock lock(mutex_);
  Planned& planned = plans_.at(static_cast<std::size_t>(fusion))
                         .try_emplace(constants, program_, constants, fusion)
                         .first->second;
  for (Deployment& deployment : planned.deployments) {
    if (&deployment.device() == &device) return deployment;
  }
  return planned.deployments.emplace_back(planned.plan, device);
}

std::unique_ptr<Launch> KernelState::take_launch() {
  for (std::atomic<Launch*>& slot : idle_launches_) {
    if (slot.load(std::memory_order_relaxed) == nullptr) continue;
    if (Launch* idle = slot.exchange(nullptr)) return std::unique_ptr<Launch>(idle);
  }
  return std::make_unique<Launch>(program_, *this);
}

void KernelState::keep_launch(std::unique_ptr<Launch> launch) noexcept {
  for (std::atomic<Launch*>& slot : idle_launches_) {
    launch.reset(slot.exchange(launch.release()));
    if (!launch) return;
  }
}

}  // namespace sublet::detail
