// A library that stands in for the CUDA driver and for HIP, with two devices, and how a test steers it.
//
// Its streams really are asynchronous: work runs late, in a random order that only streams and events
// constrain, and new memory holds rubbish. A missing wait therefore gives wrong numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace stand_in {

inline constexpr std::size_t device_memory = std::size_t{256} << 20;

/// It cannot run GPU code, so a test says what kernels do with their first `pointers` parameters.
struct Behaviour {
  std::size_t pointers = 0;
  std::function<void(const std::vector<std::byte*>&)> run{};
};
void set_behaviour(Behaviour behaviour);

/// The functions that have been called since the last look, without those that only select a device.
std::vector<std::string> take_calls();
/// Makes the call fail that comes after `successes` more of those.
void fail_after(int successes);
/// Returns whether the failure has happened.
bool stop_failing();

/// Misuse that a real driver might not notice, since the last look.
std::vector<std::string> take_violations();

struct Census {
  std::size_t device_bytes = 0, pinned_ranges = 0, modules = 0, graphs = 0, events = 0;
  std::size_t dynamic_shared_bytes = 0;  ///< of the latest launch
};
Census census();

/// This thread's current device, or -1 if CUDA has no context.
int current_device();
void select_device(int device);
struct Stream;
Stream* create_stream(int device);
/// Waits for the stream. Any later use of it is a violation.
void destroy_stream(Stream* stream);

}  // namespace stand_in
