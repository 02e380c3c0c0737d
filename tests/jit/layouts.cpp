// The geometry of strided arguments, and plans that are more general than their launches.
#include "executable/layouts.hpp"

#include <doctest/doctest.h>

#include <numeric>
#include <random>
#include <set>
#include <sublet/strided.hpp>
#include <sublet/sublet.hpp>

#include "engine/kernel/compiled_kernel.hpp"
#include "runtime/launch/launch.hpp"

namespace sublet::test {
namespace {

using namespace detail;

Lattice random_lattice(std::mt19937& dice) {
  Lattice lattice{1 + dice() % 3, dice() % 4};
  for (std::size_t axis = 0; axis < lattice.rank; ++axis) {
    lattice.extents[axis] = 1 + dice() % 4;
    lattice.strides[axis] = static_cast<std::ptrdiff_t>(dice() % 41) - 10;
  }
  return lattice;
}

std::multiset<std::size_t> bytes_in(const Lattice& lattice, std::size_t start) {
  std::vector<std::size_t> bytes(lattice.element_size);
  std::iota(bytes.begin(), bytes.end(), start + origin_of(lattice));
  for (std::size_t axis = 0; axis < lattice.rank; ++axis) {
    for (const std::size_t byte : std::exchange(bytes, {})) {
      for (std::size_t k = 0; k < lattice.extents[axis]; ++k)
        bytes.push_back(byte + k * lattice.strides[axis]);
    }
  }
  return {bytes.begin(), bytes.end()};
}

TEST_CASE("host: overlaps and runs are those that listing the bytes gives") {
  std::mt19937 dice(1);
  for (int round = 0; round < 3000; ++round) {
    INFO("round ", round);
    const Lattice a = random_lattice(dice), b = random_lattice(dice);
    const std::size_t distance = dice() % span_of(a);
    const auto low = bytes_in(a, 0), high = bytes_in(b, distance);
    REQUIRE(*low.rbegin() + 1 == span_of(a));
    const bool meet = std::ranges::any_of(low, [&](std::size_t byte) { return high.contains(byte); });
    REQUIRE((find_overlap(a, b, distance) == (meet ? Overlap::certain : Overlap::none)));
    const bool repeats = std::ranges::adjacent_find(low) != low.end();
    REQUIRE((find_overlap(a) == (repeats ? Overlap::certain : Overlap::none)));
    if (repeats) continue;
    std::multiset<std::size_t> listed;
    for (const ByteRange run : runs_of(a, 0, {distance, span_of(a)})) {
      for (std::size_t byte = run.begin; byte < run.end; ++byte) listed.insert(byte);
    }
    REQUIRE(std::ranges::equal(listed, std::ranges::subrange(low.lower_bound(distance), low.end())));
  }
}

TEST_CASE("host: views of a huge array are told apart") {
  constexpr std::size_t side = std::size_t{1} << 22;
  constexpr std::ptrdiff_t row = 4 * side;
  const Lattice even_columns{4, 2, {side, side / 2}, {row, 8}},
      fourth_rows{4, 2, {side / 4, side / 4}, {4 * row, 16}};
  CHECK((find_overlap(even_columns, even_columns, 4) == Overlap::none));
  CHECK((find_overlap(even_columns, fourth_rows, 12) == Overlap::none));
  CHECK((find_overlap(even_columns, fourth_rows, row + 8) == Overlap::certain));
}

/// Answers every request with a plan for fixed layouts, as a kernel without a compiler does.
class FixedLayouts final : public KernelState, public std::enable_shared_from_this<FixedLayouts> {
 public:
  FixedLayouts(const Kernel& kernel, Layouts layouts)
      : KernelState(*Program::of(kernel)),
        compiled_(CompiledKernel::of(Program::of(kernel))),
        layouts_(std::move(layouts)) {}

  std::shared_ptr<KernelState> share() override { return shared_from_this(); }
  std::shared_ptr<const LaunchPlan> make_plan(DeviceState& device, const PlanKey& key,
                                              const Schedule& schedule) override {
    if (!serves(layouts_, key.layouts)) throw Error("not served");
    return compiled_.make_plan(device, {key.constants, layouts_}, schedule);
  }
  Made make_variant(DeviceState& device, const PlanKey& key, const Schedule& schedule,
                    const Specialization& specialization) override {
    return compiled_.make_variant(device, key, schedule, specialization);
  }

 private:
  CompiledKernel& compiled_;
  Layouts layouts_;
};

TEST_CASE("simulator: a plan runs just the launches that its layouts serve") {
  const Kernel copy("copy", [](In<int, 2> a, Mut<int, 2> b) {
    parallel_for(b.shape(), [&](Index i, Index j) { b(i, j) = a(i, j); });
  });
  std::vector<int> numbers(64);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto view = [&](std::array<std::ptrdiff_t, 2> strides) {
    return StridedAccess::part_of(Strided<int, 2>(&numbers[32], {2, 3}, strides));
  };
  const std::array<std::ptrdiff_t, 2> dense{3, 1}, pitched{8, 1}, repeated{0, 1}, columns{1, 2},
      backwards{-8, -2};
  const auto like = [&](auto strides) { return Layouts{layout_for(0, view(strides).lattice).value()}; };
  const std::pair<Layouts, std::set<std::array<std::ptrdiff_t, 2>>> cases[] = {
      {general_layouts(*Program::of(copy)), {dense, pitched, repeated, columns, backwards}},
      {row_layouts(*Program::of(copy)), {dense, pitched, repeated}},
      {like(pitched), {dense, pitched}},
      {like(repeated), {repeated}},
      {like(columns), {columns}},
      {{}, {dense}}};

  for (const auto& [layouts, served] : cases) {
    const auto kernel = std::make_shared<FixedLayouts>(copy, layouts);
    for (const auto strides : {dense, pitched, repeated, columns, backwards}) {
      std::vector<int> found(6), expected;
      for (int k = 0; k < 6; ++k)
        expected.push_back(static_cast<int>(32 + k / 3 * strides[0] + k % 3 * strides[1]));
      const StridedPart from = view(strides),
                        to = StridedAccess::part_of(Strided<int, 2>(found.data(), {2, 3}, row_major));
      const auto run = [&] {
        launch(
            DeviceState::of(Device::open("simulator:sm_90")), {*kernel},
            std::array{from.as_argument(element_of<int>(), false), to.as_argument(element_of<int>(), true)});
      };
      if (served.contains(strides)) {
        run();
        CHECK((found == expected));
      } else {
        CHECK_THROWS_WITH(run(), "not served");
      }
    }
  }
}

}  // namespace
}  // namespace sublet::test
