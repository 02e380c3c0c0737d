#include "jit/lower/enforce_limits.hpp"

#include <utility>

#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

class ItemLimiter : public ir::Rewriter {
 public:
  explicit ItemLimiter(Lowered& lowered) : Rewriter(lowered.function), faults_(lowered.faults) {}

 private:
  /// Nothing here can wrap around, so that the intervals of a launch can settle it.
  Value is_within_limit(const ir::Op& loop) {
    const std::size_t rank = loop.rank();
    const ir::Op bounded = mapped(loop);
    Value fits = b.boolean(true), empty = b.boolean(false), items = b.index(1);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const auto [begin, end, step] = bounded.bounds(axis);
      const Value descends = b.lt(step, Imm{0});
      const Value low = b.select(descends, end, begin), high = b.select(descends, begin, end);
      fits = b.both(fits, b.le(high, b.add(b.min(low, Imm{INT64_MAX - limit::items}), Imm{limit::items})));
      if (rank == 1) break;

      const Value length = b.apply(Opcode::abs, b.max(step, Imm{-INT64_MAX}));
      const Value count = b.trip_count(low, high, length);
      if (axis > 0) fits = b.both(fits, b.le(count, b.div(b.index(limit::items), b.max(items, Imm{1}))));
      items = b.mul(items, count);
      empty = b.either(empty, b.le(high, low));
    }
    return b.either(fits, empty);
  }

  Value rewrite(Value /*value*/, const ir::Op& op) override {
    if (op.code != Opcode::parallel) return copy_keeping_branches(op);
    Value fits = is_within_limit(op);
    if (b.constant_of(fits) == 1) return copy(op);

    // As a check, the test of a nested loop is dropped where a launch settles it.
    const bool on_host = !ir::is_nested(op.as<LoopKind>());
    if (!on_host)
      fits = b.emit({Opcode::check, Type::boolean, {b.convert(Type::i64, b.negate(fits)), b.index(1)}});
    const Report report{.fault = faults_.size(), .stops = true, .on_host = on_host};
    faults_.push_back({.site = op.site, .kind = Fault::Kind::item_limit});
    b.emit({Opcode::report, Type::none, {b.negate(fits), b.index(0), b.index(0)}, report.immediate()});
    if (on_host) return copy(op);

    ir::Op guard{Opcode::branch, Type::none, {fits}};
    guard.blocks.push_back(b.block([&] { copy(op); }));
    guard.blocks.emplace_back();
    return b.emit(std::move(guard));
  }

  std::vector<Fault>& faults_;
};

}  // namespace

void enforce_item_limit(Lowered& lowered) {
  ItemLimiter limiter(lowered);
  lowered.apply(limiter);
}

}  // namespace sublet::detail
