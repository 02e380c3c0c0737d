// What the host and the GPUs have in common.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <sublet/detail/function_ref.hpp>
#include <sublet/detail/resources.hpp>

#include "executable/executable.hpp"
#include "executable/mailbox.hpp"

namespace sublet::detail {

class DeviceGraph;
class Gpu;
class Script;

/// A position in a queue of work. The first piece has tick 1, so 0 is always in the past.
using Tick = std::uint64_t;

inline constexpr Tick unknown_tick = ~Tick{0};

/// Is asked before a kernel goes into a stream that the application is capturing.
class CaptureCheck {
 public:
  /// Throws, unless the application can replay the kernel without Sublet's knowledge.
  virtual void admit() const = 0;

 protected:
  ~CaptureCheck() = default;
};

/// One run of an entry point.
struct Call {
  std::size_t entry = 0;
  std::int64_t blocks = 0;
  /// What the entry's `memories` come to.
  std::span<const std::span<std::byte>> memories;
  /// Their addresses, and then the entry's `arguments`.
  std::span<const std::uint64_t> slots;
  /// The address of each slot, which is how drivers take them.
  std::span<std::uint64_t*> slot_addresses;
  /// The latest work that changed an `In` argument.
  Tick inputs_changed = unknown_tick;
  const CaptureCheck* capture = nullptr;
};

/// A variant that is ready to run. No launch of it may be in flight when it is destroyed.
class Code {
 public:
  virtual ~Code() = default;
  virtual void launch(const Call& call) const = 0;
  /// The value of `fixed_register::resident`.
  virtual std::uint64_t resident_blocks(std::size_t /*entry*/) const { return 1; }
  /// What each thread needs of `ThreadStacks`.
  std::size_t stack_bytes() const { return stack_bytes_; }
  /// Nothing, unless a GPU's driver tells.
  virtual std::optional<Resources> resources() const { return std::nullopt; }

 protected:
  std::size_t stack_bytes_ = 0;
};

/// A processor and its queue. Pointers are to the processor's own memory unless they are named `host`.
class Backend {
 public:
  /// What `make_graph` and its results can do.
  struct Graphs {
    bool exist = false;
    /// An update leaves the launches that are queued as they are, and so need not wait for them.
    bool update_in_flight = false;
    /// A script may have loops and branches.
    bool steer = false;
  };

  struct Properties {
    std::string description;
    std::string identity;
    TargetInfo target;
    /// The value of `fixed_register::width`.
    std::uint64_t width = 1;
    Graphs graphs{};
  };

  /// Where kernels report.
  struct Mailbox {
    FaultRecord* host_record = nullptr;
    std::byte* record = nullptr;
    std::byte* log = nullptr;
  };

  virtual ~Backend() = default;

  const Properties& properties() const { return properties_; }
  const Mailbox& mailbox() const { return mailbox_; }
  /// Null for a back end that works in the host's memory and has finished when a launch returns.
  virtual Gpu* gpu() { return nullptr; }

  /// The tick of the latest work.
  virtual Tick now() const = 0;
  /// Gives a tick to the work that has just been queued.
  virtual Tick advance() = 0;
  virtual void synchronize() = 0;
  /// The device's time for the work that `queue` submits.
  virtual std::chrono::duration<double> time(FunctionRef<void()> queue) = 0;

  /// Null unless graphs exist. It may throw `OutOfMemory` or `NotSupported`.
  virtual std::unique_ptr<DeviceGraph> make_graph(const Script& script) = 0;

  /// Queues a copy.
  virtual void copy(std::byte* to, std::span<const std::byte> from) = 0;
  /// The 8 bytes that queued work leaves at an address.
  virtual std::uint64_t await_word(const std::byte* from) = 0;
  /// These two act at once, on memory that no queued work uses.
  virtual void peek(std::span<std::byte> host, const std::byte* from) = 0;
  virtual void clear(std::span<std::byte> memory) = 0;

 protected:
  Properties properties_;
  Mailbox mailbox_;
};

}  // namespace sublet::detail
