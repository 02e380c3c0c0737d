#include "ir/program.hpp"

namespace sublet::detail {

std::shared_ptr<const Program> Program::of(const Kernel& kernel) {
  return std::static_pointer_cast<const Program>(Definition::of(kernel));
}

}  // namespace sublet::detail
