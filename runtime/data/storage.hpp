// One allocation, and the record of where each of its bytes is current.
//
// Every byte is current on the host or on some GPU. Locks are taken in this order: storages, by address;
// then a device's; then those inside streams, pools and `Residents`. Eviction goes against that order, so it
// only tries a lock.
#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <optional>
#include <string_view>
#include <sublet/detail/storage.hpp>
#include <vector>

#include "runtime/data/host_memory.hpp"
#include "runtime/data/list_facts.hpp"
#include "runtime/data/loan_table.hpp"
#include "runtime/data/replica.hpp"
#include "runtime/gpu/memory_pool.hpp"

namespace sublet::detail {

class DeviceState;

/// The storages that this thread has locked, in order of address.
using Held = std::span<Storage* const>;

/// The mutex must be held for all but the constant properties.
class Storage {
 public:
  enum class Kind : std::uint8_t {
    owned,
    scratch,  ///< owned, and outside the memory budget
    adopted,  ///< the application's host memory, which it leaves alone meanwhile
    passing,  ///< the same, for one launch
    wrapped,  ///< the application's memory on some device, which it may change at any time
  };

  /// Zeros.
  Storage(Kind kind, std::size_t size, std::size_t alignment);
  /// The application's memory: on `home` if that is a GPU, else on the host. An `owner` of it is kept for
  /// as long as the storage and its launches last.
  Storage(Kind kind, std::span<std::byte> memory, DeviceState* home,
          std::shared_ptr<const void> owner = nullptr);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  /// Another storage of the same wrapped memory, which has had no use yet.
  std::shared_ptr<Storage> alias() const;

  Kind kind() const { return kind_; }
  bool is_wrapped_on(const DeviceState& device) const { return home_ == &device; }
  /// Whether it is the application's, and a launch on that device writes a copy that then goes back at once.
  bool is_copied_back_from(const DeviceState& device) const {
    return (kind_ == Kind::wrapped || kind_ == Kind::passing) &&
           home_ != (device.gpu() != nullptr ? &device : nullptr);
  }
  std::size_t size() const { return size_; }
  /// The address of the application's memory; 0 for Sublet's own, which no other storage shares.
  std::uintptr_t origin() const { return origin_; }
  /// What the address of its first byte is, or will be, modulo 16.
  std::size_t misalignment(const DeviceState& device) const;

  std::mutex& mutex() { return mutex_; }
  bool handed_back() const { return handed_back_; }
  /// Changes with the contents, and is never shared by two storages. Wrapped memory has none.
  std::optional<std::pair<std::uint64_t, std::uint64_t>> version() const;
  ListFacts& facts();

  LoanTable& loans() { return loans_; }

  /// Finds room on the device, evicting others if need be. It may throw `Contention`.
  Replica& place(DeviceState& device, Held held);
  /// Makes `needed` current for work queued later, which may then change `written`. Returns the first byte.
  std::byte* acquire(Replica& replica, ByteRange needed, ByteRange written, const Reason& reason);
  /// Whether `acquire` has nothing to do but return the memory of a replica on a GPU.
  bool is_ready(const Replica& replica, ByteRange needed) const {
    return replica.data != nullptr && kind_ != Kind::wrapped &&
           replica.joined_upload == replica.last_upload && replica.current.contains(needed);
  }
  /// Starts the uploads that `acquire` would, and makes no work wait for them.
  void fetch(Replica& replica, ByteRange range, const Reason& reason);
  /// Notes work that has been queued.
  void note_use(Replica& replica, ByteRange touched, Tick tick);
  void note_write(Replica& replica, ByteRange written, Tick tick);
  /// After a launch that failed half-way: bytes that were not current there before may hold anything now.
  void note_partial_write(Replica& replica, ByteRange written, Tick tick);

  // A launch that overwrites some runs of `written`, and reads nothing, needs nothing. It leaves the runs to
  // be told apart from their gaps in later copies, so it pays only if those stay cheap.

  /// Whether it is worth finding the runs.
  bool may_scatter(const Replica& replica, ByteRange written) const;
  /// Whether to acquire nothing, and call `note_scatter` in place of `note_write`.
  bool choose_scatter(Replica& replica, ByteRange written, const Runs& runs);
  void note_scatter(Replica& replica, const Runs& runs, Tick tick);

  bool is_on_host(ByteRange range) const { return on_host_.contains(range); }
  /// Makes `needed` current on the host, which may then change `written`. Returns the first byte.
  std::byte* acquire_host(ByteRange needed, ByteRange written, const Reason& reason);
  void note_host_write(ByteRange written);
  /// Throws the fault of a launch that wrote this storage, or of an earlier one on the same device.
  void report_faults();

  /// Copies wrapped memory that was written elsewhere back to where the application expects it.
  void write_back(ByteRange written);
  /// Moves what is only on that device to the host, and gives up the memory, unless it is on loan.
  bool evict(Replica& replica);
  /// Brings the application's memory up to date, and lets go of it even if that fails.
  void hand_back();

 private:
  friend class SmallTransfers;

  Replica& replica_on(DeviceState& device);
  bool is_home(const Replica& replica) const { return &replica.device == home_; }
  bool needs_whole_upload(const Replica& replica, ByteRange range) const;
  std::byte* host_data();
  /// The application may have written wrapped memory at any time.
  void assume_changed(ByteRange range);
  void download(ByteRange range, const Reason& reason);
  void download_from(Replica& replica, std::span<const ByteRange> ranges, const Reason& reason);
  void upload(Replica& replica, ByteRange range, const Reason& reason);
  /// Copies what the host lacks straight from another GPU, if the driver allows that.
  void take_from_peer(Replica& replica, Replica& peer, ByteRange range, const Reason& reason);
  void join_uploads(Replica& replica);
  void wait_for_uploads(const Replica* except = nullptr);
  /// Of a `ByteRange` or a `RangeSet`.
  template <class Bytes>
  void invalidate_others(const Replica* writer, const Bytes& written);
  void release(Replica& replica) noexcept;
  void release_all() noexcept;

  std::mutex mutex_;
  const Kind kind_;
  const std::size_t size_, alignment_;
  const std::uintptr_t origin_ = 0;
  /// The GPU that holds wrapped memory.
  DeviceState* const home_ = nullptr;
  const std::uint64_t serial_;
  const std::shared_ptr<const void> owner_;

  HostMemory host_;
  RangeSet on_host_;
  /// Never written. They count as current on the host, whether or not it has memory for them yet.
  RangeSet zeros_;
  std::list<Replica> replicas_;

  LoanTable loans_;
  std::uint64_t changes_ = 0, facts_as_of_ = 0;
  ListFacts facts_;
  bool handed_back_ = false;
};

/// Holds the locks of storages, which must be distinct and in order of address.
class StorageLocks {
 public:
  explicit StorageLocks(Held storages) : storages_(storages) {
    for (Storage* storage : storages_) storage->mutex().lock();
  }
  ~StorageLocks() {
    for (Storage* storage : storages_) storage->mutex().unlock();
  }
  StorageLocks(const StorageLocks&) = delete;
  StorageLocks& operator=(const StorageLocks&) = delete;

 private:
  Held storages_;
};

inline ByteRange range_of(const Part& part) { return {part.offset, part.offset + part.size}; }

}  // namespace sublet::detail
