// Runs the tests on the device that SUBLET_DEVICE names, or one scenario with `--child NAME [ARGUMENT]`.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <exception>
#include <iostream>
#include <string_view>

#include "support/child.hpp"
#include "support/environment.hpp"

int main(int argc, char** argv) try {
  if (argc >= 3 && std::string_view(argv[1]) == "--child") {
    test::run_scenario(argv[2], argc > 3 ? argv[3] : "");
    return 0;
  }
  const test::TemporaryFolder cache;
  test::isolate(cache);
  if (!test::open_if_present()) return test::exit_skipped;
  return doctest::Context(argc, argv).run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
