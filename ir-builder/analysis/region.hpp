// The Region rule, for one parallel loop: which subscripts pin, and when two accesses cannot meet.
#pragma once

#include "analysis/symbols.hpp"

namespace sublet::detail {

class RegionRule {
 public:
  RegionRule(const Symbols& symbols, ir::Value loop) : symbols_(symbols), loop_(loop) {}

  /// From now on the rule sees only so many leading subscripts of each access.
  void look_at_axes(std::size_t count) { axes_ = count; }
  std::span<const ir::Value> subscripts(ir::Value access) const;

  /// The loop's indices that take more than one value.
  std::vector<ir::Value> indices() const;
  /// Whether a subscript is `a * index + b`.
  bool pins(ir::Value subscript, ir::Value index) const;
  /// An index of the loop that no subscript of the access pins.
  std::optional<ir::Value> unpinned_index(ir::Value access) const;
  /// Whether the rule cannot be applied until the Const parameters are known.
  bool awaits_constants(ir::Value access) const;

  struct Verdict {
    enum class Kind : std::uint8_t { safe, test_at_launch, race };
    Kind kind = Kind::race;
    /// For a test: the axes on which the two may turn out to be apart.
    std::vector<std::size_t> axes{};
  };
  /// Compares an owned write with another access through the same view, made by any other item.
  Verdict compare(ir::Value write, ir::Value other) const;

  /// A subscript takes only the values `base` plus multiples of `modulus`, and of each of `steps`.
  struct Progression {
    Affine base;
    Wide modulus = 0;
    std::vector<Affine> steps{};
    /// If not, a loop's bounds may have wrapped around, and all this holds only modulo 2^64.
    bool exact = true;
  };
  Progression progression(Affine form) const;

 private:
  enum class Apart : std::uint8_t { never, perhaps, always };
  Apart apart_by_range(ir::Value first, ir::Value second, std::size_t axis) const;
  Apart apart_by_remainder(ir::Value first, ir::Value second, std::size_t axis) const;
  bool may_lie_below(ir::Value low_subscript, ir::Value high_subscript) const;
  Affine extreme(Affine form, Wide direction, std::vector<Affine>& spans) const;
  std::optional<Affine::Term> innermost_term(const Affine& form) const;
  bool varies(Affine::Atom atom) const { return !symbols_.is_invariant(static_cast<ir::Value>(atom), loop_); }
  bool is_exact(ir::Value value) const { return symbols_.form(value) == symbols_.exact_form(value); }
  ir::Value subscript(ir::Value access, std::size_t axis) const;

  const Symbols& symbols_;
  ir::Value loop_;
  std::size_t axes_ = SIZE_MAX;
};

}  // namespace sublet::detail
