// Has the device test the index lists of one launch, unless it still holds the verdict.
#pragma once

#include <sublet/detail/function_ref.hpp>

#include "runtime/launch/arguments.hpp"
#include "runtime/launch/list_verdicts.hpp"

namespace sublet::detail {

/// The arguments' storages and the device must be locked.
class ListTester {
 public:
  /// A graph holds the tests of the lists that may change within a replay, or unseen. The others are made
  /// before a replay, and only when the list has changed.
  enum class Mode : std::uint8_t { launch, recording, before_replay };

  /// `unready` are the parameters that an earlier step of the same graph fills.
  ListTester(const LaunchPlan& plan, ListVerdicts& verdicts, const BoundArguments& arguments,
             std::span<const std::size_t> unready, Mode mode);

  /// To be called before each stage of the kernel's own. It fills the registers that lead it to its verdicts.
  void before(std::size_t stage, Registers registers, Lists& lists,
              FunctionRef<void(std::size_t)> launch_stage);

 private:
  /// Returns the verdict's word. `ask` queues the test, with the word for its answer.
  std::size_t answer(const LaunchTest& test, const ListQuestion& question,
                     FunctionRef<void(std::size_t)> ask);

  const LaunchPlan& plan_;
  ListVerdicts& verdicts_;
  const BoundArguments& arguments_;
  std::span<const std::size_t> unready_;
  Mode mode_;
};

}  // namespace sublet::detail
