// What optimising a graph asks of a compiler. Without one, launches are only dropped.
#pragma once

#include <optional>

#include "runtime/graph/recorded_launch.hpp"

namespace sublet::detail {

/// It serves one recording. It makes no kernel twice, and only so many in all, since each must be compiled.
/// The launches that it is given are settled, and neither print nor throw.
class Combiner {
 public:
  using Launches = std::span<RecordedLaunch* const>;

  struct Combined {
    /// How many of the launches, from the first, the kernel stands for.
    std::size_t count = 0;
    std::shared_ptr<KernelState> kernel;
    /// Of a fused kernel. They borrow from the launches.
    std::vector<Argument> arguments{};
  };

  virtual ~Combiner() = default;

  /// A kernel that does what the launches do one after another, with their loops as one.
  virtual std::optional<Combined> fuse(Launches launches) = 0;

  /// Whether a launch of one call can run side by side with others.
  virtual bool can_join(const RecordedLaunch& launch) = 0;
  /// Whether such a launch is so brief that it gains from being joined alone. A joined kernel starts before
  /// the one ahead of it has ended, and lets the next do likewise.
  virtual bool is_brief(const RecordedLaunch& launch) = 0;
  /// A kernel that runs such launches at once. They are independent. It has one variant, whose entries run in
  /// order, and which takes the launches' calls in place of arguments: its `parameter` memories index all of
  /// theirs, and its registers begin with each call's number of blocks and scalars.
  virtual std::optional<Combined> join(Launches launches) = 0;
};

}  // namespace sublet::detail
