#include "engine/library/specializations.hpp"

#include <algorithm>

#include "executable/list_tests.hpp"

namespace sublet::detail {
namespace {

class UnknownLists final : public Lists {
  std::optional<Extremes> extremes(std::size_t /*parameter*/) override { return std::nullopt; }
  bool needs_device(std::size_t /*parameter*/) override { return false; }
  std::optional<Offence> duplicate(const ListRange& /*range*/) override { return std::nullopt; }
  std::optional<Offence> descent(const ListRange& /*range*/) override { return std::nullopt; }
};

}  // namespace

std::vector<Specialization> general_specializations(const LaunchPlan& plan) {
  bool has_lists = false, makes_lists = false;
  for (const StageTests& stage : plan.tests) {
    for (const LaunchTest& test : stage.tests) {
      if (test.kind == LaunchTest::Kind::apart) continue;
      has_lists = true;
      makes_lists = makes_lists || is_made_in_kernel(plan, test);
    }
  }

  const std::vector<bool> no_checks(plan.queries.decisions.size(), false);
  const std::vector<std::int64_t> whole_vectors(plan.queries.extents.size(),
                                                -widest_multiple(plan.signature));
  std::vector<Specialization> all;
  for (const bool on_device : {false, true}) {
    if (on_device ? !has_lists : makes_lists) continue;
    const auto add = [&](Specialization known) {
      known.tests_lists = on_device;
      if (std::ranges::count(all, known) == 0) all.push_back(std::move(known));
    };
    add({no_checks, whole_vectors, {}, 0, true, true});
    add({no_checks, {}, {}, 0, true, true});
    add({{}, {}, {}, 0, true, true});
    add({{}, {}, {}, 0, false, false});
  }
  return all;
}

Specialization typical_specialization(const LaunchPlan& plan, std::span<const Input> inputs) {
  std::vector<Bits> registers(plan.register_count);
  registers[fixed_register::width] = 1;
  plan.load(inputs, registers);
  UnknownLists lists;
  Assessment assessment;
  plan.assess(registers, lists, assessment);
  assessment.specialization.width = 0;  // The device is not known.
  assessment.specialization.aligned = true;
  return assessment.specialization;
}

}  // namespace sublet::detail
