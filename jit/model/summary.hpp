// A parallel loop as the cost model sees it: its axes, its inner loops, its arithmetic and its accesses.
#pragma once

#include "jit/model/exchanges.hpp"
#include "jit/model/tables.hpp"
#include "jit/model/team_shape.hpp"

namespace sublet::detail {

struct Summary {
  explicit Summary(const Nest& described);

  /// Instructions that one round, or the item itself, issues.
  struct Work {
    /// Copies of the code that agree on these dimensions share it.
    Dims depends = 0;
    /// The axes on which items may part ways before it. Nothing is shared along those.
    Dims diverges = 0;
    double instructions = 0;
  };

  /// An inner loop. The first is the item itself, which runs once.
  struct Level {
    ir::Value loop = ir::no_value;
    std::size_t parent = 0, dim = 0;
    Count count{};
    Dims diverges = 0;
    /// Whether its bounds are constants; and whether it has a jump, even one that only a fault takes.
    bool is_fixed = false, jumps = false;
    bool is_independent = false;
    /// The 32-bit words of the variables that it declares, and whether it updates a floating one.
    double words = 0;
    bool accumulates = false;
    /// The most loads in it of which each needs the one before.
    double chain = 0;
    std::vector<Work> work{};
  };

  /// Accesses to a buffer that lie fixed distances apart.
  struct Stream {
    ir::Value memory = ir::no_value;
    Opcode code{};
    unsigned size = 0;
    std::size_t level = 0;
    Dims diverges = 0;
    /// Of the first, in elements.
    Motion motion{};
    /// Each access's distance from the first.
    std::vector<std::int64_t> offsets{};
    /// Whether it reaches the same data as an earlier stream, which then stands for both in the caches.
    bool follows = false;
    /// How much further than one access it reaches, with its followers: along each axis, and then in
    /// elements.
    std::vector<double> halo{};
    double width = 1;
    double buffer_bytes = 0;
  };

  const Nest& nest;
  std::vector<Count> axes;
  std::vector<Level> levels;
  std::vector<Stream> streams;
  std::optional<TeamShape> team;
  std::vector<Table> tables;
  std::vector<Exchange> exchanges;
  /// The size of an item's code, and of its widest number.
  std::size_t operations = 0;
  unsigned widest = 1;
  bool feeds = false, has_atomics = false, has_reports = false;
  /// Whether items may differ on a branch that holds both loads and a division or a math function.
  bool skips_work = false;

  /// Of a CPU's vector of the loop's widest numbers.
  std::int64_t lanes() const { return nest.setting.target.vector_bytes / std::max(widest, 4U); }
  bool is_within(std::size_t level, std::size_t outer) const {
    while (level > outer) level = levels[level].parent;
    return level == outer;
  }
  bool has_table_for(ir::Value memory) const {
    return std::ranges::count(tables, memory, &Table::memory) != 0;
  }
};

}  // namespace sublet::detail
