#pragma once

#include <sublet/detail/probe.hpp>

#include "lab/source.hpp"

namespace sublet::tools {

/// Gives each line of a listing its place in the C++, and drops the directives that only an assembler needs.
Code annotate(const detail::Profile::Code& listing, std::span<const detail::Line> known,
              const Source& source);

}  // namespace sublet::tools
