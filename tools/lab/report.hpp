// What the lab says about a kernel, and about an error.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <sublet/detail/probe.hpp>

#include "lab/elements.hpp"

namespace sublet::tools {

/// `bandwidth` is the device's, in bytes a second. `earlier` is null on a kernel's first run.
void print_profile(std::string_view kernel, const detail::Profile& profile, std::optional<double> bandwidth,
                   const detail::Profile* earlier);

/// With no `difference`, the output's type or size has changed.
void print_output(std::string_view parameter, std::size_t size,
                  const std::optional<Elements::Difference>& difference);

/// The message, and then the lines of `source` that it names.
void print_error(std::string_view message, const std::filesystem::path& source);

}  // namespace sublet::tools
