// The array parameter of the plain loops and the CUDA twins. nvcc reads this header as C++17.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define SUBLET_HOST_DEVICE __host__ __device__
#else
#define SUBLET_HOST_DEVICE
#endif

namespace sublet::bench {

using Long = std::int64_t;

template <int Rank>
using Dimensions = std::array<Long, static_cast<std::size_t>(Rank)>;

template <int Rank>
constexpr Long element_count(const Dimensions<Rank>& shape) {
  Long count = 1;
  for (Long extent : shape) count *= extent;
  return count;
}

/// A row-major array, indexed like a Sublet view. It checks nothing and promises nothing about aliasing,
/// so the baselines compile to what the suite's raw pointers compile to.
template <class T, int Rank = 1>
struct Span {
  T* data;
  Dimensions<Rank> shape;

  constexpr Long size() const { return element_count<Rank>(shape); }
  constexpr Long extent(std::size_t axis) const { return shape[axis]; }

  constexpr T& operator[](Long i) const { return data[i]; }
  constexpr T& operator()() const { return *data; }
  constexpr T& operator()(Long i, Long j) const { return data[i * shape[1] + j]; }
  constexpr T& operator()(Long i, Long j, Long k) const { return data[(i * shape[1] + j) * shape[2] + k]; }
};

// The unchecked counterparts of In and Mut.
template <class T, int Rank = 1>
using RawIn = Span<const T, Rank>;
template <class T, int Rank = 1>
using RawMut = Span<T, Rank>;

}  // namespace sublet::bench
