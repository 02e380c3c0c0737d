#include "jit/lower/equal_extents.hpp"

#include <algorithm>
#include <set>
#include <sublet/error.hpp>

#include "analysis/validate.hpp"
#include "ir/canonicalize.hpp"
#include "ir/hash.hpp"
#include "ir/rewriter.hpp"
#include "ir/views.hpp"
#include "jit/lower/fuse.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

bool is_parallel(const ir::Op& op) { return op.code == Opcode::parallel; }

void find_iterated(const ir::Function& function, const ir::Block& block, bool is_iterated,
                   std::vector<Value>& bounds) {
  for (const Value value : block.ops) {
    const ir::Op& op = function[value];
    if (is_parallel(op)) {
      if (is_iterated) bounds.insert(bounds.end(), op.operands.begin(), op.operands.end());
      continue;
    }
    for (const ir::Block& inner : op.blocks)
      find_iterated(function, inner, is_iterated || (ir::is_loop(op.code) && ir::jumps_out(function, inner)),
                    bounds);
  }
}

class Equalizer : public ir::Rewriter {
 public:
  Equalizer(const ir::Function& function, std::span<const Bits> extents, std::span<const Bits> equals)
      : Rewriter(function), extents_(extents), equals_(equals) {}

 private:
  Value rewrite(Value /*value*/, const ir::Op& op) override {
    const auto found = op.code == Opcode::extent ? std::ranges::find(extents_, op.immediate) : extents_.end();
    if (found == extents_.end()) return copy(op);
    return b.emit({Opcode::extent, op.type, {}, equals_[found - extents_.begin()]});
  }

  // A read of a scalar between two loops would keep them apart, so it goes ahead of the first.
  void rewrite_block(const ir::Block& block) override {
    std::vector<Value> ops = block.ops;
    auto loop = ops.end();
    for (auto next = ops.begin(); next != ops.end(); ++next) {
      const ir::Op& op = source[*next];
      if (ir::is_statement(op.code)) loop = is_parallel(op) ? next : ops.end();
      if (loop == ops.end() || !may_precede(op, source[*loop])) continue;
      // Its buffer may not have been named yet, and needs no operands.
      map[op.view()] = copy(source[op.view()]);
      loop = std::rotate(loop, next, next + 1);
    }
    Rewriter::rewrite_block({.ops = std::move(ops)});
  }

  bool may_precede(const ir::Op& op, const ir::Op& loop) const {
    if (op.code != Opcode::read) return false;
    const ir::Op& view = source[op.view()];
    return view.code == Opcode::buffer && view.operands.empty() &&
           !ir::any_of(source, loop.body(), [&](const ir::Op& access) {
             return ir::is_view_access(access.code) && ir::is_statement(access.code) &&
                    ir::root_of(source, access.view()) == op.view();
           });
  }

  std::span<const Bits> extents_, equals_;
};

std::size_t loops_after_fusion(const Program& program) {
  const std::optional<ir::Function> fused =
      fuse_loops(program, program.function, validate(program, program.function));
  return std::ranges::count_if((fused ? *fused : program.function).ops, is_parallel);
}

}  // namespace

std::vector<Bits> extents_of_iterated_loops(const ir::Function& function) {
  std::vector<Value> work;
  find_iterated(function, function.body, false, work);
  std::set<Value> seen;
  std::set<Bits> extents;
  while (!work.empty()) {
    const Value value = work.back();
    work.pop_back();
    if (!seen.insert(value).second) continue;
    const ir::Op& op = function[value];
    if (op.code == Opcode::extent) extents.insert(op.immediate);
    if (ir::is_pure(op.code)) work.insert(work.end(), op.operands.begin(), op.operands.end());
  }
  return {extents.begin(), extents.end()};
}

std::shared_ptr<const Program> assume_equal_extents(const Program& program, std::span<const Bits> extents,
                                                    std::span<const Bits> equals) {
  const auto result = std::make_shared<Program>();
  static_cast<Signature&>(*result) = program;
  result->math = program.math;
  result->sites = program.sites;
  result->foreign = program.foreign;
  result->function = canonicalize(Equalizer(program.function, extents, equals).run());
  try {
    if (loops_after_fusion(*result) >= loops_after_fusion(program)) return nullptr;
  } catch (const Error&) {
    return nullptr;  // The prover has lost its way, or what is now plain is the launch's to refuse.
  }
  Hasher hasher;
  ir::add_to(hasher.add(program.digest), result->function);
  result->digest = hasher.finish();
  return result;
}

}  // namespace sublet::detail
