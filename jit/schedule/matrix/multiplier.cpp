#include "jit/schedule/matrix/multiplier.hpp"

#include <bit>

#include "ir/narrow_floats.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

Values hand_on(TileCode& code, Opcode opcode, const Values& values) {
  std::vector<Type> types;
  for (const Value value : values) types.push_back(code.b.type(value));
  return code.results({opcode, Type::none, values}, types);
}

/// A place in a factor, from its parts across the sum and along it.
template <class T>
Pair<T> oriented(std::size_t side, T outer, T inner) {
  return side == 0 ? Pair<T>{outer, inner} : Pair<T>{inner, outer};
}

class Multiplier {
 public:
  Multiplier(TileCode& code, const TileProduct& product)
      : code_(code),
        b(code.b),
        product_(product),
        unit_(product.plan.unit),
        counts_(code.layout.counts(product.extents)),
        sums_(product.start) {
    if (sums_.empty()) sums_.assign(counts_[0] * counts_[1], b.constant(product.sum_type, 0));
  }

  Values multiply() {
    if (unit_ == nullptr) {
      multiply_plainly();
    } else if (product_.plan.is_wide) {
      multiply_widely();
    } else {
      for (std::int64_t k = 0; k < product_.depth; k += unit_->depth) multiply_on_unit(k);
    }
    return sums_;
  }

 private:
  const SharedLayout& layout_of(std::size_t side) const { return product_.factors[side].layout; }
  /// Whether a factor's neighbours in memory lie across the sum.
  bool is_across(std::size_t side) const { return layout_of(side).axis == side; }
  std::int64_t slabs(std::size_t side) const { return counts_[side] / code_.layout.per_slab(side); }
  std::int64_t start_of_slab(std::size_t side, std::int64_t number) const {
    return number * slab * code_.layout.subgroups[side];
  }
  Spot spot(std::size_t side, Pair<Value> own, Pair<std::int64_t> fixed, std::int64_t grain = 1) const {
    return {oriented(side, own[0], own[1]), oriented(side, fixed[0], fixed[1]), grain};
  }

  void multiply_plainly() {
    Values totals;
    for (const Value sum : sums_) totals.push_back(b.variable(sum));
    b.loop(b.index(product_.depth), [&](Value k) {
      Pair<Values> factors;
      for (const std::size_t side : {0, 1}) {
        const Value first = code_.spot_of(product_.extents, 0).own[side];
        for (std::int64_t n = 0; n < counts_[side]; ++n) {
          const Spot at = spot(side, {first, b.convert(Type::u32, k)}, {code_.layout.distance(side, n), 0});
          const Value factor = code_.load(product_.factors[side], at, layout_of(side).type);
          factors[side].push_back(ir::widen(b, product_.sum_type, factor));
        }
      }
      for (std::size_t n = 0; n < totals.size(); ++n)
        b.set(totals[n],
              b.add(b.get(totals[n]), b.mul(factors[0][n / counts_[1]], factors[1][n % counts_[1]])));
    });
    for (std::size_t n = 0; n < totals.size(); ++n) sums_[n] = b.get(totals[n]);
  }

  /// The lane's words of one slab of a factor, from `k` on: the first of each of its rows, and then the next.
  Values fragment(std::size_t side, std::int64_t number, std::int64_t k) {
    if (side == 0 && !product_.held.empty()) {
      Values words;
      for (std::int64_t n = 0; n < 4; ++n)
        words.push_back(code_.pack(
            std::span(product_.held).subspan((2 * number + n % 2) * counts_held() + k / 4 + n / 2 * 2, 2)));
      return words;
    }
    const bool loads_matrices =
        unit_->is_nvidia() && unit_->factor != Type::f64 && (!is_across(side) || is_half(unit_->factor));
    return loads_matrices ? load_matrices(side, start_of_slab(side, number), k)
                          : gather(side, start_of_slab(side, number), k);
  }
  std::int64_t counts_held() const { return code_.layout.count(1, product_.depth); }

