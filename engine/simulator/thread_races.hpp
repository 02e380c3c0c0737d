// Finds races among a GPU's threads, from what orders them and not from the order in which they were run.
//
// Two threads of a block are ordered by a barrier between their accesses. Two blocks are ordered if the one
// passed a fence after its access and the other before its own; even then, only a coherent load sees what the
// first has changed. A clock ticks at the start of each block, at each barrier and at each fence.
#pragma once

#include "engine/check/access.hpp"
#include "engine/check/shadow.hpp"
#include "ir/program.hpp"

namespace sublet::detail {

/// A thread's number in its block.
using Thread = std::uint16_t;

class ThreadRaces {
 public:
  struct Stamp {
    std::uint64_t time : 32 = 0;
    std::uint64_t thread : 10 = 0;
    std::uint64_t site : 22 = 0;
  };
  /// For each `Touch`, the latest access and one that is not ordered before it. Whichever thread comes next,
  /// one of the two is another's.
  using Shadow = ShadowOf<std::array<std::array<Stamp, 2>, 3>>;
  /// Whose threads reach a memory.
  enum class Reach : std::uint8_t { block, grid };

  explicit ThreadRaces(const Program& program) : program_(program) {}

  void start_block(std::uint32_t block);
  void pass_barrier() { barrier_time_ = ++clock_; }
  void pass_fence() { blocks_.back().fence_time = ++clock_; }

  /// Notes an access to the bytes from `start` on. Throws a `BorrowError` if it races.
  void access(Shadow& shadow, Reach reach, std::size_t start, const MemoryAccess& access, Thread thread);

 private:
  struct Block {
    std::uint32_t id = 0, start_time = 0;
    /// Of its latest fence, or 0.
    std::uint32_t fence_time = 0;
  };
  struct Witness {
    Touch touch{};
    Stamp stamp;
  };

  const Block& block_at(std::uint64_t time) const;
  bool is_ordered(Witness earlier, Reach reach, const MemoryAccess& access, Thread thread) const;
  [[noreturn]] void throw_race(const Shadow& shadow, Reach reach, std::size_t byte, Witness earlier,
                               Witness later) const;

  const Program& program_;
  /// In the order in which they have run. The last is running.
  std::vector<Block> blocks_;
  std::uint32_t clock_ = 0;
  /// When the running block last passed a barrier, or else began.
  std::uint32_t barrier_time_ = 0;
};

}  // namespace sublet::detail
