// `lab.run` and `lab.compare`: timing kernels beside their predecessors, and checking what they leave.
#pragma once

#include <sublet/lab.hpp>

#include "lab/limits.hpp"
#include "lab/lineage.hpp"
#include "lab/source.hpp"

namespace sublet::tools {

struct Entrant {
  Kernel kernel;
  /// For the report: "scale", or "scale #2".
  std::string label;
  Names names;
};

/// The first entrant is the reference of the others, and the only one that is launched on the arguments
/// themselves. Sends a `Run` for each, and adds them to the lineage.
Comparison run_kernels(const Device& device, std::span<const Entrant> entrants, detail::Arguments arguments,
                       const Lab::Tolerance& tolerance, Limits& limits, Lineage& lineage, Outbox& outbox);

}  // namespace sublet::tools
