#include "jit/lower/own_elements.hpp"

#include <algorithm>

#include "ir/addresses.hpp"

namespace sublet::detail {

using ir::Value;

std::map<Value, MemoryUse> find_memory_uses(const Symbols& symbols, std::span<const Value> loops) {
  const ir::Function& function = symbols.function();
  std::map<Value, MemoryUse> uses;
  for (const Value loop : loops) {
    const ir::Block& body = function[loop].body();
    ir::walk(function, body, [&](Value value, const ir::Op& op) {
      if (!ir::is_memory_access(op.code) || symbols.parallel_around(op.memory()) != ir::no_value) return;
      MemoryUse& use = uses[op.memory()];
      use.accesses.push_back(value);
      use.is_written = use.is_written || ir::writes_memory(op.code);

      const ir::Op& first = function[use.accesses.front()];
      const bool same_layout =
          body.counters.size() == 1 || symbols.number(op.offset()) == symbols.number(first.offset());
      use.is_own = use.is_own && op.code != Opcode::atomic && function.constant(op.enabled()) == 1 &&
                   same_layout && ir::accessed_type(function, op) == function[op.memory()].type &&
                   std::ranges::equal(ir::axes_of(function, op), body.counters, {}, &ir::Axis::subscript);
      const bool starts = first.code == Opcode::store &&
                          std::ranges::count(loops, symbols.place(use.accesses.front()).owner) != 0;
      use.fits_variable = use.is_own && starts;
    });
  }
  return uses;
}

bool meets_test(const ir::Function& function, std::span<const PendingTest> tests, Value loop) {
  return std::ranges::any_of(tests, [&](const PendingTest& test) {
    return test.loop == loop || ir::any_of(function, function[loop].body(), [&](const ir::Op& op) {
             return ir::writes_memory(op.code) && op.memory() == test.list;
           });
  });
}

}  // namespace sublet::detail
