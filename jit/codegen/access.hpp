// What both emitters need to know about a scheduled load, store or atomic.
#pragma once

#include "ir/matrix_instructions.hpp"
#include "jit/schedule/module.hpp"

namespace sublet::detail::jit {

inline bool always_enabled(const ir::Function& function, const ir::Op& access) {
  return function.constant(access.enabled()) == 1;
}

/// `atomic_or(x, 0)` is how a kernel reads what other items update.
inline bool only_observes(const ir::Function& function, const ir::Op& atomic) {
  return atomic.as<AtomicOp>() == AtomicOp::bit_or && function.constant(atomic.value()) == 0;
}

/// Applied on its own, the displacement becomes the instruction's immediate and shows which accesses are
/// adjacent. Unless it is 0, the base alone may lie outside the buffer.
struct SplitOffset {
  ir::Value base;
  std::int64_t displacement;
};

inline SplitOffset split_offset(const ir::Function& function, const ir::Op& access) {
  const ir::Op& offset = function[access.offset()];
  const auto constant = offset.code == Opcode::add ? function.constant(offset.rhs()) : std::nullopt;
  return constant ? SplitOffset{offset.lhs(), *constant} : SplitOffset{access.offset(), 0};
}

/// The host reads that record while the kernel runs, so the fence after such a store must reach the host.
/// Other fences stop at the device, which costs less.
inline bool reaches_fault_record(const Entry& entry, const ir::Op& access) {
  const ir::Op& memory = entry.function[access.memory()];
  return memory.code == Opcode::buffer &&
         entry.memories[memory.immediate].source == Memory::Source::fault_record;
}

/// Swizzling goes by the bits of an address, so an entry with tiles needs its shared memory on a whole
/// period.
inline std::int64_t shared_alignment(const Entry& entry) {
  return entry.function.has(Opcode::address_of) ? ir::swizzle_period : 16;
}

/// The length of the module's table; 0 if it needs none.
inline std::size_t table_slots(const Module& module) {
  std::size_t most = direct_slots;
  for (const Entry& entry : module.entries) most = std::max(most, entry.slots());
  return most - direct_slots;
}

using ir::arithmetic_of;

}  // namespace sublet::detail::jit
