#include "runtime/data/residents.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "runtime/device/device_state.hpp"
#include "runtime/gpu/gpu.hpp"
#include "runtime/gpu/thread_stacks.hpp"

namespace sublet::detail {
namespace {

constinit std::mutex all_residents_mutex;

std::map<const DeviceState*, Residents>& all_residents() {
  static auto& all = *new std::map<const DeviceState*, Residents>;
  return all;
}

std::size_t charge_of(const Replica& replica) {
  return replica.storage.kind() == Storage::Kind::scratch ? 0 : replica.storage.size();
}

}  // namespace

MemoryPool::Block Residents::admit(Replica& replica, Held held) {
  const std::size_t size = replica.storage.size(), charge = charge_of(replica);
  Gpu& gpu = *device_.gpu();
  while (true) {
    std::unique_lock lock(mutex_);
    const std::size_t budget = budget_, room = budget_ - std::min(budget_, charged_);
    const bool within_budget = charge <= room;
    if (within_budget) {
      if (const auto block = gpu.context().pool().take(size, room - charge, gpu.compute())) {
        replicas_.insert(&replica);
        charged_ += charge;
        return *block;
      }
    }
    const std::size_t charged = charged_;
    lock.unlock();
    if (charge <= budget && evict_oldest(held)) continue;
    if (within_budget && (evict_from_neighbour(held) || gpu.context().stacks().shrink())) continue;

    lock.lock();
    if (charged_ < charged) continue;  // another thread has made room meanwhile
    throw DeviceError(fmt::format(
        "DeviceError: {} is out of memory: a buffer of {} bytes does not fit{}, beside {} bytes of buffers "
        "that "
        "are in use\nA launch needs room for all of its buffers, whole. Use smaller ones{}.",
        device_.name(), size, within_budget ? "" : fmt::format(" in the budget of {} bytes", budget), charged,
        within_budget ? "" : ", or raise the budget"));
  }
}

void Residents::dismiss(Replica& replica, const MemoryPool::Block& block) {
  const std::scoped_lock lock(mutex_);
  replicas_.erase(&replica);
  watched_.erase(&replica);
  charged_ -= charge_of(replica);
  device_.gpu()->context().pool().give(block);
}

void Residents::watch(Replica& replica) {
  // Each download that is expected goes through them all.
  constexpr std::size_t most_watched = 256;
  const std::scoped_lock lock(mutex_);
  watched_[&replica] = replica.recency;
  if (watched_.size() > most_watched)
    watched_.erase(std::ranges::min_element(watched_, {}, [](const auto& entry) { return entry.second; }));
}

std::vector<Residents::Locked> Residents::lock_watched(const Replica& except) {
  std::vector<Locked> locked;
  const std::scoped_lock lock(mutex_);
  for (auto& [replica, recency] : watched_) {
    if (replica == &except || replica->recency == recency) continue;
    std::unique_lock storage(replica->storage.mutex(), std::try_to_lock);
    if (!storage) continue;
    recency = replica->recency;
    locked.push_back({replica, std::move(storage)});
  }
  return locked;
}

bool Residents::evict_oldest(Held held) {
  std::vector<const Replica*> passed_over;
  bool contended = false;
  while (true) {
    std::unique_lock lock(mutex_);
    Replica* oldest = nullptr;
    for (Replica* replica : replicas_) {
      if (charge_of(*replica) == 0 || (oldest != nullptr && replica->recency >= oldest->recency)) continue;
      if (std::ranges::binary_search(held, &replica->storage)) continue;
      if (std::ranges::find(passed_over, replica) == passed_over.end()) oldest = replica;
    }
    if (oldest == nullptr) break;

    // A storage takes its own lock before it dies, so holding that lock keeps it alive.
    const std::unique_lock victim(oldest->storage.mutex(), std::try_to_lock);
    lock.unlock();
    if (victim && oldest->storage.evict(*oldest)) return true;
    contended |= !victim;
    passed_over.push_back(oldest);
  }
  if (contended) throw Contention();
  return false;
}

Residents& Residents::of(DeviceState& device) {
  const std::scoped_lock lock(all_residents_mutex);
  return all_residents().try_emplace(&device, device).first->second;
}

bool Residents::evict_from_neighbour(Held held) {
  std::vector<Residents*> all;
  std::unique_lock lock(all_residents_mutex);
  for (auto& entry : all_residents()) all.push_back(&entry.second);
  lock.unlock();
  return std::ranges::any_of(all, [&](Residents* other) {
    Gpu& gpu = *other->device_.gpu();
    if (other == this || &gpu.context() != &device_.gpu()->context()) return false;
    // Once it is known to be idle, eviction has no need of its stream, which may be gone.
    if (!gpu.compute().has_passed(gpu.now())) gpu.quiesce();
    return other->evict_oldest(held);
  });
}

void Residents::with_room(Held held, FunctionRef<void()> work) {
  MemoryPool& pool = device_.gpu()->context().pool();
  while (true) {
    try {
      return work();
    } catch (const OutOfMemory&) {
      if (pool.trim(0)) continue;
      if (!evict_oldest(held) && !evict_from_neighbour(held)) throw;
      pool.trim(0);
    }
  }
}

void Residents::grow_stacks(const Signature& kernel, std::size_t bytes, Held held) {
  try {
    with_room(held, [&] { device_.gpu()->context().stacks().grow(bytes); });
  } catch (const OutOfMemory&) {
    throw DeviceError(
        fmt::format("{}{} is out of memory: the Local arrays take {} bytes, and the driver reserves "
                    "that for every thread that the GPU can run at once\nUse smaller Local arrays, or "
                    "give each item a row of a Mut buffer.",
                    heading("DeviceError", kernel), device_.name(), bytes));
  }
}

void Residents::set_budget(std::size_t bytes) {
  const auto charged = [&] {
    const std::scoped_lock lock(mutex_);
    budget_ = bytes;
    return charged_;
  };
  despite_contention([&] {
    while (charged() > bytes && evict_oldest({})) {
    }
  });
  device_.gpu()->context().pool().trim(bytes - std::min(bytes, charged()));
}

}  // namespace sublet::detail
