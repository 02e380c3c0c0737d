#include "jit/lower/bind_constants.hpp"

#include "ir/canonicalize.hpp"
#include "ir/rewriter.hpp"
#include "ir/views.hpp"

namespace sublet::detail {
namespace {

class Binder : public ir::Rewriter {
 public:
  Binder(const Program& program, std::span<const Bits> constants, TargetInfo::Kind kind)
      : Rewriter(program.function), kind_(kind) {
    auto next = constants.begin();
    for (const Parameter& parameter : program.parameters) {
      values_.push_back(parameter.kind == ParameterKind::constant ? std::optional(*next++) : std::nullopt);
    }
  }

 private:
  ir::Value rewrite(ir::Value /*value*/, const ir::Op& op) override {
    if (op.code == Opcode::on_gpu) return b.boolean(kind_ == TargetInfo::Kind::gpu);
    const auto bits = op.code == Opcode::parameter ? values_[ir::low_half(op.immediate)] : std::nullopt;
    return bits ? b.emit({Opcode::constant, op.type, {}, *bits}) : copy(op);
  }

  TargetInfo::Kind kind_;
  std::vector<std::optional<Bits>> values_;
};

}  // namespace

ir::Function bind_constants(const Program& program, std::span<const Bits> constants, TargetInfo::Kind kind) {
  if (constants.empty() && !program.function.has(Opcode::on_gpu)) return program.function;
  return canonicalize(Binder(program, constants, kind).run());
}

}  // namespace sublet::detail
