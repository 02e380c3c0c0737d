#include "jit/lower/fuse.hpp"

#include <algorithm>
#include <map>
#include <sublet/error.hpp>

#include "analysis/borrows.hpp"
#include "ir/rewriter.hpp"
#include "ir/views.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// Each trial checks the whole kernel again, and a long body needs many registers.
constexpr std::size_t most_trials = 32;
constexpr std::size_t largest_body = 2000;

/// For each loop that others join, those others in order.
using Joins = std::map<Value, std::vector<Value>>;

class Fuser : public ir::Rewriter {
 public:
  Fuser(const ir::Function& function, const Joins& joins) : Rewriter(function), joins_(joins) {}

 private:
  // The joined loop stands where the last of its parts stood, behind all that lay between them.
  Value rewrite(Value value, const ir::Op& op) override {
    if (op.code != Opcode::parallel) return copy(op);
    const auto parts = std::ranges::find_if(
        joins_, [&](const auto& join) { return std::ranges::count(join.second, value) != 0; });
    if (parts == joins_.end()) return copy(op);
    if (value != parts->second.back()) return ir::no_value;

    ir::Op joined = mapped(source[parts->first]);
    joined.blocks.push_back(b.block([&] {
      std::vector<Value> counters(op.rank());
      for (Value& counter : counters) counter = b.counter(Type::i64);
      for (const Value part : parts->second) {
        const ir::Block& body = source[part].body();
        for (std::size_t axis = 0; axis < counters.size(); ++axis) map[body.counters[axis]] = counters[axis];
        rewrite_block(body);
      }
    }));
    return b.emit(std::move(joined));
  }

  const Joins& joins_;
};

/// Joining loops must not make a proof rest on more, nor a plain store atomic.
std::size_t count_premises(const Borrows& borrows) {
  std::size_t count = 0;
  for (const LoopBorrow& borrow : borrows.states) {
    count += borrow.agreeing.size();
    for (const ScanPremise& premise : borrow.premises.scans)
      count += 1 + (premise.needs_test ? 1 : 0) + (premise.covers_loop ? 1 + premise.spare_entries : 0);
  }
  return count;
}

class Planner {
 public:
  Planner(const Program& program, const ir::Function& function, const Borrows& borrows)
      : program_(program), function_(function), borrows_(borrows), symbols_(program, function) {}

  Joins plan() {
    visit(function_.body);
    return joins_;
  }

 private:
  void visit(const ir::Block& block) {
    Value first = ir::no_value;
    std::size_t size = 0;
    for (const Value value : block.ops) {
      const ir::Op& op = function_[value];
      if (op.code != Opcode::parallel) {
        for (const ir::Block& inner : op.blocks) visit(inner);
        const bool movable = ir::has_trait(op.code, ir::trait::leaf | ir::trait::pure | ir::trait::view) ||
                             op.code == Opcode::expect || op.code == Opcode::accumulator ||
                             op.code == Opcode::variable || op.code == Opcode::get ||
                             op.code == Opcode::foreign ||
                             (op.code == Opcode::array && op.is_marked(ir::unset_array));
        if (!movable) first = ir::no_value;
        continue;
      }
      const std::optional<std::size_t> own = size_if_joinable(op);
      if (own && first != ir::no_value && size + *own <= largest_body && try_join(first, value)) {
        size += *own;
      } else {
        first = own ? value : ir::no_value;
        size = own.value_or(0);
      }
    }
  }

  /// Output and atomics would change their order, and `unchecked` has waived the proof.
  std::optional<std::size_t> size_if_joinable(const ir::Op& loop) const {
    std::size_t size = 0;
    bool joinable = loop.as<LoopKind>() == LoopKind::items;
    ir::walk(function_, loop.body(), [&](Value, const ir::Op& op) {
      ++size;
      joinable &= op.code != Opcode::print && op.code != Opcode::update;
      if (!ir::is_view_access(op.code)) return;
      for (Value view = op.view(); ir::is_view(function_[view].code); view = function_[view].parent()) {
        joinable &= function_[view].code != Opcode::unchecked;
      }
    });
    return joinable ? std::optional(size) : std::nullopt;
  }

  /// Whether a launch would test the joined loop exactly as it tests the parts. A list would be tested over
  /// all the entries that any part reaches its buffer through.
  bool keeps_tests(Value first, Value next) const {
    if (!borrows_.tests.empty()) return false;
    std::vector<Value> parts = joins_.contains(first) ? joins_.at(first) : std::vector{first};
    parts.push_back(next);
    const auto is_part = [&](const LoopBorrow& borrow) {
      return std::ranges::count(parts, borrow.loop) != 0;
    };
    return std::ranges::none_of(borrows_.states, [&](const LoopBorrow& tested) {
      return tested.tests_lists && is_part(tested) &&
             std::ranges::any_of(borrows_.states, [&](const LoopBorrow& other) {
               return other.root == tested.root && other.loop != tested.loop && is_part(other);
             });
    });
  }

  bool try_join(Value first, Value next) {
    const auto number = [&](Value value) { return symbols_.number(value); };
    if (!std::ranges::equal(function_[first].operands, function_[next].operands, {}, number, number))
      return false;
    if (++trials_ > most_trials || !keeps_tests(first, next)) return false;

    Joins trial = joins_;
    trial.try_emplace(first, std::vector{first}).first->second.push_back(next);
    const ir::Function joined = Fuser(function_, trial).run();
    try {
      const Borrows borrows = check_borrows(program_, Symbols(program_, joined));
      if (!borrows.tests.empty() || count_premises(borrows) > count_premises(borrows_)) return false;
    } catch (const BorrowError&) {
      return false;
    }
    joins_ = std::move(trial);
    return true;
  }

  const Program& program_;
  const ir::Function& function_;
  const Borrows& borrows_;
  Symbols symbols_;
  Joins joins_;
  std::size_t trials_ = 0;
};

}  // namespace

std::optional<ir::Function> fuse_loops(const Program& program, const ir::Function& function,
                                       const Borrows& borrows) {
  const Joins joins = Planner(program, function, borrows).plan();
  if (joins.empty()) return std::nullopt;
  return Fuser(function, joins).run();
}

}  // namespace sublet::detail
