// Results must not depend on how the application has set the floating-point unit.
#pragma once

#include <cfenv>

namespace sublet::detail {

/// For the length of a scope, this thread rounds to nearest, keeps subnormals and traps nothing. Afterwards
/// its modes and its exception flags are as they were.
///
/// `fegetenv` and `fesetenv` would do the same, at several times the cost to each launch.
class DefaultFloatingEnvironment {
 public:
  DefaultFloatingEnvironment() : flags_(fetestexcept(FE_ALL_EXCEPT)) {
    fegetmode(&modes_);
    fesetmode(FE_DFL_MODE);
  }
  ~DefaultFloatingEnvironment() {
    // Flags first, or one that was raised meanwhile could spring the application's trap.
    if (const int flags = fetestexcept(FE_ALL_EXCEPT); flags != flags_) {
      feclearexcept(flags & ~flags_);
      fesetexcept(flags_ & ~flags);
    }
    fesetmode(&modes_);
  }
  DefaultFloatingEnvironment(const DefaultFloatingEnvironment&) = delete;
  DefaultFloatingEnvironment& operator=(const DefaultFloatingEnvironment&) = delete;

 private:
  int flags_;
  femode_t modes_{};
};

}  // namespace sublet::detail
