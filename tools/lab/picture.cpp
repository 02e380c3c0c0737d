#include "lab/picture.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <vector>

namespace sublet::tools {
namespace {

using Colour = std::array<std::uint8_t, 3>;
constexpr Colour paper{255, 255, 255}, axis{200, 200, 200}, ink{31, 90, 166}, alarm{230, 30, 30};

class Canvas {
 public:
  Canvas(std::size_t width, std::size_t height) : width_(width), pixels_(width * height, paper) {}

  Colour& operator()(std::size_t y, std::size_t x) { return pixels_[y * width_ + x]; }

  std::string png() const {
    png_image image{};
    image.version = PNG_IMAGE_VERSION;
    image.width = static_cast<png_uint_32>(width_);
    image.height = static_cast<png_uint_32>(pixels_.size() / width_);
    image.format = PNG_FORMAT_RGB;

    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    std::string bytes(size, '\0');
    if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels_.data(), 0, nullptr) == 0) {
      throw std::runtime_error(std::string("cannot encode the picture: ") + image.message);
    }
    bytes.resize(size);
    return bytes;
  }

 private:
  std::size_t width_;
  std::vector<Colour> pixels_;
};

/// From dark violet through green to yellow, with lightness rising all the way.
Colour shade(double fraction) {
  constexpr std::array<Colour, 5> stops{
      {{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};
  const double place = fraction * (stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  Colour colour{};
  for (std::size_t channel = 0; channel < colour.size(); ++channel) {
    colour[channel] = static_cast<std::uint8_t>(std::lround(
        std::lerp(stops[below][channel], stops[below + 1][channel], place - static_cast<double>(below))));
  }
  return colour;
}

/// The elements under one of the pixels that share `count` of them: at least one.
struct Cell {
  Cell(std::size_t pixel, std::size_t pixels, std::size_t count)
      : begin(pixel * count / pixels), end(std::max(begin + 1, (pixel + 1) * count / pixels)) {}

  std::size_t begin, end;
};

Interval interval_of(const Elements& elements, std::size_t begin, std::size_t end) {
  Interval interval;
  for (std::size_t position = begin; position < end; ++position) interval.add(elements[position]);
  return interval;
}

}  // namespace

void Interval::add(double value) {
  if (std::isfinite(value)) {
    low = std::min(low, value);
    high = std::max(high, value);
  } else {
    ++not_finite;
  }
}

double Interval::fraction(double value) const {
  // Halved, since the difference of two finite numbers may overflow.
  const double width = high / 2 - low / 2;
  return width > 0 ? std::clamp((value / 2 - low / 2) / width, 0.0, 1.0) : 0.5;
}

Picture draw_line(const Elements& elements) {
  constexpr std::size_t width = 1024, height = 400, margin = 10;
  const Interval all = interval_of(elements, 0, elements.size());
  const auto row_of = [&](double value) {
    return margin +
           static_cast<std::size_t>(std::lround((1 - all.fraction(value)) * (height - 1 - 2 * margin)));
  };

  Canvas canvas(width, height);
  for (std::size_t x = 0; x < width; ++x) {
    const Cell cell(x, width, elements.size());
    Interval column = interval_of(elements, cell.begin, cell.end);
    if (column.not_finite != 0) {
      for (std::size_t y = 0; y < height; ++y) canvas(y, x) = alarm;
      continue;
    }
    if (all.low < 0 && all.high > 0) canvas(row_of(0), x) = axis;
    // Reaching back to the column before joins the line up.
    if (x > 0) column.add(elements[Cell(x - 1, width, elements.size()).end - 1]);
    for (std::size_t y = row_of(column.high); y <= row_of(column.low) + 1; ++y) canvas(y, x) = ink;
  }
  return {canvas.png(), all};
}

Picture draw_heat_map(const Elements& elements, std::size_t rows, std::size_t columns) {
  constexpr std::size_t longest_side = 1024, shortest_side = 32;
  const auto pixels_for = [&](std::size_t extent) {
    return std::max(extent * longest_side / std::max(rows, columns), shortest_side);
  };
  const std::size_t width = pixels_for(columns), height = pixels_for(rows);
  const Interval all = interval_of(elements, 0, elements.size());

  Canvas canvas(width, height);
  for (std::size_t y = 0; y < height; ++y) {
    for (std::size_t x = 0; x < width; ++x) {
      const Cell down(y, height, rows), across(x, width, columns);
      const auto count = static_cast<double>((down.end - down.begin) * (across.end - across.begin));
      double mean = 0;
      for (std::size_t row = down.begin; row < down.end; ++row) {
        for (std::size_t column = across.begin; column < across.end; ++column) {
          mean += elements[row * columns + column] / count;
        }
      }
      canvas(y, x) = std::isfinite(mean) ? shade(all.fraction(mean)) : alarm;
    }
  }
  return {canvas.png(), all};
}

}  // namespace sublet::tools
