#include "fuzz/small/cells.hpp"

#include <algorithm>

namespace fuzz::small {
namespace {

using Rows = decltype(Cells::rows);

/// The ints of each element that a root takes.
std::vector<std::size_t> words_of(Root root) {
  switch (root) {
    case Root::pair_low: return {1};
    case Root::pair_high: return {2};
    case Root::pairs_low: return {3, 5};
    case Root::pairs_high: return {4, 6};
    case Root::overlay_high: return {8};
    case Root::words: return {7, 8};
    default: return {0};
  }
}

Rows rows_of(Root root, const Arguments& arguments) {
  const std::size_t buffer = root == Root::y ? 0 : root == Root::z ? 1 : 2;
  const std::array sizes{arguments.y.size(), arguments.z.size(), arguments.records.size()};
  Rows rows;
  for (std::size_t start = 0; start < sizes[buffer]; start += buffer == 2 ? Arguments::record_words : 1) {
    for (const std::size_t word : words_of(root)) rows.push_back({Cell{buffer, start + word}});
  }
  return rows;
}

/// An entry that cannot be reached is -1, which leads nowhere either.
std::vector<int> entries_of(const List& list, const Arguments& arguments) {
  const std::vector<int>& entries = arguments.lists.at(list.which);
  if (!list.through) return entries;
  std::vector<int> picked;
  for (const int position : arguments.lists.at(*list.through)) {
    picked.push_back(
        position >= 0 && position < std::ssize(entries) ? entries[static_cast<std::size_t>(position)] : -1);
  }
  return picked;
}

Rows apply(const View::Step& step, const Cells& parent, const Environment& environment) {
  using enum View::Step::Kind;
  const Int size = std::ssize(parent.rows), length = evaluate(step.span.step, environment);
  const std::vector<int> entries = entries_of(step.list, environment.arguments);
  Rows rows;
  const auto pick = [&](Wide row) {
    rows.push_back(row >= 0 && row < size ? parent.rows[static_cast<std::size_t>(row)] : Rows::value_type());
  };
  const auto join = [&](Wide begin, Wide end) {
    rows.emplace_back();
    for (Wide row = begin; row < end; ++row) rows.back().push_back(parent.at(static_cast<Int>(row), 0));
  };
  const auto walk = [&](Int begin, Int end) {
    if (length > 0) {
      for (Wide row = begin; row < std::min(end, size); row += length) pick(row);
    } else {
      for (Wide row = std::min(begin, size - 1); row > std::max(end, Int{-1}); row += length) pick(row);
    }
  };
  switch (step.kind) {
    case slice: walk(evaluate(step.span.begin, environment), evaluate(step.span.end, environment)); break;
    case strided: length > 0 ? walk(0, size) : walk(size, -1); break;
    case through: std::ranges::for_each(entries, pick); break;
    case reshape:
    case chunks:
      for (Wide row = 0; row < size; row += length) join(row, std::min(row + length, Wide{size}));
      break;
    case segments:
      for (std::size_t k = 1; k < entries.size(); ++k) join(entries[k - 1], entries[k]);
      break;
  }
  return rows;
}

}  // namespace

std::optional<Cell> Cells::at(Int row, Int column) const {
  if (malformed || row < 0 || row >= std::ssize(rows)) return std::nullopt;
  const auto& cells = rows[static_cast<std::size_t>(row)];
  return column >= 0 && column < std::ssize(cells) ? cells[static_cast<std::size_t>(column)] : std::nullopt;
}

Cells cells_of(const View& view, const Environment& environment) {
  Cells cells{rows_of(view.root, environment.arguments)};
  for (const View::Step& step : view.steps) {
    if (step.kind == View::Step::Kind::reshape)
      cells.malformed = std::ssize(cells.rows) % evaluate(step.span.step, environment) != 0;
    cells.rows = apply(step, cells, environment);
  }
  return cells;
}

}  // namespace fuzz::small
