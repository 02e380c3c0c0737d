#include "jit/schedule/cooperation.hpp"

#include <bit>
#include <utility>

namespace sublet::detail {

using ir::Imm;
using ir::Partial;
using ir::Value;

Value Cooperation::thread() {
  return is_gpu() ? b.emit({Opcode::thread_id, Type::u32}) : b.constant(Type::u32, 0);
}

void Cooperation::barrier() {
  if (is_gpu()) b.statement(Opcode::barrier);
}

Value Cooperation::shared_array(Type type, std::int64_t count) {
  return b.emit(
      {Opcode::allocate, type, {b.index(count)}, static_cast<Bits>(is_gpu() ? Space::shared : Space::local)});
}

Value Cooperation::shuffle(Value value, Value lane) {
  const Type type = b.type(value);
  const auto word = [&](Value bits) {
    return b.emit({Opcode::shuffle, Type::u32, {b.convert(Type::u32, bits), lane}});
  };
  if (size_of(type) == 2) return b.bitcast(type, b.convert(Type::u16, word(b.bitcast(Type::u16, value))));
  if (size_of(type) < 4) return b.convert(type, word(value));
  if (size_of(type) == 4) return b.bitcast(type, word(b.bitcast(Type::u32, value)));
  const Value bits = b.bitcast(Type::u64, value);
  const Value low = b.convert(Type::u64, word(bits));
  return b.bitcast(type, b.either(low, b.shl(b.convert(Type::u64, word(b.shr(bits, Imm{32}))), Imm{32})));
}

Value Cooperation::from_lane(Value value, std::int64_t distance) {
  return shuffle(value, b.both(b.add(lane(), Imm{distance}), Imm{target_.subgroup_width - 1}));
}

Partial Cooperation::reduce_warp(Reduction reduction, Partial own, unsigned lanes, unsigned spacing) {
  for (unsigned distance = lanes * spacing / 2; distance >= spacing; distance /= 2) {
    const Value partner = b.apply(Opcode::bit_xor, lane(), Imm{distance});
    own = ir::combine(b, reduction, own,
                      ir::each_part(own, [&](Value part) { return shuffle(part, partner); }));
  }
  return own;
}

Partial Cooperation::reduce(Reduction reduction, Partial own) {
  if (!is_gpu()) return own;
  own = reduce_warp(reduction, own, target_.subgroup_width);
  if (warps() > 1) {
    // Every warp reduces the warps' results again, which saves a barrier.
    const Partial arrays =
        ir::each_part(own, [&](Value part) { return shared_array(b.type(part), warps()); });
    b.when(b.eq(lane(), Imm{0}), [&] {
      b.store(arrays.value, warp(), own.value);
      if (ir::has_index(reduction)) b.store(arrays.index, warp(), own.index);
    });
    barrier();
    const Value exists = b.lt(lane(), Imm{warps()});
    const Value place = b.min(lane(), Imm{warps() - 1});
    const Partial nothing = ir::identity(b, reduction, b.type(own.value));
    const Partial stored =
        ir::each_part(arrays, [&](Value array) { return b.load(b.type(array), array, place); });
    barrier();
    own.value = b.select(exists, stored.value, nothing.value);
    if (ir::has_index(reduction)) own.index = b.select(exists, stored.index, nothing.index);
    own = reduce_warp(reduction, own, std::bit_ceil(warps()));
  }
  return ir::each_part(own, [&](Value part) { return shuffle(part, b.constant(Type::u32, 0)); });
}

Value Cooperation::member(Teams teams) {
  return teams.layout == Layout::adjacent ? b.both(thread(), Imm{teams.size - 1})
                                          : b.div(thread(), Imm{threads_ / teams.size});
}

Value Cooperation::slot(Teams teams) {
  if (teams.size == threads_) return b.constant(Type::u32, 0);
  return teams.layout == Layout::adjacent ? b.div(thread(), Imm{teams.size})
                                          : b.both(thread(), Imm{threads_ / teams.size - 1});
}

Partial Cooperation::reduce(Reduction reduction, Partial own, Teams teams) {
  const auto size = static_cast<unsigned>(teams.size);
  const unsigned slots = threads_ / size, spacing = teams.layout == Layout::adjacent ? 1 : slots;
  // A team has so many members in each of so many warps.
  const unsigned lanes = std::clamp(target_.subgroup_width / spacing, 1U, size), groups = size / lanes;
  own = reduce_warp(reduction, own, lanes, spacing);
  if (groups == 1) {
    // A lane may have fused its own product into the first sum, and so hold other bits than its partner.
    if (reduction != Reduction::sum || !is_floating(b.type(own.value))) return own;
    return {shuffle(own.value, b.both(lane(), Imm{~std::int64_t{(lanes - 1) * spacing}}))};
  }

  const Partial arrays =
      ir::each_part(own, [&](Value part) { return shared_array(b.type(part), groups * slots); });
  const Value place = b.both(member(teams), Imm{lanes - 1});
  const auto offset = [&](Value group) { return b.add(b.mul(group, Imm{slots}), slot(teams)); };
  b.when(b.eq(place, Imm{0}), [&] {
    const Value at = offset(b.div(member(teams), Imm{lanes}));
    b.store(arrays.value, at, own.value);
    if (ir::has_index(reduction)) b.store(arrays.index, at, own.index);
  });
  barrier();
  for (unsigned first = 0; first < groups; first += lanes) {
    const Value at = offset(b.add(b.both(place, Imm{groups - 1}), Imm{first}));
    const Partial stored =
        ir::each_part(arrays, [&](Value array) { return b.load(b.type(array), array, at); });
    own = first == 0 ? stored : ir::combine(b, reduction, own, stored);
  }
  barrier();
  return reduce_warp(reduction, own, std::min(groups, lanes), spacing);
}

Value Cooperation::broadcast(Value value) {
  if (!is_gpu()) return value;
  const Value array = shared_array(b.type(value), 1);
  b.when(is_first(), [&] { b.store(array, b.index(0), value); });
  barrier();
  return b.load(b.type(value), array, b.index(0));
}

Value Cooperation::scan(std::span<Value> rows) {
  const Type type = b.type(rows[0]);
  const Value zero = b.constant(type, 0);
  if (!is_gpu()) return std::exchange(rows[0], zero);
  // Lanes that have nobody so far below them take 0.
  const auto from_below = [&](Value value, std::int64_t distance) {
    const Value exists = b.le(b.constant(Type::u32, distance), lane());
    return b.select(exists, from_lane(value, -distance), zero);
  };
  Value of_warp = zero;
  for (Value& row : rows) {
    Value inclusive = row;
    for (std::int64_t distance = 1; distance < target_.subgroup_width; distance *= 2)
      inclusive = b.add(from_below(inclusive, distance), inclusive);
    row = b.add(of_warp, from_below(inclusive, 1));
    of_warp = b.add(of_warp, shuffle(inclusive, b.constant(Type::u32, target_.subgroup_width - 1)));
  }
  return of_warp;
}

}  // namespace sublet::detail
