#include "jit/plan/steer_on_device.hpp"

#include <algorithm>
#include <set>

#include "ir/verifier.hpp"
#include "jit/plan/placement.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;
using Ops = std::span<const Value>;

bool is_parallel(const ir::Op& op) { return op.code == Opcode::parallel; }
bool is_read(const ir::Op& op) { return op.code == Opcode::load || op.code == Opcode::get; }

/// The values that some operations use, themselves or in their blocks.
std::set<Value> used_by(const ir::Function& function, Ops ops) {
  std::set<Value> used;
  ir::walk(function, {.ops = {ops.begin(), ops.end()}},
           [&](Value, const ir::Op& op) { used.insert(op.operands.begin(), op.operands.end()); });
  return used;
}

class FlagMaker : public ir::Rewriter {
 public:
  FlagMaker(const ir::Function& function, const Placement& placement)
      : Rewriter(function), placement_(placement) {}

  /// The operations of the result that have one of the two forms.
  std::set<Value> flagged;

 private:
  /// The variables of the steered loop that jumps now belong to. They are one, unless it has a `continue`.
  struct Flags {
    Value loop_goes_on = ir::no_value, round_goes_on = ir::no_value;
  };

  Value rewrite(Value value, const ir::Op& op) override {
    if (!ir::is_loop(op.code) && op.code != Opcode::branch) return copy(op);
    if (op.code == Opcode::branch) {
      if (!placement_.is_steered(value) || !holds_parallel({&value, 1})) return copy_keeping_branches(op);
      const Value condition = map[op.condition()];
      when_flagged(condition, op.blocks[0].ops);
      when_flagged(b.negate(condition), op.blocks[1].ops);
      return ir::no_value;
    }
    const Flags outer = std::exchange(flags_, {});
    if (!placement_.is_steered(value)) {
      copy(op);
    } else if (op.code == Opcode::loop) {
      emit_counted(op);
    } else {
      emit_repeat(op);
    }
    flags_ = outer;
    return ir::no_value;
  }

  void rewrite_block(const ir::Block& block) override { emit_all(block.ops); }

  /// In a steered loop a jump clears flags, and what it would skip runs only if they are still set.
  void emit_all(Ops ops) {
    for (std::size_t k = 0; k < ops.size(); ++k) {
      const ir::Op& op = source[ops[k]];
      if (flags_.loop_goes_on == ir::no_value || !ir::jumps_out(source, {.ops = {ops[k]}})) {
        map[ops[k]] = rewrite(ops[k], op);
        continue;
      }
      if (ir::is_jump(op.code)) {
        b.set(flags_.round_goes_on, b.boolean(false));
        if (op.code == Opcode::break_) b.set(flags_.loop_goes_on, b.boolean(false));
        return;
      }
      if (is_plain_exit(op) && flags_.round_goes_on == flags_.loop_goes_on) {
        b.set(flags_.loop_goes_on, stays(op));
      } else {
        rewrite(ops[k], op);
      }
      return when_flagged(b.get(flags_.round_goes_on), ops.subspan(k + 1));
    }
  }

  bool holds_parallel(Ops ops) const {
    return ir::any_of(source, {.ops = {ops.begin(), ops.end()}}, is_parallel);
  }

  void when_flagged(Value condition, Ops ops) {
    if (ops.empty()) return;
    if (!holds_parallel(ops)) return b.when(condition, [&] { emit_all(ops); });
    b.when(b.get(b.variable(condition)), [&] { emit_all(ops); });
    flagged.insert(b.last());
  }

  /// Whether a branch does nothing but leave the loop, in one of its arms.
  bool is_plain_exit(const ir::Op& op) const {
    if (op.code != Opcode::branch || op.blocks[0].ops.size() + op.blocks[1].ops.size() != 1) return false;
    return source[op.blocks[op.blocks[0].ops.empty() ? 1 : 0].ops.front()].code == Opcode::break_;
  }
  Value stays(const ir::Op& exit) {
    const Value condition = map[exit.condition()];
    return exit.blocks[0].ops.empty() ? condition : b.negate(condition);
  }

  bool has_continue(const ir::Block& block) const {
    return std::ranges::any_of(block.ops, [&](Value value) {
      const ir::Op& op = source[value];
      return op.code == Opcode::continue_ ||
             (op.code == Opcode::branch && (has_continue(op.blocks[0]) || has_continue(op.blocks[1])));
    });
  }

  /// After a round that has not left the loop, `goes_on` emits what decides on another.
  void emit_loop(Value starts, FunctionRef<void()> begin_round, Ops body, FunctionRef<Value()> goes_on) {
    const ir::Block block{.ops = {body.begin(), body.end()}};
    const Value flag = b.variable(starts);
    const auto round = [&] {
      begin_round();
      flags_ = {flag, has_continue(block) ? b.variable(b.boolean(true)) : flag};
      emit_all(body);
      b.when(ir::jumps_out(source, block) ? b.get(flag) : b.boolean(true), [&] { b.set(flag, goes_on()); });
    };
    ir::Op loop{Opcode::repeat};
    loop.blocks.push_back(b.block([&] {
      b.when(b.get(flag), round, [&] { b.statement(Opcode::break_); });
      flagged.insert(b.last());
    }));
    flagged.insert(b.emit(std::move(loop)));
  }

