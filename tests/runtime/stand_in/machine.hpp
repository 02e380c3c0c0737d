// The simulated devices behind both vendors' functions.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>

#include "control.hpp"

namespace stand_in {

using Work = std::function<void()>;

/// A point in a stream: the number of operations before it.
struct Event {
  Stream* stream = nullptr;
  std::size_t position = 0;
};

struct Graph {
  std::vector<Work> kernels;
};

struct Module {
  int device = 0;
  std::size_t in_flight = 0;
  /// The one kernel that the stand-in knows: it copies a byte for each thread.
  bool is_courier = false;
};

struct Stream {
  int device = 0;
  bool destroyed = false;
  std::deque<Work> pending{};
  std::size_t finished = 0;
  std::unique_ptr<Graph> capture{};
};

struct Allocation {
  std::size_t size = 0;
  int device = 0;
  std::size_t in_flight = 0;
};

struct Machine {
  static Machine& instance();

  void require(bool condition, const char* violation);
  void enqueue(Stream* stream, Work work);
  void run_to(Stream& stream, std::size_t position);
  void drain(Stream& stream) { run_to(stream, stream.finished + stream.pending.size()); }
  void drain_device(int device);
  void make_random_progress();
  /// Whether the bytes lie in one allocation of the current device.
  bool is_device_memory(const std::byte* data, std::size_t size);
  /// Queues a copy, during which `host` must stay pinned if it is now.
  void transfer(Stream* stream, std::byte* to, const std::byte* from, std::size_t size,
                const std::byte* host);

  std::mutex mutex;
  std::deque<Stream> streams;
  std::map<const std::byte*, Allocation> allocations, pinned;
  Behaviour behaviour;
  Census census;
  std::vector<std::string> calls, violations;
  std::optional<int> successes_left;
  std::minstd_rand random;
};

/// CUDA's stack of contexts, as device numbers. HIP uses its top.
std::vector<int>& device_stack();

/// Records a call, and runs its body unless it is to fail.
int call(const char* name, const std::function<int(Machine&)>& body);

}  // namespace stand_in
