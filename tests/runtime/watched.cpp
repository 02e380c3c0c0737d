#include "runtime/watched.hpp"

#include <map>

namespace test {
namespace {

/// Which of an entry's first two parameters is `y`. The compiler chooses, so each kernel is watched once.
std::size_t slot_of_y(const Kernel& kernel) {
  static const auto slots = [] {
    std::map<const Kernel*, std::size_t> found;
    auto x = counting<unsigned>(1000);
    Buffer<unsigned> y(1000);
    const auto* address = reinterpret_cast<const std::byte*>(y.native(device(), Access::read).data());
    const auto watch = [&](const Kernel& each, auto... scalars) {
      stand_in::set_behaviour(
          {2, [&](const auto& pointers) { found[&each] = pointers[0] == address ? 0 : 1; }});
      device().launch(each, x, y, scalars...);
      device().sync();
    };
    for (const Elementwise& each : elementwise_kernels()) watch(each.kernel);
    watch(numbering_kernel(), 0U);
    return found;
  }();
  return slots.at(&kernel);
}

}  // namespace

bool on_hip() { return device_name().starts_with("hip"); }
Device second_device() { return Device::open(on_hip() ? "hip:1" : "cuda:1"); }

void announce(const Kernel& kernel, const Effect& effect) {
  const auto run = [effect, slot = slot_of_y(kernel)](const auto& pointers) {
    effect(reinterpret_cast<const unsigned*>(pointers[1 - slot]),
           reinterpret_cast<unsigned*>(pointers[slot]));
  };
  stand_in::set_behaviour({2, run});
}

void announce_elementwise(const Elementwise& operation, std::size_t size) {
  announce(operation.kernel, effect_of(operation, size));
}

void update(const Device& on, const Slice<unsigned>& x, Slice<unsigned> y) {
  announce_elementwise(elementwise_kernels()[0], y.size());
  on.launch(elementwise_kernels()[0].kernel, x, y);
}

Device wrap(stand_in::Stream* stream) {
  return on_hip() ? Device::wrap(reinterpret_cast<ihipStream_t*>(stream))
                  : Device::wrap(reinterpret_cast<CUstream_st*>(stream));
}

std::size_t count_calls(const std::vector<std::string>& calls, std::string_view part) {
  return std::ranges::count_if(calls, [&](const std::string& name) { return name.find(part) != name.npos; });
}

Watched::Watched() {
  slot_of_y(numbering_kernel());
  stand_in::set_behaviour({});
}

Watched::~Watched() {
  stand_in::set_behaviour({});
  for (const std::string& violation : stand_in::take_violations()) FAIL_CHECK(violation);
  CHECK(stand_in::take_last_error() == 0);
}

}  // namespace test
