// The geometry of arrays with strides.
#pragma once

#include <sublet/detail/strided.hpp>
#include <vector>

#include "executable/byte_range.hpp"

namespace sublet::detail {

bool is_empty(const Lattice& lattice);
/// The bytes from the lowest element to the end of the highest.
std::size_t span_of(const Lattice& lattice);
/// Where in those the element lies whose subscripts are all 0.
std::size_t origin_of(const Lattice& lattice);
/// The most bytes that divide the distance between any two elements. For a lone element, its size.
std::size_t spacing_of(const Lattice& lattice);
/// Whether, taken in row-major order, its elements ascend in equal steps.
bool is_even(const Lattice& lattice);

/// The axes, from the longest stride to the shortest. Those that lead to no other element come first.
std::array<std::uint8_t, Lattice::most_axes> axes_by_stride(const Lattice& lattice);

// These two are for a lattice that does not overlap itself.
bool has_gaps(const Lattice& lattice);
/// The bytes of its elements that lie `within`, if the lowest starts at `start`. They come in any order.
std::vector<ByteRange> runs_of(const Lattice& lattice, std::size_t start, ByteRange within);

/// The question is hard in general, so the search gives up after some milliseconds. Blocks, steps and
/// transposes of one array take a few dozen operations.
enum class Overlap : std::uint8_t { none, certain, undecided };
/// Whether two elements share a byte.
Overlap find_overlap(const Lattice& lattice);
/// Whether two lattices do, if `b`'s lowest element lies `distance` bytes above `a`'s.
Overlap find_overlap(const Lattice& a, const Lattice& b, std::size_t distance);

}  // namespace sublet::detail
