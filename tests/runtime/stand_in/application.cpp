// What a test does in the part of the application.
#include <utility>

#include "machine.hpp"

namespace stand_in {

int current_device() {
  const Context* context = Thread::current().context();
  return context != nullptr ? context->device : -1;
}

void select_device(int device) {
  Thread::current().contexts.clear();
  if (device >= 0)
    locked([&](Machine& machine) { Thread::current().contexts.push_back(&machine.primary(device)); });
}

Stream* create_stream(int device) {
  return locked([&](Machine& machine) {
    Context& context = machine.primary(device);
    return &machine.streams.emplace_back(Stream{{&context, context.id}});
  });
}

void destroy_stream(Stream* stream) {
  locked([&](Machine& machine) {
    machine.drain(*stream);
    stream->destroyed = true;
  });
}

void enqueue(Stream* stream, Work work) {
  locked([&](Machine& machine) { machine.resolve(stream).pending.push_back(std::move(work)); });
}

void begin_capture(Stream* stream) {
  locked([&](Machine& machine) {
    machine.resolve(stream).capture = new Graph;
    ++machine.captures;
  });
}

Graph* end_capture(Stream* stream) {
  return locked([&](Machine& machine) {
    --machine.captures;
    return std::exchange(machine.resolve(stream).capture, nullptr);
  });
}

void replay(Graph* graph, Stream* stream) {
  for (const Work& kernel : graph->kernels) enqueue(stream, kernel);
}

Stream* create_context(int device) {
  return locked([&](Machine& machine) {
    Context& context = machine.contexts.emplace_back(Context{device, ++machine.last_id, false});
    return &machine.streams.emplace_back(Stream{{&context, context.id}});
  });
}

void destroy_context(Stream* of) {
  locked([&](Machine& machine) { machine.destroy(*of->owner.context); });
}

void reset_device(int device) {
  locked([&](Machine& machine) { machine.destroy(machine.primary(device)); });
}

void pin(std::span<const std::byte> memory) {
  locked([&](Machine& machine) {
    machine.require(machine.pin(memory.data(), memory.size()) == 0, "the application cannot pin");
  });
}

bool unpin(const std::byte* start) {
  return locked([&](Machine& machine) { return machine.pinned.erase(start) != 0; });
}

void leave_free(std::size_t bytes) {
  locked([&](Machine& machine) {
    const std::size_t free = device_memory - machine.census.device_bytes;
    machine.withheld = free - std::min(free, bytes);
  });
}

int take_last_error() { return std::exchange(Thread::current().last_error, 0); }

void set_last_error(int error) { Thread::current().last_error = error; }

}  // namespace stand_in
