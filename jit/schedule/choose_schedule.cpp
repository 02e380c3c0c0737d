// The default schedule, from how a loop's accesses depend on its axes.
#include <algorithm>
#include <numeric>

#include "analysis/affine.hpp"
#include "ir/addresses.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Value;
using List = std::vector<std::int64_t>;

/// What the choice rests on.
struct Pattern {
  /// For each axis, its trip count if that is compiled in, else 0.
  List counts;
  /// For each axis, whether neighbouring items load the same elements in an inner loop.
  std::vector<bool> shares;
  /// Whether all accesses to buffers go to neighbouring elements along the last axis, or to one element.
  bool contiguous = true;
  bool has_inner_loops = false, reduces = false, branches = false, unchecked = false;
  /// Whether items may differ on a branch that holds both loads and a division or a math function.
  bool skips_work = false;
  std::size_t accesses = 0, operations = 0;
  unsigned widest = 1;
  /// The most rounds of an inner loop, where unknown counts as many.
  std::int64_t rounds = 0;
};

class PatternFinder {
 public:
  PatternFinder(const ir::Function& function, const ir::Op& loop)
      : function_(function),
        counters_(loop.body().counters),
        depends_(function.size()),
        forms_(affine_forms(function)) {
    for (Value value = 0; value < function.size(); ++value) describe(value);
    for (std::size_t axis = 0; axis < counters_.size(); ++axis) {
      const ir::Bounds bounds = loop.bounds(axis);
      const auto begin = function.constant(bounds.begin), end = function.constant(bounds.end);
      const bool known = begin && end && function.constant(bounds.step) == 1;
      pattern.counts.push_back(known ? std::max<std::int64_t>(*end - *begin, 1) : 0);
    }
    pattern.shares.resize(counters_.size());
    pattern.unchecked = loop.is_marked(ir::mark::unchecked);
    visit(loop.body(), 0);
  }

  Pattern pattern;

 private:
  /// Bits for the axes, from the last, and one for the counters of inner loops.
  static constexpr std::uint64_t inner = std::uint64_t{1} << 63;
  std::uint64_t bit(std::size_t axis) const {
    return std::uint64_t{1} << std::min<std::size_t>(counters_.size() - 1 - axis, 62);
  }

  void describe(Value value) {
    const ir::Op& op = function_[value];
    for (const Value operand : op.operands) depends_[value] |= depends_[operand];
    if (op.code == Opcode::get) depends_[value] = ~std::uint64_t{0};
    if (op.code == Opcode::counter)
      depends_[value] = std::ranges::count(counters_, value) != 0 ? bit(op.immediate) : inner;
  }

  /// `jammable` counts the inner loops around the block, or is negative if items cannot stay together in it.
  void visit(const ir::Block& block, int jammable) {
    for (const Value value : block.ops) {
      const ir::Op& op = function_[value];
      // An address costs a product and a sum for each axis after the first.
      pattern.operations += op.code == Opcode::address ? op.operands.size() - 1 : 1;
      pattern.reduces |= op.code == Opcode::feed || op.code == Opcode::atomic;
      pattern.has_inner_loops |= ir::is_loop(op.code);
      if (op.code == Opcode::loop)
        pattern.rounds = std::max(pattern.rounds, function_.constant(op.end()).value_or(INT64_MAX));
      if (ir::is_memory_access(op.code) && function_[op.memory()].code == Opcode::buffer) {
        note_access(op, jammable > 0);
      }
      const bool diverges = (depends_[value] & ~inner) != 0 || op.code == Opcode::repeat ||
                            (op.code == Opcode::loop && ir::jumps_out(function_, op.blocks[0]));
      pattern.branches |= !op.blocks.empty() && diverges;
      pattern.skips_work |= op.code == Opcode::branch && diverges && is_heavy(op.blocks[0]);
      for (const ir::Block& body : op.blocks)
        visit(body, diverges || jammable < 0 ? -1 : jammable + (op.code == Opcode::loop ? 1 : 0));
    }
  }

