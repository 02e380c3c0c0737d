// Which storages have memory on a GPU, and which of them must leave when it is full.
#pragma once

#include <limits>
#include <mutex>
#include <sublet/detail/function_ref.hpp>
#include <sublet/error.hpp>
#include <thread>
#include <unordered_map>
#include <unordered_set>

#include "runtime/data/storage.hpp"

namespace sublet::detail {

/// All that could be evicted is locked by other threads, which may be waiting for this one's storages.
struct Contention : std::exception {};

/// Runs work that locks storages and places them, again until it meets no contention.
template <class Work>
auto despite_contention(const Work& work) {
  for (unsigned round = 1;; ++round) {
    try {
      return work();
    } catch (const Contention&) {
      // Threads pause for different times, so that they do not meet again.
      const std::size_t spread = std::hash<std::thread::id>()(std::this_thread::get_id()) >> (round % 32);
      std::this_thread::sleep_for(std::chrono::microseconds(spread % 256));
    }
  }
}

class Residents {
 public:
  static Residents& of(DeviceState& device);
  explicit Residents(DeviceState& device) : device_(device) {}

  /// Memory for a replica, whose storage is among those `held`.
  MemoryPool::Block admit(Replica& replica, Held held);
  void dismiss(Replica& replica, const MemoryPool::Block& block);
  void set_budget(std::size_t bytes);

  /// Runs work for which the driver allocates, again for as long as it throws `OutOfMemory` and there is room
  /// to be made. It may throw `Contention`.
  void with_room(Held held, FunctionRef<void()> work);
  /// Finds room for the stacks of a kernel's threads. It may throw `Contention`.
  void grow_stacks(const Signature& kernel, std::size_t bytes, Held held);

  /// Notes a replica that the host keeps coming back to. Its storage must be locked.
  void watch(Replica& replica);
  struct Locked {
    Replica* replica;
    std::unique_lock<std::mutex> storage;
  };
  /// Those of them that launches have used since, but for any whose storage another thread holds.
  std::vector<Locked> lock_watched(const Replica& except);

 private:
  /// Returns false if nothing can be evicted.
  bool evict_oldest(Held held);
  /// The same, among the other devices in this context.
  bool evict_from_neighbour(Held held);

  DeviceState& device_;
  std::mutex mutex_;
  std::unordered_set<Replica*> replicas_;
  /// With its recency when it was last looked at.
  std::unordered_map<Replica*, Tick> watched_;
  std::size_t budget_ = std::numeric_limits<std::size_t>::max();
  std::size_t charged_ = 0;
};

}  // namespace sublet::detail
