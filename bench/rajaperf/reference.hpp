// The figures that RAJAPerf itself reported, from reference.csv.
#pragma once

#include <string_view>

#include "rajaperf/data.hpp"

namespace sublet::bench {

/// Part of the name of the GPU on which the figures were taken.
inline constexpr std::string_view reference_gpu = "H200";

struct Reference {
  int repetitions = 0;
  double microseconds = 0;  ///< for each repetition, as are `bytes` and `flops`
  long double checksum = 0;
  double tolerance = 0;  ///< relative
  double bytes = 0;
  double flops = 0;

  bool matches(long double other_checksum) const;
};

/// The word for a size on the command line and in the CSV files.
std::string_view size_name(Dataset size);

Reference find_reference(std::string_view benchmark, Dataset size);

}  // namespace sublet::bench
