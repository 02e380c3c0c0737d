#include <algorithm>

#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class Specializer : public ir::Rewriter {
 public:
  Specializer(const Plan& plan, const ir::Function& stage, const Specialization& specialization)
      : Rewriter(stage), plan_(plan), known_(specialization) {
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
    const auto extent =
        op.code == Opcode::argument ? known_extent(plan_, known_, op.immediate) : std::nullopt;
    if (!extent) return copy(op);
    // Masking off bits that are 0 anyway lets the compiler see how rows are aligned.
    return *extent >= 0 ? b.index(*extent) : b.both(copy(op), ir::Imm{*extent});
  }

  const Plan& plan_;
  const Specialization& known_;
};

}  // namespace

std::optional<std::int64_t> known_extent(const Plan& plan, const Specialization& specialization,
                                         std::size_t source) {
  const auto place = std::ranges::lower_bound(plan.queries.extents, source);
  if (specialization.extents.empty() || place == plan.queries.extents.end() || *place != source)
    return std::nullopt;
  return specialization.extents[static_cast<std::size_t>(place - plan.queries.extents.begin())];
}

ir::Function specialize(const Plan& plan, const ir::Function& stage, const Specialization& specialization) {
  return Specializer(plan, stage, specialization).run();
}

}  // namespace sublet::detail
