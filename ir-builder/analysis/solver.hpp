// Shows that linear conditions on integers have no solution. It solves equations exactly, as Pugh's Omega
// test does, and eliminates the unknowns of inequalities by Fourier and Motzkin's method.
#pragma once

#include "analysis/affine.hpp"

namespace sublet::detail {

/// The atoms of its forms are unknown integers, of any size. There is no negation, so leaving a part out
/// can only add solutions.
struct Condition {
  enum class Kind : std::uint8_t { all, any, zero, nonnegative };

  Kind kind = Kind::all;
  Affine form{};
  std::vector<Condition> parts{};

  static Condition all(std::vector<Condition> parts) { return {Kind::all, {}, std::move(parts)}; }
  static Condition any(std::vector<Condition> parts) { return {Kind::any, {}, std::move(parts)}; }
  static Condition equal(const Affine& a, const Affine& b) { return {Kind::zero, a - b}; }
  static Condition at_most(const Affine& a, const Affine& b) { return {Kind::nonnegative, b - a}; }
  static Condition less(const Affine& a, const Affine& b) { return at_most(a + 1, b); }
  static Condition differ(const Affine& a, const Affine& b) { return any({less(a, b), less(b, a)}); }
};

/// It may say false of what is impossible, but never the reverse. Alternatives are tried in the order in
/// which they are given, so those that matter most should come first.
bool is_impossible(const Condition& condition);

}  // namespace sublet::detail
