// The benchmarks, as the driver and the tests see them.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <sublet/sublet.hpp>
#include <vector>

#include "rajaperf/data.hpp"

namespace sublet::bench {

/// The elements of each array that a benchmark may write, in the order of its parameters.
using Outputs = std::vector<std::vector<double>>;

/// One implementation of a benchmark, with its own copy of the arguments.
class Run {
 public:
  virtual ~Run() = default;

  /// Issues the repetitions one after another, then waits for the last.
  virtual void repeat(int repetitions) = 0;
  virtual long double checksum() = 0;
  virtual Outputs outputs() = 0;
};

class KernelRun : public Run {
 public:
  virtual TuneReport tune(const TuneOptions& options) = 0;
};

/// A benchmark's initial data. Each run starts from it, and must not outlive it.
class Problem {
 public:
  virtual ~Problem() = default;

  virtual std::unique_ptr<KernelRun> with_kernel(Device& device, const Kernel& kernel) const = 0;
  virtual std::unique_ptr<Run> with_loop() const = 0;
  /// Null if the benchmark, or this build, has no CUDA twin.
  virtual std::unique_ptr<Run> with_twin(int cuda_ordinal) const = 0;
};

struct Benchmark {
  std::string_view name;  ///< as in the suite, with the group first: "Apps_FIR"
  /// Built on demand, so that a kernel that fails to build takes no other with it.
  Kernel (*kernel)();
  std::unique_ptr<Problem> (*problem)(Dataset);
};

/// Every benchmark, starting with `application_benchmarks()`.
std::vector<Benchmark> all_benchmarks();

/// The benchmarks with these names, in the order of `all_benchmarks()`. A name may lack its group, and "apps"
/// stands for `application_benchmarks()`. An unknown name is a `std::invalid_argument`.
std::vector<Benchmark> select_benchmarks(std::span<const std::string> names);

/// The seven kernels of "GPU Offload in Rust" (arXiv 2608.13759), with LTIMES in two shapes.
std::vector<Benchmark> application_benchmarks();

std::vector<Benchmark> basic_benchmarks();
std::vector<Benchmark> collective_benchmarks();
std::vector<Benchmark> lcals_benchmarks();
std::vector<Benchmark> polybench_benchmarks();

}  // namespace sublet::bench
