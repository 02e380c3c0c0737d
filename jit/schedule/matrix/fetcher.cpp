#include "jit/schedule/matrix/fetcher.hpp"

#include "ir/addresses.hpp"

namespace sublet::detail {

using ir::Imm;
using ir::Value;

namespace {

/// No buffer of a narrow variant reaches this far, either way.
constexpr std::int64_t far = std::int64_t{1} << 30;

Value within(ir::Builder& b, Value value, std::int64_t reach) {
  return b.max(b.min(value, Imm{reach}), Imm{-reach});
}

}  // namespace

Fetcher::Fetcher(TileCode& code, const TileSteps& all, const Supply& given, const SharedLayout& place,
                 Recomputer values)
    : supply(given),
      home(place),
      code_(code),
      b(code.b),
      nest_(all.nest),
      element_(all.steps.at(supply.step).element) {
  if (supply.route == Supply::Route::tensor) describe_tensor(std::move(values));
}

Recomputer Fetcher::enter(Recomputer round, const Values& indices) const {
  for (const std::size_t axis : {0, 1}) round.bind(nest_[supply.step].body().counters[axis], indices[axis]);
  round.follow(supply.runs);
  return round;
}

Value Fetcher::all_conditions(Recomputer& element) const {
  Value holds = b.boolean(true);
  for (const Value condition : supply.conditions) holds = b.both(holds, element(condition));
  return holds;
}

void Fetcher::start_copies(const Recomputer& round, const SharedTile& to) {
  const ir::Op& load = nest_[supply.load];
  const std::int64_t bytes = supply.run * home.size();
  for (const TileCode::Piece& piece : code_.deal(home.extents, home.axis, supply.run)) {
    b.when(piece.exists, [&] {
      Recomputer element = enter(round, code_.indices_of(piece.spot));
      const Value from = b.emit({Opcode::address_of,
                                 Type::u64,
                                 {element(load.memory()), element(load.offset())},
                                 static_cast<Bits>(home.size())});
      const Value count = b.select(all_conditions(element), code_.word(bytes), code_.word(0));
      b.emit({Opcode::copy_async,
              Type::none,
              {code_.address(to, piece.spot), from, count},
              static_cast<Bits>(bytes)});
    });
  }
}

/// The buffer is described only as far as the tile's edges, since the engine fills in zeros past its extents.
void Fetcher::describe_tensor(Recomputer values) {
  const ir::Op& load = nest_[supply.load];
  const std::vector<Value>& address = nest_[load.offset()].operands;
  Values operands{values(load.memory())};
  Value stride = b.index(home.size());
  is_empty_ = b.boolean(false);
  for (std::size_t axis = 0; 2 * axis < address.size(); ++axis) {
    const bool is_first = 2 * axis + 1 == address.size();
    const Value whole = is_first ? b.index(far) : values(address[address.size() - 2 * axis - 2]);
    Value extent = whole;
    for (const std::size_t side : {0, 1}) {
      if (axis != (side == 0 ? 0 : supply.line_axis)) continue;
      for (const auto& [limit, shift] : supply.edges[side]) {
        Value end = b.add(within(b, values(limit), 2 * Supply::Edge::reach),
                          Imm{static_cast<std::int64_t>(shift.constant)});
        for (const auto& [atom, factor] : shift.terms)
          end = b.add(end, b.mul(b.convert(Type::i64, values(static_cast<Value>(atom))),
                                 Imm{static_cast<std::int64_t>(factor)}));
        extent = b.min(extent, end);
      }
    }
    is_empty_ = b.either(is_empty_, b.le(extent, Imm{0}));
    operands.insert(operands.end(), {extent, stride});
    stride = b.mul(stride, whole);
  }
  const ir::Box box{.element_bytes = static_cast<Bits>(home.size()),
                    .width = static_cast<Bits>(home.width()),
                    .height = static_cast<Bits>(home.lines()),
                    .axis = supply.line_axis,
                    .rounds_to_tf32 = supply.rounds_to_tf32};
  tensor_ = b.emit({Opcode::tensor_map, Type::i64, std::move(operands), box.immediate()});
}

void Fetcher::start_tensor(Recomputer round, const SharedTile& to, Value signal) {
  Recomputer corner = enter(std::move(round), {b.index(0), b.index(0)});
  Values at;
  for (const ir::Axis& axis : ir::axes_of(nest_.function, nest_[supply.load]))
    at.insert(at.begin(), b.convert(Type::i32, within(b, corner(axis.subscript), far)));
  at[0] = b.select(b.both(all_conditions(corner), b.negate(is_empty_)), at[0], b.constant(Type::i32, -far));
  for (std::int64_t panel = 0; panel < home.line_bytes() / home.width(); ++panel) {
    Values operands{b.add(code_.address(to.base), Imm{panel * home.panel_bytes()}), signal, tensor_};
    operands.insert(operands.end(), at.begin(), at.end());
    b.emit({Opcode::copy_tensor, Type::none, std::move(operands)});
    at[0] = b.add(at[0], Imm{home.width() / home.size()});
  }
}

void Fetcher::load(const Recomputer& round) {
  const std::vector<Value> loads = loads_behind(nest_, element_, supply.step);
  for (const TileCode::Piece& piece : code_.deal(home.extents, home.axis, supply.run)) {
    Recomputer& run = loaded_.emplace_back(piece, enter(round, code_.indices_of(piece.spot))).second;
    run.guard(piece.exists);
    for (const Value load : loads) {
      for (std::int64_t k = 0; k < supply.run; ++k) run.at(k, load);
    }
  }
}

void Fetcher::store(const SharedTile& to) {
  for (auto& [piece, run] : loaded_) {
    Values elements;
    for (std::int64_t k = 0; k < supply.run; ++k) elements.push_back(run.at(k, element_));
    b.when(piece.exists, [&, &spot = piece.spot] { code_.store_run(to, spot, elements); });
  }
  loaded_.clear();
}

}  // namespace sublet::detail
