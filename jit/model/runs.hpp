// What is certain about neighbouring values of one loop counter: which accesses are contiguous and aligned,
// and which conditions change only between whole runs. A run starts where the counter is a multiple of its
// length.
#pragma once

#include "jit/model/nest.hpp"

namespace sublet::detail {

class Runs {
 public:
  /// The longest run that anything here tells of.
  static constexpr std::int64_t longest = 16;

  Runs(const Nest& nest, ir::Value loop, std::size_t axis);

  ir::Value counter() const { return counter_; }
  bool varies(ir::Value value) const { return (nest_.motion(value).depends & dim_) != 0; }
  /// Whether it is the counter, plus something that does not vary.
  bool follows(ir::Value value) const;
  /// A power of two that divides a value at the start of each longest run.
  std::int64_t multiple(ir::Value value) const;
  /// The longest runs within which a condition cannot change.
  std::int64_t steady_for(ir::Value condition) const;
  /// The longest runs, of at most 16 bytes, that an access to a buffer can make at once; or 0 if neighbours
  /// do not reach neighbours.
  std::int64_t width_of(const ir::Op& access) const;

 private:
  const Nest& nest_;
  ir::Value counter_;
  Dims dim_;
  /// Of integers; and for conditions, how long they are steady.
  mutable std::map<ir::Value, std::int64_t> multiples_;
};

/// An integer, before the conversions that were made only to compare it.
ir::Value compared_value(const Nest& nest, ir::Value value);

/// The loads that a value is computed from, in their order, as far as they stand in `loop`.
std::vector<ir::Value> loads_behind(const Nest& nest, ir::Value value, ir::Value loop);

}  // namespace sublet::detail
