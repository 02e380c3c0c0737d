// All that a simulated launch can reach: its arguments' memory, a block's shared memory, and each thread's
// arrays.
#pragma once

#include "engine/simulator/thread_races.hpp"
#include "jit/schedule/module.hpp"

namespace sublet::detail {

class Memories {
 public:
  /// What a `buffer` or an `allocate` stands for.
  struct Area {
    std::string subject;
    /// Of a thread's own array, those of thread 0.
    std::span<std::byte> bytes;
    std::size_t bytes_between_threads = 0;
    /// Null if no threads can race on it.
    ThreadRaces::Shadow* shadow = nullptr;
    ThreadRaces::Reach reach = ThreadRaces::Reach::grid;
    std::size_t start_in_shadow = 0;
  };

  Memories(const Program& program, const Entry& entry, std::span<const std::span<std::byte>> arguments);

  const Area& operator[](ir::Value memory) const { return areas_[numbers_[memory]]; }

  /// The block's shared arrays together, as addresses see them.
  const Area& all_shared() const { return areas_.back(); }

  /// Shared memory starts poisoned in each block.
  void start_block() { std::ranges::fill(shared_, poison); }
  /// A thread's own array is poisoned each time that its `allocate` is reached.
  void renew(ir::Value array, std::span<const Thread> threads) const;

 private:
  Area array_of(const Program& program, const Entry& entry, const ir::Op& op);

  std::vector<std::byte> shared_;
  std::vector<std::unique_ptr<std::byte[]>> own_arrays_;
  std::vector<std::unique_ptr<ThreadRaces::Shadow>> shadows_;
  /// The entry's memories come first, and all shared memory last.
  std::vector<Area> areas_;
  /// For each `buffer` and `allocate`, its place in `areas_`.
  std::vector<std::size_t> numbers_;
};

}  // namespace sublet::detail