  bool is_heavy(const ir::Block& block) const {
    return ir::any_of(function_, block, [](const ir::Op& op) { return op.code == Opcode::load; }) &&
           ir::any_of(function_, block, ir::is_costly);
  }

  void note_access(const ir::Op& op, bool in_inner_loop) {
    // Within a row, whose axes have known strides; and what the choice of the row depends on.
    Affine form;
    std::uint64_t row_depends = 0;
    for (const auto& [subscript, stride] : ir::axes_of(function_, op)) {
      if (stride) {
        form = form + forms_[subscript] * *stride;
      } else {
        row_depends |= depends_[subscript];
      }
    }
    const Value offset = op.offset(), last = counters_.back();
    const std::uint64_t along = bit(counters_.size() - 1);
    ++pattern.accesses;
    pattern.widest = std::max(pattern.widest, size_of(ir::accessed_type(function_, op)));
    const bool indirect =
        (row_depends & along) != 0 || std::ranges::any_of(form.terms, [&](const Affine::Term& term) {
          return term.atom != last && (depends_[term.atom] & along) != 0;
        });
    // Small atomic targets are kept in shared memory, so it is the other accesses that stream.
    if (op.code == Opcode::atomic) return;
    pattern.contiguous &= !indirect && (form.factor_of(last) == 0 || form.factor_of(last) == 1);
    if (!in_inner_loop || op.code != Opcode::load || (depends_[offset] & inner) == 0) return;

    // Items share a load that does not depend on their axis, or that slides with an inner counter.
    for (std::size_t axis = 0; axis < counters_.size(); ++axis) {
      const bool slides = std::ranges::any_of(form.terms, [&](const Affine::Term& term) {
        return depends_[term.atom] == inner && term.factor == form.factor_of(counters_[axis]);
      });
      // Items that go down neighbouring columns share each line of the cache.
      const bool beside = row_depends == inner && form.factor_of(counters_[axis]) == 1;
      const bool ignores = (depends_[offset] & bit(axis)) == 0 && (depends_[offset] & ~inner) != 0;
      const bool common =
          depends_[offset] == inner && axis + 1 == counters_.size() && pattern.shares.size() > 1;
      pattern.shares[axis] = pattern.shares[axis] || slides || beside || ignores || common;
    }
  }

  const ir::Function& function_;
  const std::vector<Value>& counters_;
  std::vector<std::uint64_t> depends_;
  std::vector<Affine> forms_;
};

/// About `wanted` items, but a divisor of a small count, so that no thread is left with a tail.
std::int64_t fit_items(std::int64_t wanted, std::int64_t count) {
  if (count == 0) return wanted;
  for (const std::int64_t items : {wanted, wanted + 1, wanted - 1, wanted / 2}) {
    if (items > 0 && count % items == 0) return items;
  }
  return 1;
}

List default_items(const Pattern& pattern, const Specialization& specialization, const TargetInfo& target) {
  List items(pattern.counts.size(), 1);
  const bool gpu = target.is_gpu();
  if (pattern.operations > 400 || (gpu && specialization.few_items)) return items;

  // A register tile, on the two innermost axes that gain from one.
  int tiled = 0;
  for (std::size_t axis = items.size(); axis-- > 0 && tiled < 2;) {
    if (!pattern.shares[axis] || (!gpu && items.size() == 1)) continue;
    // Tiling the last axis spreads a warp's stores, which only a long inner loop pays for.
    if (gpu && axis > 0 && axis + 1 == items.size() && pattern.rounds < 16) continue;
    // A filter's threads load 16 bytes at a time. At 48 bytes apart they meet in no bank of the cache.
    const bool filters = gpu && items.size() == 1 && pattern.widest == 8;
    items[axis] = fit_items(filters ? 6 : 4, pattern.counts[axis]);
    tiled += items[axis] > 1 ? 1 : 0;
  }
  // Short streaming bodies need 16 bytes of each stream in flight to keep a GPU's memory busy.
  if (gpu && !pattern.has_inner_loops && pattern.contiguous && !pattern.branches && pattern.accesses <= 12) {
    const std::int64_t wanted = std::min(16 / pattern.widest, 8U) * (pattern.reduces ? 2 : 1);
    items.back() = fit_items(wanted, pattern.counts.back());
  }
  // A vector would do that work in every lane. Jammed items keep their branches, and share the rest.
  if (!gpu && !pattern.has_inner_loops && pattern.skips_work)
    items.back() = fit_items(4, pattern.counts.back());
  return items;
}

