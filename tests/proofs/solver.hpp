// A plain sketch as formulas on 64-bit words, with its arguments left open for Z3 to choose.
#pragma once

#include <z3++.h>

#include "fuzz/small/sketch.hpp"

namespace proofs {

using fuzz::small::Int;

/// One execution of an access: any that the loops around it allow.
struct Execution {
  const fuzz::small::Statement* access;
  z3::expr reached, subscript;
  /// The loops around it, outermost first, and the index of each.
  std::vector<const fuzz::small::Statement*> loops{};
  std::vector<z3::expr> indices{};
};

/// Arguments for which the loops and `y` are `launchable` can be given to a kernel.
enum class Sizes : std::uint8_t { launchable, any };

class Solver {
 public:
  Solver(const fuzz::small::Sketch& sketch, Sizes sizes);

  z3::expr word(Int value) { return context_.bv_val(value, 64); }
  z3::expr truth(bool value) { return context_.bool_val(value); }
  const z3::expr& size_of_y() const { return size_of_y_; }
  const std::vector<z3::expr>& scalars() const { return scalars_; }

  /// One for each access. Each call gives them indices of their own.
  std::vector<Execution> executions();

  /// Z3 gives up after a fixed amount of work, so the answer does not depend on the machine's speed.
  z3::check_result solve(const z3::expr& goal);
  /// After `solve` has found that the goal can be met.
  Int value_of(const z3::expr& word) const;
  fuzz::small::Arguments arguments() const;

 private:
  z3::expr unknown(unsigned bits = 64);
  z3::expr encode(const fuzz::small::Term& term, const Execution& at);
  Execution enter(const fuzz::small::Statement& loop, Execution at);
  void collect(const std::vector<fuzz::small::Statement>& body, const Execution& at,
               std::vector<Execution>& all);

  const fuzz::small::Sketch& sketch_;
  Sizes sizes_;
  int unknowns_ = 0;
  z3::context context_;
  z3::solver solver_{context_, "QF_BV"};
  z3::expr size_of_y_ = unknown();
  std::vector<z3::expr> scalars_, x_;
};

}  // namespace proofs
