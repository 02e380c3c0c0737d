#include "runtime/gpu/gpu_stream.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sublet::detail {

GpuStream::GpuStream(const GpuContext& gpu, std::optional<driver::Stream> wrapped)
    : gpu_(gpu), handle_(wrapped.value_or(nullptr)), is_wrapped_(wrapped), is_shared_(is_wrapped_) {
  const OnGpu api(gpu_);
  if (!is_wrapped_) api->stream_create(&handle_, driver::stream_non_blocking);
  if (driver::number_of(handle_) == driver::per_thread_stream)
    api->event_create(&latest_, driver::event_without_timing);
}

driver::Stream GpuStream::share() {
  if (gpu_.is_destroyed()) gpu_.refuse();
  is_shared_ = true;
  return handle_;
}

bool GpuStream::asks_captured(const OnGpu& api) const {
  int status = driver::not_capturing;
  const driver::Result result = api->capture_status.attempt(handle_, &status);
  if (result == driver::capture_implicit) refuse_capture();
  api->capture_status.check(result);
  return status != driver::not_capturing;
}

void GpuStream::refuse_capture() const {
  throw DeviceError(fmt::format(
      "DeviceError: the application is capturing the stream of {}:{}, so Sublet cannot wait for it, "
      "move data in it or replay a Graph in it\nMake this call before the capture begins, or after it ends.",
      prefix_of(gpu_.driver.vendor()), gpu_.ordinal));
}

void GpuStream::submit_in_order(const OnGpu& api, FunctionRef<void(driver::Stream)> work) {
  const std::scoped_lock lock(latest_mutex_);
  api->stream_wait(handle_, latest_, 0);
  work(handle_);
  // Work that no event covers must be over before another thread relies on it.
  if (api->event_record.attempt(latest_, handle_) != driver::success) api->stream_synchronize(handle_);
}

void GpuStream::order_application_work() {
  if (latest_ == nullptr || gpu_.is_destroyed()) return;
  const auto nothing = [](driver::Stream) {};
  submit(OnGpu(gpu_), nothing, nothing);
}

void GpuStream::note_passed(Tick tick) {
  Tick known = passed_;
  while (known < tick && !passed_.compare_exchange_weak(known, tick)) {
  }
}

GpuStream::Mark GpuStream::covering(const OnGpu& api, Tick tick) {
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
  submit(api, [&](driver::Stream stream) { api->event_record(mark.event, stream); });
  spare_events_.pop_back();
  return marks_.emplace_back(mark);
}

void GpuStream::mark() {
  const OnGpu api(gpu_);
  const std::scoped_lock lock(marks_mutex_);
  covering(api, now());
}

void GpuStream::wait(Tick tick) {
  if (has_passed(tick) || gpu_.is_destroyed()) return;
  const OnGpu api(gpu_);
  std::unique_lock lock(marks_mutex_);
  const Mark mark = covering(api, tick);
  lock.unlock();
  api->event_synchronize(mark.event);
  note_passed(mark.tick);
}

void GpuStream::synchronize() {
  const OnGpu api(gpu_);
  const Tick tick = now();
  submit(api, [](driver::Stream) {});
  api->stream_synchronize(handle_);
  note_passed(tick);
}

void GpuStream::follow(GpuStream& other, Tick tick) {
  if (other.has_passed(tick)) return;
  const OnGpu api(gpu_);
  const std::scoped_lock lock(other.marks_mutex_);
  const driver::Event event =
      (&other.gpu_ == &gpu_ ? other.covering(api, tick) : other.covering(OnGpu(other.gpu_), tick)).event;
  submit(api, [&](driver::Stream stream) { api->stream_wait(stream, event, 0); });
}

}  // namespace sublet::detail
