#include <CLI/CLI.hpp>
#include <cstdlib>
#include <exception>
#include <iostream>

#include "building/command.hpp"
#include "harness/command.hpp"
#include "rajaperf/command.hpp"
#include "runtime/command.hpp"

int main(int argc, char** argv) {
  CLI::App app("Sublet's benchmarks. They run on the first GPU, else the CPU; SUBLET_DEVICE overrides that.",
               "sublet-bench");
  app.require_subcommand(1);
  sublet::bench::add_building_command(app);
  sublet::bench::add_rajaperf_command(app);
  sublet::bench::add_runtime_command(app);
  sublet::bench::add_workload_commands(app);

  try {
    app.parse(argc, argv);  // also runs the subcommand
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  } catch (const std::exception& error) {
    std::cerr << "sublet-bench: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
