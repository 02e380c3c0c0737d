// The kernel that the samples in C and Fortran launch. The build saves it in a library.
#include <sublet/library.hpp>
#include <sublet/strided.hpp>
#include <sublet/sublet.hpp>

using namespace sublet;

std::vector<LibraryEntry> sublet_kernels() {
  // One step of the heat equation. `inner` receives the new values of all cells of `u` but its edges.
  const Kernel diffuse("diffuse", {.names = {"rate", "u", "inner"}},
                       [](Val<double> rate, In<double, 2> u, Mut<double, 2> inner) {
                         parallel_for(inner.shape(), [&](Index i, Index j) {
                           const Val<double> around =
                               u(i, j + 1) + u(i + 2, j + 1) + u(i + 1, j) + u(i + 1, j + 2);
                           inner(i, j) = u(i + 1, j + 1) + rate * (around - 4.0 * u(i + 1, j + 1));
                         });
                       });

  // The general code suits C's arrays. Fortran's are column-major, and so get code of their own.
  Buffer<double, 2> memory({1024, 1024}), more({1024, 1024});
  const auto u = strided(memory).transpose(), inner = strided(more).transpose().block({1, 1}, {1022, 1022});
  return {LibraryEntry(diffuse).typical(0.125, u, inner)};
}
