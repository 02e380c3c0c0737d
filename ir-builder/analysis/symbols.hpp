// What can be said of each value of a function before its arguments are known.
#pragma once

#include "analysis/affine.hpp"
#include "ir/program.hpp"

namespace sublet::detail {

/// The block that holds an operation or a counter.
struct Place {
  ir::Value owner = ir::no_value;
  unsigned block = 0;
  unsigned depth = 0;
};

/// From what a value can be computed, from the least to the most.
enum class Origin : std::uint8_t {
  constants,  ///< host numbers and Const parameters
  arguments,  ///< and scalars and shapes
  counters,   ///< and loop counters whose bounds are no worse
  data,       ///< anything
};

/// Whether a view or a memory belongs to an `In` parameter, which nothing changes during a launch.
bool is_input(const Program& program, const ir::Function& function, ir::Value view);

class Symbols {
 public:
  Symbols(const Program& program, const ir::Function& function);

  const ir::Function& function() const { return function_; }
  const Place& place(ir::Value value) const { return entries_[value].place; }
  /// The first value that is computed in the same way, in whatever block. Atoms are such numbers.
  ir::Value number(ir::Value value) const { return entries_[value].number; }
  Origin origin(ir::Value value) const { return entries_[value].origin; }
  const Interval& range(ir::Value value) const { return entries_[value].range; }
  /// Whether it has one value for all the rounds or items of `loop`.
  bool is_invariant(ir::Value value, ir::Value loop) const {
    return entries_[value].varies_at <= place(loop).depth;
  }

  /// Whether all operations of its number give one result, so that it could be computed once for them all.
  bool is_pure(ir::Value value) const { return entries_[value].pure; }
  /// Whether it depends on a Const parameter whose value is not yet known.
  bool awaits_constant(ir::Value value) const { return entries_[value].awaits_constant; }
  /// The value of an integer that host numbers and bound Const parameters settle.
  std::optional<Wide> constant(ir::Value value) const;

  /// Whether the host and a device, or two copies of the same code, may round an operation's result apart.
  bool is_inexact(const ir::Op& op) const;
  /// Whether an integer or a bool comes straight from floating values that inexact arithmetic has made of the
  /// launch's arguments. Checks may rest on it, so the host computes it and the kernel is given the result.
  bool is_rounded_argument(ir::Value value) const;
  /// Whether two compiled copies of an operation may give different bits for the same operands.
  bool may_round_apart(ir::Value value) const;
  /// Whether no such operation has a say in a value, or else the host has made it once for all.
  bool is_steady(ir::Value value) const { return entries_[value].steady; }

  /// Equal to an integer value modulo 2^64.
  const Affine& form(ir::Value value) const { return entries_[value].form; }
  /// Equal to it outright.
  Affine exact_form(ir::Value value) const;
  Interval range(const Affine& form) const;

  ir::Bounds bounds(ir::Value counter) const;
  /// Nothing, if the loop may count either way.
  std::optional<Direction> direction(ir::Value counter) const;
  /// The outermost parallel loop around an operation, or `no_value`.
  ir::Value parallel_around(ir::Value value) const;

 private:
  struct Entry {
    Place place;
    ir::Value number = 0;
    Origin origin = Origin::data;
    bool pure = false, awaits_constant = false, inexact = false, steady = true;
    unsigned varies_at = 0;
    Interval range;
    Affine form;
  };

  bool is_computed_once(ir::Value value) const;
  void describe(ir::Value value, bool pure);
  Affine form_of(ir::Value value) const;

  const Program& program_;
  const ir::Function& function_;
  std::vector<Entry> entries_;
};

}  // namespace sublet::detail
