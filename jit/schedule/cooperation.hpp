// What the threads of one block compute together. On the CPU a block is one thread, and these are trivial.
#pragma once

#include <span>

#include "ir/reduction.hpp"
#include "jit/schedule/module.hpp"

namespace sublet::detail {

class Cooperation {
 public:
  /// On a GPU, `threads` must be whole warps wherever they are to reduce or scan.
  Cooperation(ir::Builder& builder, const TargetInfo& target, unsigned threads)
      : b(builder), target_(target), threads_(threads) {}

  bool is_gpu() const { return target_.is_gpu(); }
  unsigned threads() const { return threads_; }
  /// As a uint32.
  ir::Value thread();
  ir::Value is_first() { return b.eq(thread(), ir::Imm{0}); }
  void barrier();
  ir::Value lane() { return b.both(thread(), ir::Imm{target_.subgroup_width - 1}); }
  ir::Value warp() { return b.div(thread(), ir::Imm{target_.subgroup_width}); }
  unsigned warps() const { return threads_ / target_.subgroup_width; }
  unsigned subgroup_width() const { return target_.subgroup_width; }
  ir::Value shared_array(Type type, std::int64_t count);

  /// The value of the lane `distance` above this one, counting round the warp.
  ir::Value from_lane(ir::Value value, std::int64_t distance);
  /// The combination of the values of the warp's first `lanes`, `spacing` apart. Only the first of them is
  /// sure to hold it.
  ir::Partial reduce_warp(Reduction reduction, ir::Partial own, unsigned lanes, unsigned spacing = 1);

  /// A block, whose size is a power of two, cut into teams of adjacent or of evenly spaced threads.
  struct Teams {
    std::int64_t size = 1;
    Layout layout = Layout::adjacent;
  };
  // The thread's number in its team, and the team's in the block.
  ir::Value member(Teams teams);
  ir::Value slot(Teams teams);
  /// The combination of the values of the thread's team, with the same bits for each member.
  ir::Partial reduce(Reduction reduction, ir::Partial own, Teams teams);

  /// The combination of all threads' values, in a fixed order, for every thread.
  ir::Partial reduce(Reduction reduction, ir::Partial own);
  /// The first thread's value, for every thread.
  ir::Value broadcast(ir::Value value);

  /// Replaces each value by the sum of those before it in the warp, and returns the sum of all. They are
  /// ordered by their place in `rows`, then by lane.
  ir::Value scan(std::span<ir::Value> rows);

 private:
  ir::Value shuffle(ir::Value value, ir::Value lane);

  ir::Builder& b;
  const TargetInfo& target_;
  unsigned threads_;
};

}  // namespace sublet::detail
