// The application kernels in plain CUDA C++, with the suite's launch shapes: the baseline on NVIDIA GPUs.
// nvcc reads this header as C++17.
#pragma once

#include <cstddef>
#include <functional>

#include "rajaperf/span.hpp"

namespace sublet::bench::cuda {

/// Issues one repetition's launches, without waiting for them.
using Repetition = std::function<void()>;

/// Chooses the GPU for everything below. Failures, here and below, are thrown as `std::runtime_error`.
void use_device(int ordinal);

/// Issues the repetitions, then waits for the last.
void repeat(const Repetition& repetition, int count);

/// A copy of some host memory on the GPU.
class Memory {
 public:
  Memory(const std::byte* host, std::size_t size);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  std::byte* data() const { return data_; }
  void download(std::byte* host) const;

 private:
  explicit Memory(std::size_t size);

  std::byte* data_ = nullptr;
  std::size_t size_;
};

#ifdef SUBLET_BENCH_TWINS

// Each takes the arguments of its plain loop, on the GPU, and does the set-up that the suite does not time.
Repetition del_dot_vec_2d(RawIn<double> x, RawIn<double> y, RawIn<Long> real_zones, RawIn<double> xdot,
                          RawIn<double> ydot, RawMut<double> div, Long row);
Repetition energy(RawMut<double> e_new, RawIn<double> e_old, RawIn<double> delvc, RawIn<double> p_new,
                  RawIn<double> p_old, RawMut<double> q_new, RawIn<double> q_old, RawIn<double> work,
                  RawIn<double> comp_half, RawIn<double> p_half, RawIn<double> bvc, RawIn<double> pbvc,
                  RawIn<double> ql_old, RawIn<double> qq_old, RawIn<double> vnewc, double rho0, double e_cut,
                  double e_min, double q_cut);
Repetition fir(RawIn<double> taps, RawIn<double> in, RawMut<double> out);
Repetition ltimes(RawMut<double, 3> phi, RawIn<double, 2> ell, RawIn<double, 3> psi);
Repetition matvec_3d_stencil(RawMut<double> b, RawIn<double> x, RawIn<double, 2> bands,
                             RawIn<Long> real_zones, Long row, Long plane);
Repetition pressure(RawIn<double> compression, RawMut<double> bvc, RawMut<double> p_new, RawIn<double> e_old,
                    RawIn<double> vnewc, double cls, double p_cut, double p_min, double v_max);
Repetition vol3d(RawIn<double> x, RawIn<double> y, RawIn<double> z, RawMut<double> vol, Long row, Long plane,
                 Long zones);

#else

inline constexpr std::nullptr_t del_dot_vec_2d{}, energy{}, fir{}, ltimes{}, matvec_3d_stencil{}, pressure{},
    vol3d{};

#endif

}  // namespace sublet::bench::cuda
