// A GPU's driver passes only so many parameters. The rest reach an entry through a table in device memory,
// which small entries fill from their own parameters. Being launches, they are ordered in a stream and
// replayed in a graph like any other, and no host memory has to outlive the call.
#include <fmt/format.h>

#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

Entry filler_for(const Entry& entry, std::size_t first, Register one) {
  Entry filler;
  filler.symbol = fmt::format("{}_parameters{}", entry.symbol, first / direct_slots);
  filler.stage = entry.stage;
  filler.table_position = first - direct_slots;
  for (std::size_t slot = first; slot < std::min(first + direct_slots, entry.slots()); ++slot) {
    if (slot < entry.memories.size()) {
      filler.memories.push_back({entry.memories[slot].source, entry.memories[slot].index, true});
    } else {
      filler.arguments.push_back(entry.arguments[slot - entry.memories.size()]);
    }
  }
  // Registers keep their values, so the first filler computes the arguments for all.
  if (first == direct_slots) filler.setup = entry.setup;
  filler.setup.push_back({{Operation::constant, Type::i64}, one, {}, 1});
  filler.blocks = one;
  return filler;
}

}  // namespace

void add_table_fillers(Module& module) {
  std::vector<Entry> entries;
  for (Entry& entry : module.entries) {
    for (std::size_t first = direct_slots; first < entry.slots(); first += direct_slots)
      entries.push_back(filler_for(entry, first, static_cast<Register>(module.register_count++)));
    entries.push_back(std::move(entry));
  }
  module.entries = std::move(entries);
}

}  // namespace sublet::detail
