// No lock is held through planning or compiling that a launch of other code needs.
#include "runtime/process/background.hpp"

#include <doctest/doctest.h>

#include <latch>
#include <sublet/sublet.hpp>

#include "engine/kernel/compiled_kernel.hpp"
#include "runtime/launch/launch.hpp"

namespace sublet::test {
namespace {

using namespace detail;

/// A kernel that stops once, in the middle of the chosen step.
class Halting final : public KernelState {
 public:
  enum class Step : std::uint8_t { none, plan, variant };

  explicit Halting(const Kernel& kernel) : KernelState(*Program::of(kernel)), real_(untuned(kernel).state) {}

  std::shared_ptr<KernelState> share() override { return nullptr; }
  std::shared_ptr<const LaunchPlan> make_plan(DeviceState& device, const PlanKey& key,
                                              const Schedule& schedule) override {
    halt_in(Step::plan);
    return real_.make_plan(device, key, schedule);
  }
  Made make_variant(DeviceState& device, const PlanKey& key, const Schedule& schedule,
                    const Specialization& specialization) override {
    halt_in(Step::variant);
    return real_.make_variant(device, key, schedule, specialization);
  }

  std::atomic<Step> halts_in = Step::none;
  std::latch halted{1}, resumed{1};

 private:
  void halt_in(Step step) {
    if (!halts_in.compare_exchange_strong(step, Step::none)) return;
    halted.count_down();
    resumed.wait();
  }

  KernelState& real_;
};

TEST_CASE("background: a kernel's other code is launched, and compiled, while some is being made") {
  const Device device = Device::open("cpu");
  const Kernel kernel("halting", [](Const<int> c) { require(c > 0, "positive"); });
  for (const Halting::Step step : {Halting::Step::plan, Halting::Step::variant}) {
    Halting halting(kernel);
    const auto launch_with = [&](int constant, const Schedule& schedule) {
      const Argument argument{.element = element_of<int>(), .bits = number(constant).bits};
      launch(DeviceState::of(device), {halting, &schedule}, {&argument, 1});
    };
    const std::uint64_t before = device.stats().launches;
    launch_with(1, {});
    halting.halts_in = step;
    const auto slow = Task::start([&] { launch_with(2, {}); });
    halting.halted.wait();
    launch_with(3, {});
    launch_with(1, {});
    if (step == Halting::Step::variant) launch_with(2, {.unroll = 2});
    CHECK(!slow->is_done());
    halting.resumed.count_down();
    slow->wait();
    CHECK(device.stats().launches - before == (step == Halting::Step::variant ? 5 : 4));
  }
}

TEST_CASE("background: tasks run side by side") {
  std::latch both(3);
  const auto first = Task::start([&] { both.arrive_and_wait(); });
  const auto second = Task::start([&] { both.arrive_and_wait(); });
  both.arrive_and_wait();
  first->wait();
  second->wait();
  CHECK((first->is_done() && second->is_done()));
}

}  // namespace
}  // namespace sublet::test
