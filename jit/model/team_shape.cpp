#include "jit/model/team_shape.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace sublet::detail {
namespace {

using ir::Value;
using Role = TeamShape::Role;

/// A loop that fills a subgroup is shared in preference to the loop around it. One of a few rounds is not
/// worth the exchange of its results.
constexpr double filling_rounds = 32;
constexpr Wide few_rounds = 4;
/// No thread can leave a loop on the spine early, so a nest that an item would skip or stop in must end soon.
constexpr double most_skipped_rounds = 1 << 12, most_rounds_after_fault = 1 << 20;
/// A fault stops only the thread that meets it, and the others would never finish more rounds than this.
constexpr Wide most_shared_rounds = Wide{1} << 40;

class ShapeFinder {
 public:
  explicit ShapeFinder(const Nest& given) : nest(given), needed_(given.function.size()) {}

  std::optional<TeamShape> find() {
    if (longest_shared(nest.loop().body(), Paths::same) == 0) return std::nullopt;
    lay_spine(nest.loop().body(), Paths::same);
    find_needed();
    for (const Value statement : spine_) {
      if (!assign_role(statement)) return std::nullopt;
    }
    std::vector<Touch> pending;
    place_barriers(nest.loop().body(), pending);
    for (const auto& [statement, role] : shape_.roles) {
      if (role == Role::shared) shape_.run = std::max(shape_.run, run_along(nest, statement));
      if (role == Role::control && nest[statement].code == Opcode::loop) defer_totals(statement);
    }
    find_ragged();
    find_meetings();
    return std::move(shape_);
  }

 private:
  /// Whether all items reach a block.
  enum class Paths : std::uint8_t { same, differ };

  /// Calls `visit` for a statement and for all that is in it.
  void each_op(Value statement, FunctionRef<void(const ir::Op&)> visit) const {
    visit(nest[statement]);
    for (const ir::Block& block : nest[statement].blocks)
      ir::walk(nest.function, block, [&](Value, const ir::Op& op) { visit(op); });
  }
  bool holds(Value statement, FunctionRef<bool(const ir::Op&)> test) const {
    bool found = false;
    each_op(statement, [&](const ir::Op& op) { found = found || test(op); });
    return found;
  }
  bool reaches_written_buffer(const ir::Op& op) const {
    return ir::is_memory_access(op.code) && nest[op.memory()].code == Opcode::buffer &&
           nest.is_written(op.memory());
  }
  bool has_effect(Value statement) const {
    return holds(statement, [&](const ir::Op& op) {
      return op.code == Opcode::feed || op.code == Opcode::print ||
             (ir::is_statement(op.code) && reaches_written_buffer(op));
    });
  }
  bool has_report(Value statement) const {
    return holds(statement, [](const ir::Op& op) { return op.code == Opcode::report; });
  }

  // The spine

  /// The loops round the statement that is being judged.
  struct Spine {
    double rounds = 1;
    double most = HUGE_VAL;
  };

  Paths paths_in(const ir::Op& op, Paths paths) const { return is_uniform(nest, op) ? paths : Paths::differ; }

  /// The role of a statement that is or holds a loop worth sharing, and the most rounds of such a loop.
  std::pair<Role, double> judge(Value value, Paths paths) {
    const ir::Op& op = nest[value];
    if (op.blocks.empty()) return {Role::all, 0};
    if (const auto found = verdicts_.find(value); found != verdicts_.end()) return found->second;
    double inner = 0, own = 0;
    if (op.code == Opcode::branch) {
      for (const ir::Block& side : op.blocks)
        inner = std::max(inner, longest_shared(side, paths_in(op, paths)));
    } else if (op.code == Opcode::loop) {
      const Count& count = nest.count(value);
      const Spine around = walked_;
      if (ir::jumps_out(nest.function, op.body()))
        walked_.most = std::min(walked_.most, most_rounds_after_fault);
      if (paths == Paths::differ) walked_.most = most_skipped_rounds;
      walked_.rounds *= static_cast<double>(count.range.high);
      if (is_uniform(nest, op) && !has_jumps(nest.function, op) && walked_.rounds <= walked_.most)
        inner = longest_shared(op.body(), paths);
      walked_ = around;
      const bool ends_by_fault = count.range.low > most_shared_rounds && has_report(value);
      if ((count.range.high > few_rounds || has_effect(value)) && !ends_by_fault &&
          independent_rounds(nest, value))
        own = count.typical;
    }
    const bool descends = inner > own || inner >= filling_rounds;
    return verdicts_[value] = descends ? std::pair(Role::control, inner)
                                       : std::pair(own > 0 ? Role::shared : Role::all, own);
  }

