#include "jit/schedule/staged_arrays.hpp"

#include <set>

namespace sublet::detail {

using ir::Value;

StagedArrays::StagedArrays(const Setting& setting, const ir::Function& function) {
  if (!setting.target.is_gpu()) return;
  std::set<Value> loaded;
  ir::walk(function, function[parallel_loop_of(function)].body(), [&](Value, const ir::Op& op) {
    if (op.code == Opcode::load && function[op.memory()].code == Opcode::buffer) loaded.insert(op.memory());
  });

  // With the private copies of atomic targets, this stays within what every GPU gives a block.
  std::int64_t room = std::int64_t{16} * 1024;
  for (const Value buffer : loaded) {
    const std::size_t index = function[buffer].immediate;
    if (index >= setting.plan.inputs.size()) continue;
    const Parameter& parameter = setting.plan.program.parameters[index];
    const Interval elements = setting.elements_of(index);
    const auto count =
        static_cast<std::int64_t>(elements.is_point() ? std::min<Wide>(elements.low, INT32_MAX) : 0);
    const std::int64_t bytes = count * size_of(parameter.element.type);
    if (parameter.kind != ParameterKind::in || parameter.rank == 0 || bytes == 0 || bytes > room) continue;
    room -= bytes;
    buffers_.push_back({buffer, parameter.element.type, count});
  }
}

void StagedArrays::stage(ir::Builder& b, Cooperation& team, std::span<Value> map) const {
  for (const Staged& staged : buffers_) {
    const Value array = team.shared_array(staged.type, staged.elements);
    const Value first = b.convert(Type::i64, team.thread()), end = b.index(staged.elements);
    b.loop(first, end, b.index(team.threads()),
           [&](Value k) { b.store(array, k, b.load(staged.type, map[staged.buffer], k)); });
    map[staged.buffer] = array;
  }
  if (!empty()) team.barrier();
}

}  // namespace sublet::detail
