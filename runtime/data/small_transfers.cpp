#include "runtime/data/small_transfers.hpp"

#include <algorithm>

#include "runtime/data/residents.hpp"
#include "runtime/gpu/gpu.hpp"
#include "runtime/process/timeline.hpp"

namespace sublet::detail {

bool SmallTransfers::suits(const Storage& storage) {
  return (storage.kind() == Storage::Kind::owned || storage.kind() == Storage::Kind::adopted) &&
         !storage.handed_back();
}

void SmallTransfers::add(Replica& replica, ByteRange range) {
  Storage& storage = replica.storage;
  std::byte* const host = storage.host_data() + range.begin;
  std::byte* const mapped = storage.host_.mapped(replica.device.gpu()->context());
  if (batch_.add({host, replica.data + range.begin, size_of(range),
                  mapped != nullptr ? mapped + range.begin : nullptr}))
    pieces_.push_back({&replica, range});
}

void SmallTransfers::count_copies_for_pinning() {
  for (const auto& [replica, range] : pieces_)
    replica->storage.host_.prepare_copy(replica->device.gpu()->context(), size_of(range));
}

void SmallTransfers::before_look(Storage& storage, ByteRange range) {
  if (!suits(storage) || size_of(range) > CopyBatch::most_mapped_bytes) return;
  const auto source = std::ranges::find_if(storage.replicas_, [&](const Replica& replica) {
    return replica.last_write != 0 && replica.current.meets(range);
  });
  if (source == storage.replicas_.end()) return;
  source->looks.advance(source->last_write);
  source->looks.note(range);
  if (storage.is_on_host(range)) return;

  Residents& residents = Residents::of(source->device);
  if (source->looks.has_repeated(range)) residents.watch(*source);
  if (!source->looks.expected().contains(range)) return;
  SmallTransfers transfers;
  transfers.add_expected(*source);
  if (transfers.pieces_.empty()) return;

  // A wait for unfinished work covers all that has been queued. If there is to be none, the others add none.
  const GpuStream& stream = source->device.gpu()->compute();
  const bool waits = !stream.has_passed(source->last_change);
  const std::vector<Residents::Locked> others = residents.lock_watched(*source);
  for (const Residents::Locked& other : others) {
    Replica& replica = *other.replica;
    if (!suits(replica.storage) || replica.storage.loans().any_on(replica.device)) continue;
    if (waits || stream.has_passed(replica.last_change)) transfers.add_expected(replica);
  }
  transfers.download();
}

void SmallTransfers::add_expected(Replica& replica) {
  replica.looks.advance(replica.last_write);
  for (const ByteRange range :
       replica.storage.on_host_.gaps(replica.current.within(replica.looks.expected()))) {
    replica.storage.wait_for_uploads(&replica);
    add(replica, range);
  }
}

void SmallTransfers::download() {
  DeviceState& device = pieces_.front().replica->device;
  TimelineSpan span("transfer", "download", device.name());
  span.note("bytes", batch_.bytes());
  span.note("reason", "the host looks, as it did after earlier launches");
  Tick after = 0;
  for (const Piece& piece : pieces_) after = std::max(after, piece.replica->last_change);
  device.count_download(batch_.bytes(), device.gpu()->download(batch_.copies(), after));
  for (const auto& [replica, range] : pieces_) {
    replica->scattered.reset();
    replica->storage.on_host_.add(range);
  }
  count_copies_for_pinning();
}

void SmallTransfers::want(Replica& replica, ByteRange range) {
  const Storage& storage = replica.storage;
  if (replica.device.gpu() == nullptr || !suits(storage)) return;
  for (const ByteRange missing : replica.current.gaps(range)) {
    if (storage.is_on_host(missing) && !storage.zeros_.meets(missing)) add(replica, missing);
  }
}

void SmallTransfers::upload(const Reason& reason) {
  if (pieces_.size() < 2) return;
  DeviceState& device = pieces_.front().replica->device;
  if (!device.gpu()->uploads_as_one(pieces_.size())) return;
  TimelineSpan span("transfer", "upload", device.name());
  span.note("bytes", batch_.bytes());
  span.note("reason", reason.cause);
  Tick after = 0;
  for (const auto& [replica, range] : pieces_) {
    if (overlap(range, replica->busy)) after = std::max(after, replica->last_use);
  }
  const Tick tick = device.gpu()->upload(batch_.copies(), after);
  for (const auto& [replica, range] : pieces_) {
    replica->last_upload = tick;
    replica->current.add(range);
  }
  device.count_upload(batch_.bytes());
  count_copies_for_pinning();
}

}  // namespace sublet::detail
