#include "jit/lower/fuse_scans.hpp"

#include <algorithm>
#include <set>

#include "jit/lower/own_elements.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// A scan runs the code before it twice, and a thread holds many items at once.
constexpr std::size_t largest_body = 256;

bool is_scan(const ir::Op& op) { return op.code == Opcode::parallel && op.as<LoopKind>() == LoopKind::scan; }

/// The operations from the first of the `parts` up to the last.
std::span<const Value> span_of(const ir::Block& block, std::span<const Value> parts) {
  return {std::ranges::find(block.ops, parts.front()), std::ranges::find(block.ops, parts.back()) + 1};
}

/// What lies between the parts and follows from their reducers, and so must wait for the joined loop.
std::set<Value> find_results(const ir::Function& function, std::span<const Value> ops) {
  std::set<Value> results;
  for (const Value value : ops) {
    const ir::Op& op = function[value];
    if (op.code == Opcode::total || (ir::is_pure(op.code) && std::ranges::any_of(op.operands, [&](Value v) {
                                       return results.contains(v);
                                     })))
      results.insert(value);
  }
  return results;
}

class Planner {
 public:
  Planner(const Program& program, const Lowered& lowered)
      : function_(lowered.function), tests_(lowered.tests), symbols_(program, function_) {}

  ScanJoins plan() {
    visit(function_.body);
    return joins_;
  }

 private:
  void visit(const ir::Block& block) {
    std::vector<Value> loops;
    for (const Value value : block.ops) {
      if (function_[value].code == Opcode::parallel) {
        loops.push_back(value);
        continue;
      }
      for (const ir::Block& inner : function_[value].blocks) visit(inner);
    }
    auto free = loops.begin();
    for (auto scan = free; scan != loops.end(); ++scan) {
      if (!is_scan(function_[*scan])) continue;
      auto begin = scan, end = scan + 1;
      while (begin != free && can_join(block, {begin - 1, end}, *scan)) --begin;
      while (end != loops.end() && can_join(block, {begin, end + 1}, *scan)) ++end;
      if (end - begin > 1) joins_.emplace_back(begin, end);
      free = end;
    }
  }

  bool can_join(const ir::Block& block, std::span<const Value> parts, Value scan) const {
    const auto number = [&](Value value) { return symbols_.number(value); };
    std::size_t size = 0;
    bool fits = true;
    for (const Value part : parts) {
      const ir::Op& loop = function_[part];
      fits = fits && (part == scan || loop.as<LoopKind>() == LoopKind::items) &&
             !meets_test(function_, tests_, part) &&
             std::ranges::equal(loop.operands, function_[scan].operands, {}, number, number);
      // Inner loops deserve a schedule of their own, and output and atomics would change their order.
      ir::walk(function_, loop.body(), [&](Value, const ir::Op& op) {
        ++size;
        fits = fits && (op.blocks.empty() || op.code == Opcode::branch) && op.code != Opcode::atomic &&
               op.code != Opcode::print && op.code != Opcode::allocate;
      });
    }
    return fits && size <= largest_body && can_pass_between(span_of(block, parts)) &&
           keeps_memory_apart(parts, scan) && has_steady_terms(parts);
  }

  /// A scan has several copies of the code that makes its terms. If one of them fused a product with a sum
  /// and another did not, they could differ on a flag, and two items would get one place.
  bool has_steady_terms(std::span<const Value> parts) const {
    // Values, and the memories and variables that may hold one.
    std::set<Value> unsteady;
    const auto is_unsteady = [&](Value value) {
      return !symbols_.is_steady(value) || unsteady.contains(value);
    };
    bool is_steady = true;
    ir::walk(function_, {.ops = {parts.begin(), parts.end()}}, [&](Value value, const ir::Op& op) {
      if (op.code == Opcode::parallel) return;
      if (!unsteady.contains(symbols_.place(value).owner) && std::ranges::none_of(op.operands, is_unsteady))
        return;
      unsteady.insert(op.code == Opcode::store || op.code == Opcode::set ? op.first() : value);
      is_steady = is_steady && op.code != Opcode::prefix;
    });
    return is_steady;
  }

