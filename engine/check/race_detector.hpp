// Finds races among items that are run one after another.
//
// A clock ticks at the start of each item. An earlier access is concurrent with the present one if, for some
// parallel loop that is still running, it lies after the loop's start and before the present item's. It is
// enough to remember one access of each kind: one that is ordered before a later one can race with nothing
// that the later one cannot.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "engine/check/access.hpp"
#include "engine/check/shadow.hpp"
#include "ir/program.hpp"

namespace sublet::detail {

/// The values that a loop's counter takes.
struct Progression {
  Bits begin = 0, step = 1;
  std::uint64_t count = 0;

  Bits operator[](std::uint64_t position) const { return begin + position * step; }
};

class RaceDetector {
 public:
  struct Stamp {
    std::uint64_t time : 42 = 0;
    std::uint64_t site : 22 = 0;
  };
  /// A stamp for each `Touch`.
  using Shadow = ShadowOf<std::array<Stamp, 3>>;

  explicit RaceDetector(const Program& program) : program_(program) {}

  /// Items follow in row-major order.
  void enter_loop(LoopKind kind, std::vector<Progression> axes);
  void next_item();
  void leave_loop() { loops_.pop_back(); }

  /// Notes an access to `size` bytes from `offset` on. Throws a `BorrowError` if it races.
  void access(Shadow& shadow, std::size_t offset, std::size_t size, Touch touch, ir::SiteId site);

 private:
  struct Loop {
    LoopKind kind{};
    std::vector<Progression> axes;
    /// When each item began. The last is running.
    std::vector<std::uint64_t> starts{};
  };
  struct Witness {
    Touch touch{};
    Stamp stamp;
  };

  /// The loop in which `time` belongs to another item than the present one, or null.
  const Loop* loop_apart(std::uint64_t time) const;
  std::string describe(const Loop& loop, Witness witness, std::size_t element) const;
  [[noreturn]] void throw_race(const Shadow& shadow, std::size_t offset, Witness earlier,
                               Witness later) const;

  const Program& program_;
  std::vector<Loop> loops_;
  std::uint64_t clock_ = 0;
};

}  // namespace sublet::detail
