#include "engine/check/race_detector.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sublet/error.hpp>

namespace sublet::detail {

void RaceDetector::enter_loop(LoopKind kind, std::vector<Progression> axes) {
  loops_.push_back({kind, std::move(axes)});
}

void RaceDetector::next_item() { loops_.back().starts.push_back(++clock_); }

const RaceDetector::Loop* RaceDetector::loop_apart(std::uint64_t time) const {
  for (const Loop& loop : loops_) {
    if (time >= loop.starts.front() && time < loop.starts.back()) return &loop;
  }
  return nullptr;
}

void RaceDetector::access(Shadow& shadow, std::size_t offset, std::size_t size, Touch touch,
                          ir::SiteId site) {
  if (loops_.empty()) return;
  const Stamp now{clock_ & ((std::uint64_t{1} << 42) - 1), site & ((1U << 22) - 1)};
  for (std::size_t byte = offset; byte < offset + size; byte += shadow.cell_size()) {
    auto& cell = shadow.at(byte);
    for (const Touch other : {Touch::write, Touch::atomic, Touch::read}) {
      Stamp& earlier = cell[static_cast<std::size_t>(other)];
      if (loop_apart(earlier.time) == nullptr) {
        if (other == touch) earlier = now;
      } else if (conflict(other, touch)) {
        throw_race(shadow, byte, {other, earlier}, {touch, now});
      }
    }
  }
}

std::string RaceDetector::describe(const Loop& loop, Witness witness, std::size_t element) const {
  const std::uint64_t time = witness.stamp.time, site = witness.stamp.site;
  auto ordinal =
      static_cast<std::uint64_t>(std::ranges::upper_bound(loop.starts, time) - loop.starts.begin() - 1);
  std::vector<std::int64_t> indices(loop.axes.size());
  for (std::size_t axis = indices.size(); axis-- > 0; ordinal /= loop.axes[axis].count) {
    indices[axis] = static_cast<std::int64_t>(loop.axes[axis][ordinal % loop.axes[axis].count]);
  }
  const std::string item = fmt::to_string(fmt::join(indices, ", "));
  return fmt::format("  {}  {} {} {} element {}\n",
                     site < program_.sites.size() ? place_of(program_.sites[site]) : "",
                     loop.kind == LoopKind::groups ? "group" : "item",
                     indices.size() == 1 ? item : "(" + item + ")", verb_of(witness.touch), element);
}

void RaceDetector::throw_race(const Shadow& shadow, std::size_t offset, Witness earlier,
                              Witness later) const {
  const Loop& loop = *loop_apart(earlier.stamp.time);
  const std::size_t element = shadow.element_at(offset);
  throw BorrowError(
      fmt::format("{}{} race on {}\n{}{}Give each element one owner, or update it only with atomics. Without "
                  "`unchecked`, "
                  "the kernel's constructor finds such races.",
                  heading("BorrowError", program_), loop.kind == LoopKind::groups ? "groups" : "items",
                  shadow.subject(), describe(loop, earlier, element), describe(loop, later, element)));
}

}  // namespace sublet::detail
