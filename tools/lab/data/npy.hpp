// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <iosfwd>

#include "lab/data/array_file.hpp"

namespace sublet::tools {

inline constexpr std::string_view npy_signature = "\x93NUMPY";

/// Takes either byte order, and C's or Fortran's order of axes. It converts no type.
void read_npy(std::istream& in, std::uintmax_t file_size, const ArrayRequest& request);
/// In version 1, with the byte order of this machine.
std::string encode_npy(const ArrayView& array);

}  // namespace sublet::tools
