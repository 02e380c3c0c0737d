// `sublet lab`. This process watches and compiles, and never opens a device: experiments run in a worker
// that it forks, so that a crash costs only the worker.
#pragma once

#include "lab/options.hpp"

namespace sublet::tools {

/// Refuses to replace a file.
void create_experiment(const std::filesystem::path& file);

Outcome run_once(const LabOptions& options);
/// Returns when the user interrupts it.
void run_at_each_save(const LabOptions& options);

}  // namespace sublet::tools
