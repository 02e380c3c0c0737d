#include "lab/data/png.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <png.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <istream>
#include <vector>

namespace sublet::tools {
namespace {

using detail::Type;

/// Calls `visitor` with a value of the C++ type, if it is floating, and returns whether it is.
bool with_floating(Type type, const auto& visitor) {
  switch (type) {
    case Type::f16: visitor(half{}); return true;
    case Type::bf16: visitor(bfloat16{}); return true;
    case Type::f32: visitor(float{}); return true;
    case Type::f64: visitor(double{}); return true;
    default: return false;
  }
}

template <class T, class Byte>
std::span<T> viewed_as(std::span<Byte> bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

// libpng's handler of errors may leave by any means but returning.
[[noreturn]] void fail_to_read(png_structp, const char* message) {
  throw damaged(fmt::format("it is a damaged PNG ({})", message));
}
[[noreturn]] void fail_to_write(png_structp, const char* message) {
  throw FileProblem(fmt::format("libpng refuses it ({})", message), "Save it as .npy.");
}
void ignore_warning(png_structp, const char*) {}

struct Reader {
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }

  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, fail_to_read, ignore_warning);
  png_infop info = png_create_info_struct(png);
};

struct Writer {
  ~Writer() { png_destroy_write_struct(&png, &info); }

  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, fail_to_write, ignore_warning);
  png_infop info = png_create_info_struct(png);
};

/// PNG stores the high byte of a sample first.
void use_native_order(png_structp png) {
  if constexpr (std::endian::native == std::endian::little) png_set_swap(png);
}

/// Keeps a few bytes from asking for a terabyte of memory.
void check_length(const Reader& reader, std::uintmax_t file_size) {
  constexpr std::uintmax_t best_deflation = 1032;
  const std::uintmax_t rows = png_get_image_height(reader.png, reader.info);
  if (rows * png_get_rowbytes(reader.png, reader.info) <= file_size * best_deflation) return;
  throw damaged(fmt::format("it is cut short: {} bytes cannot hold its {} rows of {} pixels", file_size, rows,
                            png_get_image_width(reader.png, reader.info)));
}

void check_request(Extents extents, int bits, const ArrayRequest& request) {
  constexpr std::string_view kinds[] = {"grey", "grey and alpha", "RGB", "RGBA"};
  const Type type = request.element.type;
  const bool type_suits = type == (bits == 8 ? Type::u8 : Type::u16) || with_floating(type, [](auto) {});
  if (type_suits && extents.size() == request.rank) return;
  throw FileProblem(
      fmt::format("it is {} of {} bits, and has the shape ({})",
                  kinds[extents.size() == 2 ? 0 : extents[2] - 1], bits, fmt::join(extents, ", ")),
      fmt::format("Write lab.load<std::uint{0}_t, {1}>, or lab.load<float, {1}> for values from 0 to 1.",
                  bits, extents.size()));
}

template <class Sample>
void scale_to_one(std::span<const std::byte> samples, Type type, std::span<std::byte> elements) {
  with_floating(type, [&]<class T>(T) {
    std::ranges::transform(viewed_as<const Sample>(samples), viewed_as<T>(elements).begin(), [](Sample each) {
      return static_cast<T>(static_cast<double>(each) / std::numeric_limits<Sample>::max());
    });
  });
}

}  // namespace

