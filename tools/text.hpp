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
/// "268 MFLOP" or "13.4 GB/s", for the unit "FLOP" or "B/s".
std::string metric(double amount, std::string_view unit);
/// "1 check", "2 checks". The plural is `one` with an s, unless it is given.
std::string counted(std::size_t count, std::string_view one, std::string_view many = {});

enum class Style : std::uint8_t { strong, faint, good, bad };

/// Whether standard output is a terminal, and NO_COLOR is unset.
bool wants_colour();
/// The text as it is, unless `wants_colour`.
std::string styled(Style style, std::string_view text);
/// Without a terminal's colours, and without the lines that a carriage return has overwritten.
std::string unstyled(std::string_view text);

}  // namespace sublet::tools
