#include "applications/cases.hpp"

namespace sublet::bench::workloads {

Suite applications() {
  return {{{"cg 192^3", "cg", conjugate_gradients(192)},
           {"cg 32^3", "cg", conjugate_gradients(32)},
           {"hydro 3840^2", "hydro", hydrodynamics(3840)},
           {"hydro 128^2", "hydro", hydrodynamics(128)},
           {"md 1048576", "md", molecular_dynamics(64)},
           {"md 32000", "md", molecular_dynamics(20)},
           {"nbody 135168", "nbody", gravity},
           {"xs unionized grid", "xs", cross_sections(xs::Grid::unionized)},
           {"xs nuclide grids", "xs", cross_sections(xs::Grid::nuclide)},
           {"su3 32^4", "su3", link_products}}};
}

}  // namespace sublet::bench::workloads