  Values load_matrices(std::size_t side, std::int64_t outer, std::int64_t k) {
    const std::int64_t chunk = SharedLayout::chunk / layout_of(side).size();
    const Value line = code_.turn({0, 8}), second = b.mul(code_.turn({3, 2}), Imm{8});
    const Value first = b.add(b.mul(code_.subgroup(side), Imm{slab}), second),
                later = b.mul(code_.turn({4, 2}), Imm{chunk});
    const Pair<Value> own =
        is_across(side) ? Pair<Value>{first, b.add(later, line)} : Pair<Value>{b.add(first, line), later};
    const Value source = code_.address(product_.factors[side], spot(side, own, {outer, k}, chunk));
    return code_.results({Opcode::load_matrices, Type::none, {source}, Bits{is_across(side)}},
                         std::vector(4, Type::u32));
  }

  Values gather(std::size_t side, std::int64_t outer, std::int64_t k) {
    const SharedTile& factor = product_.factors[side];
    const Value turn = code_.turn(unit_->inner);
    // Any order of the terms will do, if both factors follow it. In this one NVIDIA's lanes meet in no bank.
    const bool reorders = unit_->is_nvidia() && unit_->factor == Type::f64;
    const Value inner = reorders ? b.add(b.mul(turn, Imm{3}), b.mul(b.shr(turn, Imm{1}), Imm{6}))
                                 : b.mul(turn, Imm{unit_->inner.run});
    const auto at = [&](std::int64_t row, std::int64_t term) {
      const std::int64_t position = k + unit_->inner.of_register(term), quarter = position % slab / 4;
      return spot(side, {code_.first(side, unit_->outer), inner},
                  {outer + unit_->outer.of_register(row),
                   reorders ? position / slab * slab + quarter / 2 * 4 + quarter % 2 : position},
                  is_across(side) ? 1 : unit_->inner.run);
    };
    Values words;
    for (std::int64_t term = 0; term < unit_->depth / unit_->inner.lanes; term += unit_->per_word()) {
      for (std::int64_t row = 0; row < slab / unit_->outer.lanes; ++row) {
        if (!is_across(side) || unit_->per_word() == 1) {
          words.push_back(code_.load(factor, at(row, term), unit_->word_type()));
          continue;
        }
        Values parts;
        for (std::int64_t n = 0; n < unit_->per_word(); ++n)
          parts.push_back(code_.load(factor, at(row, term + n), factor.layout.type));
        words.push_back(code_.pack(parts));
      }
    }
    return words;
  }

  ir::Product instruction() const {
    return {unit_->number(), {layout_of(0).type == Type::u8, layout_of(1).type == Type::u8}};
  }

  /// Gives an instruction the sums at these places, after its factors, and puts its results there.
  void apply(Opcode opcode, const ir::Product& kind, Values operands,
             const std::vector<std::int64_t>& places) {
    for (const std::int64_t place : places) {
      if (!kind.is_fresh) operands.push_back(sums_[place]);
    }
    const Values results = code_.results({opcode, Type::none, std::move(operands), kind.immediate()},
                                         std::vector(places.size(), product_.sum_type));
    for (std::size_t n = 0; n < places.size(); ++n) sums_[places[n]] = results[n];
  }

  /// Those of the sums that one instruction of the unit covers. The rectangles are counted from the thread's
  /// first.
  std::vector<std::int64_t> places_of(Pair<std::int64_t> rectangle) const {
    const std::int64_t rows = unit_->extents[0] / unit_->sums[0].lanes,
                       columns = unit_->extents[1] / unit_->sums[1].lanes;
    std::vector<std::int64_t> places;
    for (std::int64_t n = 0; n < rows * columns; ++n)
      places.push_back((rectangle[0] * rows + n / columns) * counts_[1] + rectangle[1] * columns +
                       n % columns);
    return places;
  }

