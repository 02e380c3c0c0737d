// Emits a value again for other values of the counters that it depends on.
#pragma once

#include <map>

#include "ir/builder.hpp"
#include "jit/model/runs.hpp"

namespace sublet::detail {

class Recomputer {
 public:
  /// `outside` says what the values that are not inside `scope` have become.
  Recomputer(ir::Builder& builder, const Nest& nest, const std::vector<ir::Value>& outside, ir::Value scope)
      : b(builder), nest_(nest), outside_(outside), scope_(scope) {}

  void bind(ir::Value value, ir::Value result) { known_[{0, value}] = result; }
  /// From now on, loads are made only if `condition` holds.
  void guard(ir::Value condition) { guard_ = condition; }
  /// Makes the bound value of the counter of `runs` the first of a run.
  void follow(const Runs& runs) { runs_ = &runs; }

  ir::Value operator()(ir::Value value) { return at(0, value); }
  /// For element `k` of the run. Neighbours share a condition that cannot change, so their loads can be
  /// joined.
  ir::Value at(std::int64_t k, ir::Value value);

 private:
  ir::Builder& b;
  const Nest& nest_;
  const std::vector<ir::Value>& outside_;
  ir::Value scope_, guard_ = ir::no_value;
  const Runs* runs_ = nullptr;
  std::map<std::pair<std::int64_t, ir::Value>, ir::Value> known_;
};

}  // namespace sublet::detail