  /// Whether all that lies between the parts can go ahead of the joined loop, or else behind it.
  bool can_pass_between(std::span<const Value> ops) const {
    const std::set<Value> results = find_results(function_, ops);
    return std::ranges::all_of(ops, [&](Value value) {
      const ir::Op& op = function_[value];
      if (results.contains(value)) return true;
      const bool uses_result = ir::any_of(function_, {.ops = {value}}, [&](const ir::Op& inner) {
        return std::ranges::any_of(inner.operands, [&](Value operand) { return results.contains(operand); });
      });
      const bool movable = ir::is_leaf(op.code) || ir::is_pure(op.code) || op.code == Opcode::accumulator ||
                           op.code == Opcode::allocate || op.code == Opcode::variable ||
                           op.code == Opcode::get ||
                           (op.code == Opcode::report && symbols_.origin(op.failed()) <= Origin::arguments);
      return !uses_result && (movable || op.code == Opcode::parallel);
    });
  }

  bool keeps_memory_apart(std::span<const Value> parts, Value scan) const {
    return std::ranges::all_of(find_memory_uses(symbols_, parts), [&](const auto& entry) {
      const MemoryUse& use = entry.second;
      if (!use.is_written || use.fits_variable) return true;
      const auto part_of = [&](Value access) { return symbols_.parallel_around(access); };
      const auto is_load = [&](Value access) { return function_[access].code == Opcode::load; };
      const Value part = part_of(use.accesses.front());
      const bool loads = std::ranges::any_of(use.accesses, is_load);
      const bool stores_early = std::ranges::any_of(
          use.accesses, [&](Value access) { return !is_load(access) && part_of(access) < scan; });
      if (loads && stores_early) return false;
      // What one part has to itself, the borrow check has judged already.
      const bool is_judged =
          part == part_of(use.accesses.back()) && !(loads && function_[part].is_marked(ir::mark::unchecked));
      return use.is_own || is_judged;
    });
  }

  const ir::Function& function_;
  std::span<const PendingTest> tests_;
  Symbols symbols_;
  ScanJoins joins_;
};

class Fuser : public ir::Rewriter {
 public:
  Fuser(const ir::Function& function, const ScanJoins& joins) : Rewriter(function), joins_(joins) {}

 private:
  void rewrite_block(const ir::Block& block) override {
    for (std::size_t next = 0; next < block.ops.size();) {
      const Value value = block.ops[next];
      const auto parts =
          std::ranges::find(joins_, value, [](const std::vector<Value>& each) { return each.front(); });
      if (parts == joins_.end()) {
        map[value] = copy_keeping_branches(source[value]);
        ++next;
        continue;
      }
      const std::span<const Value> ops = span_of(block, *parts);
      const std::set<Value> results = find_results(source, ops);
      for (const Value each : ops) {
        if (source[each].code != Opcode::parallel && !results.contains(each)) map[each] = copy(source[each]);
      }
      join(*parts);
      for (const Value each : results) map[each] = copy(source[each]);
      next += ops.size();
    }
  }

  void join(std::span<const Value> parts) {
    ir::Op joined =
        mapped(source[*std::ranges::find_if(parts, [&](Value part) { return is_scan(source[part]); })]);
    joined.blocks.push_back(b.block([&] {
      const Value index = b.counter(Type::i64);
      for (const Value part : parts) {
        joined.immediate |= source[part].immediate & ir::mark::unchecked;
        map[source[part].body().counters[0]] = index;
        rewrite_block(source[part].body());
      }
    }));
    const Value loop = b.emit(std::move(joined));
    for (const Value part : parts) map[part] = loop;
  }

  const ScanJoins& joins_;
};

}  // namespace

ScanJoins find_scan_joins(const Program& program, const Lowered& lowered) {
  return lowered.function.has(Opcode::prefix) ? Planner(program, lowered).plan() : ScanJoins();
}

void fuse_scans(const ScanJoins& joins, Lowered& lowered) {
  Fuser fuser(lowered.function, joins);
  lowered.apply(fuser);
}

}  // namespace sublet::detail
