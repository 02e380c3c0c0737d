// The compiler's messages about a newcomer's mistakes. sublet/detail/mistakes.hpp puts a cure into those that
// a header can reach, and the others are recognised here.
#pragma once

#include <string>
#include <string_view>

namespace sublet::tools {

/// What to show of GCC's or Clang's messages, which may be in colour. If the first error is a known mistake,
/// it is that error and its cure. Otherwise it is all of them, and the first error again if that has scrolled
/// away.
std::string digest_of_errors(std::string_view messages);

}  // namespace sublet::tools
