// What the matrix units of each GPU multiply, and which lane holds which element.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "executable/target_info.hpp"
#include "support/scalar.hpp"

namespace sublet::detail {

/// Of rows, and of columns.
template <class T>
using Pair = std::array<T, 2>;

/// The rows or columns that a subgroup takes at a time. Every extent of a tile is 1 or a multiple of it.
inline constexpr std::int64_t slab = 16;

/// How one axis of a matrix is dealt to a subgroup: `lanes` of them take turns at `run` neighbours. A lane's
/// turn is told by the bits of its number from `shift` up.
struct Dealing {
  std::int64_t shift = 0, lanes = 1, run = 1;

  /// An element's position is the sum of these two.
  std::int64_t of_lane(std::int64_t lane) const { return (lane >> shift) % lanes * run; }
  std::int64_t of_register(std::int64_t number) const { return number / run * lanes * run + number % run; }
  bool operator==(const Dealing&) const = default;
};

struct MatrixUnit {
  TargetInfo::MatrixUnits generation{};
  /// `f32` stands for TF32, and `i8` for bytes of either sign.
  Type factor{};
  /// Of the sums, and the length of each.
  Pair<std::int64_t> extents{};
  std::int64_t depth = 0;
  /// A lane holds its sums row by row.
  Pair<Dealing> sums{};
  /// Of a factor, across the sum and along it. A lane holds the first run of each of its rows, then the
  /// second of each, and so on.
  Dealing outer, inner;
  /// In PTX, or in the name of AMD's intrinsic.
  std::string_view name;

  bool is_nvidia() const { return generation <= TargetInfo::MatrixUnits::hopper; }
  Type sum_type() const { return factor == Type::f64 ? factor : factor == Type::i8 ? Type::i32 : Type::f32; }
  /// What the factors' registers hold.
  Type word_type() const { return factor == Type::f64 ? factor : Type::u32; }
  std::int64_t per_word() const { return size_of(word_type()) / size_of(factor); }
  std::int64_t words_of(std::size_t side) const {
    return extents[side] / outer.lanes * (depth / inner.lanes) / per_word();
  }
  /// Whether a factor in shared memory may have its neighbours across the sum, at no loss.
  bool reads_transposed() const { return factor == Type::f64 || (is_nvidia() && is_half(factor)); }
  std::size_t number() const;
};

std::span<const MatrixUnit> matrix_units();
/// The one that multiplies these on a target, or null.
const MatrixUnit* find_unit(const TargetInfo& target, Pair<Type> factors);
/// How sums are held where no unit dictates it.
Pair<Dealing> plain_dealings(const TargetInfo& target);

/// Whether threads can copy to shared memory in the background.
bool has_async_copies(const TargetInfo& target);
/// Whether the same holds for the copy engine, and four subgroups can multiply in the background.
bool has_tensor_copies(const TargetInfo& target);
bool has_wide_products(const TargetInfo& target, const MatrixUnit* unit);

/// What decides how many subgroups a block has along its tiles' rows and columns.
struct TileDemand {
  /// Divides each extent, other than 1, on that side.
  Pair<std::int64_t> extents{};
  std::int64_t most_elements = 0;
  bool is_wide = false;
  /// Whether there is work along whole rows, which is cheaper within a subgroup.
  bool keeps_rows = false;
};
Pair<std::int64_t> choose_subgroups(const TargetInfo& target, const TileDemand& demand);

/// The shared memory that a block's tiles may take, if a multiprocessor is to hold so many blocks.
std::int64_t room_for_tiles(const TargetInfo& target, std::int64_t blocks = 1);

}  // namespace sublet::detail
