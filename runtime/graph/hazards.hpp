// Which launches of a recording must stay in order, as their footprints tell.
#pragma once

#include <map>
#include <unordered_map>

#include "runtime/graph/recorded_launch.hpp"

namespace sublet::detail {

/// Whether two of the storages are the same memory of the application's, which footprints do not show.
bool any_alias(std::span<Storage* const> storages);

/// Fills in `is_overwritten`, and returns the launches that matter: those that are heard, or that write
/// something which is read, or left, later.
std::vector<RecordedLaunch*> drop_dead_launches(std::span<RecordedLaunch* const> launches);

/// Remembers the last steps that have read and written each range. Steps count from 1.
class Hazards {
 public:
  /// The last step that a launch must follow, or 0.
  std::size_t last_conflict(const RecordedLaunch& launch);
  void note(const RecordedLaunch& launch, std::size_t step);

 private:
  struct Use {
    std::size_t end = 0, read = 0, written = 0;
  };

  /// One entry for just this range, with the latest steps of all that it overlaps. Forgetting their
  /// differences is safe, and keeps the time logarithmic.
  Use& gather(const Storage* storage, ByteRange range);

  /// By the first byte. Ranges do not overlap.
  std::unordered_map<const Storage*, std::map<std::size_t, Use>> uses_;
};

}  // namespace sublet::detail
