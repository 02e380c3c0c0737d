// What the threads of one block compute together. On the CPU a block is one thread, and these are trivial.
#pragma once

#include "ir/reduction.hpp"
#include "plan/module.hpp"

namespace sublet::detail {

class Cooperation {
 public:
  /// On a GPU, `threads` must be whole warps wherever they are to reduce or scan.
  Cooperation(ir::Builder& builder, const Machine& machine, unsigned threads)
      : b(builder), machine_(machine), threads_(threads) {}

  bool is_gpu() const { return machine_.kind == Machine::Kind::gpu; }
  unsigned threads() const { return threads_; }
  /// As a uint32.
  ir::Value thread();
  ir::Value is_first() { return b.eq(thread(), ir::Imm{0}); }
  void barrier();

  /// The combination of all threads' values, in a fixed order, for every thread.
  ir::Partial reduce(Reduction reduction, ir::Partial own);
  /// The first thread's value, for every thread.
  ir::Value broadcast(ir::Value value);

  struct Prefix {
    ir::Value before, total;
  };
  /// The sum of the values of the threads before this one, and that of all.
  Prefix scan(ir::Value own);

 private:
  ir::Value shuffle(ir::Value value, ir::Value lane);
  ir::Partial reduce_warp(Reduction reduction, ir::Partial own, unsigned lanes);
  ir::Value shared_array(Type type, unsigned count);
  ir::Value lane() { return b.both(thread(), ir::Imm{machine_.warp_size - 1}); }
  ir::Value warp() { return b.div(thread(), ir::Imm{machine_.warp_size}); }
  unsigned warps() const { return threads_ / machine_.warp_size; }

  ir::Builder& b;
  Machine machine_;
  unsigned threads_;
};

}  // namespace sublet::detail
