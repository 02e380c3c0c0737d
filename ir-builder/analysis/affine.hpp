// Sums of multiples of values that are not broken down any further, called atoms.
#pragma once

#include <compare>
#include <sublet/detail/function_ref.hpp>
#include <vector>

#include "ir/ir.hpp"
#include "support/interval.hpp"

namespace sublet::detail {

struct Affine {
  using Atom = std::uint64_t;
  struct Term {
    Atom atom = 0;
    Wide factor = 0;

    bool operator==(const Term&) const = default;
    bool operator<(const Term& other) const {
      return atom != other.atom ? atom < other.atom : factor < other.factor;
    }
  };

  /// In ascending order of atoms, with no factor 0.
  std::vector<Term> terms{};
  Wide constant = 0;

  static Affine of(Atom atom) { return {{{atom, 1}}}; }
  static Affine number(Wide value) { return {{}, value}; }

  bool is_constant() const { return terms.empty(); }
  Wide factor_of(Atom atom) const;
  /// Whether it is short enough to work with, and small enough that no sum of products overflows.
  bool is_modest() const;

  bool operator==(const Affine&) const = default;
  bool operator<(const Affine& other) const {
    return terms != other.terms ? terms < other.terms : constant < other.constant;
  }
};

Affine operator+(const Affine& a, const Affine& b);
Affine operator*(const Affine& a, Wide factor);
inline Affine operator-(const Affine& a, const Affine& b) { return a + b * -1; }
inline Affine operator+(const Affine& a, Wide constant) { return {a.terms, a.constant + constant}; }

/// The form of an integer operation modulo 2^64, from those of its operands. A narrow result has none, unless
/// it is a constant: it wraps around sooner.
std::optional<Affine> break_down(const ir::Function& function, const ir::Op& op,
                                 FunctionRef<const Affine*(ir::Value)> form_of);

/// For each integer of a function, its form in terms of earlier values.
std::vector<Affine> affine_forms(const ir::Function& function);

}  // namespace sublet::detail