void read_png(std::istream& in, std::uintmax_t file_size, const ArrayRequest& request) {
  const Reader reader;
  const auto [png, info] = std::pair(reader.png, reader.info);
  png_set_read_fn(png, &in, [](png_structp from, png_bytep room, std::size_t size) {
    auto& stream = *static_cast<std::istream*>(png_get_io_ptr(from));
    if (!stream.read(reinterpret_cast<char*>(room), static_cast<std::streamsize>(size))) {
      throw damaged("it is a PNG that is cut short");
    }
  });
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_read_info(png, info);
  check_length(reader, file_size);
  png_set_expand(png);
  use_native_order(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, info);

  std::vector<std::size_t> extents{png_get_image_height(png, info), png_get_image_width(png, info)};
  if (const std::size_t channels = png_get_channels(png, info); channels > 1) extents.push_back(channels);
  const int bits = png_get_bit_depth(png, info);
  check_request(extents, bits, request);

  const std::span<std::byte> elements = request.allocate(extents);
  const std::size_t row_size = png_get_rowbytes(png, info);
  const bool is_scaled = with_floating(request.element.type, [](auto) {});
  std::vector<std::byte> unscaled(is_scaled ? extents[0] * row_size : 0);
  const auto samples = viewed_as<png_byte>(is_scaled ? unscaled : elements);
  std::vector<png_bytep> rows(extents[0]);
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = &samples[row * row_size];
  png_read_image(png, rows.data());
  png_read_end(png, nullptr);

  if (!is_scaled) return;
  (bits == 8 ? scale_to_one<std::uint8_t> : scale_to_one<std::uint16_t>)(unscaled, request.element.type,
                                                                         elements);
}

std::string encode_png(const ArrayView& array, std::string comment) {
  constexpr int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                  PNG_COLOR_TYPE_RGB_ALPHA};
  const Extents extents = array.extents;
  const std::size_t channels = extents.size() == 2 ? 1 : extents.size() == 3 ? extents[2] : 0;
  if (channels == 0 || channels > std::size(colour_types) || array.bytes.empty() ||
      std::max(extents[0], extents[1]) > PNG_USER_WIDTH_MAX) {
    throw FileProblem(fmt::format("the shape ({}) is not that of a picture", fmt::join(extents, ", ")),
                      "Give it 1 to a million rows and columns and up to 4 channels, or save it as .npy.");
  }
  std::vector<png_byte> rounded;
  const bool is_scaled = with_floating(array.element.type, [&]<class T>(T) {
    for (const double value : viewed_as<const T>(array.bytes)) {
      rounded.push_back(value > 0 ? static_cast<png_byte>(std::lround(255 * std::min(value, 1.0))) : 0);
    }
  });
  if (!is_scaled && array.element.type != Type::u8 && array.element.type != Type::u16) {
    throw FileProblem("a PNG holds std::uint8_t, std::uint16_t, or floating values from 0 to 1",
                      "Convert the buffer, or save it as .npy.");
  }
  const std::span<const png_byte> samples = is_scaled ? rounded : viewed_as<const png_byte>(array.bytes);

  std::string file;
  const Writer writer;
  const auto append = [](png_structp to, png_bytep bytes, std::size_t size) {
    static_cast<std::string*>(png_get_io_ptr(to))->append(reinterpret_cast<const char*>(bytes), size);
  };
  png_set_write_fn(writer.png, &file, append, [](png_structp) {});
  png_set_IHDR(writer.png, writer.info, static_cast<png_uint_32>(extents[1]),
               static_cast<png_uint_32>(extents[0]), array.element.type == Type::u16 ? 16 : 8,
               colour_types[channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  // Pictures are written at each save, so speed counts for more than size.
  png_set_compression_level(writer.png, 1);
  png_set_filter(writer.png, PNG_FILTER_TYPE_DEFAULT, PNG_FILTER_UP);
  if (!comment.empty()) {
    std::string key = "Comment";
    png_text text{};
    text.compression = PNG_TEXT_COMPRESSION_NONE;
    text.key = key.data();
    text.text = comment.data();
    png_set_text(writer.png, writer.info, &text, 1);
  }
  png_write_info(writer.png, writer.info);
  use_native_order(writer.png);
  const std::size_t row_size = samples.size() / extents[0];
  for (std::size_t at = 0; at < samples.size(); at += row_size) png_write_row(writer.png, &samples[at]);
  png_write_end(writer.png, nullptr);
  return file;
}

}  // namespace sublet::tools
