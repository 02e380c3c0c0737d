// What a `Graph` points to: launches that were recorded, and their replay.
#pragma once

#include <list>
#include <mutex>
#include <vector>

#include "runtime/graph/optimize.hpp"

namespace sublet::detail {

/// Where the back end has graphs, the steps become one. It is updated when a scalar has changed, or when
/// eviction has moved a buffer.
class Recording {
 public:
  /// Records what `body` launches on this device and thread.
  Recording(DeviceState& device, const Graph::Options& options, FunctionRef<void()> body);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  static Recording* in_progress(const DeviceState& device) {
    Recording* recording = innermost_;
    while (recording != nullptr && &recording->device_ != &device) recording = recording->outer_;
    return recording;
  }

  void add(const KernelRef& kernel, Arguments arguments);
  void add(Recording& other);
  void replay(const DeviceState& device);
  std::string explain();

 private:
  /// What the launches together do with one storage.
  struct Use {
    /// Read before any launch has written it.
    RangeSet needed;
    RangeSet written;
    /// Where it was when the script was written.
    std::byte* address = nullptr;
  };

  void finish(const Graph::Options& options);
  std::size_t position_of(const Storage* storage) const;
  /// Works out the members below that follow from the launches' assessments.
  void summarize();
  /// Why the host must make the launches one by one on a device that has graphs; or nothing.
  std::string_view obstacle_for(const RecordedLaunch& launch) const;
  void read_references();
  void check_launches();

  /// Returns false if the graph cannot run, as when the buffers do not fit on the device all at once.
  bool replay_graph();
  void supply();
  bool update_graph();
  void replay_launches();

  SUBLET_API static inline constinit thread_local Recording* innermost_ = nullptr;

  DeviceState& device_;
  Recording* outer_;
  std::mutex mutex_;
  std::list<RecordedLaunch> launches_;
  /// By those so far, while the recording lasts.
  BytesByStorage written_;
  Replay replay_;
  /// Among the launches and those fused from them.
  std::vector<RecordedLaunch*> with_references_;
  /// In order of address.
  std::vector<Storage*> storages_;

  bool is_summarized_ = false;
  /// One of each for each storage.
  std::vector<Use> uses_;
  std::vector<StorageUse> effects_;
  std::vector<RecordedLaunch*> with_lists_;
  bool prints_ = false;
  std::size_t stack_bytes_ = 0;
  std::string_view obstacle_;

  /// Whether every launch has been told the addresses that `uses_` holds, or knows that it `has_changed`.
  bool are_launches_located_ = false;
  Script script_;
  bool is_graph_current_ = false, driver_refuses_ = false;
  std::unique_ptr<DeviceGraph> graph_;
  Tick last_replay_ = 0;
};

}  // namespace sublet::detail
