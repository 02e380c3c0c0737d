#pragma once

#include "rajaperf/data.hpp"

namespace sublet::bench {

/// The square or cubic mesh of the application kernels. Nodes are numbered along x first, with two layers of
/// padding before the real ones on each axis and one after. A zone has the number of its lowest corner.
class Mesh {
 public:
  static Mesh square(Data& data) { return {data, 2, data.square_edge()}; }
  static Mesh cube(Data& data) { return {data, 3, data.cube_edge()}; }

  /// The difference between the numbers of neighbours along y, and along z.
  Long row() const { return stride(1); }
  Long plane() const { return stride(2); }

  Long nodes() const { return stride(axes_); }
  /// The length of a zonal array, which ends with the one layer of ghost zones around the real ones.
  Long zones() const;

  /// The numbers of the real zones: ascending in the suite's data, shuffled in random data.
  Array<Long> real_zones();
  /// One coordinate of each node. Random data shifts the nodes, though never so far that a zone collapses.
  Array<double> coordinates(int axis, double spacing);

 private:
  Mesh(Data& data, int axes, Long edge) : data_(data), axes_(axes), edge_(edge) {}

  Long stride(int axis) const;

  Data& data_;
  int axes_;
  Long edge_;  // real zones along each axis
};

}  // namespace sublet::bench
