// Checks and times one benchmark.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <sublet/sublet.hpp>
#include <vector>

#include "rajaperf/benchmark.hpp"
#include "rajaperf/reference.hpp"

namespace sublet::bench {

/// How far to go. Each stage includes those before it.
enum class Stage {
  check,  ///< the untuned kernel's results
  time,   ///< its time, and the baseline's results and time
  tune,   ///< the tuned kernel's results and time
  steps,  ///< the same for the schedules on the way from a plain one to the tuned one
};

struct Transfers {
  std::uint64_t uploads = 0, bytes_uploaded = 0, downloads = 0, bytes_downloaded = 0;
};

struct Tuning {
  TuneReport report;
  double seconds = 0;
};

struct Measurement {
  std::string_view name;
  Reference reference;
  /// One sentence for each wrong result or exception.
  std::vector<std::string> failures;
  /// Microseconds for each repetition.
  std::optional<double> default_us, tuned_us, baseline_us;
  /// With one item for each thread and separate loops; then with `noalias` too; then as tuned, but not fused.
  std::optional<double> plain_us, noalias_us, merged_us;
  /// From the initial data on the host, through all repetitions, to the checksum.
  Transfers transfers;
  std::optional<Tuning> tuning;

  bool correct() const { return failures.empty(); }
};

enum class Processor { cpu, cuda, other };

Processor processor_of(const Device& device);

/// An exception ends the measurement and becomes one of its failures.
Measurement measure(Device& device, const Benchmark& benchmark, Dataset size, Stage last_stage,
                    const TuneOptions& tuning);

}  // namespace sublet::bench
