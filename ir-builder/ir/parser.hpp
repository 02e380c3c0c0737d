#pragma once

#include <memory>

#include "ir/program.hpp"

namespace sublet::detail::ir {

struct Parsed {
  /// Its `function` may be of any level. Source lines are not part of the text, so it has none.
  std::shared_ptr<Program> kernel;
  Level level = Level::traced;
};

/// Reads what `print` writes, just as it stands: nothing is folded or verified. A `#` starts a comment.
/// Throws an `Error` that names the line.
Parsed parse(std::string_view text);

}  // namespace sublet::detail::ir
