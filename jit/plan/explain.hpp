#pragma once

#include "ir/program.hpp"

namespace sublet::detail {

/// The text of `Kernel::explain`.
std::string explain(const Program& program);

}  // namespace sublet::detail
