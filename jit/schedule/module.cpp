#include "jit/schedule/module.hpp"

#include "ir/foreign.hpp"
#include "ir/hash.hpp"

namespace sublet::detail {

// Registers, formulas and the indices of memories concern only the launch. Leaving them out lets variants
// that differ in nothing else share a binary.
Digest hash(const Module& module) {
  Hasher hasher;
  hasher.add(module.math).add(module.entries.size());
  for (const Entry& entry : module.entries) {
    hasher.add(entry.symbol).add(entry.threads).add(entry.shared_bytes);
    hasher.add(entry.table_position.value_or(SIZE_MAX)).add(entry.memories.size());
    for (const Memory& memory : entry.memories) {
      hasher.add(memory.source)
          .add(memory.written)
          .add(memory.noalias)
          .add(memory.is_input)
          .add(memory.alignment);
    }
    hasher.add(entry.arguments.size());
    for (const ScalarArgument& argument : entry.arguments) hasher.add(argument.type);
    ir::add_to(hasher, entry.function);
  }
  add_to(hasher, module.foreign);
  return hasher.finish();
}

Digest hash_places(const Module& module) {
  Hasher hasher;
  for (const Site& site : module.sites) hasher.add(site.file).add(site.line);
  for (const Entry& entry : module.entries) {
    for (const ir::Op& op : entry.function.ops) hasher.add(op.site);
  }
  return hasher.finish();
}

}  // namespace sublet::detail
