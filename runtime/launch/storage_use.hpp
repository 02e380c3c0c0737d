// What a launch and the replay of a graph both do with the storages that they use.
#pragma once

#include "runtime/data/storage.hpp"

namespace sublet::detail {

struct StorageUse {
  Storage* storage = nullptr;
  Access access = Access::read;
  ByteRange touched{};
  std::span<const ByteRange> written{};
  /// If they are set, only these bytes of `written` are.
  Runs runs{};
  Replica* replica = nullptr;
};

/// Finds room for all before any moves, so work that cannot fit uploads nothing. It may throw `Contention`.
inline void place(std::span<StorageUse> uses, DeviceState& device, Held held) {
  for (StorageUse& use : uses) use.replica = &use.storage->place(device, held);
}

enum class Progress : std::uint8_t { partial, complete };

/// Notes what the work that was queued under `tick` does.
inline void note_effects(std::span<const StorageUse> uses, Tick tick, Progress progress) {
  for (const auto& [storage, access, touched, written, runs, replica] : uses) {
    storage->note_use(*replica, touched, tick);
    if (access == Access::read) continue;
    if (progress == Progress::partial) {
      for (const ByteRange range : runs ? std::span<const ByteRange>(*runs) : written)
        storage->note_partial_write(*replica, range, tick);
    } else if (runs) {
      storage->note_scatter(*replica, runs, tick);
    } else {
      // Even work that writes nothing may fault, which the next look at this storage must report.
      if (written.empty()) storage->note_write(*replica, {}, tick);
      for (const ByteRange range : written) storage->note_write(*replica, range, tick);
    }
  }
  // Last, since it may fail.
  for (const StorageUse& use : uses) {
    if (use.storage->kind() != Storage::Kind::wrapped) continue;
    for (const ByteRange range : use.written) use.storage->write_back(range);
  }
}

}  // namespace sublet::detail