/// Matches a list to the last axes. Entries for axes that the loop lacks go to its first.
List fit_to_rank(const std::vector<int>& given, std::size_t rank) {
  List list(rank, 1);
  for (std::size_t k = 0; k < given.size(); ++k)
    list[rank - 1 - std::min(k, rank - 1)] *= given[given.size() - 1 - k];
  return list;
}

/// About as much work as makes a block worth a thread's while, in rows as long as possible.
List cpu_block(const Pattern& pattern, std::int64_t items) {
  List block(pattern.counts.size(), 1);
  for (std::size_t axis = block.size(); axis-- > 0 && items > 1;) {
    const std::int64_t count = pattern.counts[axis];
    block[axis] = count != 0  ? std::min(count, items)
                  : axis == 0 ? items
                              : std::min<std::int64_t>(items, 1024);
    items /= block[axis];
  }
  return block;
}

}  // namespace

const ir::Op* parallel_loop_of(const ir::Function& function) {
  const auto found = std::ranges::find(function.body.ops, Opcode::parallel,
                                       [&](Value value) { return function[value].code; });
  return found == function.body.ops.end() ? nullptr : &function[*found];
}

LoopSchedule choose_schedule(const ir::Function& function, const Schedule& schedule,
                             const Specialization& specialization, const TargetInfo& target) {
  const bool gpu = target.is_gpu();
  LoopSchedule result;
  result.layout = schedule.layout;
  result.staging = schedule.staging;
  result.unroll = schedule.unroll != 0 ? schedule.unroll : !gpu ? 1 : specialization.few_items ? 16 : 4;
  result.whole_unroll = schedule.unroll != 0 ? schedule.unroll : 16;
  const ir::Op* loop = parallel_loop_of(function);
  if (loop == nullptr || loop->as<LoopKind>() == LoopKind::groups) return result;
  if (loop->as<LoopKind>() == LoopKind::scan) {
    constexpr std::int64_t most_items = 32;
    result.items = {!gpu                     ? 1
                    : schedule.items.empty() ? 8
                                             : std::min(fit_to_rank(schedule.items, 1)[0], most_items)};
    result.threads = !gpu ? 1 : schedule.block.empty() ? 256 : fit_to_rank(schedule.block, 1)[0];
    return result;
  }

  const Pattern pattern = PatternFinder(function, *loop).pattern;
  const std::size_t rank = pattern.counts.size();
  result.items = pattern.unchecked        ? List(rank, 1)
                 : schedule.items.empty() ? default_items(pattern, specialization, target)
                                          : fit_to_rank(schedule.items, rank);

  if (schedule.block.size() > 1) {
    result.block = fit_to_rank(schedule.block, rank);
  } else if (!gpu) {
    const bool long_items = pattern.has_inner_loops && specialization.few_items;
    result.block = cpu_block(pattern, !schedule.block.empty()   ? schedule.block[0]
                                      : long_items              ? 8
                                      : pattern.has_inner_loops ? 256
                                                                : 8192);
  } else {
    // A block holds its registers until its last warp ends, which costs more the longer an item runs.
    const bool long_items = !pattern.reduces && (pattern.has_inner_loops || pattern.accesses > 12);
    result.threads = !schedule.block.empty()    ? schedule.block[0]
                     : specialization.few_items ? target.subgroup_width
                     : long_items               ? 128
                                                : 256;
    if (rank == 1) result.block = {result.threads};
  }
  if (gpu && !result.block.empty())
    result.threads =
        std::reduce(result.block.begin(), result.block.end(), std::int64_t{1}, std::multiplies());
  return result;
}

}  // namespace sublet::detail
