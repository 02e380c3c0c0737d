// What each value of an entry is in each thread of a block.
#pragma once

#include "engine/simulator/thread_races.hpp"
#include "jit/schedule/module.hpp"

namespace sublet::detail {

/// One value, or what one variable holds. If it is uniform, all threads that can see it share one word.
class ThreadValues {
 public:
  ThreadValues() = default;
  ThreadValues(Bits* words, bool uniform) : words_(words), mask_(uniform ? 0 : SIZE_MAX) {}

  Bits& operator[](Thread thread) const { return words_[thread & mask_]; }
  bool is_uniform() const { return mask_ == 0; }
  /// Those of `threads` that have to compute it.
  std::span<const Thread> owners(std::span<const Thread> threads) const {
    return is_uniform() ? threads.first(1) : threads;
  }

 private:
  Bits* words_ = nullptr;
  std::size_t mask_ = 0;
};

class RegisterFile {
 public:
  /// The leaves get their values, but for `block_id`.
  RegisterFile(const Entry& entry, std::span<const Bits> arguments);

  ThreadValues operator[](ir::Value value) const { return values_[value]; }
  void start_block(std::uint32_t block);

 private:
  std::unique_ptr<Bits[]> words_;
  std::vector<ThreadValues> values_;
  std::vector<ir::Value> block_ids_;
};

}  // namespace sublet::detail
