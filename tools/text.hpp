// Quantities in words, and emphasis for terminals.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace sublet::tools {

using Seconds = std::chrono::duration<double>;

/// "4.81 us", "187 us", "1.20 s".
std::string in_words(Seconds time);
/// "512 B", "64.0 MiB".
std::string size_in_words(std::uintmax_t bytes);
/// "1 check", "2 checks". The plural is `one` with an s, unless it is given.
std::string counted(std::size_t count, std::string_view one, std::string_view many = {});

enum class Style : std::uint8_t { strong, faint, good, bad };

/// The text as it is, unless standard output is a terminal and NO_COLOR is unset.
std::string styled(Style style, std::string_view text);

}  // namespace sublet::tools
