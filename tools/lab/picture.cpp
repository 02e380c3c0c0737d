#include "lab/picture.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <sublet/error.hpp>
#include <vector>

#include "lab/data/png.hpp"
#include "lab/drawings.hpp"
#include "lab/elements.hpp"

namespace sublet::tools {
namespace {

constexpr Colour paper{255, 255, 255}, axis{200, 200, 200}, ink{31, 90, 166}, alarm{230, 30, 30};
constexpr std::size_t longest_side = 1024, shortest_side = 32;

class Canvas {
 public:
  Canvas(std::size_t height, std::size_t width)
      : extents_{height, width, 3}, pixels_(height * width, paper) {}

  Colour& operator()(std::size_t y, std::size_t x) { return pixels_[y * extents_[1] + x]; }
  std::string png() const {
    return encode_png({detail::element_of<std::uint8_t>(), extents_, std::as_bytes(std::span(pixels_))},
                      std::string(drawing_mark));
  }

 private:
  std::array<std::size_t, 3> extents_;
  std::vector<Colour> pixels_;
};

/// The least and the greatest of the finite values added.
struct Interval {
  double low = std::numeric_limits<double>::infinity(), high = -low;
  std::size_t not_finite = 0;

  void add(double value) {
    if (std::isfinite(value)) {
      low = std::min(low, value);
      high = std::max(high, value);
    } else {
      ++not_finite;
    }
  }
  /// Where a value lies, from 0 to 1.
  double fraction(double value) const {
    // Halved, since the difference of two finite numbers may overflow.
    const double width = high / 2 - low / 2;
    return width > 0 ? std::clamp((value / 2 - low / 2) / width, 0.0, 1.0) : 0.5;
  }
};

Interval interval_of(const Elements& elements, std::size_t begin, std::size_t end) {
  Interval interval;
  for (std::size_t position = begin; position < end; ++position) interval.add(elements[position]);
  return interval;
}

std::uint8_t rounded(double level) { return static_cast<std::uint8_t>(std::lround(level)); }

Colour shade(double fraction) {
  const double place = fraction * (heat_colours.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), heat_colours.size() - 2);
  Colour colour{};
  for (std::size_t channel = 0; channel < colour.size(); ++channel) {
    colour[channel] = rounded(std::lerp(heat_colours[below][channel], heat_colours[below + 1][channel],
                                        place - static_cast<double>(below)));
  }
  return colour;
}

/// The elements under one of the pixels that share `count` of them: at least one.
struct Cell {
  Cell(std::size_t pixel, std::size_t pixels, std::size_t count)
      : begin(pixel * count / pixels), end(std::max(begin + 1, (pixel + 1) * count / pixels)) {}
  bool operator==(const Cell&) const = default;

  std::size_t begin, end;
};

/// Where the channels of each pixel are among the elements.
struct Grid {
  std::size_t rows, columns, channels = 1;
  bool has_channels_first = false;

  double mean(const Elements& elements, Cell down, Cell across, std::size_t channel) const {
    const auto count = static_cast<double>((down.end - down.begin) * (across.end - across.begin));
    double sum = 0;
    for (std::size_t row = down.begin; row < down.end; ++row) {
      for (std::size_t column = across.begin; column < across.end; ++column) {
        const std::size_t pixel = row * columns + column;
        sum += elements[has_channels_first ? channel * rows * columns + pixel : pixel * channels + channel] /
               count;
      }
    }
    return sum;
  }

