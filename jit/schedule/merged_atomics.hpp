// An item that scatters to neighbouring elements often hits one that the next item hits too. So the lanes of
// a warp compare their targets, and where two agree one lane adds for both.
#pragma once

#include <map>

#include "jit/model/tables.hpp"
#include "jit/schedule/cooperation.hpp"

namespace sublet::detail {

class MergedAtomics {
 public:
  MergedAtomics() = default;
  /// Finds the atomic additions that an item makes at most once, to elements one apart, ignoring the old
  /// values. It leaves out those on `tables`.
  MergedAtomics(const Nest& nest, std::span<const Table> tables);

  bool empty() const { return held_.empty(); }
  bool holds(ir::Value atomic) const { return held_.contains(atomic); }

  // All lanes of a warp call `open` before their one item, and `flush` after it.
  void open(ir::Builder& b);
  /// `atomic` is the operation's number in the old function, and `mapped` has the operands of the new one.
  void hold(ir::Builder& b, ir::Value atomic, const ir::Op& mapped);
  /// `map` gives each buffer's value in the new function.
  void flush(ir::Builder& b, Cooperation& team, std::span<const ir::Value> map);

 private:
  struct Held {
    ir::Value memory = ir::no_value;
    Type type{};
    ir::SiteId site = 0;
    /// Variables. A negative offset stands for no addition.
    ir::Value offset = ir::no_value, amount = ir::no_value;
  };

  Type offset_type_ = Type::i64;
  std::map<ir::Value, Held> held_;
  /// An addition, and the one to the element before. Higher elements come first, so sums are passed along.
  std::vector<std::pair<ir::Value, ir::Value>> pairs_;
};

}  // namespace sublet::detail
