#include <set>

#include "jit/model/independence.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {

ir::Function free_sums(const Nest& nest) {
  ir::Function function = nest.function;
  ir::walk(nest.function, nest.loop().body(), [&](ir::Value loop, const ir::Op& op) {
    const auto carried = op.code == Opcode::loop ? independent_rounds(nest, loop) : std::nullopt;
    if (!carried) return;
    std::set<ir::Value> sums;
    for (const Carried& each : *carried) {
      if (each.reduction == Reduction::sum) sums.insert(each.variables.value);
    }
    ir::walk(nest.function, op.body(), [&](ir::Value, const ir::Op& set) {
      if (set.code != Opcode::set || !sums.contains(set.variable())) return;
      ir::Op& sum = function.ops[set.value()];
      if (sum.code == Opcode::add && is_floating(sum.type))
        sum.immediate = static_cast<Bits>(ir::Grouping::free);
    });
  });
  return function;
}

}  // namespace sublet::detail
