// Draws a kernel's body while it is being recorded.
#pragma once

#include <functional>
#include <optional>

#include "fuzz/large/problem.hpp"

namespace fuzz::large {

using namespace sublet;

enum class Borrows : std::uint8_t { checked, waived };

/// One seed gives the same accesses under both kinds of `Borrows`. A racy kernel throws `BorrowError`.
Kernel random_kernel(std::uint64_t seed, Borrows borrows);

/// What the code at one point can reach. An inner scope is a copy of the outer one, with additions.
struct Scope {
  std::vector<Index> indices;
  std::vector<Val<int>> values;
  std::vector<Var<int>*> variables;
  /// Views that nothing in this loop writes.
  std::vector<In<int>> sources;
  /// An element that this item owns, unless the kernel is meant to go wrong.
  std::function<Element<int>(const Scope&)> element;
  /// Reducers and atomics.
  std::vector<std::function<void(const Val<int>&)>> sinks;
  const Local<int>* scratch = nullptr;
  bool in_serial_loop = false;
};

class Generator {
 public:
  Generator(std::uint64_t seed, Borrows borrows, KernelBuilder& builder);

  void record();

 private:
  /// What the subscripts sometimes attempt. The checks decide what the kernel really is.
  enum class Mischief : std::uint8_t {
    none,
    race,
    shift,  ///< by an argument, so that only a launch can tell whether items race
    stray,
  };

  bool attempts(Mischief mischief) { return mischief_ == mischief && dice_.percent(30); }
  template <std::size_t Rank>
  Mut<int, Rank> lend(const Mut<int, Rank>& view) const {
    return borrows_ == Borrows::waived ? unchecked(view) : view;
  }

  // expressions.cpp
  Val<int> expression(const Scope& scope, int depth = 2);
  Val<int> leaf(const Scope& scope);
  Val<int> load(const Scope& scope, int depth);
  Val<bool> condition(const Scope& scope);
  Index within(const Scope& scope, const Index& extent);
  Index disturbed(const Scope& scope, const Index& subscript, const Index& extent);

  // statements.cpp
  void item(Scope scope);
  void block(Scope scope, int depth);
  void statement(const Scope& scope, int depth);
  void inner_loop(Scope scope, int depth);
  void store(const Scope& scope);

  // loops.cpp
  void step(Scope& scope, int depth);
  void reducing(Scope& scope, const std::function<void(const Scope&)>& loop);
  void add_atomic(Scope& scope);
  Mut<int> line_view(const Mut<int>& line);
  Mut<int, 2> plane_view(const Mut<int>& line);
  Range line_range();
  void line_loop(const Scope& scope, const Mut<int>& line);
  void row_loop(const Scope& scope, const Mut<int, 2>& plane);
  void plane_loop(const Scope& scope, const Mut<int, 2>& plane);
  void box_loop(const Scope& scope, const Mut<int, 3>& box);
  void group_loop(const Scope& scope, const Mut<int>& line);

  Dice dice_;
  Borrows borrows_;
  Mischief mischief_;
  // In the order of `Problem`.
  Index n_, k_;
  Const<std::int64_t> c_;
  In<int> x_, list_;
  Mut<int> a_, b_;
  Mut<int, 2> m_;
  Mut<int> bins_, totals_;
};

}  // namespace fuzz::large
