// Draws a sketch. The arguments come first, so that terms can be made of extreme values and still come out
// small, as they must if items are to meet inside a buffer.
#pragma once

#include "fuzz/dice.hpp"
#include "fuzz/small/sketch.hpp"

namespace fuzz::small {

/// A `plain` sketch reaches only `y`, and with no view.
enum class Views : std::uint8_t { any, plain };

class Generator {
 public:
  Generator(std::uint64_t seed, Views views);

  Sketch sketch();

 private:
  /// Some faults need five or six rare choices at once, so each sketch makes one family of them likely.
  enum class Theme : std::uint8_t { none, extents, rounding, lists, fusion, remainders };

  struct Counter {
    Span span;
    /// It starts far from 0.
    bool far = false;
    /// A factor that makes its steps wrap around, if they are huge.
    std::optional<Int> wrapping_factor{};
  };
  /// What the code at one point can reach. An inner scope is a copy of the outer one, with additions.
  struct Scope {
    std::vector<Counter> counters{};
    /// The positions of the parallel ones.
    std::vector<std::size_t> parallel{};
    /// Terms to use again, so that conditions and subscripts speak of the same things.
    std::vector<Term> terms{};
    /// The view that this loop mostly writes, and where.
    std::size_t target = 0;
    std::vector<Term> home{};
  };

  /// True with that chance in percent, or most of the time under the theme.
  bool leans(Theme theme, int chance) { return dice_.percent(theme == theme_ ? 80 : chance); }

  // arguments.cpp
  Arguments arguments();
  Int extreme();
  Int any_number();
  std::vector<int> permutation();
  std::vector<int> offsets();
  std::vector<int> perhaps_flawed(std::vector<int> list);
  std::vector<int> contents(int size);

  // terms.cpp
  Term leaf(const Scope& scope);
  Term term(const Scope& scope, int depth);
  Term condition(const Scope& scope, int depth);
  Type type();
  /// Has a value from `low` to `high` with these arguments, and depends on no index.
  Term between(int low, int high);
  Term pin(const Scope& scope, std::size_t counter);
  Term free_subscript(const Scope& scope);
  Int value_of(const Term& term) const;

  // views.cpp
  View view();
  View::Step line_step();
  View::Step plane_step();
  List list_of_view();

  // statements.cpp
  Counter parallel_counter(const Scope& scope);
  Counter serial_counter(const Scope& scope);
  Statement outer_statement(Scope scope);
  Statement parallel_loop(Scope scope);
  Statement group_loop(Scope scope);
  std::vector<Statement> item(Scope scope);
  Statement statement(Scope scope, int depth);
  Statement access(const Scope& scope, Statement::Kind kind);
  std::vector<Term> subscripts(const Scope& scope, std::size_t view);

  Dice dice_;
  Views views_;
  Theme theme_;
  /// The chance, in percent, that a choice is an odd one. One error would hide the next, so it is often low.
  int daring_;
  /// Factors, steps and arguments favour this number, since remainders matter only where they agree.
  int stride_;
  Sketch sketch_;
  /// Of the last parallel loop. Loops over one range can be fused.
  std::optional<Counter> last_counter_;
};

/// What gives 1 when it is multiplied by `odd`, modulo 2^64.
Int inverse(Int odd);
Int wrapping_product(Int a, Int b);

}  // namespace fuzz::small
