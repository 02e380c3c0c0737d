// The code of a loop that fetches tiles ahead. Each tile has a ring of stages in shared memory. A round waits
// for its own tiles, passes one barrier, starts the fetch into the stage that all threads have now left, and
// does its work.
#pragma once

#include <list>

#include "jit/schedule/matrix/fetcher.hpp"
#include "jit/schedule/matrix/tile_plan.hpp"

namespace sublet::detail {

class PipelineWriter {
 public:
  /// `map` says what the values outside the loop have become.
  PipelineWriter(TileCode& code, const TilePlan& plan, ir::Value loop, const std::vector<ir::Value>& map);

  /// Starts the first fetches, which make so many batches of copies.
  void open();
  std::int64_t batches_ahead() const { return uses(Supply::Route::copies) ? pipeline_.lead() : 0; }
  ir::Value rounds() const { return rounds_; }
  /// The value of the loop's counter in a round.
  ir::Value counter(ir::Value round);
  /// Gives the places of the round's tiles.
  std::map<ir::Value, SharedTile> begin_round(ir::Value round);
  void end_round();
  /// Waits for what is still on its way, as it may be if a fault has ended the loop.
  void close();

 private:
  bool uses(Supply::Route route) const;
  SharedTile in_stage(const Fetcher& fetcher, ir::Value stage);
  ir::Value stage_after(ir::Value stage, std::int64_t distance);
  ir::Value signal_of(ir::Value stage);
  Recomputer values_of(ir::Value round);
  void start_fetches(ir::Value round, ir::Value stage);
  void for_each_signal(Opcode code);
  void await_signal();
  void advance();

  TileCode& code_;
  ir::Builder& b;
  const TilePlan::Pipeline& pipeline_;
  const ir::Op& loop_;
  const Recomputer outside_;
  std::list<Fetcher> fetchers_;
  ir::Value begin_, step_, rounds_;
  ir::Value signals_ = ir::no_value;
  /// Variables: the rounds that have ended, the next one's stage, and the parity of its lap round the ring.
  ir::Value done_, stage_, lap_;
};

/// Lets the block's products see what the thread has stored and copied, but for its latest batches, after the
/// next barrier.
void publish_factors(TileCode& code, std::int64_t later_batches);

}  // namespace sublet::detail
