// A stream, and the record of how far it has got.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/gpu/driver.hpp"

namespace sublet::detail {

/// Work gets its tick after it has been submitted, so an event that is recorded when the lane is at some
/// tick covers all work up to it. That lets events be recorded late, and only when something has to wait.
class Lane {
 public:
  /// With a new stream, which does not synchronize with the default stream.
  explicit Lane(const GpuContext& gpu);
  Lane(const GpuContext& gpu, driver::Stream stream) : gpu_(gpu), stream_(stream) {}

  driver::Stream stream() const { return stream_; }
  Tick now() const { return now_; }
  Tick advance() { return ++now_; }
  /// Whether the work is known to have finished. It does not ask the driver.
  bool has_passed(Tick tick) const { return tick <= passed_; }
  void note_passed(Tick tick);

  /// Records an event now, so that waiting for the present tick will not wait for later work.
  void mark();
  /// Blocks the host.
  void wait(Tick tick);
  void drain();
  /// Makes later work in this lane wait for a tick of another.
  void follow(Lane& other, Tick tick);

 private:
  struct Mark {
    Tick tick;
    driver::Event event;
  };

  /// The mutex must be held. The event may be reused once it has fired, which only makes a wait longer.
  Mark covering(const OnGpu& api, Tick tick);

  const GpuContext& gpu_;
  driver::Stream stream_ = nullptr;
  std::atomic<Tick> now_ = 0, passed_ = 0;
  std::mutex mutex_;
  std::deque<Mark> marks_;
  std::vector<driver::Event> spare_events_;
};

}  // namespace sublet::detail
