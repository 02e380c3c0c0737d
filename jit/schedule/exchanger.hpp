// Makes a loop's `Exchange`s: an item's stores wait until it ends, and then the block makes them together.
#pragma once

#include <map>

#include "jit/model/exchanges.hpp"
#include "jit/schedule/cooperation.hpp"

namespace sublet::detail {

class Exchanger {
 public:
  Exchanger(const Nest& nest, ir::Builder& builder, Cooperation& team, std::vector<Exchange> exchanges);

  bool holds(ir::Value store) const { return words_.contains(store); }

  // All threads of a block call `open` before their one item, and `flush` after it.
  void open();
  /// `store` is the operation's number in the old function, and `mapped` has the operands of the new one.
  void hold(ir::Value store, const ir::Op& mapped);
  /// `map` gives each buffer's value in the new function.
  void flush(std::span<const ir::Value> map);

 private:
  /// In shared memory: a row of `pitch` words for each thread, and where each row goes.
  struct Rows {
    ir::Value words, starts;
    std::int64_t pitch;
  };

  void publish(const Exchange& exchange, const Rows& rows);
  void store_share(const Exchange& exchange, const Rows& rows, ir::Value memory);

  const Nest& nest_;
  ir::Builder& b;
  Cooperation& team_;
  std::vector<Exchange> exchanges_;
  Type offset_type_;
  /// Variables: the bits of each store, and the offset of each exchange's first. That is negative for none.
  std::map<ir::Value, ir::Value> words_, starts_;
};

}  // namespace sublet::detail
