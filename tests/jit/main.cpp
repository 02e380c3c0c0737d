#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

#include "tests/jit/support.hpp"

int main(int argc, char** argv) {
  const sublet::test::TemporaryFolder cache;
  setenv("SUBLET_CACHE_DIR", cache.path().c_str(), 1);
  setenv("SUBLET_VERIFY", "1", 1);
  const int status = doctest::Context(argc, argv).run();
  constexpr int skipped = 77;
  return status == 0 && sublet::test::was_skipped() ? skipped : status;
}
