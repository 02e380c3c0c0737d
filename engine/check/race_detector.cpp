#include "engine/check/race_detector.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <sublet/error.hpp>

namespace sublet::detail {

Shadow::Shadow(std::string subject, std::size_t bytes, std::size_t cell_size, std::size_t element_size)
    : subject_(std::move(subject)),
      cell_shift_(std::countr_zero(cell_size)),
      element_size_(element_size),
      pages_(bytes / cell_size / page_cells + 1) {}

void Shadow::clear() {
  for (auto& page : pages_) page.reset();
}

Shadow::Cell& Shadow::operator[](std::size_t cell) {
  auto& page = pages_[cell / page_cells];
  if (!page) page = std::make_unique<Page>();
  return (*page)[cell % page_cells];
}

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
  const Shadow::Stamp now{clock_ & ((std::uint64_t{1} << 42) - 1), site & ((1U << 22) - 1)};
  for (std::size_t byte = offset; byte < offset + size; byte += std::size_t{1} << shadow.cell_shift_) {
    Shadow::Cell& cell = shadow[byte >> shadow.cell_shift_];
    for (const Touch other : {Touch::write, Touch::atomic, Touch::read}) {
      Shadow::Stamp& earlier = cell[static_cast<std::size_t>(other)];
      if (loop_apart(earlier.time) == nullptr) {
        if (other == touch) earlier = now;
      } else if (other != touch || touch == Touch::write) {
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
  constexpr std::string_view verbs[] = {"reads", "writes", "atomically updates"};
  return fmt::format(
      "  {}  {} {} {} element {}\n", site < program_.sites.size() ? place_of(program_.sites[site]) : "",
      loop.kind == LoopKind::groups ? "group" : "item", indices.size() == 1 ? item : "(" + item + ")",
      verbs[static_cast<std::size_t>(witness.touch)], element);
}

void RaceDetector::throw_race(const Shadow& shadow, std::size_t offset, Witness earlier,
                              Witness later) const {
  const Loop& loop = *loop_apart(earlier.stamp.time);
  const std::size_t element = offset / shadow.element_size_;
  throw BorrowError(
      fmt::format("{}{} race on {}\n{}{}Give each element one owner, or update it only with atomics. Without "
                  "`unchecked`, "
                  "the kernel's constructor finds such races.",
                  heading("BorrowError", program_), loop.kind == LoopKind::groups ? "groups" : "items",
                  shadow.subject_, describe(loop, earlier, element), describe(loop, later, element)));
}

}  // namespace sublet::detail
