// What a `Graph` points to: launches that were recorded, and their replay.
#pragma once

#include <list>
#include <mutex>
#include <vector>

#include "runtime/gpu/entry_points.hpp"
#include "runtime/launch/launch.hpp"

namespace sublet::detail {

/// Each step's variant is fixed when it is recorded, and suits any contents of its lists. On a GPU the steps
/// become the driver's graph, which is built again if eviction has moved a buffer.
class Recording {
 public:
  /// Records what `body` launches on this device and thread.
  Recording(DeviceState& device, FunctionRef<void()> body);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  static Recording* in_progress(const DeviceState& device) {
    Recording* recording = innermost_;
    while (recording != nullptr && &recording->device_ != &device) recording = recording->outer_;
    return recording;
  }

  void add(const KernelRef& kernel, Arguments arguments);
  void add(const Recording& other);
  void replay(const DeviceState& device);

 private:
  struct Step {
    Step(const KernelRef& launched, Arguments given);

    std::shared_ptr<KernelState> owner;
    KernelRef kernel;
    /// The arguments point into the parts, the extents and the structs.
    std::vector<Argument> arguments;
    std::vector<Part> parts;
    std::vector<std::vector<std::size_t>> extents;
    std::vector<std::vector<std::byte>> structs;
    Launch launch;
    bool checks_lists = false;
  };

  /// What the steps together do with one storage.
  struct Use {
    /// Read before any step has written it.
    RangeSet needed;
    RangeSet written;
    ByteRange touched;
    Access access = Access::read;
    /// Where it was when the graph was built.
    std::byte* address = nullptr;
  };

  void note_uses(Step& step);
  /// Returns false if the buffers do not fit on the device all at once.
  bool replay_whole();
  void check_steps();
  void build_graph();
  void discard_graph();

  static inline constinit thread_local Recording* innermost_ = nullptr;

  DeviceState& device_;
  Recording* outer_;
  std::mutex mutex_;
  std::list<Step> steps_;
  std::map<Storage*, Use> uses_;
  /// Both in the order of `uses_`, once all is recorded.
  std::vector<Storage*> storages_;
  std::vector<StorageUse> effects_;
  bool prints_ = false;
  std::size_t stack_bytes_ = 0;
  driver::GraphExec graph_ = nullptr;
  Tick last_replay_ = 0;
};

}  // namespace sublet::detail
