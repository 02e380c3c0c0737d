#pragma once

#include <sublet/kernel.hpp>
#include <vector>

namespace sublet::test {

/// Kernels that between them use every statement of the language. `all_operations` covers its arithmetic.
std::vector<Kernel> language_kernels();

}  // namespace sublet::test
