// The host functions that one loaded image calls.
#pragma once

#include <atomic>
#include <exception>
#include <list>
#include <mutex>

#include "ir/foreign.hpp"
#include "jit/llvm/host_library.hpp"

namespace sublet::detail {

class HostCalls {
 public:
  explicit HostCalls(const ForeignFunctions& functions);

  /// What the image must be linked with.
  const jit::HostSymbols& symbols() const { return symbols_; }

  /// No exception can pass through compiled code, so the first waits here until the launch has ended. The
  /// calls that follow it give zeros.
  void rethrow();

 private:
  struct Binding {
    HostCalls& owner;
    std::shared_ptr<const ForeignFunction> function;
  };

  static void call(const Binding* binding, const Bits* arguments, Bits* result) noexcept;

  std::list<Binding> bindings_;
  jit::HostSymbols symbols_;
  std::atomic<bool> failed_ = false;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace sublet::detail
