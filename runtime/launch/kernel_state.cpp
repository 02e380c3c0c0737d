#include "runtime/launch/kernel_state.hpp"

#include <algorithm>
#include <set>

#include "runtime/data/parts.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/process/timeline.hpp"

namespace sublet::detail {

Deployment::Deployment(KernelState& kernel, DeviceState& device, PlanKey key, const Schedule& schedule)
    : kernel_(kernel),
      device_(device),
      plan_(kernel.make_plan(device, key, schedule)),
      key_{std::move(key.constants), plan_->layouts} {}

Deployment::~Deployment() {
  quietly([&] { device_.retire(last_launch_); });
}

LoadedVariant& Deployment::variant_for(Specialization& specialization, const Schedule& schedule) {
  // A kernel that meets ever new shapes stops being compiled for each, and in the end being scheduled for
  // each.
  constexpr std::size_t most_specialized = 3, most_variants = 32;
  const auto same_schedule = [&](const LoadedVariant& variant) { return &variant.schedule == &schedule; };
  const auto find = [&] {
    return std::ranges::find_if(variants_, [&](const LoadedVariant& variant) {
      return same_schedule(variant) && variant.specialization == specialization;
    });
  };

  const bool is_final = kernel_.generalize(device_, key_, schedule, specialization);
  const std::scoped_lock lock(mutex_);
  auto found = find();
  if (found == variants_.end() && !is_final) {
    std::size_t count = 0;
    std::set<std::pair<std::vector<std::int64_t>, std::vector<bool>>> values;
    for (const LoadedVariant& variant : variants_) {
      if (!same_schedule(variant)) continue;
      ++count;
      values.emplace(variant.specialization.extents, variant.specialization.kept_checks);
    }
    if (values.size() >= most_specialized &&
        !values.contains({specialization.extents, specialization.kept_checks}))
      forget_values(specialization, plan_->signature);
    found = find();
    if (found == variants_.end() && count >= most_variants) {
      forget_sizes(specialization, plan_->signature);
      found = find();
    }
  }
  return found != variants_.end() ? *found : variants_.emplace_back(specialization, schedule);
}

std::shared_ptr<const ArrayMemory> Deployment::array_memory(std::size_t bytes) {
  const std::scoped_lock lock(scratch_mutex_);
  if (arrays_ && arrays_->bytes >= bytes) return arrays_;
  // Sizes that creep up should not allocate at every launch.
  if (arrays_) bytes = std::max(bytes, arrays_->bytes + arrays_->bytes / 8);
  arrays_.reset();
  arrays_ = std::make_shared<const ArrayMemory>(
      ArrayMemory{Loan(allocate_scratch(bytes), Access::overwrite, device_.handle()), bytes});
  return arrays_;
}

bool Deployment::compile(LoadedVariant& loaded) {
  const std::scoped_lock building(loaded.building);
  if (loaded.code) return false;

  TimelineSpan span("compile", plan_->signature.name, device_.name());
  KernelState::Made made = kernel_.make_variant(device_, key_, loaded.schedule, loaded.specialization);
  if (made.variant.image) {
    made.miss ? device_.count_compile() : device_.count_cache_hit();
    span.note("cache", made.miss ? "miss" : "hit");
    if (made.miss) span.note("reason", *made.miss);
  }
  loaded.variant = std::move(made.variant);
  loaded.code = std::move(made.code);
  return made.miss.has_value();
}

bool Deployment::build(LoadedVariant& loaded) {
  bool has_compiled = false;
  const auto make = [&] { has_compiled = compile(loaded); };
  if (device_.gpu() != nullptr) {
    despite_contention([&] { Residents::of(device_).with_room({}, make); });
  } else {
    make();
  }

  const std::scoped_lock building(loaded.building);
  if (loaded.ready) return has_compiled;
  if (const std::scoped_lock lock(scratch_mutex_); !scratch_loan_ && plan_->scratch_bytes != 0) {
    const Loan& loan =
        scratch_loan_.emplace(allocate_scratch(plan_->scratch_bytes), Access::write, device_.handle());
    scratch_ = {loan.data(), plan_->scratch_bytes};
  }
  if (const std::size_t bytes = loaded.variant.workspace_bytes; bytes != 0)
    loaded.workspace.emplace(allocate_scratch(bytes), Access::write, device_.handle());
  loaded.hot.consider(*plan_, loaded.variant, device_.backend());
  loaded.ready = true;
  return has_compiled;
}

KernelState::KernelState(const Signature& signature) : signature_(signature) {}

void KernelState::keep_for_good() {
  static constinit std::mutex mutex;
  static auto& kept = *new std::set<std::shared_ptr<KernelState>>;
  const std::scoped_lock lock(mutex);
  kept.insert(share());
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

Deployment& KernelState::deployment(DeviceState& device, const PlanKey& key, const Schedule& schedule) {
  const DeviceState* const place = &device;
  return deployments_.get(std::tie(place, schedule.fusion, key), [&](std::optional<Deployment>& made) {
    made.emplace(*this, device, key, schedule);
  });
}

std::unique_ptr<Launch> KernelState::take_launch() {
  for (std::atomic<Launch*>& slot : idle_launches_) {
    if (slot.load(std::memory_order_relaxed) == nullptr) continue;
    if (Launch* idle = slot.exchange(nullptr)) return std::unique_ptr<Launch>(idle);
  }
  return std::make_unique<Launch>(*this);
}

void KernelState::keep_launch(std::unique_ptr<Launch> launch) noexcept {
  for (std::atomic<Launch*>& slot : idle_launches_) {
    launch.reset(slot.exchange(launch.release()));
    if (!launch) return;
  }
}

}  // namespace sublet::detail
