#pragma once

#include <atomic>

#include "runtime/backend/backend.hpp"

namespace sublet::detail {

/// Works in the host's memory, and has finished when a launch returns.
class HostBackend : public Backend {
 public:
  explicit HostBackend(Properties properties);

  Tick now() const override { return now_; }
  Tick advance() override { return ++now_; }
  void synchronize() override {}
  std::chrono::duration<double> time(FunctionRef<void()> queue) override;

  std::unique_ptr<DeviceGraph> make_graph(const Script& script) override;
  void copy(std::byte* to, std::span<const std::byte> from) override;
  std::uint64_t await_word(const std::byte* from) override;
  void peek(std::span<std::byte> host, const std::byte* from) override;
  void clear(std::span<std::byte> memory) override;

 private:
  std::atomic<Tick> now_ = 0;
  FaultRecord record_{};
  std::unique_ptr<Log> log_ = std::make_unique_for_overwrite<Log>();
};

}  // namespace sublet::detail
