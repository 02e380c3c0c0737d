// Gathers the small copies of many storages, such as halos, into one transfer.
#pragma once

#include "runtime/data/storage.hpp"
#include "runtime/gpu/batch_copier.hpp"

namespace sublet::detail {

/// It only spares `Storage` some of its copies, and leaves it all that does not suit a batch.
class SmallTransfers {
 public:
  /// Before the host borrows a range of a locked storage. If it has done so after each of the last writes on
  /// a GPU, all else that it has the same habit with is downloaded along with that range.
  static void before_look(Storage& storage, ByteRange range);

  /// Notes that a range of a replica, whose storage is locked, is about to be made current.
  void want(Replica& replica, ByteRange range);
  /// Uploads the ranges, if there are several. Their replicas are on one device.
  void upload(const Reason& reason);

 private:
  struct Piece {
    Replica* replica;
    ByteRange range;
  };

  static bool suits(const Storage& storage);
  void add(Replica& replica, ByteRange range);
  void add_expected(Replica& replica);
  void download();
  void count_copies_for_pinning();

  std::vector<Piece> pieces_;
  CopyBatch batch_;
};

}  // namespace sublet::detail
