#pragma once

namespace sublet::detail {

/// What one GPU thread takes, in the most demanding of a kernel's loops.
struct Resources {
  int registers = 0;
  /// Spilled registers, and the private arrays that could not be kept in registers.
  int local_bytes = 0;
};

}  // namespace sublet::detail
