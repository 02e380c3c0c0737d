// Who is borrowing which bytes of one storage.
#pragma once

#include <algorithm>
#include <string_view>
#include <sublet/detail/storage.hpp>
#include <vector>

#include "runtime/data/range_set.hpp"

namespace sublet::detail {

class DeviceState;

/// A live `Loan`.
struct LoanRecord {
  std::uint64_t ticket = 0;
  ByteRange range;
  Access access = Access::read;
  /// Null for a borrow by the host.
  DeviceState* device = nullptr;
};

inline std::string_view describe(const LoanRecord& loan) {
  if (loan.device != nullptr) return "its device pointer is on loan, from native() or to_dlpack()";
  return loan.access == Access::read ? "the host is reading it, through read()"
                                     : "the host is writing it, through write()";
}

class LoanTable {
 public:
  /// A live loan that forbids this access.
  const LoanRecord* conflict(ByteRange range, Access access) const {
    for (const LoanRecord& loan : loans_) {
      if (overlap(loan.range, range) && (access != Access::read || loan.access != Access::read)) return &loan;
    }
    return nullptr;
  }
  bool any_on(const DeviceState& device) const {
    return std::ranges::find(loans_, &device, &LoanRecord::device) != loans_.end();
  }

  /// Returns the ticket that ends it.
  std::uint64_t begin(ByteRange range, Access access, DeviceState* device) {
    return loans_.emplace_back(LoanRecord{++tickets_, range, access, device}).ticket;
  }
  LoanRecord end(std::uint64_t ticket) {
    const auto found = std::ranges::find(loans_, ticket, &LoanRecord::ticket);
    const LoanRecord loan = *found;
    loans_.erase(found);
    return loan;
  }

 private:
  std::vector<LoanRecord> loans_;
  std::uint64_t tickets_ = 0;
};

}  // namespace sublet::detail
