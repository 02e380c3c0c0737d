// The parts of the suite `applications`. Their kernels are natural: the loops that one writes first, with no
// groups and no schedule. How they are spelled is what is being measured, so do not improve them.
#pragma once

#include "applications/twins.hpp"
#include "harness/suite.hpp"

namespace sublet::bench::workloads {

Body conjugate_gradients(int side);
Body hydrodynamics(int side);
/// As a graph, to which the host gives the length of each time step.
Body recorded_hydrodynamics(int side);
Body molecular_dynamics(int side);
void gravity(Bench& bench);
Body cross_sections(xs::Grid grid);
void link_products(Bench& bench);

}  // namespace sublet::bench::workloads
