// The `cpu` device. It is not the runtime's, since LLVM names its processor and links its code.
#pragma once

#include "runtime/backend/backend.hpp"

namespace sublet::detail {

std::unique_ptr<Backend> make_cpu_backend();
std::unique_ptr<Code> load_on_cpu(const Variant& variant);

}  // namespace sublet::detail
