#include "runtime/data/parts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>
#include <sublet/error.hpp>

#include "runtime/data/residents.hpp"
#include "runtime/data/small_transfers.hpp"
#include "runtime/data/storage.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/gpu/gpu.hpp"
#include "support/warning.hpp"

namespace sublet::detail {
namespace {

template <class... Arguments>
Part whole(Arguments... arguments) {
  auto storage = std::make_shared<Storage>(arguments...);
  const std::size_t size = storage->size();
  return {std::move(storage), 0, size};
}

std::size_t bytes_of(std::span<const std::size_t> extents, std::size_t element_size) {
  constexpr auto limit = static_cast<std::size_t>(std::numeric_limits<std::int64_t>::max());
  std::size_t bytes = element_size;
  for (const std::size_t extent : extents) {
    if (extent > limit) {
      throw ArgumentError(fmt::format("ArgumentError: a buffer's extent is {}, and must not be negative",
                                      static_cast<std::int64_t>(extent)));
    }
    if (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > limit) {
      throw ArgumentError(fmt::format("ArgumentError: a buffer of {} elements is too large to address",
                                      fmt::join(extents, " x ")));
    }
  }
  return bytes;
}

Storage& storage_of(const Part& part) {
  if (!part.storage) throw ArgumentError("ArgumentError: the buffer has been moved from");
  return *part.storage;
}

/// The storage's lock must be held.
void check_borrow(const Part& part, Access access) {
  if (part.storage->handed_back()) {
    throw BorrowError("BorrowError: the memory of this resident buffer has been handed back");
  }
  if (const LoanRecord* loan = part.storage->loans().conflict(range_of(part), access)) {
    throw BorrowError(
        fmt::format("BorrowError: a buffer cannot be {} while {}\nEnd that borrow first, or borrow "
                    "slices that do not overlap.",
                    access == Access::read ? "read" : "written", describe(*loan)));
  }
}

ByteRange needed_for(const Part& part, Access access) {
  return access == Access::overwrite ? ByteRange{} : range_of(part);
}
ByteRange written_by(const Part& part, Access access) {
  return access == Access::read ? ByteRange{} : range_of(part);
}

}  // namespace

Part allocate(std::span<const std::size_t> extents, std::size_t element_size, std::size_t alignment) {
  return whole(Storage::Kind::owned, bytes_of(extents, element_size), alignment);
}

Part allocate_scratch(std::size_t bytes) { return whole(Storage::Kind::scratch, bytes, std::size_t{256}); }

Part adopt(std::span<std::byte> host) { return whole(Storage::Kind::adopted, host, nullptr); }

Part pass_through(std::span<std::byte> host) { return whole(Storage::Kind::passing, host, nullptr); }

Part wrap(const Device& device, std::byte* pointer, std::span<const std::size_t> extents,
          std::size_t element_size, std::size_t alignment) {
  const std::size_t bytes = bytes_of(extents, element_size);
  if (pointer == nullptr && bytes != 0)
    throw ArgumentError("ArgumentError: Buffer::wrap was given a null pointer");
  if (reinterpret_cast<std::uintptr_t>(pointer) % alignment != 0) {
    throw ArgumentError(fmt::format(
        "ArgumentError: Buffer::wrap was given a pointer that is not a multiple of {}, as its elements need",
        alignment));
  }
  return whole(Storage::Kind::wrapped, std::span(pointer, bytes), &DeviceState::of(device));
}

void hand_back(const Part& part) {
  if (!part.storage) return;
  const std::scoped_lock lock(part.storage->mutex());
  if (part.storage->handed_back()) return;
  check_borrow(part, Access::write);
  part.storage->hand_back();
  part.storage->report_faults();
}

void hand_back_quietly(const Part& part) noexcept {
  if (!part.storage) return;
  const std::scoped_lock lock(part.storage->mutex());
  try {
    part.storage->hand_back();
  } catch (const std::exception& error) {
    if (drivers_usable()) warn_once("hand back", error.what());
  }
}

Part subpart(const Part& part, std::size_t rows, std::size_t begin, std::size_t end) {
  storage_of(part);
  if (begin > end || end > rows) {
    throw BoundsError(fmt::format("BoundsError: slice({}, {}) is out of range for a buffer of extent {}",
                                  static_cast<std::int64_t>(begin), static_cast<std::int64_t>(end), rows));
  }
  const std::size_t row_bytes = rows == 0 ? 0 : part.size / rows;
  return {part.storage, part.offset + begin * row_bytes, (end - begin) * row_bytes};
}

void check_size(std::size_t elements, std::size_t wanted) {
  if (elements != wanted) {
    throw ArgumentError(
        fmt::format("ArgumentError: {} values were given for a buffer of {} elements", elements, wanted));
  }
}

void throw_out_of_range(std::size_t axis, std::int64_t index, std::size_t extent) {
  throw BoundsError(fmt::format("BoundsError on the host: index {} is out of range for extent {}, on axis {}",
                                index, extent, axis));
}

void prefetch(const Part& part, DeviceState& device) {
  Storage* const storage = &storage_of(part);
  despite_contention([&] {
    const std::scoped_lock lock(storage->mutex());
    check_borrow(part, Access::read);
    storage->fetch(storage->place(device, {&storage, 1}), range_of(part), {"prefetch"});
  });
}

Loan::Loan(const Part& part, Access access) {
  Storage& storage = storage_of(part);
  const std::scoped_lock lock(storage.mutex());
  check_borrow(part, access);
  SmallTransfers::before_look(storage, needed_for(part, access));
  data_ = storage.acquire_host(needed_for(part, access), written_by(part, access), {"the host looks"}) +
          part.offset;
  if (access != Access::overwrite) storage.report_faults();
  storage.note_host_write(written_by(part, access));
  ticket_ = storage.loans().begin(range_of(part), access, nullptr);
  storage_ = part.storage;
}

Loan::Loan(const Part& part, Access access, const Device& device) {
  refuse_forked_child();
  Storage* const storage = &storage_of(part);
  DeviceState& state = DeviceState::of(device);
  if (state.gpu() != nullptr && state.gpu()->context().is_destroyed()) state.gpu()->context().refuse();
  despite_contention([&] {
    const std::scoped_lock lock(storage->mutex());
    check_borrow(part, access);
    Replica& replica = storage->place(state, {&storage, 1});
    data_ = storage->acquire(replica, needed_for(part, access), written_by(part, access), {"native()"}) +
            part.offset;
    if (state.gpu() != nullptr) state.gpu()->compute().order_application_work();
    if (access != Access::read) storage->note_write(replica, range_of(part), state.backend().advance());
    ticket_ = storage->loans().begin(range_of(part), access, &state);
  });
  storage_ = part.storage;
}

Loan::Loan(Loan&& other) noexcept
    : storage_(std::move(other.storage_)),
      ticket_(other.ticket_),
      data_(std::exchange(other.data_, nullptr)) {}

Loan& Loan::operator=(Loan&& other) noexcept {
  if (this != &other) {
    end();
    storage_ = std::move(other.storage_);
    ticket_ = other.ticket_;
    data_ = std::exchange(other.data_, nullptr);
  }
  return *this;
}

void Loan::end() noexcept {
  const std::shared_ptr<Storage> storage = std::move(storage_);
  data_ = nullptr;
  if (!storage) return;
  const std::scoped_lock lock(storage->mutex());
  const LoanRecord loan = storage->loans().end(ticket_);
  if (storage->handed_back()) return;
  try {
    if (loan.device != nullptr) {
      // Whatever the borrower has queued is behind this tick.
      Replica& replica = storage->place(*loan.device, {});
      const Tick tick = loan.device->after_application_work();
      storage->note_use(replica, loan.range, tick);
      if (loan.access != Access::read) storage->note_write(replica, loan.range, tick);
    }
    if (loan.access != Access::read) storage->write_back(loan.range);
  } catch (const std::exception& error) {
    if (drivers_usable()) warn_once("end of a borrow", error.what());
  }
}

}  // namespace sublet::detail
