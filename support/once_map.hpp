// A map whose values are slow to make. Making one keeps waiting only the threads that want that one.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

namespace sublet::detail {

template <class Key, class Value>
class OnceMap {
 public:
  /// The value for `key`, which stays where it is. If there is none yet, `make(place)` emplaces it in an
  /// `optional`. If that throws, the next call tries again.
  template <class Like, class Make>
  Value& get(const Like& key, const Make& make) {
    Slot& slot = slot_for(key);
    if (!slot.is_made) {
      const std::scoped_lock making(slot.mutex);
      if (!slot.value) make(slot.value);
      slot.is_made = true;
    }
    return *slot.value;
  }

  /// Whether `get` would leave it with at most so many keys.
  bool has_room_for(const Key& key, std::size_t most) {
    const std::scoped_lock lock(mutex_);
    return slots_.size() < most || slots_.contains(key);
  }

 private:
  struct Slot {
    std::mutex mutex;
    std::atomic<bool> is_made = false;
    std::optional<Value> value;
  };

  template <class Like>
  Slot& slot_for(const Like& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = slots_.find(key);
    return found != slots_.end() ? found->second : slots_[Key(key)];
  }

  std::mutex mutex_;
  std::map<Key, Slot, std::less<>> slots_;
};

}  // namespace sublet::detail
