#include "engine/kernel/host_calls.hpp"

#include <utility>

#include "jit/codegen/foreign.hpp"

namespace sublet::detail {

HostCalls::HostCalls(const ForeignFunctions& functions) {
  jit::require_host_functions(functions, jit::HostDevice::cpu);
  symbols_[std::string(jit::host_caller)] = reinterpret_cast<std::uintptr_t>(&call);
  for (const auto& function : functions) {
    bindings_.push_back({*this, function});
    symbols_[jit::host_symbol(bindings_.size() - 1)] = reinterpret_cast<std::uintptr_t>(&bindings_.back());
  }
}

void HostCalls::call(const Binding* binding, const Bits* arguments, Bits* result) noexcept {
  HostCalls& owner = binding->owner;
  try {
    if (!owner.failed_.load(std::memory_order_relaxed)) return binding->function->host(arguments, result);
  } catch (...) {
    const std::scoped_lock lock(owner.mutex_);
    if (!owner.failed_.exchange(true)) owner.failure_ = std::current_exception();
  }
  std::fill_n(result, words_of(binding->function->result), 0);
}

void HostCalls::rethrow() {
  if (!failed_) return;
  const std::scoped_lock lock(mutex_);
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace sublet::detail
