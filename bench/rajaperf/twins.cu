#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "rajaperf/kernels/zone_math.hpp"
#include "rajaperf/twins.hpp"

namespace sublet::bench::cuda {
namespace {

constexpr int block_size = 256;

void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("CUDA twin: ") + cudaGetErrorString(status));
}

// As in the suite, not the legacy default stream, whose launches would have to wait for other streams.
const cudaStream_t stream = cudaStreamPerThread;

void transfer(std::byte* to, const std::byte* from, std::size_t size) {
  check(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream));
  check(cudaStreamSynchronize(stream));
}

unsigned blocks(Long items, Long per_block) {
  return static_cast<unsigned>((items + per_block - 1) / per_block);
}

template <class Body>
__global__ void __launch_bounds__(block_size) one_thread_each(Long begin, Long end, Body body) {
  const Long i = begin + (blockIdx.x * Long{block_size} + threadIdx.x);
  if (i < end) body(i);
}

// The suite's shape for a flat loop: blocks of 256 threads, and one item for each thread.
template <class Body>
void launch(Long begin, Long end, const Body& body) {
  one_thread_each<<<blocks(end - begin, block_size), block_size, 0, stream>>>(begin, end, body);
}

// One launch for each body, in order.
template <class... Bodies>
Repetition flat_loops(Long begin, Long end, Bodies... bodies) {
  return [=] { (launch(begin, end, bodies), ...); };
}

struct Viscosity {
  RawMut<double> e_new;
  RawIn<double> bvc, pbvc, ql_old, qq_old;
  double rho0;

  __device__ double operator()(Long i, double v, double p) const {
    return sound_speed((pbvc[i] * e_new[i] + v * v * bvc[i] * p) / rho0) * ql_old[i] + qq_old[i];
  }
};

__constant__ double fir_taps[16];

constexpr unsigned block_moments = 32, block_groups = 4, block_zones = 2;

__global__ void __launch_bounds__(block_size)
    ltimes_kernel(RawMut<double, 3> phi, RawIn<double, 2> ell, RawIn<double, 3> psi) {
  const Long m = blockIdx.x * Long{block_moments} + threadIdx.x;
  const Long g = blockIdx.y * Long{block_groups} + threadIdx.y;
  const Long z = blockIdx.z * Long{block_zones} + threadIdx.z;
  if (z >= phi.extent(0) || g >= phi.extent(1) || m >= phi.extent(2)) return;
  for (Long d = 0; d < ell.extent(1); ++d) phi(z, g, m) += ell(m, d) * psi(z, g, d);
}

// The suite shifts a pointer for each point on the host, so that a thread only adds its zone.
struct ShiftedStencil {
  const double* coefficient[stencil_points];
  const double* x[stencil_points];
};

}  // namespace

void use_device(int ordinal) { check(cudaSetDevice(ordinal)); }

void repeat(const Repetition& repetition, int count) {
  for (int i = 0; i < count; ++i) repetition();
  check(cudaGetLastError());
  check(cudaStreamSynchronize(stream));
}

Memory::Memory(std::size_t size) : size_(size) { check(cudaMalloc(&data_, size)); }

// Delegating means that the destructor runs if the copy fails.
Memory::Memory(const std::byte* host, std::size_t size) : Memory(size) { transfer(data_, host, size); }

Memory::~Memory() { cudaFree(data_); }

void Memory::download(std::byte* host) const { transfer(host, data_, size_); }

Repetition del_dot_vec_2d(RawIn<double> x, RawIn<double> y, RawIn<Long> real_zones, RawIn<double> xdot,
                          RawIn<double> ydot, RawMut<double> div, Long row) {
  return flat_loops(0, real_zones.size(), [=] __device__(Long i) {
    const Long zone = real_zones[i];
    div[zone] = divergence(on_quad(x, zone, row), on_quad(y, zone, row), on_quad(xdot, zone, row),
                           on_quad(ydot, zone, row));
  });
}

