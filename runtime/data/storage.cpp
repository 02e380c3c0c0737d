#include "runtime/data/storage.hpp"

#include <algorithm>

#include "runtime/data/residents.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/gpu/gpu.hpp"

namespace sublet::detail {
namespace {

constinit std::atomic<std::uint64_t> storages_made = 0;

}  // namespace

Storage::Storage(Kind kind, std::size_t size, std::size_t alignment)
    : kind_(kind),
      size_(size),
      alignment_(alignment),
      serial_(++storages_made),
      on_host_({0, size}),
      zeros_({0, size}) {}

Storage::Storage(Kind kind, std::span<std::byte> memory, DeviceState* home, std::shared_ptr<const void> owner)
    : kind_(kind),
      size_(memory.size()),
      alignment_(1),
      origin_(reinterpret_cast<std::uintptr_t>(memory.data())),
      home_(home != nullptr && home->gpu() != nullptr ? home : nullptr),
      serial_(++storages_made),
      owner_(std::move(owner)) {
  if (home_ != nullptr) {
    Replica& replica = replica_on(*home_);
    replica.data = memory.data();
    replica.current.add({0, size_});
  } else {
    host_.borrow(memory, kind == Kind::adopted ? HostMemory::Source::adopted : HostMemory::Source::passing);
    on_host_.add({0, size_});
  }
}

Storage::~Storage() {
  const std::scoped_lock lock(mutex_);  // another thread may be evicting it
  release_all();
  if (owner_ && home_ != nullptr && drivers_usable())
    quietly([&] { home_->gpu()->compute().wait(replica_on(*home_).last_use); });
}

std::shared_ptr<Storage> Storage::alias() const {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it was a pointer
  return std::make_shared<Storage>(kind_, std::span(reinterpret_cast<std::byte*>(origin_), size_), home_);
}

std::size_t Storage::misalignment(const DeviceState& device) const {
  const DeviceState* space = device.gpu() != nullptr ? &device : nullptr;
  return space == home_ ? origin_ % 16 : 0;
}

std::optional<std::pair<std::uint64_t, std::uint64_t>> Storage::version() const {
  if (kind_ == Kind::wrapped) return std::nullopt;
  return std::pair(serial_, changes_);
}

ListFacts& Storage::facts() {
  if (kind_ == Kind::wrapped || facts_as_of_ != changes_) facts_.clear();
  facts_as_of_ = changes_;
  return facts_;
}

Replica& Storage::replica_on(DeviceState& device) {
  for (Replica& replica : replicas_) {
    if (&replica.device == &device) return replica;
  }
  return replicas_.emplace_back(*this, device);
}

Replica& Storage::place(DeviceState& device, Held held) {
  Replica& replica = replica_on(device);
  if (replica.data == nullptr && device.gpu() != nullptr && size_ != 0) {
    const MemoryPool::Block block = Residents::of(device).admit(replica, held);
    replica.data = block.data;
    replica.last_use = block.last_use;
    replica.busy = {0, size_};  // by the block's last owner
    replica.recency.store(device.backend().now(), std::memory_order_relaxed);
  }
  return replica;
}

std::byte* Storage::acquire(Replica& replica, ByteRange needed, ByteRange written, const Reason& reason) {
  if (replica.device.gpu() == nullptr) return acquire_host(needed, written, reason);
  if (is_ready(replica, needed)) return replica.data;
  fetch(replica, needed, reason);
  if (replica.joined_upload != replica.last_upload) join_uploads(replica);
  return replica.data;
}

void Storage::fetch(Replica& replica, ByteRange range, const Reason& reason) {
  if (replica.device.gpu() == nullptr) {
    acquire_host(range, {}, reason);
  } else if (!is_home(replica)) {
    assume_changed(range);
    upload(replica, range, reason);
    // Its owner, or a launch on another wrapper of it, may change it as soon as this call returns.
    if (kind_ == Kind::wrapped && home_ == nullptr) wait_for_uploads();
  }
}

void Storage::upload(Replica& replica, ByteRange range, const Reason& reason) {
  if (replica.current.contains(range)) return;
  Gpu& gpu = *replica.device.gpu();
  if (gpu.compute().has_passed(replica.last_use)) replica.busy = {};
  for (const ByteRange zeros : replica.current.gaps(zeros_.within(range))) {
    replica.last_change = gpu.zero({replica.data + zeros.begin, size_of(zeros)});
    note_use(replica, zeros, replica.last_change);
    replica.current.add(zeros);
  }
  for (Replica& other : replicas_) {
    if (&other != &replica) take_from_peer(replica, other, range, reason);
  }
  const std::vector<ByteRange> missing = replica.current.gaps(range);
  for (Replica& other : replicas_) {
    if (&other != &replica) download_from(other, missing, {"to move it to another device"});
  }
  copy_to_device(replica, host_, missing, reason);
  replica.current.add(range);
  if (replica.joined_upload != replica.last_upload) gpu.uploads().mark();
}

void Storage::take_from_peer(Replica& replica, Replica& peer, ByteRange range, const Reason& reason) {
  // Each range takes a copy of its own here, while many may make one box by way of the host.
  constexpr std::size_t most_ranges = 16;
  const std::vector<ByteRange> ranges = on_host_.gaps(peer.current.within(replica.current.gaps(range)));
  if (ranges.empty() || ranges.size() > most_ranges || kind_ == Kind::wrapped ||
      !replica.device.gpu()->reaches(*peer.device.gpu()))
    return;
  join_uploads(replica);  // one of older contents must not land afterwards
  replica.last_change = copy_from_peer(replica, peer, ranges, reason);
  note_use(replica, range, replica.last_change);
  note_use(peer, range, peer.device.backend().advance());
  replica.current.add(ranges);
  peer.scattered.reset();
}

void Storage::join_uploads(Replica& replica) {
  replica.device.gpu()->join_uploads(replica.last_upload);
  replica.joined_upload = replica.last_upload;
}

void Storage::wait_for_uploads(const Replica* except) {
  for (Replica& replica : replicas_) {
    if (&replica != except && replica.last_upload != 0)
      replica.device.gpu()->uploads().wait(replica.last_upload);
  }
}

void Storage::note_use(Replica& replica, ByteRange touched, Tick tick) {
  replica.last_use = tick;
  replica.busy = hull(replica.busy, touched);
  replica.recency.store(tick, std::memory_order_relaxed);
}

template <class Bytes>
void Storage::invalidate_others(const Replica* writer, const Bytes& written) {
  if (written.empty()) return;
  ++changes_;
  zeros_.remove(written);
  for (Replica& replica : replicas_) {
    if (&replica == writer) continue;
    replica.current.remove(written);
    replica.scattered.reset();
  }
}

void Storage::note_write(Replica& replica, ByteRange written, Tick tick) {
  replica.last_write = replica.last_change = tick;
  if (replica.device.gpu() == nullptr) {
    note_host_write(written);
    return;
  }
  replica.current.add(written);
  on_host_.remove(written);
  invalidate_others(&replica, written);
}

void Storage::note_partial_write(Replica& replica, ByteRange written, Tick tick) {
  const RangeSet& current = replica.device.gpu() != nullptr ? replica.current : on_host_;
  for (const ByteRange part : current.within(written)) note_write(replica, part, tick);
}

void Storage::note_host_write(ByteRange written) {
  on_host_.add(written);
  invalidate_others(nullptr, written);
}

bool Storage::needs_whole_upload(const Replica& replica, ByteRange range) const {
  return on_host_.contains(range) && !zeros_.meets(range) && !replica.current.meets(range);
}

bool Storage::may_scatter(const Replica& replica, ByteRange written) const {
  if (replica.device.gpu() == nullptr || replica.current.contains(written)) return false;
  return (kind_ == Kind::owned || kind_ == Kind::adopted) &&
         (replica.scattered || needs_whole_upload(replica, written));
}

bool Storage::choose_scatter(Replica& replica, ByteRange written, const Runs& runs) {
  if (runs == replica.scattered) return true;
  if (!needs_whole_upload(replica, written)) return false;
  Gpu& gpu = *replica.device.gpu();
  const std::vector<Box> copies = gpu.copies_for(*runs);
  if (!is_affordable(copies, size_of(written))) return false;
  if (copies.size() == 1 && copies.front().rows == 1) return true;
  // Rows of memory that is not pinned are some hundred times dearer.
  host_.prepare_copy(gpu.context(), size_of(written));
  return host_.is_pinned();
}

void Storage::note_scatter(Replica& replica, const Runs& runs, Tick tick) {
  replica.last_write = replica.last_change = tick;
  if (replica.device.gpu() == nullptr) {
    on_host_.add(*runs);
    invalidate_others(nullptr, *runs);
    return;
  }
  if (runs == replica.scattered) {
    ++changes_;
    return;
  }
  replica.current.add(*runs);
  on_host_.remove(*runs);
  invalidate_others(&replica, *runs);
  replica.scattered = runs;
}

std::byte* Storage::host_data() {
  if (host_.data() == nullptr && size_ != 0) host_.allocate(size_, alignment_, zeros_);
  return host_.data();
}

std::byte* Storage::acquire_host(ByteRange needed, ByteRange written, const Reason& reason) {
  assume_changed(needed);
  if (!on_host_.contains(needed)) download(needed, reason);
  if (!written.empty()) wait_for_uploads();
  return host_data();
}

void Storage::assume_changed(ByteRange range) {
  if (kind_ != Kind::wrapped) return;
  if (home_ == nullptr) {
    note_host_write(range);
    return;
  }
  // The application's own work in the stream has no ticks, so all that is queued by now counts as a write.
  Replica& home = replica_on(*home_);
  if (home.joined_upload != home.last_upload) join_uploads(home);
  const Tick tick = home_->after_application_work();
  note_use(home, range, tick);
  note_write(home, range, tick);
}

void Storage::write_back(ByteRange written) {
  if (kind_ != Kind::wrapped) return;
  const Reason reason{"wrapped memory was written elsewhere"};
  if (home_ == nullptr) {
    download(written, reason);
    return;
  }
  Replica& home = replica_on(*home_);
  if (home.current.contains(written)) return;
  note_use(home, written, home_->after_application_work());
  upload(home, written, reason);
  join_uploads(home);
}

void Storage::download(ByteRange range, const Reason& reason) {
  // Two GPUs may hold the same bytes, so one that has been reset is asked last.
  for (Replica& replica : replicas_) {
    if (replicas_.size() > 1 && replica.data != nullptr && !replica.device.gpu()->context().is_destroyed())
      download_from(replica, {&range, 1}, reason);
  }
  for (Replica& replica : replicas_) download_from(replica, {&range, 1}, reason);
}

void Storage::download_from(Replica& replica, std::span<const ByteRange> ranges, const Reason& reason) {
  const std::vector<ByteRange> missing = on_host_.gaps(replica.current.within(ranges));
  if (missing.empty()) return;
  // Another device may still be fetching the bytes that were there. This one's writer waited for its own.
  wait_for_uploads(&replica);
  host_data();
  copy_to_host(replica, host_, missing, reason);
  replica.scattered.reset();
  on_host_.add(missing);
}

void Storage::report_faults() {
  for (Replica& replica : replicas_) {
    if (replica.last_write != 0) replica.device.report_up_to(replica.last_write);
  }
}

bool Storage::evict(Replica& replica) {
  if (loans_.any_on(replica.device)) return false;
  download_from(replica, replica.current, {"eviction"});
  replica.device.gpu()->uploads().wait(replica.last_upload);
  release(replica);
  return true;
}

void Storage::hand_back() {
  if (std::exchange(handed_back_, true)) return;
  try {
    download({0, size_}, {"the memory is handed back"});
  } catch (...) {
    release_all();
    throw;
  }
  release_all();
}

void Storage::release(Replica& replica) noexcept {
  if (replica.data == nullptr || is_home(replica)) return;
  replica.current.clear();
  replica.scattered.reset();
  const MemoryPool::Block block{std::exchange(replica.data, nullptr), pooled_size(size_), replica.last_use,
                                &replica.device.gpu()->compute()};
  if (process_phase != Phase::forked) quietly([&] { Residents::of(replica.device).dismiss(replica, block); });
}

void Storage::release_all() noexcept {
  for (Replica& replica : replicas_) {
    if (replica.last_upload != 0) {
      Gpu& gpu = *replica.device.gpu();
      try {
        gpu.uploads().wait(replica.last_upload);
      } catch (...) {
        quietly([&] { gpu.uploads().synchronize(); });  // the upload must not outlive its source
      }
    }
    release(replica);
  }
  host_.release();
}

}  // namespace sublet::detail
