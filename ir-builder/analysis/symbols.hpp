// What can be said of each value of a function before its arguments are known.
#pragma once

#include "analysis/affine.hpp"
#include "program.hpp"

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

  /// Equal to an integer value modulo 2^64.
  const Affine& form(ir::Value value) const { return entries_[value].form; }
  /// Equal to it outright.
  Affine exact_form(ir::Value value) const;
  Interval range(const Affine& form) const;

  struct Bounds {
    ir::Value begin, end, step;
  };
  Bounds bounds(ir::Value counter) const;
  /// The outermost parallel loop around an operation, or `no_value`.
  ir::Value parallel_around(ir::Value value) const;

 private:
  struct Entry {
    Place place;
    ir::Value number = 0;
    Origin origin = Origin::data;
    unsigned varies_at = 0;
    Interval range;
    Affine form;
  };

  void describe(ir::Value value, bool pure);
  Affine form_of(ir::Value value) const;

  const Program& program_;
  const ir::Function& function_;
  std::vector<Entry> entries_;
};

}  // namespace sublet::detail
