// The interpreter: it runs items one after another, and remembers who touched each byte.
#pragma once

#include <span>

#include "jit/schedule/module.hpp"

namespace sublet::detail {

/// Runs an entry that was scheduled for `TargetInfo::Kind::interpreter`, once, whatever its `blocks`.
/// `memories` and `arguments` match the entry's. Throws a `BorrowError` if two items race.
void interpret(const Program& program, const Entry& entry, std::span<const std::span<std::byte>> memories,
               std::span<const Bits> arguments);

}  // namespace sublet::detail
