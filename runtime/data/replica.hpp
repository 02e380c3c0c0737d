// A storage's memory on one device, and the copies to and from it.
#pragma once

#include <atomic>
#include <string_view>

#include "runtime/data/host_memory.hpp"
#include "runtime/data/list_facts.hpp"
#include "runtime/data/look_history.hpp"
#include "runtime/device/device_state.hpp"

namespace sublet::detail {

class Storage;

/// A storage on one device. For the CPU it has no memory, and only says which launch last wrote.
struct Replica {
  Replica(Storage& of, DeviceState& on) : storage(of), device(on) {}

  Storage& storage;
  DeviceState& device;
  /// Null until it is needed, and after eviction.
  std::byte* data = nullptr;
  RangeSet current;
  /// What a launch last scattered, for as long as all of it is current here alone. It spares the next such
  /// launch from going through the ranges again.
  Runs scattered;
  LookHistory looks;

  /// In the compute stream. A change is a write, a fill with zeros, or a copy from another GPU.
  Tick last_use = 0, last_write = 0, last_change = 0;
  /// Covers what the work up to `last_use` touches. An upload elsewhere need not wait for that work.
  ByteRange busy;
  /// In the upload stream; and the latest of those that the compute stream has been made to wait for.
  Tick last_upload = 0, joined_upload = 0;
  /// Orders evictions, which read it without the storage's lock.
  std::atomic<Tick> recency = 0;
};

/// Why bytes move, for the timeline.
struct Reason {
  std::string_view cause;
  std::string_view kernel{}, parameter{};
};

/// Queues the copies in the upload stream.
void copy_to_device(Replica& replica, HostMemory& host, std::span<const ByteRange> ranges,
                    const Reason& reason);
/// Queues copies from a GPU that the replica's own `reaches`, in the compute stream. Returns their tick.
Tick copy_from_peer(Replica& replica, const Replica& peer, std::span<const ByteRange> ranges,
                    const Reason& reason);
/// Waits for the replica's last change, and for the copies.
void copy_to_host(Replica& replica, HostMemory& host, std::span<const ByteRange> ranges,
                  const Reason& reason);

}  // namespace sublet::detail
