#include "runtime/device/device_state.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <limits>
#include <utility>
#include <vector>

#include "runtime/backend/script.hpp"
#include "runtime/gpu/gpu.hpp"
#include "support/warning.hpp"

namespace sublet::detail {

DeviceState::DeviceState(std::string name, std::unique_ptr<Backend> backend)
    : name_(std::move(name)), backend_(std::move(backend)), gpu_(backend_->gpu()) {}

Stats DeviceState::stats() const {
  return {.launches = launches_,
          .compiles = compiles_,
          .cache_hits = cache_hits_,
          .uploads = uploads_,
          .downloads = downloads_,
          .bytes_uploaded = bytes_uploaded_,
          .bytes_downloaded = bytes_downloaded_,
          .tuning_trials = tuning_trials_};
}

void DeviceState::count_launches(const Lock& /*lock*/, std::uint64_t launches) {
  if (TrialScope::active()) return;
  launches_.store(launches_.load(std::memory_order_relaxed) + launches, std::memory_order_relaxed);
}

void DeviceState::count_upload(std::size_t bytes) {
  if (TrialScope::active()) return;
  ++uploads_;
  bytes_uploaded_ += bytes;
}

void DeviceState::count_download(std::size_t bytes, std::size_t transfers) {
  if (TrialScope::active()) return;
  downloads_ += transfers;
  bytes_downloaded_ += bytes;
}

Tick DeviceState::after_application_work() {
  if (gpu_ != nullptr) gpu_->compute().order_application_work();
  return backend_->advance();
}

void DeviceState::launch_graph(const Lock& lock, DeviceGraph& graph, Tick tick) {
  try {
    graph.launch();
  } catch (const BorrowError&) {
    // A simulator has seen a race. It surfaces where a fault would, and after one that came first.
    settle(lock);
    defer(lock, std::current_exception(), tick);
  }
}

void DeviceState::expect_replay(const Lock& /*lock*/) {
  if (first_replay_ == 0) first_replay_ = backend_->now() + 1;
}

void DeviceState::defer(const Lock& /*lock*/, std::exception_ptr error, Tick tick) {
  if (deferred_) return;
  deferred_ = std::move(error);
  deferred_tick_ = tick;
  has_deferred_ = true;
}

bool DeviceState::fault_recorded() const {
  return std::atomic_ref(backend_->mailbox().host_record->fault).load(std::memory_order_acquire) != 0;
}

void DeviceState::collect(const Lock& lock) {
  if (fault_recorded()) collect_fault(lock);
  if (output_expected_) collect_output();
  first_replay_ = 0;
  collected_ = backend_->now();
}

void DeviceState::collect_fault(const Lock& lock) {
  FaultRecord& record = *backend_->mailbox().host_record;
  defer(lock, error_of(record), record.launch == some_replay ? first_replay_ : record.launch);
  backend_->clear({backend_->mailbox().log + offsetof(Log, claimed), sizeof(Log::claimed)});
  std::atomic_ref(record.fault).store(0, std::memory_order_release);
}

void DeviceState::collect_output() {
  std::byte* const log = backend_->mailbox().log;
  std::uint64_t used = 0;
  backend_->peek(std::as_writable_bytes(std::span(&used, 1)), log + offsetof(Log, used));
  std::vector<std::uint64_t> words(std::min<std::uint64_t>(used, Log::capacity));
  if (!words.empty()) {
    backend_->peek(std::as_writable_bytes(std::span(words)), log + offsetof(Log, words));
    backend_->clear({log + offsetof(Log, used), sizeof used + words.size() * sizeof used});
  }
  output_expected_ = false;
  if (words.empty()) return;

  const std::string text = format_output(words);
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
  if (used > Log::capacity) {
    warn_once("print",
              "kernels printed more than the log holds, and the rest was dropped; print from fewer items");
  }
}

void DeviceState::settle(const Lock& lock) {
  backend_->synchronize();
  collect(lock);
}

void DeviceState::settle_unheard(const Lock& lock) {
  backend_->synchronize();
  if (output_expected_)
    backend_->clear({backend_->mailbox().log + offsetof(Log, used), sizeof(Log) - offsetof(Log, used)});
  output_expected_ = false;
  collect(lock);
}

void DeviceState::throw_deferred(const Lock& /*lock*/, Tick up_to) {
  if (!deferred_ || deferred_tick_ > up_to) return;
  has_deferred_ = false;
  std::rethrow_exception(std::exchange(deferred_, nullptr));
}

void DeviceState::sync(const Lock& lock) {
  settle(lock);
  throw_deferred(lock);
}

void DeviceState::sync() {
  refuse_forked_child();
  if (gpu_ == nullptr) {
    sync(lock());  // waits for a launch by another thread
    return;
  }
  backend_->synchronize();  // other threads go on launching meanwhile
  report_up_to(std::numeric_limits<Tick>::max());
}

void DeviceState::check() {
  if (has_deferred_ || (gpu_ != nullptr && gpu_->context().is_usable() && fault_recorded())) sync(lock());
}

void DeviceState::report_up_to(Tick tick) {
  if (gpu_ != nullptr && !gpu_->context().is_usable()) return;  // the record may be unmapped
  // On the host each launch empties the mailbox before it returns.
  if (!has_deferred_ && (gpu_ == nullptr || !(output_expected_ || fault_recorded()))) return;
  const Lock held = lock();
  settle(held);
  throw_deferred(held, tick);
}

void DeviceState::retire(Tick tick) {
  if (gpu_ == nullptr || !gpu_->context().is_usable()) return;
  const Lock held = lock();
  if (tick <= collected_) return;
  if (gpu_->compute().has_passed(tick) && !output_expected_ && !fault_recorded()) return;
  const auto wait_and_collect = [&] {
    gpu_->quiesce();
    collect(held);
  };
  // A second try, since a fault that is left in the mailbox would name a plan that is gone.
  try {
    wait_and_collect();
  } catch (const DeviceError&) {
    wait_and_collect();
  }
}

}  // namespace sublet::detail
