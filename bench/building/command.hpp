#pragma once

namespace CLI {
class App;
}

namespace sublet::bench {

/// Adds the subcommand `building`: how the cost of building and planning a kernel grows with its size.
void add_building_command(CLI::App& app);

}  // namespace sublet::bench
