// Code that has just been compiled for the CPU, which LLVM links into this process.
#pragma once

#include "ir/program.hpp"
#include "runtime/backend/backend.hpp"

namespace sublet::detail {

std::unique_ptr<Code> load_on_cpu(const Variant& variant, const ForeignFunctions& foreign);

}  // namespace sublet::detail
