// An Executable is all that the runtime needs of a kernel.
#include <doctest/doctest.h>

#include <sublet/sublet.hpp>

#include "engine/kernel/compiled_kernel.hpp"
#include "engine/kernel/cpu.hpp"
#include "runtime/launch/launch.hpp"
#include "tests/jit/support.hpp"

namespace sublet::test {
namespace {

using namespace detail;

struct Weighted {
  int value, weight;
};

/// It has a list to test, a struct, a reducer, a wait and a check that stays in the kernel.
Executable compile_for_cpu() {
  const Kernel kernel("spread", {.names = {"list", "x", "y"}}, [](In<int> list, In<Weighted> x, Mut<int> y) {
    Sum<int> total;
    parallel_for(x.size(), [&](Index i) { total += x.field(&Weighted::weight)[i]; });
    when(total.value() > 0, [&] {
      parallel_for(list.size(),
                   [&](Index i) { y.through(list)[i] = x.field(&Weighted::value)[i] * total.value(); });
    });
  });
  CompiledKernel& compiled = CompiledKernel::of(Program::of(kernel));
  DeviceState& cpu = DeviceState::of(Device::open("cpu"));
  const Executable whole{compiled.make_plan(cpu, {}, {}), {compiled.make_variant(cpu, {}, {}, {}).variant}};
  return deserialize(serialize(whole));
}

/// Serves every launch from the executable's general variant.
class StoredKernel final : public KernelState, public std::enable_shared_from_this<StoredKernel> {
 public:
  explicit StoredKernel(const Executable& executable)
      : KernelState(executable.plan->signature), executable_(executable) {}

  std::shared_ptr<KernelState> share() override { return shared_from_this(); }
  std::shared_ptr<const LaunchPlan> make_plan(DeviceState&, const PlanKey&, const Schedule&) override {
    return executable_.plan;
  }
  Made make_variant(DeviceState&, const PlanKey&, const Schedule&, const Specialization&) override {
    return {executable_.variants.front(), load_on_cpu(executable_.variants.front(), {})};
  }

 private:
  const Executable& executable_;
};

template <class T>
Argument argument_for(std::vector<T>& values) {
  return {.kind = Argument::Kind::host_memory,
          .writable = true,
          .element = element_of<T>(),
          .host = std::as_writable_bytes(std::span(values))};
}

TEST_CASE("cache: an executable launches, and checks its launches, after a trip through bytes") {
  const Executable executable = compile_for_cpu();
  const auto kernel = std::make_shared<StoredKernel>(executable);
  std::vector<Weighted> x{{1, 2}, {2, 3}};
  std::vector<int> y(3);
  const auto launch_with = [&](std::vector<int> list, Argument second) {
    launch(DeviceState::of(Device::open("cpu")), {*kernel},
           std::array{argument_for(list), second, argument_for(y)});
  };
  launch_with({2, 0}, argument_for(x));
  CHECK((y == std::vector{10, 0, 5}));
  CHECK_THROWS_WITH_AS(launch_with({1, 1}, argument_for(x)), doctest::Contains("holds the duplicate 1"),
                       BorrowError);
  CHECK_THROWS_WITH_AS(launch_with({0, 7}, argument_for(x)), doctest::Contains("executables.cpp:"),
                       BoundsError);
  std::vector<std::array<int, 2>> other(2);
  CHECK_THROWS_WITH_AS(launch_with({0, 1}, argument_for(other)), doctest::Contains("Weighted"),
                       ArgumentError);
}

TEST_CASE("cache: an executable's bytes are the same after a round trip, and damage is named") {
  const Bytes bytes = serialize(compile_for_cpu());
  CHECK((serialize(deserialize(bytes)) == bytes));
  const auto flipped = [&](std::size_t position) {
    Bytes copy = bytes;
    copy[position] ^= std::byte{2};
    return copy;
  };
  CHECK_THROWS_WITH(deserialize(flipped(0)), doctest::Contains("no executable"));
  CHECK_THROWS_WITH(deserialize(flipped(8)), doctest::Contains("has format"));
  CHECK_THROWS_WITH(deserialize(flipped(bytes.size() / 2)), doctest::Contains("damaged"));
  CHECK_THROWS_WITH(deserialize(std::span(bytes).first(bytes.size() - 1)), doctest::Contains("cut short"));
  CHECK_THROWS_WITH(deserialize(std::span(bytes).first(5)), doctest::Contains("cut short"));
}

class NoLists final : public Lists {
 public:
  std::optional<Extremes> extremes(std::size_t) override { return std::nullopt; }
  bool needs_device(std::size_t) override { return false; }
  std::optional<Offence> duplicate(const ListRange&) override { return std::nullopt; }
  std::optional<Offence> descent(const ListRange&) override { return std::nullopt; }
};

TEST_CASE("routes: scratch of structs has 32-bit offsets only if those of its smallest member fit") {
  struct Tagged {
    float value;
    std::uint8_t tag;
  };
  const Kernel kernel("tags", [](Index n, Mut<std::uint8_t, 0> last) {
    Local<Tagged> all(n);
    parallel_for(n, [&](Index i) { all[i].field(&Tagged::tag) = 1; });
    last() = all[n - 1].field(&Tagged::tag);
  });
  const auto plan =
      CompiledKernel::of(Program::of(kernel)).make_plan(DeviceState::of(Device::open("cpu")), {}, {});
  for (const std::size_t count : {1000U, (1U << 28) + 1}) {
    std::vector<Bits> registers(plan->register_count);
    plan->load(std::array{Input{count}, Input{}}, registers);
    NoLists lists;
    Assessment assessment;
    plan->assess(registers, lists, assessment);
    CHECK(assessment.specialization.narrow == (count == 1000));
    CHECK(plan->array_bytes(registers) == count * sizeof(Tagged));
  }
}

}  // namespace
}  // namespace sublet::test
