#include <algorithm>

#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class Specializer : public ir::Rewriter {
 public:
  Specializer(const Setting& setting, const ir::Function& stage)
      : Rewriter(stage), setting_(setting), known_(setting.known) {
    merge_loads();
    b.set_hoisting(true);
  }

 private:
  bool is_kept(std::size_t decision) const {
    return known_.kept_checks.empty() || known_.kept_checks[decision];
  }

  Value rewrite(Value /*value*/, const ir::Op& op) override {
    if (op.code == Opcode::check) {
      if (!is_kept(op.immediate)) return b.boolean(true);
      const Value index = b.convert(Type::u64, map[op.index()]);
      return b.lt(index, b.convert(Type::u64, map[op.extent()]));
    }
    if (op.code == Opcode::report && !is_kept(Report::of(op).decision)) return ir::no_value;
    const auto extent = op.code == Opcode::argument ? setting_.known_extent(op.immediate) : std::nullopt;
    if (!extent) return copy(op);
    // Masking off bits that are 0 anyway lets the compiler see how rows are aligned.
    return *extent >= 0 ? b.constant(op.type, *extent) : b.both(copy(op), ir::Imm{*extent});
  }

  const Setting& setting_;
  const Specialization& known_;
};

}  // namespace

ir::Function specialize(const Setting& setting, const ir::Function& stage) {
  return Specializer(setting, stage).run();
}

}  // namespace sublet::detail
