#include "jit/model/tables.hpp"

#include <set>

namespace sublet::detail {
namespace {

using ir::Value;

/// Clearing and publishing a table of this size costs next to nothing, and atomics on it queue up the most.
constexpr Wide tiny_table = 128;
/// A larger one must take this many updates for each element of each copy.
constexpr double least_updates = 4;
/// What a block may need besides, for staged arrays and for reductions.
constexpr std::size_t other_shared_bytes = std::size_t{20} * 1024;
/// The CPU's copies are on a thread's stack.
constexpr std::int64_t cpu_bytes = std::int64_t{128} * 1024;
constexpr double cpu_copies = 4;

}  // namespace

std::vector<Table> find_tables(const Nest& nest) {
  const Setting& setting = nest.setting;
  std::map<Value, std::pair<Table, double>> candidates;
  std::set<Value> unfit;
  ir::walk(nest.function, nest.loop().body(), [&](Value value, const ir::Op& op) {
    if (!ir::is_memory_access(op.code)) return;
    const ir::Op& buffer = nest[op.memory()];
    if (op.code != Opcode::atomic || nest.uses(value) != 0 || op.as<AtomicOp>() > AtomicOp::max ||
        buffer.code != Opcode::buffer || buffer.type != op.type ||
        buffer.immediate >= setting.plan.inputs.size()) {
      unfit.insert(op.memory());
      return;
    }
    const Wide elements = std::min<Wide>(setting.elements_of(buffer.immediate).high, INT32_MAX);
    const Table own{op.memory(), op.as<AtomicOp>(), op.type, static_cast<std::int64_t>(elements)};
    auto& [table, updates] = candidates.try_emplace(op.memory(), own, 0).first->second;
    updates += nest.typical_runs(value);
    if (table.op != own.op) unfit.insert(op.memory());
  });

  const bool gpu = setting.target.is_gpu();
  const double copies = gpu ? setting.cores() : cpu_copies;
  std::int64_t room =
      gpu ? static_cast<std::int64_t>(setting.target.block_shared_bytes - other_shared_bytes) : cpu_bytes;
  std::vector<Table> tables;
  for (const auto& [memory, candidate] : candidates) {
    const auto& [table, updates] = candidate;
    const bool pays = table.elements <= tiny_table ||
                      updates >= least_updates * copies * static_cast<double>(table.elements);
    if (unfit.contains(memory) || table.elements == 0 || !pays || table.bytes() > room) continue;
    room -= table.bytes();
    tables.push_back(table);
  }
  return tables;
}

std::int64_t copies_in_block(std::span<const Table> tables, std::int64_t threads) {
  // This leaves room for eight blocks on a multiprocessor. More copies than lanes gain little.
  constexpr std::int64_t shared_budget = std::int64_t{24} * 1024, lanes = 32;
  std::int64_t bytes = 0;
  for (const Table& table : tables) bytes += table.bytes();
  const std::int64_t fitting = shared_budget / std::max<std::int64_t>(bytes, 1);
  return fitting >= threads ? threads : std::clamp<std::int64_t>(fitting, 1, lanes);
}

}  // namespace sublet::detail
