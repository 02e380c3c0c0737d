#include "trace/revisions.hpp"

#include "ir/rewriter.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class Chooser : public ir::Rewriter {
 public:
  Chooser(const ir::Function& traced, Form form)
      : Rewriter(traced), form_(form), only_current_(traced.size()) {
    // What only the current form needs must not stand in for a later operation of the original, and move it.
    for (Value value = 0; value < traced.size() && form == Form::original; ++value) {
      if (traced[value].code != Opcode::revised) continue;
      std::fill(only_current_.begin() + value - static_cast<Value>(traced[value].immediate),
                only_current_.begin() + value, true);
    }
  }

 private:
  Value rewrite(Value value, const ir::Op& op) override {
    if (op.code == Opcode::revised) return map[form_ == Form::original ? op.original() : op.current()];
    if (op.code == Opcode::mirror && form_ == Form::original) return map[op.parent()];
    if (only_current_[value] && !ir::is_leaf(op.code)) return ir::no_value;
    return copy_keeping_branches(op);
  }

  Form form_;
  std::vector<bool> only_current_;
};

}  // namespace

Value revise(ir::Builder& b, Value original, FunctionRef<Value()> current) {
  const Value first = b.function().size();
  const Value value = b.unshared(current);
  return b.emit({Opcode::revised, b.type(original), {original, value}, b.function().size() - first});
}

bool has_revisions(const ir::Function& traced) { return traced.has(Opcode::revised); }

ir::Function choose_form(const ir::Function& traced, Form form) { return Chooser(traced, form).run(); }

}  // namespace sublet::detail
