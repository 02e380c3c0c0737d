#pragma once

namespace sublet::detail::jit {

/// While it lives, `wants_lines` holds on this thread for every target. It is for listings.
class LineScope {
 public:
  LineScope() { ++depth_; }
  ~LineScope() { --depth_; }
  LineScope(const LineScope&) = delete;
  LineScope& operator=(const LineScope&) = delete;

  static bool active() { return depth_ != 0; }

 private:
  static inline constinit thread_local int depth_ = 0;
};

}  // namespace sublet::detail::jit
