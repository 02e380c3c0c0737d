#include "runtime/data/residents.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/device_state.hpp"
#include "runtime/gpu/gpu.hpp"

namespace sublet::detail {
namespace {

std::size_t charge_of(const Replica& replica) {
  return replica.storage.kind() == Storage::Kind::scratch ? 0 : replica.storage.size();
}

}  // namespace

MemoryPool::Block Residents::admit(Replica& replica, Held held) {
  const std::size_t size = replica.storage.size(), charge = charge_of(replica);
  while (true) {
    std::unique_lock lock(mutex_);
    const std::size_t budget = budget_, room = budget_ - std::min(budget_, charged_);
    const bool within_budget = charge <= room;
    if (within_budget) {
      if (const auto block = device_.gpu()->pool().take(size, room - charge)) {
        replicas_.insert(&replica);
        charged_ += charge;
        return *block;
      }
    }
    const std::size_t charged = charged_;
    lock.unlock();
    if (charge <= budget && evict_oldest(held)) continue;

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
  charged_ -= charge_of(replica);
  device_.gpu()->pool().give(block);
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
  device_.gpu()->pool().trim(bytes - std::min(bytes, charged()));
}

}  // namespace sublet::detail
