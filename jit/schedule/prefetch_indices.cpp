// A round of a gathering loop waits for memory twice: for an index, and then for what that points to. An
// assembler moves no load up across a branch, so where a round has one, it loads the next round's index here.
#include <map>
#include <set>

#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

/// Each takes a register throughout its loop.
constexpr std::size_t most_prefetched = 4;

class Prefetcher : public ir::Rewriter {
 public:
  explicit Prefetcher(const ir::Function& function) : Rewriter(function), written_(function.size()) {
    for (const ir::Op& op : function.ops) {
      if (ir::writes_memory(op.code)) written_[op.memory()] = true;
    }
  }

 private:
  bool is_stop(const ir::Op& op) const {
    if (op.code != Opcode::branch || source[op.condition()].code != Opcode::get) return false;
    return ir::Purpose::of(source[source[op.condition()].variable()]).is_stop;
  }

  /// A jump of the user's may be all that keeps the next round's load in bounds. A fault's never is.
  bool suits(const ir::Op& loop) const {
    if (loop.code != Opcode::loop || !loop.is_marked(ir::mark::written_by_user) ||
        loop.is_marked(ir::mark::rare) || source.constant(loop.step()) != 1)
      return false;
    bool branches = false;
    for (const Value value : loop.body().ops) {
      const ir::Op& op = source[value];
      branches |= op.code == Opcode::branch;
      if (!is_stop(op) && ir::jumps_out(source, {.ops = {value}})) return false;
    }
    return branches &&
           !ir::any_of(source, loop.body(), [](const ir::Op& op) { return ir::is_loop(op.code); });
  }

  /// The loads that every round makes, at places that only the counter decides, and that another load needs.
  std::vector<Value> find_indices(const ir::Op& loop) const {
    // For each value that the counter alone does not decide, the first such load that it comes from, if any.
    std::map<Value, Value> origins;
    std::set<Value> indices;
    const std::set<Value> certain(loop.body().ops.begin(), loop.body().ops.end());
    ir::walk(source, loop.body(), [&](Value value, const ir::Op& op) {
      bool foreseen = true;
      Value origin = ir::no_value;
      for (const Value operand : op.operands) {
        const auto found = origins.find(operand);
        if (found == origins.end()) continue;
        foreseen = false;
        if (origin == ir::no_value) origin = found->second;
      }
      if (op.code != Opcode::load) {
        if (!foreseen || !(ir::is_pure(op.code) || ir::is_leaf(op.code))) origins[value] = origin;
        return;
      }
      if (origin != ir::no_value) indices.insert(origin);
      const bool is_fixed = source[op.memory()].code == Opcode::buffer && !written_[op.memory()] &&
                            op.as<ir::Coherence>() == ir::Coherence::plain;
      origins[value] = foreseen && is_fixed && certain.contains(value) ? value : ir::no_value;
    });
    if (indices.size() > most_prefetched) return {};
    return {indices.begin(), indices.end()};
  }

  /// Makes `load` as the round `counter` would, if the loop has that round.
  Value load_for(Value load, Value counter) {
    std::set<Value> needed;
    for (std::vector work{load}; !work.empty();) {
      const Value next = work.back();
      work.pop_back();
      if (inside_.contains(next) && needed.insert(next).second)
        work.insert(work.end(), source[next].operands.begin(), source[next].operands.end());
    }
    const std::vector<Value> present = map;
    map[loop_->body().counters[0]] = counter;
    needed.erase(load);
    // Operands have lower numbers, so the set is in an order in which they can be emitted.
    for (const Value each : needed) map[each] = copy(source[each]);
    ir::Op early = mapped(source[load]);
    early.operand(ir::Role::enabled) = b.both(early.enabled(), b.lt(counter, map[loop_->end()]));
    map = present;
    return b.emit(std::move(early));
  }

  Value rewrite(Value value, const ir::Op& op) override {
    if (const auto found = variables_.find(value); found != variables_.end()) {
      const Value index = b.get(found->second);
      b.set(found->second, load_for(value, b.add(map[loop_->body().counters[0]], Imm{1})));
      return index;
    }
    if (suits(op)) {
      loop_ = &op;
      inside_ = {op.body().ops.begin(), op.body().ops.end()};
      for (const Value load : find_indices(op))
        variables_[load] = b.variable(load_for(load, map[op.begin()]));
    }
    return copy(op);
  }

  std::vector<bool> written_;
  const ir::Op* loop_ = nullptr;
  /// The operations of that loop's own block.
  std::set<Value> inside_;
  /// For each load, what holds the value that its next round will need.
  std::map<Value, Value> variables_;
};

}  // namespace

ir::Function prefetch_indices(ir::Function function) {
  return function.has(Opcode::loop) ? Prefetcher(function).run() : std::move(function);
}

}  // namespace sublet::detail
