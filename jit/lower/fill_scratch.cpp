#include "jit/lower/fill_scratch.hpp"

#include <algorithm>
#include <set>

#include "analysis/symbols.hpp"
#include "ir/rewriter.hpp"
#include "ir/views.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

std::set<Value> find_scratch(const Symbols& symbols) {
  const ir::Function& function = symbols.function();
  std::set<Value> scratch, written;
  ir::walk(function, function.body, [&](Value value, const ir::Op& op) {
    if (ir::is_view_access(op.code) && ir::is_statement(op.code) &&
        symbols.parallel_around(value) != ir::no_value)
      written.insert(ir::root_of(function, op.view()));
  });
  // The others are cleared by the one thread that runs serial code, and may lie on its stack.
  double small_bytes = 0;
  ir::walk(function, function.body, [&](Value value, const ir::Op& op) {
    if (op.code != Opcode::array || op.is_marked(ir::unset_array) ||
        symbols.parallel_around(value) != ir::no_value)
      return;
    double bytes = size_of(op.type);
    for (const Value extent : op.repeated())
      bytes *= static_cast<double>(symbols.constant(extent).value_or(limit::extent));
    if (written.contains(value) || small_bytes + bytes > limit::local_bytes) {
      scratch.insert(value);
    } else {
      small_bytes += bytes;
    }
  });
  return scratch;
}

class Filler : public ir::Rewriter {
 public:
  Filler(const Symbols& symbols, std::set<Value> scratch)
      : Rewriter(symbols.function()), symbols_(symbols), scratch_(std::move(scratch)) {}

 private:
  void rewrite_block(const ir::Block& block) override {
    std::vector<Value> unfilled;
    for (const Value value : block.ops) {
      std::erase_if(unfilled, [&](Value array) {
        const std::vector<Value> accesses = accesses_in(value, array);
        if (!accesses.empty() && !overwrites(value, array, accesses)) fill(array);
        return !accesses.empty();
      });
      ir::Op op = source[value];
      if (scratch_.contains(value)) {
        op.immediate |= ir::unset_array;
        unfilled.push_back(value);
      }
      map[value] = copy(op);
    }
  }

  /// Whether the view lies in the array, or takes a list from it.
  bool reaches(Value view, Value array) const {
    const ir::Op& op = source[view];
    if (!ir::is_view(op.code)) return view == array;
    return reaches(op.parent(), array) || (op.has(ir::Role::list) && reaches(op.list(), array));
  }

  std::vector<Value> accesses_in(Value statement, Value array) const {
    std::vector<Value> accesses;
    ir::walk(source, {.ops = {statement}}, [&](Value value, const ir::Op& op) {
      if (ir::is_view_access(op.code) && reaches(op.view(), array)) accesses.push_back(value);
    });
    return accesses;
  }

  /// Whether the statement is a loop over the array's shape whose items write their own element, before they
  /// touch it in any other way.
  bool overwrites(Value statement, Value array, std::span<const Value> accesses) const {
    const ir::Op &loop = source[statement], &first = source[accesses.front()];
    const auto extents = source[array].repeated();
    if (loop.code != Opcode::parallel || loop.rank() != extents.size() || first.code != Opcode::write ||
        symbols_.place(accesses.front()).owner != statement)
      return false;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      const auto [begin, end, step] = loop.bounds(axis);
      if (source.constant(begin) != 0 || source.constant(step) != 1 ||
          symbols_.number(end) != symbols_.number(extents[axis]))
        return false;
    }
    return std::ranges::all_of(accesses, [&](Value access) {
      return source[access].view() == array &&
             std::ranges::equal(source[access].repeated(), loop.body().counters);
    });
  }

  void fill(Value array) {
    const ir::Op declared = mapped(source[array]);
    ir::Op loop{Opcode::parallel, Type::none, {}, static_cast<Bits>(LoopKind::items), declared.site};
    ir::Op write{Opcode::write, Type::none, {map[array]}, 0, declared.site};
    for (const Value extent : declared.repeated())
      loop.operands.insert(loop.operands.end(), {b.index(0), extent, b.index(1)});
    loop.blocks.push_back(b.block([&] {
      for (std::size_t axis = 0; axis < declared.repeated().size(); ++axis)
        write.operands.push_back(b.counter(Type::i64));
      write.operands.push_back(declared.initial());
      b.emit(std::move(write));
    }));
    b.emit(std::move(loop));
  }

  const Symbols& symbols_;
  std::set<Value> scratch_;
};

}  // namespace

ir::Function fill_scratch(const Program& program, ir::Function function) {
  if (!function.has(Opcode::array)) return function;
  const Symbols symbols(program, function);
  std::set<Value> scratch = find_scratch(symbols);
  if (scratch.empty()) return function;
  return Filler(symbols, std::move(scratch)).run();
}

}  // namespace sublet::detail
