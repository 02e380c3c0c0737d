// The frame of a pass: it copies a function into a new one, and the pass changes what it cares about.
#pragma once

#include "ir/builder.hpp"

namespace sublet::detail::ir {

class Rewriter {
 public:
  explicit Rewriter(const Function& function) : source(function), map(function.size(), no_value) {
    b.reserve(function.size());
  }
  virtual ~Rewriter() = default;

  Function run() {
    rewrite_block(source.body);
    return b.finish();
  }

  /// What a value of the source has become.
  Value operator[](Value value) const { return map[value]; }

 protected:
  /// Emits what stands for `op`, and returns its value.
  virtual Value rewrite(Value /*value*/, const Op& op) { return copy(op); }
  /// Rewrites the operations into the current block. It may be called many times for one block.
  virtual void rewrite_block(const Block& block);

  /// `op` with its operands mapped, and no blocks.
  Op mapped(const Op& op) const;
  Value copy(const Op& op);
  /// The same, but a branch stays even if its condition has become a constant. A launch test may probe it.
  Value copy_keeping_branches(const Op& op) {
    return copy_blocks(op, [] {});
  }
  /// The same again, and calls `prologue` at the start of each block.
  Value copy_blocks(const Op& op, FunctionRef<void()> prologue);

  /// Lets the builder merge equal loads from the buffers that the source never writes.
  void merge_loads();

  const Function& source;
  Builder b;
  std::vector<Value> map;
};

}  // namespace sublet::detail::ir
