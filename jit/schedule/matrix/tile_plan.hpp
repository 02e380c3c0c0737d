// The decisions on a loop's tiles: which stay in registers, what multiplies them, which loops fetch their
// factors ahead, and where all that lies in shared memory.
#pragma once

#include "jit/schedule/matrix/layouts.hpp"
#include "jit/schedule/matrix/supply.hpp"

namespace sublet::detail {

class TilePlan {
 public:
  /// `stages` is as in `LoopSchedule`. Throws a `BuildError` if the tiles cannot fit in shared memory.
  TilePlan(const Nest& nest, std::int64_t stages);

  struct Product {
    /// Null if plain arithmetic does the work, and then `obstacle` says why.
    const MatrixUnit* unit = nullptr;
    std::string obstacle{};
    bool is_wide = false;
    /// Whether the left factor is a tile in registers that the unit can take from there.
    bool takes_registers = false;
  };
  /// A loop that fetches tiles for later rounds while it works on this one.
  struct Pipeline {
    std::vector<ir::Value> tiles{};
    /// How many copies of each there are.
    std::int64_t stages = 0;
    /// Whether a round's products may still run when the next begins.
    bool lags = false;

    std::int64_t lead() const { return stages - (lags ? 2 : 1); }
  };

  const TileSteps all;
  RegisterLayout layout;
  /// By step.
  std::map<ir::Value, Product> products;
  /// For the tiles that lie only in shared memory. All others are held in registers.
  std::map<ir::Value, Supply> supplies;
  /// By loop.
  std::map<ir::Value, Pipeline> pipelines;
  /// Where those tiles lie. A pipeline's further copies follow the first.
  std::map<ir::Value, SharedLayout> homes;
  /// By step, the tiles that it copies from registers to shared memory.
  std::map<ir::Value, std::map<ir::Value, SharedLayout>> spills;
  std::int64_t arena_bytes = 0;

  /// The axis along which an output step goes, and the elements that a thread takes at once.
  std::pair<std::size_t, std::int64_t> runs_of_output(ir::Value step) const;

 private:
  void find_supplies();
  bool is_tf32(ir::Value tile, int depth = 0) const;
  void choose_units();
  void choose_layout();
  bool can_lag(ir::Value loop) const;
  void find_spills(ir::Value value, const TileSteps::Step& step);
  void fit(std::int64_t stages);
  void lay_out(std::int64_t stages);

  const Nest& nest_;
};

}  // namespace sublet::detail
