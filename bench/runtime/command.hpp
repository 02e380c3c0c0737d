#pragma once

namespace CLI {
class App;
}

namespace sublet::bench {

/// Adds the subcommand `runtime`: what launches, transfers and compiles cost, beside the raw driver.
void add_runtime_command(CLI::App& app);

}  // namespace sublet::bench
