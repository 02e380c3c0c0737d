#include "jit/lower/prove_checks.hpp"

#include <algorithm>

#include "analysis/prover.hpp"
#include "ir/rewriter.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class CheckProver : public ir::Rewriter {
 public:
  CheckProver(const Program& program, const ir::Function& function)
      : Rewriter(function), symbols_(program, function) {}

  std::size_t decisions = 0;

 private:
  bool always_holds(Value check) const {
    const Affine& index = symbols_.form(source[check].index());
    Prover prover(symbols_);
    prover.assume_reached(check);
    return prover.is_nonnegative(index) &&
           prover.is_nonnegative(symbols_.exact_form(source[check].extent()) - index + -1);
  }

  Value rewrite(Value value, const ir::Op& op) override {
    switch (op.code) {
      case Opcode::check:
        if (always_holds(value)) return b.boolean(true);
        return b.emit({op.code, op.type, mapped(op).operands, decisions++});
      case Opcode::report: {
        if (b.constant_of(map[op.failed()]) == 0) return ir::no_value;
        Report report = Report::of(op);
        if (!report.on_host) report.decision = decisions++;
        return b.emit({op.code, op.type, mapped(op).operands, report.immediate()});
      }
      case Opcode::loop:
      case Opcode::parallel: {
        ir::Op marked = op;
        const auto is_known = [&](Value bound) { return symbols_.origin(bound) <= Origin::counters; };
        if (std::ranges::all_of(op.operands, is_known)) marked.immediate |= ir::mark::bounded;
        return copy(marked);
      }
      default: return copy_keeping_branches(op);
    }
  }

  Symbols symbols_;
};

}  // namespace

void prove_checks(const Program& program, Lowered& lowered) {
  CheckProver prover(program, lowered.function);
  lowered.apply(prover);
  lowered.decisions = prover.decisions;
}

}  // namespace sublet::detail
