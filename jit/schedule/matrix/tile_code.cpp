#include "jit/schedule/matrix/tile_code.hpp"

#include <bit>

#include "ir/narrow_floats.hpp"

namespace sublet::detail {

using ir::Imm;
using ir::Value;

TileCode::TileCode(ir::Builder& builder, const TargetInfo& given, const RegisterLayout& registers,
                   std::int64_t arena_bytes)
    : b(builder),
      target(given),
      layout(registers),
      team(b, target,
           static_cast<unsigned>(layout.subgroups[0] * layout.subgroups[1]) * target.subgroup_width),
      arena_(team.shared_array(Type::u8, arena_bytes)),
      arena_address_(b.emit({Opcode::address_of, Type::u32, {arena_, b.index(0)}, 4})) {}

Values TileCode::results(ir::Op op, std::span<const Type> types) {
  op.type = types.empty() ? Type::none : types.back();
  const Value all = b.emit(std::move(op));
  Values each;
  for (const Type type : types) each.push_back(b.emit({Opcode::component, type, {all}, each.size()}));
  return each;
}

Value TileCode::subgroup(std::size_t axis) {
  const Value number = axis == 0 ? b.div(team.warp(), Imm{layout.subgroups[1]}) : team.warp();
  return b.both(number, Imm{layout.subgroups[axis] - 1});
}

Value TileCode::turn(const Dealing& dealing) {
  return b.both(b.shr(team.thread(), Imm{dealing.shift}), Imm{dealing.lanes - 1});
}

Value TileCode::first(std::size_t axis, const Dealing& dealing) {
  return b.add(b.mul(subgroup(axis), Imm{slab}), b.mul(turn(dealing), Imm{dealing.run}));
}

Spot TileCode::spot_of(Pair<std::int64_t> extents, std::int64_t k) {
  const std::int64_t columns = layout.count(1, extents[1]);
  Spot spot{.fixed = {layout.distance(0, k / columns), layout.distance(1, k % columns)}};
  for (const std::size_t axis : {0, 1})
    spot.own[axis] = extents[axis] == 1 ? word(0) : first(axis, layout.dealings[axis]);
  return spot;
}

Value TileCode::is_first_holder(Pair<std::int64_t> extents) {
  Value is_first = b.boolean(true);
  for (const std::size_t axis : {0, 1}) {
    if (extents[axis] == 1) is_first = b.both(is_first, b.eq(first(axis, layout.dealings[axis]), Imm{0}));
  }
  return is_first;
}

Values TileCode::indices_of(const Spot& spot) {
  Values indices;
  for (const std::size_t axis : {0, 1})
    indices.push_back(b.add(b.convert(Type::i64, spot.own[axis]), Imm{spot.fixed[axis]}));
  return indices;
}

std::vector<TileCode::Piece> TileCode::deal(Pair<std::int64_t> extents, std::size_t axis, std::int64_t run) {
  const std::int64_t threads = team.threads(), runs = extents[axis] / run, lines = extents[1 - axis];
  const std::int64_t along = std::gcd(runs, threads), across = threads / along;
  Spot spot{.grain = run};
  spot.own[axis] = b.mul(b.both(team.thread(), Imm{along - 1}), Imm{run});
  const Value line = spot.own[1 - axis] = b.div(team.thread(), Imm{along});
  std::vector<Piece> pieces;
  for (std::int64_t& done = spot.fixed[1 - axis]; done < lines; done += across) {
    const Value exists = done + across <= lines ? b.boolean(true) : b.lt(line, Imm{lines - done});
    for (spot.fixed[axis] = 0; spot.fixed[axis] < extents[axis]; spot.fixed[axis] += along * run)
      pieces.push_back({spot, exists});
  }
  return pieces;
}

/// With constants, the builder folds it to one.
Value TileCode::place(const SharedLayout& tile, Pair<Value> at) {
  const Value byte = b.mul(at[tile.axis], Imm{tile.size()});
  const Value within =
      b.add(b.mul(at[1 - tile.axis], Imm{tile.width()}), b.both(byte, Imm{tile.width() - 1}));
  Value flips = b.both(b.div(within, Imm{SharedLayout::widest}), Imm{tile.width() / SharedLayout::chunk - 1});
  const Value panel = b.div(byte, Imm{tile.width()});
  if (tile.flips_pairs && tile.width() == SharedLayout::widest)
    flips = b.both(b.either(b.shl(flips, Imm{1}), b.shr(flips, Imm{2})), Imm{7});
  const Value flipped = b.apply(Opcode::bit_xor, within, b.mul(flips, Imm{SharedLayout::chunk}));
  return b.add(b.mul(panel, Imm{tile.panel_bytes()}), flipped);
}

// Within a slab of lines the layout is linear over bits, and beyond that it repeats. So a thread needs few
// registers for many places: most differ by a displacement.
TileCode::Byte TileCode::byte_of(const SharedTile& tile, const Spot& spot) {
  const std::int64_t fixed =
      b.constant_of(place(tile.layout, {word(spot.fixed[0]), word(spot.fixed[1])})).value();
  const std::int64_t grain = std::min(spot.grain * tile.layout.size(), SharedLayout::chunk);
  const std::int64_t flipped = fixed & (slab * tile.layout.width() - grain);
  const Value own = b.apply(Opcode::bit_xor, place(tile.layout, spot.own), Imm{flipped});
  return {b.add(own, tile.base), grain, fixed - flipped};
}

Value TileCode::address(const SharedTile& tile, const Spot& spot) {
  const Byte byte = byte_of(tile, spot);
  return b.add(address(byte.own), Imm{byte.rest});
}

Value TileCode::offset_of(const SharedTile& tile, const Spot& spot, Type type) {
  const auto [own, grain, rest] = byte_of(tile, spot);
  const std::int64_t size = std::max(1U, size_of(type));
  return b.add(b.mul(b.convert(Type::i64, b.div(own, Imm{grain})), Imm{grain / size}), Imm{rest / size});
}

Value TileCode::load(const SharedTile& tile, const Spot& spot, Type type, Value enabled) {
  const Value offset = offset_of(tile, spot, type);
  return b.emit({Opcode::load, type, {arena_, offset, enabled == ir::no_value ? b.boolean(true) : enabled}});
}

void TileCode::store(const SharedTile& tile, const Spot& spot, Value value) {
  b.store(arena_, offset_of(tile, spot, b.type(value)), value);
}

void TileCode::store_run(const SharedTile& tile, Spot spot, std::span<const Value> values) {
  const auto per_word = static_cast<std::size_t>(4 / tile.layout.size());
  const bool packs = per_word > 1 && values.size() % per_word == 0 && tile.layout.type != Type::boolean;
  const std::size_t each = packs ? per_word : 1;
  for (; !values.empty(); values = values.subspan(each)) {
    store(tile, spot, packs ? pack(values.first(each)) : rounded_quickly(values.front()));
    spot.fixed[tile.layout.axis] += static_cast<std::int64_t>(each);
  }
}

void TileCode::spill(const SharedTile& tile, const Values& elements) {
  const Pair<std::int64_t> extents = tile.layout.extents;
  const std::int64_t run = tile.layout.axis == 1 && extents[1] > 1 ? layout.dealings[1].run : 1;
  b.when(is_first_holder(extents), [&] {
    for (std::int64_t k = 0; k < std::ssize(elements); k += run) {
      Spot spot = spot_of(extents, k);
      spot.grain = run;
      store_run(tile, spot, std::span(elements).subspan(k, run));
    }
  });
}

std::optional<Value> TileCode::round_pair(Value low, Value high) {
  if (!has_async_copies(target) || !is_half(b.type(low))) return std::nullopt;
  const auto x = ir::rounded_from(b.function(), low), y = ir::rounded_from(b.function(), high);
  if (!x || !y || b.type(x->single) != Type::f32 || b.type(y->single) != Type::f32) return std::nullopt;
  return b.emit({Opcode::round_to, Type::u32, {x->single, y->single}, static_cast<Bits>(x->format)});
}

Value TileCode::rounded_quickly(Value value) {
  const auto pair = b.type(value) == Type::bf16 ? round_pair(value, value) : std::nullopt;
  return pair ? b.bitcast(Type::bf16, b.convert(Type::u16, *pair)) : value;
}

Value TileCode::pack(std::span<const Value> values) {
  if (const auto pair = round_pair(values.front(), values.back())) return *pair;
  const std::int64_t bits = 32 / std::ssize(values);
  Value packed = word(0);
  for (std::int64_t k = 0; k < std::ssize(values); ++k) {
    const Value raw = b.bitcast(bits == 8 ? Type::u8 : bits == 16 ? Type::u16 : Type::u32, values[k]);
    packed = b.either(packed, b.shl(b.convert(Type::u32, raw), Imm{k * bits}));
  }
  return packed;
}

}  // namespace sublet::detail
