// Formulas that the application kernels share between their versions. The templates compute when given raw
// spans and trace when given Sublet views. nvcc reads this header as C++17.
#pragma once

#include <cmath>

#include "rajaperf/span.hpp"

namespace sublet::bench {

/// A nodal field on a quadrilateral: its differences along the mesh's two axes, and the sum of its corners.
template <class Real>
struct QuadField {
  Real along_i, along_j, sum;
};

template <class Field, class Zone, class Stride>
SUBLET_HOST_DEVICE auto on_quad(const Field& field, const Zone& zone, const Stride& row) {
  const auto se = field[zone + 1], ne = field[zone + 1 + row], nw = field[zone + row], sw = field[zone];
  return QuadField<decltype(se + ne)>{0.5 * (se + ne - nw - sw), 0.5 * (ne + nw - sw - se),
                                      se + ne + nw + sw};
}

/// The divergence of the velocity (u, v) in a zone of an axisymmetric mesh, where y is the radius.
template <class Real>
SUBLET_HOST_DEVICE Real divergence(const QuadField<Real>& x, const QuadField<Real>& y,
                                   const QuadField<Real>& u, const QuadField<Real>& v) {
  const Real per_area = 1.0 / (x.along_i * y.along_j - x.along_j * y.along_i + 1e-20);
  const Real du_dx = per_area * (u.along_i * y.along_j - u.along_j * y.along_i);
  const Real dv_dy = per_area * (v.along_j * x.along_i - v.along_i * x.along_j);
  return du_dx + dv_dy + v.sum / y.sum;
}

template <class Real>
struct Vector3 {
  Real x, y, z;
};

/// (a + b) . (c x d)
template <class Real>
SUBLET_HOST_DEVICE Real triple_product(const Vector3<Real>& a, const Vector3<Real>& b, const Vector3<Real>& c,
                                       const Vector3<Real>& d) {
  return (a.x + b.x) * (c.y * d.z - c.z * d.y) + (a.y + b.y) * (c.z * d.x - c.x * d.z) +
         (a.z + b.z) * (c.x * d.y - c.y * d.x);
}

/// The volume of a hexahedron, from six of the diagonals of its faces.
template <class Field, class Zone, class Stride>
SUBLET_HOST_DEVICE auto zone_volume(const Field& x, const Field& y, const Field& z, const Zone& zone,
                                    const Stride& row, const Stride& plane) {
  const auto diagonal = [&](const Zone& from, const Zone& to) {
    return Vector3<decltype(x[to] - x[from])>{x[to] - x[from], y[to] - y[from], z[to] - z[from]};
  };
  // Each is named for its face: the low ones start at the lowest corner, the high ones end at the highest.
  const Zone top = zone + 1 + row + plane;
  const auto low_x = diagonal(zone, zone + row + plane), high_x = diagonal(zone + 1, top);
  const auto low_y = diagonal(zone, zone + 1 + plane), high_y = diagonal(zone + row, top);
  const auto low_z = diagonal(zone, zone + 1 + row), high_z = diagonal(zone + plane, top);
  const auto first = triple_product(high_x, low_x, high_y, low_z);
  const auto second = triple_product(high_y, low_y, high_z, low_x);
  const auto third = triple_product(high_z, low_z, high_x, low_y);
  return (first + second + third) * (1.0 / 12);
}

/// The 27-point stencil, in memory order. Its matrix is symmetric, so only the bands up to the centre are
/// stored: a later point's coefficient is the one with which that neighbour looks back at this zone.
constexpr int stencil_points = 27, stencil_centre = 13;

template <class Stride>
constexpr auto stencil_offset(int point, const Stride& row, const Stride& plane) {
  return (point / 9 - 1) * plane + (point / 3 % 3 - 1) * row + (point % 3 - 1);
}

// The equation of state, for the plain loops and the twins.

constexpr double least_squared_sound_speed = 0.1111111e-36, least_sound_speed = 0.3333333e-18;

SUBLET_HOST_DEVICE inline double sound_speed(double squared) {
  return squared <= least_squared_sound_speed ? least_sound_speed : std::sqrt(squared);
}

SUBLET_HOST_DEVICE inline double zero_if_under(double cut, double value) {
  return std::fabs(value) < cut ? 0.0 : value;
}

SUBLET_HOST_DEVICE inline double at_least(double least, double value) {
  return value < least ? least : value;
}

}  // namespace sublet::bench
