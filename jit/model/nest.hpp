// What is known of each value in a stage's loops. Ranges and multiples are certain, and transforms rest on
// them. Samples, slopes and typical counts are estimates, and only choices rest on those.
#pragma once

#include <map>

#include "analysis/affine.hpp"
#include "jit/model/setting.hpp"

namespace sublet::detail {

/// A set of dimensions. The axes of the parallel loop are numbered first, and then the inner loops by depth.
using Dims = std::uint64_t;
constexpr Dims bit_of(std::size_t dim) { return Dims{1} << std::min<std::size_t>(dim, 62); }
/// Stands beside them for what an item loads or holds in a variable.
inline constexpr Dims data_dim = Dims{1} << 63;

/// How a value changes from one item, or one round, to the next.
struct Motion {
  /// In the middle of a typical launch.
  Bits sample = 0;
  std::vector<double> slopes{};
  Dims depends = 0;
  /// Along these it follows data, and its slope says nothing.
  Dims scattered = 0;
  /// Along these the slope holds only on the whole, as that of a remainder does.
  Dims bent = 0;

  double slope(std::size_t dim) const { return dim < slopes.size() ? slopes[dim] : 0; }
};

/// The items of an axis, or the rounds of a loop.
struct Count {
  Interval range;
  /// 1, 2 or 4.
  std::int64_t multiple = 1;
  double typical = 1;
  /// Whether it follows data.
  bool is_ragged = false;
};

class Nest {
 public:
  Nest(const Setting& given, const ir::Function& stage);

  const Setting& setting;
  const ir::Function& function;
  /// The parallel loop, or `no_value`.
  const ir::Value root;

  const ir::Op& operator[](ir::Value value) const { return function[value]; }
  const ir::Op& loop() const { return function[root]; }
  Dims axes() const { return bit_of(loop().rank()) - 1; }

  const Affine& form(ir::Value value) const { return forms_[value]; }
  const Interval& range(ir::Value value) const { return facts_[value].range; }
  const Motion& motion(ir::Value value) const { return facts_[value].motion; }
  const Count& count(ir::Value loop, std::size_t axis = 0) const { return counts_.at(counter(loop, axis)); }
  std::size_t dim_of(ir::Value loop) const { return facts_[loop].dim; }
  /// What the operands of an operation depend on.
  Dims inputs_of(const ir::Op& op) const;

  /// The loop or branch whose block holds it.
  ir::Value owner(ir::Value value) const { return facts_[value].owner; }
  bool is_inside(ir::Value value, ir::Value loop) const;
  unsigned uses(ir::Value value) const { return facts_[value].uses; }
  /// Whether the parallel loop changes a memory.
  bool is_written(ir::Value memory) const { return facts_[memory].written; }
  /// Whether it is a function of the counters, and of memory that the loop only reads.
  bool is_recomputable(ir::Value value) const { return facts_[value].recomputable; }
  /// How many times the launch runs an operation, if it takes every branch.
  double typical_runs(ir::Value value) const;

 private:
  struct Facts {
    ir::Value owner = ir::no_value;
    std::size_t dim = 0;
    unsigned uses = 0, zero_bits = 0;
    bool written = false, recomputable = false;
    Interval range;
    Motion motion;
  };

  ir::Value counter(ir::Value loop, std::size_t axis) const { return function[loop].body().counters[axis]; }
  void visit(const ir::Block& block, ir::Value owner, std::size_t dims);
  void describe(ir::Value value, std::size_t dims);
  void describe_counter(ir::Value loop, std::size_t axis);
  Motion motion_of(const ir::Op& op) const;
  unsigned zero_bits_of(const ir::Op& op) const;
  void guess_ragged_count(ir::Value loop);

  std::vector<Affine> forms_;
  std::vector<Facts> facts_;
  /// By counter.
  std::map<ir::Value, Count> counts_;
};

}  // namespace sublet::detail
