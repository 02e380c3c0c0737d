// Atomics on a few elements queue up behind one another. So each block collects them in copies of the buffer,
// in its shared memory or on its stack, and makes one update of each element when it ends.
#pragma once

#include <map>

#include "jit/model/tables.hpp"
#include "jit/schedule/cooperation.hpp"

namespace sublet::detail {

class PrivateCopies {
 public:
  explicit PrivateCopies(std::span<const Table> tables);

  bool empty() const { return buffers_.empty(); }
  bool holds(ir::Value memory) const { return buffers_.contains(memory); }

  // All threads of a block call `open` before any `update`, and `flush` after all.
  void open(ir::Builder& b, Cooperation& team);
  /// `atomic` has the operands of the new function, and `memory` is its buffer in the old one.
  void update(ir::Builder& b, Cooperation& team, ir::Value memory, const ir::Op& atomic);
  /// `map` gives each buffer's value in the new function.
  void flush(ir::Builder& b, Cooperation& team, std::span<const ir::Value> map);

 private:
  struct Copied : Table {
    Reduction reduction{};
    /// Copies of one element lie side by side, so the lanes of a warp meet in no bank.
    std::int64_t copies = 0;
    ir::Value array = ir::no_value;
  };

  std::map<ir::Value, Copied> buffers_;
};

}  // namespace sublet::detail
