#pragma once

#include <sublet/detail/export.hpp>
#include <sublet/detail/function_ref.hpp>
#include <utility>

#include "executable/formula.hpp"

namespace sublet::detail {

/// While it lives, it is given each stage that this thread's launches come to, and the call that submits the
/// stage. The device is locked meanwhile.
class StageObserver {
 public:
  using Visit = FunctionRef<void(std::size_t stage, Registers registers, FunctionRef<void()> submit)>;

  explicit StageObserver(Visit visit) : visit_(visit), outer_(std::exchange(current_, this)) {}
  ~StageObserver() { current_ = outer_; }
  StageObserver(const StageObserver&) = delete;
  StageObserver& operator=(const StageObserver&) = delete;

  template <class Submit>
  static void pass(std::size_t stage, Registers registers, const Submit& submit) {
    current_ != nullptr ? current_->visit_(stage, registers, submit) : submit();
  }

 private:
  SUBLET_API static inline constinit thread_local const StageObserver* current_ = nullptr;

  Visit visit_;
  const StageObserver* outer_;
};

}  // namespace sublet::detail
