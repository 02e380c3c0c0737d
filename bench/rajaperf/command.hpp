#pragma once

namespace CLI {
class App;
}

namespace sublet::bench {

/// Adds the subcommand `rajaperf`, which throws if its options are wrong or any kernel is incorrect.
void add_rajaperf_command(CLI::App& app);

}  // namespace sublet::bench
