// Proves inequalities between affine forms, by eliminating one atom at a time with the help of loop
// bounds, branch conditions and the meaning of min, max and division. It may fail to prove what is true.
#pragma once

#include "analysis/symbols.hpp"

namespace sublet::detail {

class Prover {
 public:
  /// `loop`, if given, is a parallel loop of which two items are compared.
  explicit Prover(const Symbols& symbols, ir::Value loop = ir::no_value) : symbols_(symbols), loop_(loop) {}

  /// The same form, as the second of the two items computes it.
  Affine in_second_item(Affine form) const;

  enum class Item : std::uint8_t { first, second };
  /// Takes it that the item reaches `op`.
  void assume_reached(ir::Value op, Item item = Item::first);

  bool is_nonnegative(const Affine& goal);

 private:
  void assume(ir::Value condition, bool holds, Item item, int depth);
  std::vector<Affine> facts_about(Affine::Atom atom) const;
  bool search(const Affine& goal);
  bool search_with(const Affine& goal, const Affine& fact);

  const Symbols& symbols_;
  ir::Value loop_;
  /// Each is at least 0.
  std::vector<Affine> assumptions_;
  int fuel_ = 0;
};

}  // namespace sublet::detail
