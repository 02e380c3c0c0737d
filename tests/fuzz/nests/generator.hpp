// Random nests of loops, of the kinds that the scheduler lays out in different ways. All are free of races.
#pragma once

#include "fuzz/nests/parameters.hpp"

namespace fuzz::nests {

struct Problem {
  Kernel kernel;
  std::vector<Argument> arguments;
  std::string description;
  std::vector<LoopShape> loops;
};

Problem random_problem(Dice& dice);

}  // namespace fuzz::nests
