// Holds the proofs against oracles that share no code with them. `--rand-seed=N` draws other cases.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "support/environment.hpp"

int main(int argc, char** argv) {
  const test::TemporaryFolder cache;
  test::isolate(cache);
  return doctest::Context(argc, argv).run();
}
