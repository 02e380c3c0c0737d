#pragma once

namespace CLI {
class App;
}

namespace sublet::bench {

/// Adds the subcommands `arrays` and `applications`, which throw at their end if any case was wrong.
void add_workload_commands(CLI::App& app);

}  // namespace sublet::bench
