#include "transform/prove_checks.hpp"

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
    const Affine& index = symbols_.form(source[check].operands[0]);
    Prover prover(symbols_);
    prover.assume_reached(check);
    return prover.is_nonnegative(index) &&
           prover.is_nonnegative(symbols_.exact_form(source[check].operands[1]) - index + -1);
  }

  Value rewrite(Value value, const ir::Op& op) override {
    if (ir::is_view(op.code)) return ir::no_value;
    switch (op.code) {
      case Opcode::buffer: return b.emit({op.code, op.type, {}, op.immediate});
      case Opcode::array: {
        Value count = b.index(1);
        for (const Value extent : std::span(op.operands).subspan(1)) count = b.mul(count, map[extent]);
        return b.emit({op.code, op.type, {count}, op.immediate, op.site});
      }
      case Opcode::check:
        if (always_holds(value)) return b.boolean(true);
        return b.emit({op.code, op.type, mapped(op).operands, decisions++});
      case Opcode::report: {
        if (b.constant_of(map[op.operands[0]]) == 0) return ir::no_value;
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
      // What a launch test probes must survive, so even a branch that has become constant stays.
      case Opcode::branch: return copy_blocks(op, [] {});
      default: return copy(op);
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
