// What the library keeps for programs that were compiled with earlier headers.
#include <sublet/detail/trace.hpp>

namespace sublet::detail {

// The headers of 0.1.0 called `Operation` by this name, which is part of the
// symbols that their programs ask for. The values that arrive here are fixed numbers, not the IR's opcodes.
enum class Opcode : std::uint8_t;

namespace trace {

SUBLET_API Handle apply(Opcode number, Type type, std::initializer_list<Handle> operands) {
  return apply(static_cast<Operation>(number), type, operands);
}
SUBLET_API Handle divide(Opcode number, Handle a, Handle b, Location where) {
  return divide(static_cast<Operation>(number), a, b, where);
}
SUBLET_API Handle derive(Opcode number, std::initializer_list<Handle> operands, Location where) {
  return derive(static_cast<Operation>(number), operands, where);
}
SUBLET_API Handle access(Opcode number, Handle view, Handles operands, Location where) {
  return access(static_cast<Operation>(number), view, operands, where);
}
SUBLET_API void jump(Opcode number, Location where) { jump(static_cast<Operation>(number), where); }

}  // namespace trace
}  // namespace sublet::detail
