// A traced kernel as bytes, which a library keeps for the targets that it has no code for.
#pragma once

#include "ir/program.hpp"

namespace sublet::detail {

/// Foreign functions keep their code, and lose their host functions.
Bytes pack_program(const Program& program);
/// Verifies the IR. The borrow check runs when the kernel is planned. Throws an `Error`.
std::shared_ptr<Program> unpack_program(std::span<const std::byte> bytes);

}  // namespace sublet::detail
