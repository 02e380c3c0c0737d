#include "runtime/host/host_backend.hpp"

#include <algorithm>

#include "runtime/backend/script.hpp"

namespace sublet::detail {

HostBackend::HostBackend(Properties properties) {
  properties_ = std::move(properties);
  log_->claimed = log_->used = 0;  // the words stay untouched, and so take no memory until a kernel prints
  mailbox_ = {&record_, reinterpret_cast<std::byte*>(&record_), reinterpret_cast<std::byte*>(log_.get())};
}

std::chrono::duration<double> HostBackend::time(FunctionRef<void()> queue) {
  const auto start = std::chrono::steady_clock::now();
  queue();
  return std::chrono::steady_clock::now() - start;
}

std::unique_ptr<DeviceGraph> HostBackend::make_graph(const Script& /*script*/) { return nullptr; }

void HostBackend::copy(std::byte* to, std::span<const std::byte> from) { std::ranges::copy(from, to); }

std::uint64_t HostBackend::await_word(const std::byte* from) {
  std::uint64_t word = 0;
  peek(std::as_writable_bytes(std::span(&word, 1)), from);
  return word;
}

void HostBackend::peek(std::span<std::byte> host, const std::byte* from) {
  std::copy_n(from, host.size(), host.begin());
}

void HostBackend::clear(std::span<std::byte> memory) { std::ranges::fill(memory, std::byte{}); }

}  // namespace sublet::detail
