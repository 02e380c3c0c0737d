#pragma once

namespace CLI {
class App;
}

namespace sublet::bench {

/// Adds the subcommand `building`: how the cost of building, planning and compiling a kernel grows.
void add_building_command(CLI::App& app);

}  // namespace sublet::bench
