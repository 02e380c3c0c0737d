#pragma once

#include <string>

namespace test {

/// The input and the output, as the printer writes them, with no signature. What a pass makes beside IR is
/// told in lines that start with `#`.
struct Outcome {
  std::string before, after;
};

/// Parses and verifies `input`, runs the pass that `command` names, and verifies what that makes. Throws a
/// `sublet::Error` if one of those refuses, and another exception if the test itself is wrong.
Outcome run_pass(const std::string& command, const std::string& input);

}  // namespace test
