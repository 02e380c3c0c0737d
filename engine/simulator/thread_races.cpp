#include "engine/simulator/thread_races.hpp"

#include <fmt/format.h>

#include <sublet/error.hpp>

#include "support/limits.hpp"

namespace sublet::detail {

void ThreadRaces::start_block(std::uint32_t block) {
  pass_barrier();
  blocks_.push_back({block, clock_});
}

const ThreadRaces::Block& ThreadRaces::block_at(std::uint64_t time) const {
  return *std::prev(std::ranges::upper_bound(blocks_, time, {}, &Block::start_time));
}

bool ThreadRaces::is_ordered(Witness earlier, Reach reach, const MemoryAccess& access, Thread thread) const {
  const std::uint64_t time = earlier.stamp.time;
  if (time >= barrier_time_) return earlier.stamp.thread == thread;
  if (time == 0 || time >= blocks_.back().start_time || reach == Reach::block) return true;

  if (blocks_.back().fence_time == 0) return false;
  const bool may_be_stale = access.touch == Touch::read && earlier.touch != Touch::read &&
                            access.op.as<ir::Coherence>() == ir::Coherence::plain;
  // The atomic that tells other blocks of a fence comes after it.
  return !may_be_stale && (earlier.touch == Touch::atomic || time < block_at(time).fence_time);
}

void ThreadRaces::access(Shadow& shadow, Reach reach, std::size_t start, const MemoryAccess& access,
                         Thread thread) {
  static_assert(limit::block_threads <= 1U << 10);
  const Stamp now{clock_, thread & ((1U << 10) - 1), access.op.site & ((1U << 22) - 1)};
  const auto ordered = [&](Touch touch, Stamp stamp) {
    return is_ordered({touch, stamp}, reach, access, thread);
  };
  for (std::size_t byte = start; byte < start + access.size; byte += shadow.cell_size()) {
    auto& cell = shadow.at(byte);
    for (const Touch other : {Touch::write, Touch::atomic, Touch::read}) {
      if (!conflict(other, access.touch)) continue;
      for (const Stamp earlier : cell[static_cast<std::size_t>(other)]) {
        if (!ordered(other, earlier)) throw_race(shadow, reach, byte, {other, earlier}, {access.touch, now});
      }
    }
    auto& [latest, rival] = cell[static_cast<std::size_t>(access.touch)];
    if (!ordered(access.touch, latest) && ordered(access.touch, rival)) rival = latest;
    latest = now;
  }
}

void ThreadRaces::throw_race(const Shadow& shadow, Reach reach, std::size_t byte, Witness earlier,
                             Witness later) const {
  const auto describe = [&](Witness witness) {
    const std::uint64_t site = witness.stamp.site, thread = witness.stamp.thread;
    return fmt::format("  {}thread {} of block {} {} {} {}\n",
                       site != 0 && site < program_.sites.size() ? place_of(program_.sites[site]) + "  " : "",
                       thread, block_at(witness.stamp.time).id, verb_of(witness.touch),
                       reach == Reach::block ? "byte" : "element", shadow.element_at(byte));
  };
  const bool in_one_block = earlier.stamp.time >= barrier_time_;
  throw BorrowError(fmt::format(
      "{}threads race on {}, with {}\n{}{}"
      "If the kernel uses `unchecked`, give each element one owner. If not, please report this.",
      heading("BorrowError", program_), shadow.subject(),
      in_one_block ? "no barrier between them" : "no fences and coherent load between their blocks",
      describe(earlier), describe(later)));
}

}  // namespace sublet::detail
