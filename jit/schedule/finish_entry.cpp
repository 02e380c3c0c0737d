#include <algorithm>
#include <map>
#include <set>
#include <sublet/error.hpp>

#include "ir/canonicalize.hpp"
#include "ir/matrix_instructions.hpp"
#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// Replaces by an argument each value that is the same for all threads and takes a division to compute.
class SetupExtractor : public ir::Rewriter {
 public:
  SetupExtractor(const ir::Function& function, Entry& entry, std::size_t& register_count)
      : Rewriter(function), entry_(entry), register_count_(register_count), for_host_(function.size()) {
    const std::vector<bool> uniform = find_uniform(function);
    std::vector<bool> costly(function.size());
    for (Value value = 0; value < function.size(); ++value) {
      const ir::Op& op = function[value];
      costly[value] = op.code == Opcode::div || op.code == Opcode::rem || op.code == Opcode::leading_zeros ||
                      std::ranges::any_of(op.operands, [&](Value v) { return costly[v]; });
      // A widening stays in the kernel, where it tells the compiler that the upper half is known.
      const bool widens = op.code == Opcode::convert && size_of(op.type) > size_of(function.input_type(op));
      for_host_[value] = uniform[value] && costly[value] && !widens;
    }
    for (const ir::Op& op : function.ops) {
      if (op.code == Opcode::grid) blocks_ = op.count();
    }
    if (function.has(Opcode::tensor_map) && count_new_arguments() > most_beside_tensors)
      for_host_.assign(function.size(), false);
  }

  /// The arguments of the result name registers.
  ir::Function extract() {
    ir::Function function = canonicalize(run());
    entry_.blocks = compute(blocks_);
    for (ir::Op& op : function.ops) {
      if (op.code == Opcode::argument && op.immediate >= first_pending)
        op.immediate = compute(static_cast<Value>(op.immediate - first_pending));
    }
    return function;
  }

 private:
  /// Until it is known to be needed, a host value is an argument with its number past this.
  static constexpr Bits first_pending = Bits{1} << 32;

  /// Tensor maps cannot go through the table, so the slots must leave them room among the parameters.
  static constexpr std::size_t most_beside_tensors = 64;

  std::size_t count_new_arguments() const {
    std::set<Value> wanted;
    for (Value value = 0; value < source.size(); ++value) {
      for (const Value operand : source[value].operands) {
        if (!for_host_[value] && for_host_[operand]) wanted.insert(operand);
      }
    }
    return wanted.size();
  }

  Value rewrite(Value value, const ir::Op& op) override {
    if (op.code == Opcode::grid) return ir::no_value;
    if (op.code != Opcode::tensor_map) return for_host_[value] ? from_host(value) : copy(op);
    ir::Op tensor = mapped(op);
    for (std::size_t k = 1; k < op.operands.size(); ++k) tensor.operands[k] = from_host(op.operands[k]);
    return b.emit(std::move(tensor));
  }
  Value from_host(Value value) {
    return b.emit({Opcode::argument, source[value].type, {}, first_pending + value});
  }

  /// Appends to the entry's setup what a value needs that is not there yet.
  Register compute(Value wanted) {
    std::vector<Value> work{wanted};
    std::map<Value, Register> added;
    while (!work.empty()) {
      const Value value = work.back();
      work.pop_back();
      const ir::Op& op = source[value];
      if (op.code == Opcode::argument) registers_.emplace(value, op.immediate);
      if (registers_.contains(value)) continue;
      added[value] = registers_[value] = static_cast<Register>(register_count_++);
      work.insert(work.end(), op.operands.begin(), op.operands.end());
    }
    for (const auto& [value, result] : added) {
      entry_.setup.push_back(instruction_for(source, source[value], result,
                                             [&](Value operand) { return registers_.at(operand); }));
    }
    return registers_.at(wanted);
  }

  Entry& entry_;
  std::size_t& register_count_;
  std::vector<bool> for_host_;
  Value blocks_ = ir::no_value;
  std::map<Value, Register> registers_;
};

unsigned alignment_of(const Plan& plan, const Memory& memory, const Specialization& specialization) {
  if (memory.source == Memory::Source::array) return 16;
  if (memory.source != Memory::Source::parameter) return 8;
  const Parameter& parameter = plan.program.parameters[memory.index];
  return specialization.aligned && parameter.rank > 0 ? 16 : std::max(1U, size_of(parameter.element.type));
}

/// Swizzled arrays must start on a whole period. Their sizes are multiples of it, so those come first.
void place_shared_arrays(Entry& entry) {
  for (const bool whole_periods : {true, false}) {
    for (ir::Op& op : entry.function.ops) {
      if (op.code != Opcode::allocate || op.as<Space>() != Space::shared) continue;
      const Bits bytes = (entry.function[op.count()].immediate * size_of(op.type) + 15) / 16 * 16;
      if ((bytes % ir::swizzle_period == 0) != whole_periods) continue;
      op.immediate |= entry.shared_bytes << 8;
      entry.shared_bytes += bytes;
    }
  }
}

void list_tensors(Entry& entry) {
  for (ir::Op& op : entry.function.ops) {
    if (op.code != Opcode::tensor_map) continue;
    ir::Box box = ir::Box::of(op);
    box.number = entry.tensors.size();
    op.immediate = box.immediate();
    TensorMap tensor{entry.function[op.memory()].immediate, static_cast<unsigned>(box.element_bytes),
                     box.rounds_to_tf32};
    const auto slot = [&](std::size_t k) {
      return entry.memories.size() + entry.function[op.repeated()[k]].immediate;
    };
    for (std::size_t axis = 0; 2 * axis < op.repeated().size(); ++axis) {
      const Bits length = axis == 0 ? box.width / box.element_bytes : axis == box.axis ? box.height : 1;
      tensor.axes.push_back({slot(2 * axis), slot(2 * axis + 1), static_cast<unsigned>(length)});
    }
    entry.tensors.push_back(std::move(tensor));
  }
  if (!entry.tensors.empty() &&
      entry.slots() + entry.tensors.size() * TensorMap::bytes / sizeof(Bits) > direct_slots)
    throw CompileError(
        "CompileError: internal error: tensor maps do not fit among the parameters; please report it");
}

}  // namespace

Entry finish_entry(const Plan& plan, const ir::Function& function, const Specialization& specialization,
                   std::size_t& register_count) {
  Entry entry;
  entry.function = SetupExtractor(function, entry, register_count).extract();

  for (ir::Op& op : entry.function.ops) {
    if (op.code == Opcode::argument) {
      entry.arguments.push_back({static_cast<Register>(op.immediate), op.type});
      op.immediate = entry.arguments.size() - 1;
    } else if (op.code == Opcode::buffer) {
      Memory& memory = entry.memories.emplace_back(plan.memories[op.immediate]);
      memory.alignment = alignment_of(plan, memory, specialization);
      memory.is_input = memory.source == Memory::Source::parameter &&
                        plan.program.parameters[memory.index].kind == ParameterKind::in;
      op.immediate = entry.memories.size() - 1;
    } else if (ir::writes_memory(op.code)) {
      const ir::Op& target = entry.function[op.memory()];
      if (target.code == Opcode::buffer) entry.memories[target.immediate].written = true;
    }
  }
  place_shared_arrays(entry);
  list_tensors(entry);
  return entry;
}

}  // namespace sublet::detail
