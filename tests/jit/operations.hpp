// Every arithmetic operation on every type that it takes.
#pragma once

#include <span>
#include <vector>

#include "jit/schedule/module.hpp"
#include "support/arithmetic.hpp"

namespace sublet::test {

std::vector<detail::ScalarOp> all_operations();

/// An entry that reads three operands from memory 0, and writes the result of each operation to memory 1.
/// Each value lies at the start of 8 bytes.
detail::Entry entry_for(std::string symbol, std::span<const detail::ScalarOp> operations);

}  // namespace sublet::test
