// The value of a term, by the rules of docs/reference.md.
#pragma once

#include "fuzz/small/sketch.hpp"

namespace fuzz::small {

/// A device may round a multiply-add either way.
enum class Rounding : std::uint8_t { twice, once };

struct Environment {
  const Arguments& arguments;
  Rounding rounding = Rounding::twice;
  std::vector<Int> view_extents{};
  std::vector<Int> indices{};
};

/// A condition gives 0 or 1.
Int evaluate(const Term& term, const Environment& environment);

}  // namespace fuzz::small