  /// Scales the grid to a fixed size, with `colour_of(down, across)` for each pixel.
  std::string paint(const auto& colour_of) const {
    const auto pixels_for = [&](std::size_t extent) {
      return std::max(extent * longest_side / std::max(rows, columns), shortest_side);
    };
    const std::size_t height = pixels_for(rows), width = pixels_for(columns);
    Canvas canvas(height, width);
    for (std::size_t y = 0; y < height; ++y) {
      const Cell down(y, height, rows);
      if (y > 0 && down == Cell(y - 1, height, rows)) {
        std::copy_n(&canvas(y - 1, 0), width, &canvas(y, 0));
        continue;
      }
      for (std::size_t x = 0; x < width; ++x) canvas(y, x) = colour_of(down, Cell(x, width, columns));
    }
    return canvas.png();
  }
};

Grid grid_of(std::span<const std::size_t> extents) {
  constexpr std::size_t most_channels = 4;
  if (extents.size() == 2) return {extents[0], extents[1]};
  if (extents[2] <= most_channels) return {extents[0], extents[1], extents[2]};
  if (extents[0] <= most_channels) return {extents[1], extents[2], extents[0], true};
  throw ArgumentError(
      fmt::format("ArgumentError: a buffer of {} is no image, and cannot be shown\n"
                  "Its last or first axis must hold grey, grey and alpha, RGB or RGBA. To see one plane of a "
                  "volume, show volume.slice(k, k + 1).",
                  fmt::join(extents, " x ")));
}

std::vector<Shown::Column> outline_of(const Elements& elements) {
  std::vector<Shown::Column> outline(std::min(longest_side, elements.size()));
  for (std::size_t x = 0; x < outline.size(); ++x) {
    const Cell cell(x, outline.size(), elements.size());
    const Interval column = interval_of(elements, cell.begin, cell.end);
    outline[x] = {column.low, column.high, column.not_finite == 0};
  }
  return outline;
}

std::string draw_line(const Elements& elements, const std::vector<Shown::Column>& outline,
                      const Interval& all) {
  constexpr std::size_t width = longest_side, height = 400, margin = 10;
  const auto row_of = [&](double value) {
    return margin +
           static_cast<std::size_t>(std::lround((1 - all.fraction(value)) * (height - 1 - 2 * margin)));
  };

  Canvas canvas(height, width);
  for (std::size_t x = 0; x < width; ++x) {
    const Shown::Column& values = outline[Cell(x, width, outline.size()).begin];
    if (!values.is_finite) {
      for (std::size_t y = 0; y < height; ++y) canvas(y, x) = alarm;
      continue;
    }
    if (all.low < 0 && all.high > 0) canvas(row_of(0), x) = axis;
    // Reaching back to the column before joins the line up.
    Interval column{values.low, values.high};
    if (x > 0) column.add(elements[Cell(x - 1, width, elements.size()).end - 1]);
    for (std::size_t y = row_of(column.high); y <= row_of(column.low) + 1; ++y) canvas(y, x) = ink;
  }
  return canvas.png();
}

std::string draw_heat_map(const Elements& elements, const Grid& grid, const Interval& all) {
  return grid.paint([&](Cell down, Cell across) {
    const double mean = grid.mean(elements, down, across, 0);
    return std::isfinite(mean) ? shade(all.fraction(mean)) : alarm;
  });
}

double white_of(detail::Type type) {
  using enum detail::Type;
  if (type == boolean || type == f16 || type == bf16 || type == f32 || type == f64) return 1;
  return type == u16 ? 65535 : 255;
}

/// What is transparent is laid on white.
std::string draw_image(const Elements& elements, const Grid& grid, double white) {
  return grid.paint([&](Cell down, Cell across) {
    std::array<double, 4> levels{};
    for (std::size_t channel = 0; channel < grid.channels; ++channel) {
      const double mean = grid.mean(elements, down, across, channel);
      if (!std::isfinite(mean)) return alarm;
      levels[channel] = std::clamp(mean / white, 0.0, 1.0);
    }
    const double opacity = grid.channels % 2 == 0 ? levels[grid.channels - 1] : 1;
    Colour colour{};
    for (std::size_t channel = 0; channel < colour.size(); ++channel) {
      colour[channel] = rounded(255 * std::lerp(1.0, levels[grid.channels < 3 ? 0 : channel], opacity));
    }
    return colour;
  });
}

}  // namespace

Picture draw(const detail::Argument& buffer) {
  const Elements elements(buffer);
  const Interval all = interval_of(elements, 0, elements.size());
  Shown shown{.extents = {buffer.extents.begin(), buffer.extents.end()},
              .low = all.low,
              .high = all.high,
              .not_finite = all.not_finite};
  if (elements.size() == 0) return {{}, shown};
  if (buffer.extents.size() == 1) {
    shown.outline = outline_of(elements);
    return {draw_line(elements, shown.outline, all), shown};
  }
  const Grid grid = grid_of(buffer.extents);
  shown.rows = grid.rows;
  shown.columns = grid.columns;
  if (grid.channels == 1) return {draw_heat_map(elements, grid, all), shown};
  shown.white = white_of(buffer.element.type);
  return {draw_image(elements, grid, shown.white), shown};
}

}  // namespace sublet::tools
