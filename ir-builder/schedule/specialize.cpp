#include <algorithm>

#include "ir/rewriter.hpp"
#include "schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class Specializer : public ir::Rewriter {
 public:
  Specializer(const Plan::Parts& parts, const ir::Function& stage, const Specialization& specialization)
      : Rewriter(stage), extents_(parts.survey.extents), known_(specialization) {
    b.start_hoisting();
  }

 private:
  bool is_kept(std::size_t decision) const {
    return known_.kept_checks.empty() || known_.kept_checks[decision];
  }

  Value rewrite(Value /*value*/, const ir::Op& op) override {
    if (op.code == Opcode::check) {
      if (!is_kept(op.immediate)) return b.boolean(true);
      const Value index = b.convert(Type::u64, map[op.operands[0]]);
      return b.lt(index, b.convert(Type::u64, map[op.operands[1]]));
    }
    if (op.code == Opcode::report && !is_kept(Report::of(op).decision)) return ir::no_value;
    if (op.code == Opcode::argument && !known_.extents.empty()) {
      if (const auto place = std::ranges::find(extents_, op.immediate); place != extents_.end()) {
        const std::int64_t extent = known_.extents[static_cast<std::size_t>(place - extents_.begin())];
        // Masking off bits that are 0 anyway lets the compiler see how rows are aligned.
        return extent >= 0 ? b.index(extent) : b.both(copy(op), ir::Imm{extent});
      }
    }
    return copy(op);
  }

  std::span<const Register> extents_;
  const Specialization& known_;
};

}  // namespace

ir::Function specialize(const Plan::Parts& parts, const ir::Function& stage,
                        const Specialization& specialization) {
  return Specializer(parts, stage, specialization).run();
}

}  // namespace sublet::detail
