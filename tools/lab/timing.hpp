// Timing kernels in turns, and deciding whether one is faster. A machine's speed drifts from one save to the
// next, so only samples from the same rounds are ever held against one another.
#pragma once

#include <span>
#include <sublet/detail/function_ref.hpp>
#include <utility>

#include "lab/findings.hpp"

namespace sublet::tools {

/// One for each round.
using Samples = std::vector<Seconds>;

/// The fastest sample: other work on the machine only ever adds time.
Seconds time_of(const Samples& samples);

/// Says `faster` or `slower` only if chance would hardly give such samples.
Verdict judge(const Samples& earlier, const Samples& now);

struct Contest {
  /// For each contender, what a launch has been seen to take.
  std::vector<Seconds> first_times{};
  /// Those between which a verdict is wanted. A close one gets more rounds.
  std::vector<std::pair<std::size_t, std::size_t>> pairs{};
};
using Sampler = detail::FunctionRef<Seconds(std::size_t contender, Seconds expected)>;

/// Someone is waiting for the answer, so slow kernels get fewer rounds.
std::vector<Samples> time_in_turns(const Contest& contest, Sampler sample);

/// Tells whether other programs have been taking the cores since it was made.
class LoadMeter {
 public:
  bool is_busy() const;

 private:
  /// Of all this process's threads: how long they have run, and been ready but kept waiting for a core.
  struct Times {
    std::int64_t running = 0, waiting = 0;
  };
  static Times read();

  Times start_ = read();
};

}  // namespace sublet::tools
