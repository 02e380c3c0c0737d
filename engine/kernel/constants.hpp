#pragma once

#include <span>

#include "support/signature.hpp"

namespace sublet::detail {

/// The values that the user's `call` was given, as those of the kernel's `Const` parameters. Throws an
/// `ArgumentError` if they do not fit.
std::vector<Bits> convert_constants(const Signature& kernel, std::span<const Number> constants,
                                    std::string_view call);

}  // namespace sublet::detail
