#include "engine/simulator/registers.hpp"

#include <numeric>

namespace sublet::detail {
namespace {

using ir::Value;

/// Threads run in lock step, so all that are in a loop are in the same round.
std::vector<bool> uniform_values(const ir::Function& function) {
  std::vector<bool> uniform(function.size());
  for (Value value = 0; value < function.size(); ++value) {
    const ir::Op& op = function[value];
    // What yields nothing needs no word for each thread.
    uniform[value] = op.type == Type::none || op.code == Opcode::allocate ||
                     (ir::is_leaf(op.code) && op.code != Opcode::thread_id);
  }
  ir::walk(function, function.body, [&](Value value, const ir::Op& op) {
    if (op.code == Opcode::loop) uniform[op.body().counters[0]] = uniform[op.begin()] && uniform[op.step()];
    if (ir::is_arithmetic(op.code))
      uniform[value] = std::ranges::all_of(op.operands, [&](Value operand) { return uniform[operand]; });
  });
  return uniform;
}

}  // namespace

RegisterFile::RegisterFile(const Entry& entry, std::span<const Bits> arguments) {
  const ir::Function& function = entry.function;
  const std::vector<bool> uniform = uniform_values(function);
  const auto varying = static_cast<std::size_t>(std::ranges::count(uniform, false));
  words_ = std::make_unique_for_overwrite<Bits[]>(function.size() + varying * (entry.threads - 1));

  Bits* words = words_.get();
  for (Value value = 0; value < function.size(); ++value) {
    const ir::Op& op = function[value];
    values_.emplace_back(words, uniform[value]);
    if (op.code == Opcode::constant) *words = op.immediate;
    if (op.code == Opcode::argument) *words = wrap(op.type, arguments[op.immediate]);
    if (op.code == Opcode::thread_id) std::iota(words, words + entry.threads, Bits{0});
    if (op.code == Opcode::block_id) block_ids_.push_back(value);
    words += uniform[value] ? 1 : entry.threads;
  }
}

void RegisterFile::start_block(std::uint32_t block) {
  for (const Value value : block_ids_) values_[value][0] = block;
}

}  // namespace sublet::detail
