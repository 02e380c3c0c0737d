#include "ir/program.hpp"

#include "ir/packing.hpp"

namespace sublet::detail {

std::shared_ptr<const Program> Program::of(const Kernel& kernel) {
  const std::shared_ptr<const Definition>& definition = Definition::of(kernel);
  if (!definition->is_saved) return std::static_pointer_cast<const Program>(definition);
  const auto& saved = static_cast<const SavedDefinition&>(*definition);
  std::call_once(saved.unpacked, [&] { saved.program = unpack_program(saved.packed_program); });
  return saved.program;
}

}  // namespace sublet::detail