  double longest_shared(const ir::Block& block, Paths paths) {
    double longest = 0;
    for (const Value value : block.ops) longest = std::max(longest, judge(value, paths).second);
    return longest;
  }

  void lay_spine(const ir::Block& block, Paths paths) {
    for (const Value value : block.ops) {
      if (is_stop_test(nest.function, nest[value])) continue;
      spine_.push_back(value);
      const Role role = shape_.roles[value] = judge(value, paths).first;
      if (role == Role::shared) shape_.carried[value] = *independent_rounds(nest, value);
      if (role != Role::control) continue;
      for (const ir::Block& inner : nest[value].blocks) lay_spine(inner, paths_in(nest[value], paths));
    }
  }

  // Who runs what

  bool is_needed(Value statement) const {
    if (shape_.roles.at(statement) != Role::all || needed_[statement]) return true;
    return has_report(statement) || holds(statement, [&](const ir::Op& op) {
             const bool changes = op.code == Opcode::set || ir::writes_memory(op.code);
             return changes && nest[op.first()].code != Opcode::buffer && needed_[op.first()];
           });
  }

  /// Marks what every thread must know: all that shared loops, the spine's course and faults depend on.
  void find_needed() {
    for (std::vector<bool> before; before != needed_;) {
      before = needed_;
      for (const Value statement : std::views::reverse(spine_)) {
        if (!is_needed(statement)) continue;
        const Role role = shape_.roles.at(statement);
        const auto need_operands = [&](const ir::Op& op) {
          for (const Value operand : op.operands) {
            if (role != Role::shared || !carries(statement, operand)) needed_[operand] = true;
          }
        };
        role == Role::control ? need_operands(nest[statement]) : each_op(statement, need_operands);
      }
    }
  }

  bool carries(Value loop, Value variable) const {
    return std::ranges::any_of(shape_.carried.at(loop), [&](const Carried& each) {
      return each.variables.value == variable || each.variables.index == variable;
    });
  }

  /// Fails if all threads need a statement that only one may run.
  bool assign_role(Value statement) {
    Role& role = shape_.roles.at(statement);
    if (role != Role::all) return true;
    if (is_needed(statement)) return !has_effect(statement);
    // What only the leader has loaded is wrong in the others, so they must not loop on it.
    const ir::Op& op = nest[statement];
    if (has_effect(statement) || !op.blocks.empty() || reaches_written_buffer(op)) role = Role::leader;
    return true;
  }

  /// A total that a loop of the spine only passes on from one shared loop to the next is formed once, after
  /// it.
  void defer_totals(Value loop) {
    std::map<Value, bool> only_shared;
    ir::walk(nest.function, nest[loop].body(), [&](Value value, const ir::Op& op) {
      if (op.code != Opcode::set || nest.is_inside(op.variable(), loop) ||
          is_stop_variable(nest[op.variable()]))
        return;
      while (!shape_.roles.contains(value)) value = nest.owner(value);
      only_shared.try_emplace(op.variable(), true).first->second &= shape_.is_shared(value);
    });
    std::vector<Carried>& deferred = shape_.carried[loop];
    for (const auto& [variable, fits] : only_shared) {
      const auto carried = fits ? as_carried(nest, loop, variable) : std::nullopt;
      if (carried && carried->variables.value == variable) deferred.push_back(*carried);
    }
  }

  // Values that pass from thread to thread through memory

  struct Touch {
    Value statement, memory;
    bool writes;

    auto operator<=>(const Touch&) const = default;
  };

  /// Two shared loops with the same bounds deal their rounds alike. So one thread has an element in both, if
  /// the same subscript tells its round in both.
  bool is_one_thread(const Touch& a, const Touch& b) const {
    const Role role = shape_.roles.at(a.statement);
    if (role != shape_.roles.at(b.statement) || role == Role::all) return false;
    if (role == Role::leader) return true;
    const auto pin = pin_of(nest, a.statement, 0, a.memory);
    if (!pin || pin != pin_of(nest, b.statement, 0, b.memory)) return false;
    const auto is_fixed = [&](Value value) {
      return nest.owner(value) == nest.root || !nest.is_inside(value, nest.root);
    };
    const std::vector<Value>& bounds = nest[a.statement].operands;
    return bounds == nest[b.statement].operands && std::ranges::all_of(bounds, is_fixed) &&
           std::ranges::all_of(pin->extents, is_fixed) &&
           std::ranges::all_of(pin->rest.terms,
                               [&](const auto& term) { return is_fixed(static_cast<Value>(term.atom)); });
  }

