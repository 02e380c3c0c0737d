// The targets of atomics that are worth a private copy in each block.
#pragma once

#include "jit/model/nest.hpp"

namespace sublet::detail {

/// A buffer that a stage only adds to, or only lowers or raises, ignoring the old values.
struct Table {
  ir::Value memory = ir::no_value;
  AtomicOp op{};
  Type type{};
  /// No launch of the variant has more.
  std::int64_t elements = 0;

  std::int64_t bytes() const { return elements * size_of(type); }
};

std::vector<Table> find_tables(const Nest& nest);

/// How many copies of each a GPU's block keeps. With one for each thread, updates need not be atomic.
std::int64_t copies_in_block(std::span<const Table> tables, std::int64_t threads);

/// Of an atomic addition, minimum or maximum.
constexpr Reduction reduction_of(AtomicOp op) {
  return op == AtomicOp::add ? Reduction::sum : op == AtomicOp::min ? Reduction::min : Reduction::max;
}

}  // namespace sublet::detail
