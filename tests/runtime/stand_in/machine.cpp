#include "machine.hpp"

#include <cstring>
#include <utility>

namespace stand_in {
namespace {

Allocation* containing(std::map<const std::byte*, Allocation>& ranges, const std::byte* data,
                       std::size_t size) {
  auto after = ranges.upper_bound(data);
  if (after == ranges.begin()) return nullptr;
  auto& [start, allocation] = *--after;
  return data + size <= start + allocation.size ? &allocation : nullptr;
}

template <class Action>
auto locked(const Action& action) {
  Machine& machine = Machine::instance();
  const std::scoped_lock lock(machine.mutex);
  return action(machine);
}

}  // namespace

Machine& Machine::instance() {
  static auto& machine = *new Machine;
  return machine;
}

void Machine::require(bool condition, const char* violation) {
  if (!condition) violations.emplace_back(violation);
}

void Machine::enqueue(Stream* stream, Work work) {
  require(!stream->destroyed, "a destroyed stream is used");
  require(stream->device == current_device(), "a stream is used while another device is current");
  stream->pending.push_back(std::move(work));
}

void Machine::run_to(Stream& stream, std::size_t position) {
  while (stream.finished < position) {
    stream.pending.front()();
    stream.pending.pop_front();
    ++stream.finished;
  }
}

void Machine::drain_device(int device) {
  for (Stream& stream : streams) {
    if (stream.device == device) drain(stream);
  }
}

void Machine::make_random_progress() {
  if (streams.empty() || random() % 4 != 0) return;
  Stream& stream = streams[random() % streams.size()];
  run_to(stream, stream.finished + random() % (stream.pending.size() + 1));
}

bool Machine::is_device_memory(const std::byte* data, std::size_t size) {
  const Allocation* allocation = containing(allocations, data, size);
  return allocation != nullptr && allocation->device == current_device();
}

void Machine::transfer(Stream* stream, std::byte* to, const std::byte* from, std::size_t size,
                       const std::byte* host) {
  require(to == host || is_device_memory(to, size), "a copy goes outside the device's memory");
  require(from == host || is_device_memory(from, size), "a copy comes from outside the device's memory");
  Allocation* pin = containing(pinned, host, size);
  if (pin != nullptr) ++pin->in_flight;
  enqueue(stream, [=] {
    std::memcpy(to, from, size);
    if (pin != nullptr) --pin->in_flight;
  });
}

std::vector<int>& device_stack() {
  // Never destroyed, since the destructors of globals call drivers.
  static auto& stacks = *new std::deque<std::vector<int>>;
  static constinit std::mutex mutex;
  thread_local std::vector<int>* stack = nullptr;
  if (stack == nullptr) {
    const std::scoped_lock lock(mutex);
    stack = &stacks.emplace_back();
  }
  return *stack;
}

int call(const char* name, const std::function<int(Machine&)>& body) {
  return locked([&](Machine& machine) {
    constexpr int unknown_error = 999;
    machine.calls.emplace_back(name);
    machine.make_random_progress();
    if (machine.successes_left && (*machine.successes_left)-- == 0) return unknown_error;
    return body(machine);
  });
}

void set_behaviour(Behaviour behaviour) {
  locked([&](Machine& machine) { machine.behaviour = std::move(behaviour); });
}

std::vector<std::string> take_calls() {
  return locked([](Machine& machine) { return std::exchange(machine.calls, {}); });
}

void fail_after(int successes) {
  locked([&](Machine& machine) { machine.successes_left = successes; });
}

bool stop_failing() {
  return locked([](Machine& machine) { return std::exchange(machine.successes_left, {}).value_or(0) < 0; });
}

std::vector<std::string> take_violations() {
  return locked([](Machine& machine) { return std::exchange(machine.violations, {}); });
}

Census census() {
  return locked([](Machine& machine) {
    machine.census.pinned_ranges = machine.pinned.size();
    return machine.census;
  });
}

int current_device() { return device_stack().empty() ? -1 : device_stack().back(); }

void select_device(int device) { device_stack().assign(device < 0 ? 0 : 1, device); }

Stream* create_stream(int device) {
  return locked([&](Machine& machine) { return &machine.streams.emplace_back(Stream{device}); });
}

void destroy_stream(Stream* stream) {
  locked([&](Machine& machine) {
    machine.drain(*stream);
    stream->destroyed = true;
  });
}

}  // namespace stand_in