  void emit_counted(const ir::Op& loop) {
    const ir::Op bounded = mapped(loop);
    const Value counter = loop.body().counters[0];
    const Value rounds = b.any_trip_count(bounded.begin(), bounded.end(), bounded.step());
    const Value done = b.variable(b.index(0));
    emit_loop(
        b.lt(b.index(0), rounds),
        [&] { map[counter] = b.add(bounded.begin(), b.mul(b.get(done), bounded.step())); }, loop.body().ops,
        [&] {
          const Value next = b.add(b.get(done), Imm{1});
          b.set(done, next);
          return b.lt(next, rounds);
        });
  }

  /// A loop that begins with its test is rotated, so that the test shares a stage with the end of the round.
  void emit_repeat(const ir::Op& loop) {
    const Ops body = loop.body().ops;
    const auto exit = std::ranges::find_if(body, [&](Value value) {
      const ir::Op& op = source[value];
      return !ir::is_pure(op.code) && !is_read(op) && op.code != Opcode::report;
    });
    if (exit == body.end() || !is_plain_exit(source[*exit]))
      return emit_loop(b.boolean(true), [] {}, body, [&] { return b.boolean(true); });

    const Ops test(body.begin(), exit), rest(exit + 1, body.end());
    const auto passes = [&] {
      emit_all(test);
      return stays(source[*exit]);
    };
    emit_loop(passes(), [&] { emit_all(needed_of(test, rest)); }, rest, passes);
  }

  /// Those of `ops` whose values `users` need.
  std::vector<Value> needed_of(Ops ops, Ops users) const {
    std::set<Value> used = used_by(source, users);
    std::vector<Value> needed;
    for (auto value = ops.rbegin(); value != ops.rend(); ++value) {
      if (!used.contains(*value)) continue;
      used.insert(source[*value].operands.begin(), source[*value].operands.end());
      needed.insert(needed.begin(), *value);
    }
    return needed;
  }

  const Placement& placement_;
  Flags flags_;
};

/// Reads between two parallel loops would take a stage of their own. This moves them past the loops that
/// neither need them nor change what they read, to where there is serial code already.
class ReadSinker : public ir::Rewriter {
 public:
  ReadSinker(const ir::Function& function, const Placement& placement)
      : Rewriter(function), placement_(placement) {}

 private:
  Value rewrite(Value /*value*/, const ir::Op& op) override { return copy_keeping_branches(op); }

  void rewrite_block(const ir::Block& block) override {
    std::vector<Value> held;
    bool has_stage = false;
    for (const Value value : block.ops) {
      const ir::Op& op = source[value];
      const bool on_device = placement_.is_on_device(value);
      const bool is_free = ir::is_leaf(op.code) || op.code == Opcode::accumulator ||
                           (!on_device && !ir::is_control(op.code) && op.code != Opcode::set);
      if (!is_free && !has_stage && placement_.is_top_level(value) && (is_read(op) || ir::is_pure(op.code))) {
        held.push_back(value);
        continue;
      }
      if (!is_free && !(is_parallel(op) && may_pass(held, value))) release(held);
      map[value] = rewrite(value, op);
      if (!is_free) has_stage = !ir::is_control(op.code);
    }
    release(held);
  }

  bool may_pass(Ops held, Value loop) const {
    const std::set<Value> used = used_by(source, {&loop, 1});
    return std::ranges::none_of(held, [&](Value value) {
      const ir::Op& op = source[value];
      return used.contains(value) ||
             (op.code == Opcode::load && ir::any_of(source, source[loop].body(), [&](const ir::Op& other) {
                return ir::writes_memory(other.code) && other.memory() == op.memory();
              }));
    });
  }

  void release(std::vector<Value>& held) {
    for (const Value value : std::exchange(held, {})) map[value] = copy(source[value]);
  }

  const Placement& placement_;
};

}  // namespace

std::optional<Lowered> steer_on_device(const Program& program, const Symbols& symbols,
                                       std::span<const PendingTest> tests) {
  const ir::Function& function = symbols.function();
  const auto is_around_parallel = [&](Value value) {
    return !is_parallel(function[value]) &&
           std::ranges::any_of(function[value].blocks, [&](const ir::Block& block) {
             return ir::any_of(function, block, is_parallel);
           });
  };
  if (std::ranges::none_of(function.body.ops, is_around_parallel) || !Placement(symbols, tests).fetches())
    return std::nullopt;
  const Placement wanted(symbols, tests, Steering::device);
  if (wanted.fetches()) return std::nullopt;

  Lowered result;
  result.tests.assign(tests.begin(), tests.end());
  FlagMaker maker(function, wanted);
  result.apply(maker);

  // Folding may have changed what depends on the device.
  const Symbols flagged_symbols(program, result.function);
  const Placement placement(flagged_symbols, result.tests, Steering::device);
  if (placement.fetches()) return std::nullopt;
  for (Value value = 0; value < result.function.size(); ++value) {
    if (placement.is_steered(value) != maker.flagged.contains(value)) return std::nullopt;
  }
  ReadSinker sinker(result.function, placement);
  result.apply(sinker);
  ir::verify(result.function, ir::Level::nest);
  return result;
}

}  // namespace sublet::detail
