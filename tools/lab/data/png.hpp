// PNG, by libpng. A picture is rows by columns if it is grey, and otherwise has a third axis: grey and alpha,
// RGB, or RGBA. Its samples are taken as they are stored, with no gamma or colour profile.
#pragma once

#include <iosfwd>

#include "lab/data/array_file.hpp"

namespace sublet::tools {

inline constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";

/// Integers must have the samples' width. Floating types get 0 to 1. A palette is looked up, and greys of
/// under 8 bits are scaled to 255.
void read_png(std::istream& in, std::uintmax_t file_size, const ArrayRequest& request);
/// Of `uint8_t`, of `uint16_t`, or of floating values from 0 to 1, which are written in 8 bits.
std::string encode_png(const ArrayView& array, std::string comment = {});

}  // namespace sublet::tools