Repetition energy(RawMut<double> e_new, RawIn<double> e_old, RawIn<double> delvc, RawIn<double> p_new,
                  RawIn<double> p_old, RawMut<double> q_new, RawIn<double> q_old, RawIn<double> work,
                  RawIn<double> comp_half, RawIn<double> p_half, RawIn<double> bvc, RawIn<double> pbvc,
                  RawIn<double> ql_old, RawIn<double> qq_old, RawIn<double> vnewc, double rho0, double e_cut,
                  double e_min, double q_cut) {
  const Viscosity viscosity{e_new, bvc, pbvc, ql_old, qq_old, rho0};
  return flat_loops(
      0, e_new.size(),
      [=] __device__(Long i) {
        e_new[i] = e_old[i] - 0.5 * delvc[i] * (p_old[i] + q_old[i]) + 0.5 * work[i];
      },
      [=] __device__(Long i) {
        q_new[i] = delvc[i] > 0.0 ? 0.0 : viscosity(i, 1.0 / (1.0 + comp_half[i]), p_half[i]);
      },
      [=] __device__(Long i) {
        e_new[i] += 0.5 * delvc[i] * (3.0 * (p_old[i] + q_old[i]) - 4.0 * (p_half[i] + q_new[i]));
      },
      [=] __device__(Long i) { e_new[i] = at_least(e_min, zero_if_under(e_cut, e_new[i] + 0.5 * work[i])); },
      [=] __device__(Long i) {
        const double q = delvc[i] > 0.0 ? 0.0 : viscosity(i, vnewc[i], p_new[i]);
        const double stress = 7.0 * (p_old[i] + q_old[i]) - 8.0 * (p_half[i] + q_new[i]) + (p_new[i] + q);
        e_new[i] = at_least(e_min, zero_if_under(e_cut, e_new[i] - stress * delvc[i] / 6.0));
      },
      [=] __device__(Long i) {
        if (delvc[i] <= 0.0) q_new[i] = zero_if_under(q_cut, viscosity(i, vnewc[i], p_new[i]));
      });
}

Repetition fir(RawIn<double> taps, RawIn<double> in, RawMut<double> out) {
  const Long length = taps.size();
  check(cudaMemcpyToSymbolAsync(fir_taps, taps.data, static_cast<std::size_t>(length) * sizeof(double), 0,
                                cudaMemcpyDeviceToDevice, stream));
  return flat_loops(0, out.size(), [=] __device__(Long i) {
    double sum = 0;
    for (Long j = 0; j < length; ++j) sum += fir_taps[j] * in[i + j];
    out[i] = sum;
  });
}

Repetition ltimes(RawMut<double, 3> phi, RawIn<double, 2> ell, RawIn<double, 3> psi) {
  const dim3 block(block_moments, block_groups, block_zones);
  const dim3 grid(blocks(phi.extent(2), block.x), blocks(phi.extent(1), block.y),
                  blocks(phi.extent(0), block.z));
  return [=] { ltimes_kernel<<<grid, block, 0, stream>>>(phi, ell, psi); };
}

Repetition matvec_3d_stencil(RawMut<double> b, RawIn<double> x, RawIn<double, 2> bands,
                             RawIn<Long> real_zones, Long row, Long plane) {
  ShiftedStencil stencil;
  for (int point = 0; point < stencil_points; ++point) {
    const Long offset = stencil_offset(point, row, plane);
    stencil.coefficient[point] =
        point <= stencil_centre ? &bands(point, 0) : &bands(stencil_points - 1 - point, offset);
    stencil.x[point] = x.data + offset;
  }
  return flat_loops(0, real_zones.size(), [=] __device__(Long i) {
    const Long zone = real_zones[i];
    double sum = 0;
#pragma unroll
    for (int point = 0; point < stencil_points; ++point) {
      sum += stencil.coefficient[point][zone] * stencil.x[point][zone];
    }
    b[zone] = sum;
  });
}

Repetition pressure(RawIn<double> compression, RawMut<double> bvc, RawMut<double> p_new, RawIn<double> e_old,
                    RawIn<double> vnewc, double cls, double p_cut, double p_min, double v_max) {
  return flat_loops(
      0, p_new.size(), [=] __device__(Long i) { bvc[i] = cls * (compression[i] + 1.0); },
      [=] __device__(Long i) {
        const double p = zero_if_under(p_cut, bvc[i] * e_old[i]);
        p_new[i] = at_least(p_min, vnewc[i] >= v_max ? 0.0 : p);
      });
}

Repetition vol3d(RawIn<double> x, RawIn<double> y, RawIn<double> z, RawMut<double> vol, Long row, Long plane,
                 Long zones) {
  return flat_loops(1 + row + plane, zones,
                    [=] __device__(Long zone) { vol[zone] = zone_volume(x, y, z, zone, row, plane); });
}

}  // namespace sublet::bench::cuda