  /// `pending` is what may have happened since the last barrier.
  void place_barriers(const ir::Block& block, std::vector<Touch>& pending) {
    for (const Value statement : block.ops) {
      if (!shape_.roles.contains(statement)) continue;
      if (shape_.roles.at(statement) == Role::control) {
        // A barrier inside may not be reached. A second turn sets a loop's start against its own end.
        for (int turn = 0; turn < 2; ++turn) {
          for (const ir::Block& inner : nest[statement].blocks) {
            std::vector<Touch> inside = pending;
            place_barriers(inner, inside);
            std::ranges::copy_if(inside, std::back_inserter(pending),
                                 [&](const Touch& each) { return std::ranges::count(pending, each) == 0; });
          }
          if (nest[statement].code == Opcode::branch) break;
        }
        continue;
      }
      std::set<Touch> own;
      each_op(statement, [&](const ir::Op& op) {
        if (reaches_written_buffer(op)) own.insert({statement, op.memory(), ir::is_statement(op.code)});
      });
      const auto clashes = [&](const Touch& later) {
        return std::ranges::any_of(pending, [&](const Touch& earlier) {
          return earlier.memory == later.memory && (earlier.writes || later.writes) &&
                 !is_one_thread(earlier, later);
        });
      };
      if (std::ranges::any_of(own, clashes)) shape_.barriers.insert(statement);
      if (shape_.barriers.contains(statement)) pending.clear();
      pending.insert(pending.end(), own.begin(), own.end());
    }
  }

  // Teams of other sizes

  void find_ragged() {
    for (const Value statement : nest.loop().body().ops) {
      const auto is_known = [&](Value bound) { return nest.is_recomputable(bound); };
      if (shape_.is_shared(statement) && nest.count(statement).is_ragged &&
          std::ranges::all_of(nest[statement].operands, is_known)) {
        shape_.ragged = statement;
        return;
      }
    }
  }

  /// Blocks meet only by ending. Each then starts the item again, so its early statements must bear
  /// repeating.
  void find_meetings() {
    if (!shape_.barriers.empty() || nest.function.has(Opcode::accumulator)) return;
    std::vector<Value> meetings;
    bool repeatable = true;
    for (const Value statement : spine_) {
      const Role role = shape_.roles.at(statement);
      if (role == Role::control || (role == Role::shared && has_report(statement))) return;
      if (role == Role::shared && !shape_.carried.at(statement).empty()) {
        if (!repeatable) return;
        meetings.push_back(statement);
      } else if (role != Role::shared && nest[statement].code != Opcode::store) {
        repeatable = repeatable && !has_effect(statement) &&
                     !holds(statement, [&](const ir::Op& op) { return reaches_written_buffer(op); });
      }
    }
    shape_.meetings = std::move(meetings);
  }

  const Nest& nest;
  TeamShape shape_;
  /// In the order of the program.
  std::vector<Value> spine_;
  std::map<Value, std::pair<Role, double>> verdicts_;
  Spine walked_;
  std::vector<bool> needed_;
};

}  // namespace

std::optional<TeamShape> find_team_shape(const Nest& nest) { return ShapeFinder(nest).find(); }

std::int64_t run_along(const Nest& nest, Value loop) {
  unsigned widest = 0;
  ir::walk(nest.function, nest[loop].body(), [&](Value, const ir::Op& op) {
    if (op.code != Opcode::load && op.code != Opcode::store) return;
    const Motion& offset = nest.motion(op.offset());
    if (nest[op.memory()].code == Opcode::buffer && offset.slope(nest.dim_of(loop)) == 1 &&
        offset.scattered == 0)
      widest = std::max(widest, size_of(ir::accessed_type(nest.function, op)));
  });
  if (widest == 0 || !nest.setting.known.aligned) return 1;
  return std::min<std::int64_t>(nest.setting.target.vector_bytes / widest, nest.count(loop).multiple);
}

}  // namespace sublet::detail
