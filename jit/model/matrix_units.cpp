#include "jit/model/matrix_units.hpp"

#include <algorithm>

namespace sublet::detail {
namespace {

using Units = TargetInfo::MatrixUnits;

// From NVIDIA's PTX ISA, "Warp-level matrix instructions".
constexpr MatrixUnit nvidia(Units generation, Type factor, std::int64_t rows, std::int64_t depth,
                            std::int64_t run, std::string_view name) {
  constexpr Dealing rows_of_lanes{2, 8, 1};
  return {generation, factor, {rows, 8}, depth, {rows_of_lanes, {0, 4, 2}}, rows_of_lanes, {0, 4, run}, name};
}

// From AMD's guides to the CDNA 2, CDNA 3 and RDNA 3 instruction sets.
constexpr Dealing sixteen{0, 16, 1};
constexpr MatrixUnit mfma(Units generation, Type factor, std::int64_t depth, std::string_view name) {
  const Dealing rows{4, 4, factor == Type::f64 ? 1 : 4};
  return {generation, factor, {16, 16}, depth, {rows, sixteen}, sixteen, {4, 4, depth / 4}, name};
}
/// Both halves of a subgroup hold the whole of each factor.
constexpr MatrixUnit wmma(Type factor, std::string_view name) {
  return {Units::rdna3, factor, {16, 16}, 16, {Dealing{4, 2, 1}, sixteen}, sixteen, {0, 1, 16}, name};
}

/// A later generation comes first, and falls back on the one before.
constexpr MatrixUnit units[] = {
    nvidia(Units::hopper, Type::f64, 16, 8, 1, "f64"),
    nvidia(Units::ampere, Type::f64, 8, 4, 1, "f64"),
    nvidia(Units::ampere, Type::f16, 16, 16, 2, "f16"),
    nvidia(Units::ampere, Type::bf16, 16, 16, 2, "bf16"),
    nvidia(Units::ampere, Type::f32, 16, 8, 1, "tf32"),
    nvidia(Units::ampere, Type::i8, 16, 32, 4, "s8"),
    mfma(Units::cdna3, Type::f32, 8, "mfma.f32.16x16x8.xf32"),
    mfma(Units::cdna3, Type::i8, 32, "mfma.i32.16x16x32.i8"),
    mfma(Units::cdna2, Type::f64, 4, "mfma.f64.16x16x4f64"),
    mfma(Units::cdna2, Type::f16, 16, "mfma.f32.16x16x16f16"),
    mfma(Units::cdna2, Type::bf16, 16, "mfma.f32.16x16x16bf16.1k"),
    mfma(Units::cdna2, Type::i8, 16, "mfma.i32.16x16x16i8"),
    wmma(Type::f16, "wmma.f32.16x16x16.f16.v8f32.v16f16"),
    wmma(Type::bf16, "wmma.f32.16x16x16.bf16.v8f32.v16i16"),
    wmma(Type::i8, "wmma.i32.16x16x16.iu8.v8i32.v4i32"),
};

bool includes(Units own, Units wanted) {
  return own == wanted || (own == Units::hopper && wanted == Units::ampere) ||
         (own == Units::cdna3 && wanted == Units::cdna2);
}

}  // namespace

std::size_t MatrixUnit::number() const { return static_cast<std::size_t>(this - units); }

std::span<const MatrixUnit> matrix_units() { return units; }

const MatrixUnit* find_unit(const TargetInfo& target, Pair<Type> factors) {
  const bool has_unsigned = std::ranges::count(factors, Type::u8) != 0;
  std::ranges::replace(factors, Type::u8, Type::i8);
  // hiprtc's versions differ too much in the built-in functions that they have.
  const bool by_hiprtc = target.family == TargetInfo::Family::amd && target.compiler == Compiler::vendor;
  if (factors[0] != factors[1] || by_hiprtc || (has_unsigned && includes(target.matrix_units, Units::cdna2)))
    return nullptr;
  const auto* found = std::ranges::find_if(units, [&](const MatrixUnit& unit) {
    return unit.factor == factors[0] && includes(target.matrix_units, unit.generation);
  });
  return found != std::end(units) ? found : nullptr;
}

Pair<Dealing> plain_dealings(const TargetInfo& target) {
  return {Dealing{2, target.subgroup_width / 4, 1}, Dealing{0, 4, 2}};
}

bool has_async_copies(const TargetInfo& target) { return includes(target.matrix_units, Units::ampere); }

bool has_tensor_copies(const TargetInfo& target) {
  constexpr int cuda_12 = 12'000;
  return target.matrix_units == Units::hopper && target.compiler == Compiler::llvm &&
         (target.driver_version == 0 || target.driver_version >= cuda_12);
}

bool has_wide_products(const TargetInfo& target, const MatrixUnit* unit) {
  return unit != nullptr && unit->factor != Type::f64 && has_tensor_copies(target);
}

Pair<std::int64_t> choose_subgroups(const TargetInfo& target, const TileDemand& demand) {
  const auto [rows, columns] = demand.extents;
  if (demand.is_wide && rows % (4 * slab) == 0) return {rows % (8 * slab) == 0 ? 8 : 4, 1};

  constexpr std::int64_t elements_of_a_thread = 64;
  const std::int64_t wanted = demand.most_elements > 4 * elements_of_a_thread * target.subgroup_width ? 8 : 4;
  Pair<std::int64_t> subgroups{1, 1};
  const auto halves = [&](std::size_t side) {
    return demand.extents[side] % (2 * slab * subgroups[side]) == 0;
  };
  while (subgroups[0] * subgroups[1] < wanted && (halves(0) || halves(1))) {
    // A square share needs the fewest factors.
    const bool rows_first = demand.keeps_rows || rows / subgroups[0] >= columns / subgroups[1];
    subgroups[halves(0) && (rows_first || !halves(1)) ? 0 : 1] *= 2;
  }
  return subgroups;
}

std::int64_t room_for_tiles(const TargetInfo& target, std::int64_t blocks) {
  // The driver takes as much for each block, and reducers and signals need less.
  constexpr std::int64_t reserve = 1024;
  return std::min(static_cast<std::int64_t>(target.shared_bytes) / blocks - reserve,
                  static_cast<std::int64_t>(target.block_shared_bytes)) -
         reserve;
}

}  // namespace sublet::detail
