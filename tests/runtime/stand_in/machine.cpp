#include "machine.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <string_view>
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

}  // namespace

Machine& Machine::instance() {
  static auto& machine = *new Machine;
  return machine;
}

void Machine::require(bool condition, const char* violation) {
  if (!condition) violations.emplace_back(violation);
}

void Machine::require_no_capture() {
  require(captures == 0 || Thread::current().capture_mode == capture_relaxed,
          "a call that waits or allocates ruins the application's capture");
}

Context& Machine::primary(int device) {
  Context& context = contexts.at(static_cast<std::size_t>(device));
  if (context.id == 0) context.id = ++last_id;
  return context;
}

void Machine::destroy(Context& context) {
  census.device_bytes -= (context.stack - default_stack) * resident_threads;
  context.stack = default_stack;
  context.id = 0;
  context.peers.clear();
  for (Stream& stream : streams) {
    if (!stream.owner.is_alive()) stream.pending.clear();
  }
  std::erase_if(pinned, [](const auto& pin) { return !pin.second.owner.is_alive(); });
  std::erase_if(allocations, [&](const auto& entry) {
    if (entry.second.owner.is_alive()) return false;
    census.device_bytes -= entry.second.size;
    std::free(const_cast<std::byte*>(entry.first));
    return true;
  });
  for (const auto& [data, allocation] : host_allocations) {
    if (!allocation.owner.is_alive()) mprotect(const_cast<std::byte*>(data), allocation.size, PROT_NONE);
  }
}

int Machine::resize_stacks(std::size_t bytes) {
  std::size_t& stack = Thread::current().context()->stack;
  if (bytes > stack && !has_room((bytes - stack) * resident_threads)) return out_of_memory;
  census.device_bytes += (bytes - stack) * resident_threads;
  stack = bytes;
  return 0;
}

Stream& Machine::resolve(Stream* handle) {
  if (handle != nullptr && handle != legacy_stream() && handle != per_thread_stream()) return *handle;
  Stream*& stream =
      implicit_streams[{Owner::current().id, handle == per_thread_stream() ? &Thread::current() : nullptr}];
  if (stream == nullptr) stream = &streams.emplace_back();
  return *stream;
}

Stream& Machine::uncaptured(Stream* handle) {
  Stream& stream = resolve(handle);
  require(stream.capture == nullptr, "the application's capture is given something other than a kernel");
  return stream;
}

void Machine::enqueue(Stream* handle, Work work) {
  Stream& stream = uncaptured(handle);
  require_alive(stream.owner);
  require(!stream.destroyed, "a destroyed stream is used");
  require(stream.owner.context == Thread::current().context(),
          "a stream is used while another context is current");
  stream.pending.push_back(std::move(work));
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
    if (stream.owner.context->device == device) drain(stream);
  }
}

void Machine::make_random_progress() {
  if (streams.empty() || random() % 4 != 0) return;
  Stream& stream = streams[random() % streams.size()];
  run_to(stream, stream.finished + random() % (stream.pending.size() + 1));
}

bool Machine::is_device_memory(const std::byte* data, std::size_t size) {
  const Allocation* allocation = containing(allocations, data, size);
  return allocation != nullptr && allocation->owner.context->device == current_device();
}

bool Machine::is_mapped(const std::byte* data, std::size_t size) {
  return is_device_memory(data, size) || containing(host_allocations, data, size) != nullptr ||
         containing(pinned, data, size) != nullptr;
}

void Machine::copy_from_peer(Stream* stream, std::byte* to, const std::byte* from, const Context& peer,
                             std::size_t size) {
  const Allocation* source = containing(allocations, from, size);
  require(source != nullptr && source->owner.context == &peer, "a copy comes from outside the peer's memory");
  require(is_device_memory(to, size), "a copy goes outside the device's memory");
  require(Thread::current().context()->peers.contains(peer.id), "a copy from a peer goes by way of the host");
  enqueue(stream, [=] { std::memcpy(to, from, size); });
}

bool Machine::leaves_pinned(const std::byte* host, std::size_t size) {
  return containing(pinned, host, 1) != nullptr && containing(pinned, host, size) == nullptr;
}

int Machine::pin(const std::byte* data, std::size_t size) {
  const auto next = pinned.lower_bound(data);
  if (containing(pinned, data, 1) != nullptr || (next != pinned.end() && next->first < data + size))
    return already_pinned;
  pinned[data] = {.size = size, .id = ++last_id};
  return 0;
}

std::uint64_t Machine::id_of(const std::byte* data) {
  const Allocation* found = containing(allocations, data, 1);
  if (found == nullptr) found = containing(pinned, data, 1);
  return found != nullptr ? found->id : 0;
}

int Machine::transfer(Stream* stream, std::byte* to, const std::byte* from, std::size_t size,
                      const std::byte* host) {
  if (leaves_pinned(host, size)) return invalid_value;
  require(to == host || is_device_memory(to, size), "a copy goes outside the device's memory");
  require(from == host || is_device_memory(from, size), "a copy comes from outside the device's memory");
  Allocation* pin = containing(pinned, host, size);
  if (pin != nullptr) ++pin->in_flight;
  enqueue(stream, [=] {
    std::memcpy(to, from, size);
    if (pin != nullptr) --pin->in_flight;
  });
  return 0;
}

Thread& Thread::current() {
  // Never destroyed, since the destructors of globals call drivers.
  static auto& threads = *new std::deque<Thread>;
  static constinit std::mutex mutex;
  thread_local Thread* thread = nullptr;
  if (thread == nullptr) {
    const std::scoped_lock lock(mutex);
    thread = &threads.emplace_back();
  }
  return *thread;
}

Owner Owner::current() {
  Context* const context = Thread::current().context();
  return {context, context != nullptr ? context->id : 0};
}

int call(const char* name, const std::function<int(Machine&)>& body) {
  const int result = locked([&](Machine& machine) {
    constexpr int unknown_error = 999;
    machine.calls.emplace_back(name);
    machine.make_random_progress();
    if (machine.successes_left && (*machine.successes_left)-- == 0) return unknown_error;
    return body(machine);
  });
  if (result != 0 && result != not_ready && std::string_view(name).starts_with("hip")) set_last_error(result);
  return result;
}

void set_behaviour(Behaviour behaviour) {
  locked([&](Machine& machine) { machine.behaviour = std::move(behaviour); });
}

void support_conditions(bool supported) {
  locked([&](Machine& machine) { machine.has_conditions = supported; });
}

void connect_peers(bool connected) {
  locked([&](Machine& machine) { machine.peers_are_connected = connected; });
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

}  // namespace stand_in
