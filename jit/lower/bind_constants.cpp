#include "jit/lower/bind_constants.hpp"

#include "ir/canonicalize.hpp"
#include "ir/rewriter.hpp"
#include "ir/views.hpp"

namespace sublet::detail {
namespace {

class Binder : public ir::Rewriter {
 public:
  Binder(const Program& program, std::span<const Bits> constants) : Rewriter(program.function) {
    auto next = constants.begin();
    for (const Parameter& parameter : program.parameters) {
      values_.push_back(parameter.kind == ParameterKind::constant ? std::optional(*next++) : std::nullopt);
    }
  }

 private:
  ir::Value rewrite(ir::Value /*value*/, const ir::Op& op) override {
    const auto bits = op.code == Opcode::parameter ? values_[ir::low_half(op.immediate)] : std::nullopt;
    return bits ? b.emit({Opcode::constant, op.type, {}, *bits}) : copy(op);
  }

  std::vector<std::optional<Bits>> values_;
};

}  // namespace

ir::Function bind_constants(const Program& program, std::span<const Bits> constants) {
  return constants.empty() ? program.function : canonicalize(Binder(program, constants).run());
}

}  // namespace sublet::detail
