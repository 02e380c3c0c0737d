// Finds a matrix product in a parallel loop: sums of products in which each factor lacks one of two axes.
#pragma once

#include <string>

#include "jit/model/loop_schedule.hpp"
#include "jit/model/matrix_units.hpp"
#include "jit/model/nest.hpp"

namespace sublet::detail {

struct Contraction {
  /// One product that each round adds to a variable.
  struct Term {
    ir::Value variable = ir::no_value;
    /// The one that changes with the row, and the one that changes with the column, before they are widened.
    Pair<ir::Value> factors{};
  };

  /// The parallel loop's axes of the rows and of the columns. Any others are a batch.
  Pair<std::size_t> sides{};
  /// Those that sum, each of which holds nothing but the next.
  std::vector<ir::Value> loops{};
  std::vector<Term> terms{};
  /// What the terms feed, each once.
  std::vector<ir::Value> variables{};
  /// Null if the product cannot run on the matrix units, and then `obstacle` says why.
  const MatrixUnit* unit = nullptr;
  std::string obstacle{};
};

std::optional<Contraction> find_contraction(const Nest& nest, Pair<std::size_t> sides);
/// For all ordered pairs of the loop's last few axes.
std::vector<Contraction> find_contractions(const Nest& nest);

inline constexpr const char* floats_are_not_narrowed =
    "float is never narrowed unasked; tile::to_tf32 on both factors permits TF32";
/// Why products of these types do not run on the matrix units; or nothing, if they do.
std::string obstacle_to_units(const Setting& setting, Pair<Type> factors);

}  // namespace sublet::detail
