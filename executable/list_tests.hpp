// The host's share of testing an index list on the device: which lists, which entries, and how much memory.
#pragma once

#include "executable/launch_plan.hpp"

namespace sublet::detail {

/// Whether the kernel itself may fill the list of a test, so that only the device can run it.
bool is_made_in_kernel(const LaunchPlan& plan, const LaunchTest& test);
/// Whether that goes for any of its tests.
bool makes_lists(const LaunchPlan& plan);
/// How many values of the test's type the list's memory holds.
std::size_t entries_of(const LaunchPlan& plan, const LaunchTest& test, Registers registers);

/// The type of the words in which the device notes the entries of a list that it has seen.
constexpr Type table_type(Type list) {
  return size_of(list) < 4 || list == Type::i32 ? Type::i32 : Type::i64;
}

/// Decides whether the device tests the lists of a launch, and what that takes.
void place_list_tests(const LaunchPlan& plan, Registers registers, Lists& lists, Assessment& assessment);

/// What the device is asked about a list. Equal questions about equal contents have equal answers.
struct ListQuestion {
  LaunchTest::Kind kind{};
  ListRange range;
  /// What no entry may go past.
  std::int64_t lowest = INT64_MIN, highest = INT64_MAX;

  bool operator==(const ListQuestion&) const = default;
};

/// `slots` are those of the stage's ranges. There is no question if no list could fail the test.
std::optional<ListQuestion> question_of(const LaunchPlan& plan, const LaunchTest& test, Slots slots,
                                        Registers registers);
/// Fills the registers from which the test's stages take the question.
void pose(const ListQuestion& question, const LaunchTest& test, Registers registers);

}  // namespace sublet::detail
