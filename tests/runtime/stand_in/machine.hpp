// The simulated devices behind both vendors' functions.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <set>

#include "control.hpp"
#include "ptx.hpp"

namespace stand_in {

using Work = std::function<void()>;

inline constexpr int invalid_value = 1, out_of_memory = 2, invalid_context = 201, not_ready = 600,
                     already_enabled = 704, context_destroyed = 709, already_pinned = 712,
                     not_supported = 801, capture_implicit = 906;
inline constexpr int capture_relaxed = 2;

struct Context {
  int device = 0;
  /// A primary context keeps its address after a reset, and gets a new number. It is 0 while there is none.
  std::uint64_t id = 0;
  bool is_primary = true;
  std::size_t stack = default_stack;
  /// The numbers of the contexts whose memory it may reach.
  std::set<std::uint64_t> peers{};
};

/// The context in which something was made, as it was then.
struct Owner {
  Context* context = nullptr;
  std::uint64_t id = 0;

  static Owner current();
  bool is_alive() const { return context == nullptr || context->id == id; }
};

/// A point in a stream: the number of operations before it.
struct Event {
  Owner owner = Owner::current();
  Stream* stream = nullptr;
  std::size_t position = 0;
};

struct Graph {
  Owner owner = Owner::current();
  std::deque<Work> kernels{};
  std::size_t edges = 0;
  std::list<Graph> bodies{};
  std::deque<bool> conditions{};
  /// An executable graph runs the kernels of the one that it was made from.
  Graph* source = nullptr;
  std::size_t in_flight = 0;
};

struct Module;

struct Function {
  Module* module = nullptr;
  std::string symbol;
  /// Parsed when it is first interpreted.
  std::optional<PtxKernel> code{};
};

struct Module {
  Owner owner = Owner::current();
  std::size_t in_flight = 0;
  int local_bytes = 0;
  std::string ptx{};
  std::list<Function> functions{};
  /// One of the runtime's own, which are the only kernels that the stand-in knows.
  bool is_builtin = false;
  bool unloaded = false;
};

struct Stream {
  Owner owner = Owner::current();
  bool destroyed = false;
  std::deque<Work> pending{};
  std::size_t finished = 0;
  Graph* capture = nullptr;
};

struct Allocation {
  std::size_t size = 0;
  Owner owner = Owner::current();
  std::uint64_t id = 0;
  std::size_t in_flight = 0;
};

struct Thread {
  /// CUDA's stack of contexts. HIP uses its top.
  std::vector<Context*> contexts;
  int capture_mode = 0, last_error = 0;

  static Thread& current();
  Context* context() const { return contexts.empty() ? nullptr : contexts.back(); }
};

struct Machine {
  static Machine& instance();

  void require(bool condition, const char* violation);
  void require_alive(const Owner& owner) {
    require(owner.is_alive(), "a handle of a destroyed context is used");
  }
  /// For a call that waits or allocates.
  void require_no_capture();
  /// Starts it if need be.
  Context& primary(int device);
  void destroy(Context& context);
  bool has_room(std::size_t bytes) const { return census.device_bytes + bytes + withheld <= device_memory; }
  int resize_stacks(std::size_t bytes);
  /// The stream that a handle names on this thread.
  Stream& resolve(Stream* handle);
  /// The same, for what a capture cannot hold.
  Stream& uncaptured(Stream* handle);
  void enqueue(Stream* handle, Work work);
  void run_to(Stream& stream, std::size_t position);
  void drain(Stream& stream) { run_to(stream, stream.finished + stream.pending.size()); }
  void drain_device(int device);
  void make_random_progress();
  /// Whether the bytes lie in one allocation of the current device.
  bool is_device_memory(const std::byte* data, std::size_t size);
  /// Whether a copy would start in pinned memory and run past its end, which drivers refuse.
  bool leaves_pinned(const std::byte* host, std::size_t size);
  int pin(const std::byte* data, std::size_t size);
  /// Zero for an address that is neither allocated nor pinned.
  std::uint64_t id_of(const std::byte* data);
  /// Whether a kernel can reach the bytes: in its device's memory, or in pinned memory of the host's.
  bool is_mapped(const std::byte* data, std::size_t size);
  /// Queues a copy to the current device from another, which it must have been given access to.
  void copy_from_peer(Stream* stream, std::byte* to, const std::byte* from, const Context& peer,
                      std::size_t size);
  /// Queues a copy, during which `host` must stay pinned if it is now.
  int transfer(Stream* stream, std::byte* to, const std::byte* from, std::size_t size, const std::byte* host);

  std::mutex mutex;
  std::deque<Stream> streams;
  std::map<const std::byte*, Allocation> allocations, host_allocations, pinned;
  std::deque<Context> contexts{{.device = 0}, {.device = 1}};
  std::deque<Module> modules;
  /// By context, and by thread or null for the legacy stream.
  std::map<std::pair<std::uint64_t, const Thread*>, Stream*> implicit_streams;
  std::uint64_t last_id = 0;
  std::size_t captures = 0, withheld = 0;
  bool has_conditions = true, peers_are_connected = true;
  Behaviour behaviour;
  Census census;
  std::vector<std::string> calls, violations;
  std::optional<int> successes_left;
  std::minstd_rand random;
};

template <class Action>
auto locked(const Action& action) {
  Machine& machine = Machine::instance();
  const std::scoped_lock lock(machine.mutex);
  return action(machine);
}

/// Records a call, and runs its body unless it is to fail.
int call(const char* name, const std::function<int(Machine&)>& body);

}  // namespace stand_in
