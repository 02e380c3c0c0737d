// A library that stands in for the CUDA driver and for HIP, with two devices, and how a test steers it.
//
// Its streams really are asynchronous: work runs late, in a random order that only streams and events
// constrain, and new memory holds rubbish. A missing wait therefore gives wrong numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stand_in {

inline constexpr std::size_t device_memory = std::size_t{256} << 20;
/// CUDA keeps a stack for each of these. What they take beyond the default size comes out of the memory.
inline constexpr std::size_t resident_threads = 8192, default_stack = 1024;

/// A test says what kernels do with their first `pointers` parameters, unless the stand-in `interprets` them.
struct Behaviour {
  std::size_t pointers = 0;
  std::function<void(const std::vector<std::byte*>&)> run{};
  /// The stack that kernels need, if they are loaded from now on.
  int local_bytes = 30;
  /// In place of `run`, for a test of several kernels. It is given one's symbol and parameters as that is
  /// launched or put in a graph, and returns its work.
  std::function<std::function<void()>(std::string_view, const std::uint64_t* const*)> prepare{};
  /// Only CUDA's can, and only integer kernels whose threads do not cooperate. Any other is a violation.
  bool interprets = false;
};
void set_behaviour(Behaviour behaviour);

/// The functions that have been called since the last look, without those that only select or ask.
std::vector<std::string> take_calls();
/// Makes the call fail that comes after `successes` more of those.
void fail_after(int successes);
/// Returns whether the failure has happened.
bool stop_failing();

/// Misuse that a real driver might not notice, since the last look.
std::vector<std::string> take_violations();

struct Census {
  std::size_t device_bytes = 0, pinned_ranges = 0, modules = 0, graphs = 0, events = 0;
  std::size_t graph_kernels = 0;         ///< of the latest graph, outside its conditional nodes
  std::size_t dynamic_shared_bytes = 0;  ///< of the latest launch
};
Census census();

/// Makes the driver refuse conditional nodes, as CUDA does under MPS, until the next call.
void support_conditions(bool supported);
/// Whether the driver says that each GPU can reach the other's memory. At first it does.
void connect_peers(bool connected);

/// This thread's current device, or -1 if CUDA has no context.
int current_device();
void select_device(int device);

// What an application does beside Sublet.

struct Stream;
/// The handles that name a stream of the current context.
inline Stream* legacy_stream() { return reinterpret_cast<Stream*>(1); }
inline Stream* per_thread_stream() { return reinterpret_cast<Stream*>(2); }
Stream* create_stream(int device);
/// Waits for the stream. Any later use of it is a violation.
void destroy_stream(Stream* stream);
void enqueue(Stream* stream, std::function<void()> work);

struct Graph;
/// In the global mode, which forbids any thread that has not relaxed its own to wait or allocate.
void begin_capture(Stream* stream);
Graph* end_capture(Stream* stream);
void replay(Graph* graph, Stream* stream);

/// Makes a CUDA context with one stream, and leaves the thread's current context alone.
Stream* create_context(int device);
/// These end all streams, events, modules, graphs and memory of a context, and drop its pending work.
void destroy_context(Stream* of);
void reset_device(int device);

void pin(std::span<const std::byte> memory);
/// Returns whether it was still pinned.
bool unpin(const std::byte* start);
/// Leaves only `bytes` free, until the next call.
void leave_free(std::size_t bytes);

/// As in ROCm 7, a thread's last error stays until it is taken.
int take_last_error();
void set_last_error(int error);

}  // namespace stand_in
