#include "ir/canonicalize.hpp"

#include <algorithm>

#include "ir/rewriter.hpp"

namespace sublet::detail {
namespace {

using namespace ir;

/// A statement that matters only if its first operand is read.
bool only_feeds(const Op& op) { return op.code == Opcode::set || op.code == Opcode::feed; }

std::vector<bool> find_live(const Function& function) {
  // What becomes live with each value, beside its operands.
  std::vector<std::vector<Value>> follows(function.size());
  std::vector<Value> work;
  walk(function, function.body, [&](Value value, const Op& op) {
    for (const Block& block : op.blocks) {
      for (const Value inner : block.ops) {
        if (is_statement(function[inner].code)) follows[inner].push_back(value);
      }
    }
    if (only_feeds(op)) {
      follows[op.first()].push_back(value);
    } else if (is_statement(op.code) && (op.blocks.empty() || op.code == Opcode::repeat)) {
      work.push_back(value);
    }
  });

  std::vector<bool> live(function.size());
  while (!work.empty()) {
    const Value value = work.back();
    work.pop_back();
    if (live[value]) continue;
    live[value] = true;
    work.insert(work.end(), function[value].operands.begin(), function[value].operands.end());
    work.insert(work.end(), follows[value].begin(), follows[value].end());
  }
  return live;
}

/// Numbers the live values in the order in which the statements need them, operands first.
std::vector<Value> rank_by_use(const Function& function, const std::vector<bool>& live) {
  std::vector<Value> rank(function.size(), no_value);
  Value next = 0;
  std::vector<std::pair<Value, std::size_t>> stack;
  walk(function, function.body, [&](Value statement, const Op& op) {
    if (live[statement] && is_statement(op.code)) stack.emplace_back(statement, 0);
    while (!stack.empty()) {
      auto& [value, visited] = stack.back();
      if (visited == function[value].operands.size()) {
        rank[value] = next++;
        stack.pop_back();
      } else if (const Value operand = function[value].operands[visited++]; rank[operand] == no_value) {
        stack.emplace_back(operand, 0);
      }
    }
  });
  return rank;
}

class Canonicalizer : public Rewriter {
 public:
  explicit Canonicalizer(const Function& function)
      : Rewriter(function), live_(find_live(function)), rank_(rank_by_use(function, live_)) {}

 private:
  void rewrite_block(const Block& block) override {
    std::vector<Value> pending;
    for (const Value value : block.ops) {
      if (!live_[value] || is_leaf(source[value].code)) continue;
      if (!is_statement(source[value].code)) {
        pending.push_back(value);
        continue;
      }
      std::ranges::sort(pending, {}, [&](Value each) { return rank_[each]; });
      pending.push_back(value);
      for (const Value each : pending) place(each);
      pending.clear();
    }
  }

  /// Leaves are placed at their first use, wherever they were made.
  void place(Value value) {
    for (const Value operand : source[value].operands) {
      if (map[operand] == no_value) place(operand);
    }
    const Op& op = source[value];
    map[value] = is_idle_scan(op) ? copy_as_items(op) : copy(op);
  }

  /// A loop that was joined with a scan may outlive all uses of the sums.
  bool is_idle_scan(const Op& op) const {
    return op.code == Opcode::parallel && op.as<LoopKind>() == LoopKind::scan &&
           std::ranges::none_of(
               op.body().ops, [&](Value each) { return live_[each] && source[each].code == Opcode::prefix; });
  }
  Value copy_as_items(Op scan) {
    scan.immediate = (scan.immediate & ~Bits{0xff}) | static_cast<Bits>(LoopKind::items);
    return copy(scan);
  }

  std::vector<bool> live_;
  std::vector<Value> rank_;
};

}  // namespace

Function canonicalize(const Function& function) { return Canonicalizer(function).run(); }

}  // namespace sublet::detail
