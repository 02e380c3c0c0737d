// Accesses whose offsets differ by a constant end up with one base address and immediate displacements.
// That merges equal loads of jammed items, and lets the compiler join neighbours into 16-byte accesses.
//
// Addition and multiplication commute with truncation, so in a narrow variant, where every offset that is
// used is below 2^30, the variable part can be computed in 32 bits whatever its terms do on the way.
#include "analysis/affine.hpp"
#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

constexpr Wide largest_displacement = Wide{1} << 29;
/// Products of products are followed only so deep.
constexpr int deepest_product = 8;

class AddressRewriter : public ir::Rewriter {
 public:
  AddressRewriter(const Setting& setting, const ir::Function& function)
      : Rewriter(function),
        gpu_(setting.target.is_gpu()),
        narrow_(gpu_ && setting.known.narrow),
        forms_(affine_forms(function)) {
    merge_loads();
  }

 private:
  /// Earlier atoms first, so that what an inner loop does not change is a common prefix.
  Value emit_terms(const Affine& form, Type type, int depth) {
    Value sum = b.constant(type, 0);
    for (const auto& [atom, factor] : form.terms) {
      const ir::Op& op = source[static_cast<Value>(atom)];
      Value term = ir::no_value;
      if (op.code == Opcode::mul && depth < deepest_product) {
        const Value left = emit_form(forms_[op.lhs()], type, depth + 1);
        term = b.mul(left, emit_form(forms_[op.rhs()], type, depth + 1));
      } else {
        term = b.convert(type, map[atom]);
      }
      sum = b.add(sum, b.mul(term, Imm{static_cast<std::int64_t>(factor)}));
    }
    return sum;
  }
  Value emit_form(const Affine& form, Type type, int depth) {
    return b.add(emit_terms(form, type, depth), Imm{static_cast<std::int64_t>(form.constant)});
  }

  Value emit_offset(const ir::Op& access) {
    const Affine& form = forms_[access.offset()];
    const Type type =
        narrow_ || (gpu_ && source[access.memory()].code == Opcode::allocate) ? Type::i32 : Type::i64;
    if (form.constant < -largest_displacement || form.constant > largest_displacement)
      return b.convert(Type::i64, emit_form(form, type, 0));
    return b.add(b.convert(Type::i64, emit_terms(form, type, 0)),
                 Imm{static_cast<std::int64_t>(form.constant)});
  }

  Value rewrite(Value /*value*/, const ir::Op& op) override {
    if (ir::is_memory_access(op.code)) {
      ir::Op access = mapped(op);
      access.operand(ir::Role::offset) = emit_offset(op);
      return b.emit(std::move(access));
    }
    if (op.code != Opcode::loop) return copy(op);

    const Type type = narrow_ && op.is_marked(ir::mark::bounded) ? Type::i32 : Type::i64;
    ir::Op loop = mapped(op);
    for (Value& bound : loop.operands) bound = b.convert(type, bound);
    b.loop(
        loop.begin(), loop.end(), loop.step(),
        [&](Value counter) {
          map[op.body().counters[0]] = b.convert(Type::i64, counter);
          rewrite_block(op.blocks[0]);
        },
        op.as<ir::Rounds>());
    return ir::no_value;
  }

  bool gpu_, narrow_;
  std::vector<Affine> forms_;
};

}  // namespace

ir::Function canonicalize_addresses(const Setting& setting, const ir::Function& function) {
  return AddressRewriter(setting, function).run();
}

}  // namespace sublet::detail
