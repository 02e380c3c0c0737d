#include <set>

#include "ir/canonicalize.hpp"
#include "ir/rewriter.hpp"
#include "jit/schedule/matrix/recomputer.hpp"
#include "jit/schedule/matrix/tile_steps.hpp"

namespace sublet::detail {
namespace {

using ir::TileStep;
using ir::Value;

class TileFuser : public ir::Rewriter {
 public:
  explicit TileFuser(const Nest& nest) : Rewriter(nest.function), nest_(nest), all_(nest) {
    for (const auto& [tile, facts] : all_.tiles) {
      if (facts.writers.size() != 1 || facts.readers.size() != 1) continue;
      const Value writer = facts.writers[0], reader = facts.readers[0];
      if (all_.steps.at(reader).kind != TileStep::map || !nest.is_inside(tile, nest.root)) continue;
      if (can_inline(tile, writer, reader)) {
        inlined_.insert(tile);
        dropped_.insert(writer);
      } else if (is_copied_at_once(writer, reader)) {
        replaced_[tile] = all_.steps.at(reader).result;
        dropped_.insert(reader);
      }
    }
  }

  bool has_work() const { return !dropped_.empty(); }

 private:
  /// The operations after `first` in its block, up to `last`; or nothing, if `last` is in another block.
  std::optional<std::span<const Value>> between(Value first, Value last) const {
    for (const ir::Block& block : source[nest_.owner(first)].blocks) {
      const auto from = std::ranges::find(block.ops, first), to = std::ranges::find(block.ops, last);
      if (from < to && to != block.ops.end()) return std::span(from + 1, to);
    }
    return std::nullopt;
  }

  /// So `transpose(load(...))` is one map, which can go straight to shared memory.
  bool can_inline(Value tile, Value writer, Value reader) const {
    const std::vector<Value>& reads = all_.steps.at(reader).reads;
    const auto is_certain = [&](Value read) {
      return source[read].memory() != tile ||
             (source.constant(source[read].enabled()) == 1 && nest_.owner(read) == reader);
    };
    return between(writer, reader) && std::ranges::all_of(reads, is_certain) && all_.is_derived_tile(tile);
  }

  /// So `sums = matmul(a, b, sums)` works in place.
  bool is_copied_at_once(Value writer, Value reader) const {
    const TileSteps::Step &product = all_.steps.at(writer), &copy = all_.steps.at(reader);
    const auto gap = between(writer, reader);
    const auto is_statement = [&](Value each) { return ir::is_statement(source[each].code); };
    return product.kind == TileStep::product && product.start == copy.result && gap &&
           std::ranges::none_of(
               *gap, [&](Value each) { return is_statement(each) || all_.steps.contains(each); }) &&
           std::ranges::count(product.factors, copy.result) == 0 && copy.reads == std::vector{copy.element} &&
           all_.is_aligned(copy.element, reader) &&
           std::ranges::count_if(source[reader].body().ops, is_statement) == 1;
  }

  Value rewrite(Value value, const ir::Op& op) override {
    if (dropped_.contains(value)) return ir::no_value;
    if (replaced_.contains(value)) return map[replaced_.at(value)];
    if (op.code != Opcode::load || !inlined_.contains(op.memory())) return copy(op);

    const Value writer = all_.tiles.at(op.memory()).writers[0];
    const Pair<Value> at = all_.subscripts_of(op);
    Recomputer element(b, nest_, map, writer);
    for (const std::size_t axis : {0, 1})
      element.bind(source[writer].body().counters[axis],
                   at[axis] == ir::no_value ? b.index(0) : map[at[axis]]);
    return element(all_.steps.at(writer).element);
  }

  const Nest& nest_;
  TileSteps all_;
  std::set<Value> inlined_, dropped_;
  std::map<Value, Value> replaced_;
};

}  // namespace

ir::Function fuse_tiles(const Setting& setting, ir::Function function) {
  while (true) {
    const Nest nest(setting, function);
    TileFuser fuser(nest);
    if (!fuser.has_work()) return function;
    function = canonicalize(fuser.run());
  }
}

}  // namespace sublet::detail
