#include "jit/lower/premises.hpp"

#include "ir/views.hpp"

namespace sublet::detail {

using ir::Imm;
using ir::Value;

// A ticket is good if all its slots lie in the lower half of the counter's range. To come round to those
// again, the counter would have to cross the whole upper half. Each item that finds it there is refused its
// ticket, and puts it back to where that half begins. Until then, the items that run at once cannot take it
// across: no device runs 2^21 of them, and an amount over that share of the half is added only if it fits.
Ticket lower_ticket(ir::Builder& b, const ir::Op& addition, const Interval& amounts) {
  constexpr int bits_of_items_at_once = 21;
  const bool is_wide = size_of(addition.type) == 8;
  const Type type = is_wide ? Type::i64 : Type::i32;
  const std::int64_t highest = is_wide ? INT64_MAX : INT32_MAX,
                     share = (highest >> bits_of_items_at_once) + 1;
  const Value zero = b.constant(type, 0), amount = b.convert(type, addition.value());
  const auto fits = [&](Value number) {
    const Value old = b.convert(type, number);
    return b.both(b.le(zero, old), b.le(old, b.sub(b.constant(type, highest), amount)));
  };
  const auto update = [&](AtomicOp kind, Value enabled, Value value, Value expected) {
    return b.emit({Opcode::atomic,
                   addition.type,
                   {addition.memory(), addition.offset(), enabled, value, expected},
                   static_cast<Bits>(kind) | ir::bits_of(ir::evidence_of(addition)),
                   addition.site});
  };

  const Value is_reached = addition.enabled();
  const Value is_large = amounts.high > share ? b.lt(b.constant(type, share), amount) : b.boolean(false);
  const Value adds = b.both(b.both(is_reached, b.le(zero, amount)), b.negate(is_large));
  Value number = update(AtomicOp::add, adds, addition.value(), addition.expected());
  Value is_good = b.both(adds, fits(number));
  const Value lowest = b.constant(addition.type, is_wide ? INT64_MIN : INT32_MIN);
  update(AtomicOp::exchange, b.both(adds, b.negate(is_good)), lowest, lowest);

  if (amounts.high > share) {
    const Value seen = b.variable(number), taken = b.variable(is_good);
    b.when(b.both(is_reached, is_large), [&] {
      ir::Op retry{Opcode::repeat, Type::none, {}, 0, addition.site};
      retry.blocks.push_back(b.block([&] {
        const Value old = b.get(seen);
        b.when(b.either(b.get(taken), b.negate(fits(old))), [&] { b.statement(Opcode::break_); });
        const Value found =
            update(AtomicOp::compare_exchange, b.boolean(true), b.add(old, addition.value()), old);
        b.set(seen, found);
        b.set(taken, b.eq(found, old));
      }));
      b.emit(std::move(retry));
    });
    number = b.get(seen);
    is_good = b.get(taken);
  }
  return {number, is_good, b.both(is_reached, b.negate(is_good))};
}

std::vector<ScanLimit> limits_of(ir::Builder& b, const ir::Function& source, std::span<const Value> map,
                                 const ScanPremise& premise, const ir::Op& loop) {
  const Value terms = b.max(map[source[premise.scan.loop].bounds().end], Imm{0});
  std::vector<ScanLimit> limits;
  if (premise.scan.write != ir::no_value) {
    const Value room = ir::extent_of(b, map[source[premise.scan.write].view()], 0).value();
    limits.push_back({Fault::Kind::short_scan, b.lt(room, terms), terms, room});
  }
  if (premise.most_terms != INT64_MAX) {
    const Value most = b.index(premise.most_terms);
    limits.push_back({Fault::Kind::long_scan, b.lt(most, terms), terms, most});
  }
  if (premise.covers_loop) {
    const Value begin = map[loop.bounds().begin], end = map[loop.bounds().end];
    const Imm spare{premise.spare_entries};
    limits.push_back({Fault::Kind::short_scan, b.both(b.lt(begin, end), b.lt(b.sub(terms, spare), end)),
                      b.add(end, spare), terms});
  }
  return limits;
}

}  // namespace sublet::detail