  void multiply_on_unit(std::int64_t k) {
    // For each side, the words of each rectangle.
    Pair<std::vector<Values>> operands;
    for (const std::size_t side : {0, 1}) {
      const std::int64_t rows = slab / unit_->outer.lanes, each = unit_->extents[side] / unit_->outer.lanes;
      for (std::int64_t number = 0; number < slabs(side); ++number) {
        const Values words = fragment(side, number, k);
        const std::size_t first = operands[side].size();
        operands[side].resize(first + rows / each);
        for (std::int64_t n = 0; n < std::ssize(words); ++n)
          operands[side][first + n % rows / each].push_back(words[n]);
      }
    }
    for (std::int64_t row = 0; row < std::ssize(operands[0]); ++row) {
      for (std::int64_t column = 0; column < std::ssize(operands[1]); ++column) {
        Values words = operands[0][row];
        words.insert(words.end(), operands[1][column].begin(), operands[1][column].end());
        apply(Opcode::mma, instruction(), std::move(words), places_of({row, column}));
      }
    }
  }

  /// From NVIDIA's PTX ISA, "Matrix Descriptor Format". All its distances count in chunks.
  Value descriptor(std::size_t side, std::int64_t outer, std::int64_t k) {
    const SharedLayout& layout = layout_of(side);
    Value start = code_.address(product_.factors[side].base);
    if (side == 0) {
      const std::int64_t apart = layout.unflipped({4 * slab, 0});
      start = b.add(start, b.mul(b.div(code_.subgroup(0), Imm{4}), Imm{apart}));
    }
    const auto chunks = [](std::int64_t bytes) { return static_cast<Bits>(bytes / SharedLayout::chunk); };
    const Bits swizzle = 8 - std::countr_zero(static_cast<Bits>(layout.width()));
    const Bits fields = chunks(layout.panel_bytes()) << 16 | chunks(8 * layout.width()) << 32 | swizzle << 62;
    const Value low = b.add(b.both(b.div(start, Imm{SharedLayout::chunk}), Imm{0x3fff}),
                            Imm{static_cast<std::int64_t>(chunks(layout.unflipped(oriented(side, outer, k))) |
                                                          (fields & UINT32_MAX))});
    return b.either(b.convert(Type::u64, low), Imm{static_cast<std::int64_t>(fields >> 32 << 32)});
  }

  void multiply_widely() {
    ir::Product kind = instruction();
    kind.columns = product_.extents[1];
    kind.is_held = !product_.held.empty() || (is_across(0) && !is_half(unit_->factor));
    kind.is_transposed = {!kind.is_held && is_across(0), is_across(1)};

    // All that the products read from registers must be there before the fence.
    Values ready = product_.start;
    for (std::int64_t k = 0; kind.is_held && k < product_.depth; k += unit_->depth) {
      for (std::int64_t row = 0; row < slabs(0); ++row)
        std::ranges::copy(fragment(0, row, k), std::back_inserter(ready));
    }
    ready = hand_on(code_, Opcode::wide_fence, ready);
    auto words = ready.begin() + std::ssize(product_.start);
    std::copy(ready.begin(), words, sums_.begin());

    for (std::int64_t k = 0; k < product_.depth; k += unit_->depth) {
      kind.is_fresh = k == 0 && product_.start.empty();
      for (std::int64_t row = 0; row < slabs(0); ++row) {
        Values operands =
            kind.is_held ? Values(words, words + 4) : Values{descriptor(0, start_of_slab(0, row), k)};
        words += kind.is_held ? 4 : 0;
        operands.push_back(descriptor(1, 0, k));
        std::vector<std::int64_t> places;
        for (std::int64_t column = 0; column < kind.columns / unit_->extents[1]; ++column)
          std::ranges::copy(places_of({row, column}), std::back_inserter(places));
        apply(Opcode::wide_mma, kind, std::move(operands), places);
      }
    }
  }

  TileCode& code_;
  ir::Builder& b;
  const TileProduct& product_;
  const MatrixUnit* unit_;
  /// Of the thread's rows and columns.
  Pair<std::int64_t> counts_;
  Values sums_;
};

}  // namespace

Values multiply_tiles(TileCode& code, const TileProduct& product) {
  return Multiplier(code, product).multiply();
}

Values await_products(TileCode& code, const Values& sums) { return hand_on(code, Opcode::wide_wait, sums); }

}  // namespace sublet::detail
