// A stream, and the record of how far it has got.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/backend/backend.hpp"
#include "runtime/gpu/context.hpp"

namespace sublet::detail {

/// Work gets its tick after it has been submitted, so an event that is recorded when the stream is at some
/// tick covers all work up to it. That lets events be recorded late, and only when something has to wait.
class GpuStream {
 public:
  /// The application's stream, or else a new one that does not synchronize with the default stream.
  explicit GpuStream(const GpuContext& gpu, std::optional<driver::Stream> wrapped = std::nullopt);

  bool is_wrapped() const { return is_wrapped_; }
  /// The handle, for the application, which may capture the stream from then on.
  driver::Stream share();
  bool is_captured(const OnGpu& api) const {
    return is_shared_.load(std::memory_order_relaxed) && asks_captured(api);
  }

  /// Calls `work` with the handle, for it to queue something; or `if_captured`, if that would not run now but
  /// become part of the application's graph.
  template <class Work, class Captured>
  void submit(const OnGpu& api, const Work& work, const Captured& if_captured) {
    if (is_captured(api)) {
      if_captured(handle_);
    } else if (latest_ == nullptr) {
      work(handle_);
    } else {
      submit_in_order(api, work);
    }
  }
  /// Throws a `DeviceError` if the stream is being captured.
  template <class Work>
  void submit(const OnGpu& api, const Work& work) {
    submit(api, work, [this](driver::Stream) { refuse_capture(); });
  }
  /// Called before and after the application queues work of its own on this thread.
  void order_application_work();

  Tick now() const { return now_; }
  Tick advance() { return ++now_; }
  /// Whether the work is known to have finished. It does not ask the driver.
  bool has_passed(Tick tick) const { return tick <= passed_; }
  void note_passed(Tick tick);

  /// Records an event now, so that waiting for the present tick will not wait for later work.
  void mark();
  /// Blocks the host until the work has finished, or has been destroyed with its context.
  void wait(Tick tick);
  void synchronize();
  /// Makes later work in this stream wait for a tick of another, which may be another GPU's.
  void follow(GpuStream& other, Tick tick);

 private:
  struct Mark {
    Tick tick;
    driver::Event event;
  };

  bool asks_captured(const OnGpu& api) const;
  [[noreturn]] void refuse_capture() const;
  void submit_in_order(const OnGpu& api, FunctionRef<void(driver::Stream)> work);
  /// `marks_mutex_` must be held. The event may be reused once it has fired, which only makes a wait longer.
  Mark covering(const OnGpu& api, Tick tick);

  const GpuContext& gpu_;
  driver::Stream handle_ = nullptr;
  const bool is_wrapped_;
  std::atomic<bool> is_shared_;
  std::atomic<Tick> now_ = 0, passed_ = 0;

  std::mutex marks_mutex_;
  std::deque<Mark> marks_;
  std::vector<driver::Event> spare_events_;

  /// The per-thread handle names another stream on each thread, and none can name another's. This event
  /// chains them into one: all work waits for it, and then records it. It is null for any other handle.
  driver::Event latest_ = nullptr;
  std::mutex latest_mutex_;
};

}  // namespace sublet::detail
