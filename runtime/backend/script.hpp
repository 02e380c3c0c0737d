// Calls that are written down instead of being made, and the graph that a back end makes of them.
#pragma once

#include <limits>
#include <vector>

#include "runtime/backend/backend.hpp"
#include "runtime/backend/sweeps.hpp"

namespace sublet::detail {

/// Kernels in order, with the loops and branches that the device steers. Writing it again allocates nothing.
class Script {
 public:
  struct Node {
    /// The last three open a body, which reaches to the matching `end`. It is skipped, or left, once the
    /// flag is clear or a kernel has faulted. The kernels in a `repeat_guarded` test the flag themselves.
    enum class Kind : std::uint8_t { kernel, end, run_if, repeat_while, repeat_guarded };

    Kind kind = Kind::kernel;
    const Code* code = nullptr;
    const EntryLayout* layout = nullptr;
    std::size_t entry = 0, first_memory = 0, first_slot = 0;
    std::int64_t blocks = 0;
    /// A `bool` on the device.
    const std::byte* flag = nullptr;
  };

  Script() = default;
  /// Adding more nodes than this throws a `std::length_error`.
  explicit Script(std::size_t most_nodes) : most_nodes_(most_nodes) {}

  void clear(Sweeps start = {});
  /// A call of no blocks is left out. The code and the layout must outlive the script.
  void add(const Code& code, const EntryLayout& layout, const Call& call);
  void open(Node::Kind kind, const std::byte* flag) { push({.kind = kind, .flag = flag}); }
  void close() { push({Node::Kind::end}); }
  void append(const Script& other);

  std::span<const Node> nodes() const { return nodes_; }
  /// The position of the `end` that belongs to the node at `opening`.
  std::size_t end_of(std::size_t opening) const;
  std::span<const std::span<std::byte>> memories(const Node& kernel) const {
    return std::span(memories_).subspan(kernel.first_memory, kernel.layout->memories.size());
  }
  std::span<const std::uint64_t> slots(const Node& kernel) const {
    return std::span(slots_).subspan(kernel.first_slot, kernel.layout->slots());
  }
  bool is_steered() const;
  /// Whether the two differ at most in their kernels' slots and numbers of blocks.
  bool has_shape_of(const Script& other) const;

  Sweeps sweeps;

 private:
  void push(const Node& node);

  std::vector<Node> nodes_;
  std::vector<std::span<std::byte>> memories_;
  std::vector<std::uint64_t> slots_;
  std::size_t most_nodes_ = std::numeric_limits<std::size_t>::max();
};

/// A script that a device runs at one call. No launch of it may be in flight when it is destroyed.
class DeviceGraph {
 public:
  virtual ~DeviceGraph() = default;
  /// Makes later launches run this script. Returns false if that takes a new graph.
  virtual bool update(const Script& script) = 0;
  virtual void launch() = 0;
};

}  // namespace sublet::detail
