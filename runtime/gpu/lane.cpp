#include "runtime/gpu/lane.hpp"

#include <algorithm>

namespace sublet::detail {

Lane::Lane(const GpuContext& gpu) : gpu_(gpu) {
  const OnGpu api(gpu_);
  api->stream_create(&stream_, driver::stream_non_blocking);
}

void Lane::note_passed(Tick tick) {
  Tick known = passed_;
  while (known < tick && !passed_.compare_exchange_weak(known, tick)) {
  }
}

Lane::Mark Lane::covering(const OnGpu& api, Tick tick) {
  const auto found = std::ranges::lower_bound(marks_, tick, {}, &Mark::tick);
  if (found != marks_.end()) return *found;

  while (!marks_.empty()) {
    const Mark oldest = marks_.front();
    if (!has_passed(oldest.tick) && api->event_query.attempt(oldest.event) != driver::success) break;
    note_passed(oldest.tick);
    spare_events_.push_back(oldest.event);
    marks_.pop_front();
  }
  if (spare_events_.empty()) {
    driver::Event event = nullptr;
    api->event_create(&event, driver::event_without_timing);
    spare_events_.push_back(event);
  }
  const Mark mark{now(), spare_events_.back()};
  api->event_record(mark.event, stream_);
  spare_events_.pop_back();
  return marks_.emplace_back(mark);
}

void Lane::mark() {
  const OnGpu api(gpu_);
  const std::scoped_lock lock(mutex_);
  covering(api, now());
}

void Lane::wait(Tick tick) {
  if (has_passed(tick)) return;
  const OnGpu api(gpu_);
  std::unique_lock lock(mutex_);
  const Mark mark = covering(api, tick);
  lock.unlock();
  api->event_synchronize(mark.event);
  note_passed(mark.tick);
}

void Lane::drain() {
  const OnGpu api(gpu_);
  const Tick tick = now();
  api->stream_synchronize(stream_);
  note_passed(tick);
}

void Lane::follow(Lane& other, Tick tick) {
  if (other.has_passed(tick)) return;
  const OnGpu api(gpu_);
  const std::scoped_lock lock(other.mutex_);
  api->stream_wait(stream_, other.covering(api, tick).event, 0);
}

}  // namespace sublet::detail
