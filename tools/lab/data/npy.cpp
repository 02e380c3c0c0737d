#include "lab/data/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <complex>
#include <cstring>
#include <istream>
#include <optional>
#include <utility>
#include <vector>

#include "lab/elements.hpp"
#include "text.hpp"

namespace sublet::tools {
namespace {

using detail::Type;

/// NumPy's own limit on the axes of an array, and its default limit on a header.
constexpr std::size_t most_axes = 64, longest_header = 10'000;
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

struct NumberType {
  /// As a header has it, after the byte order.
  std::string_view code;
  std::string_view in_numpy, in_cpp;
  Type type;
  std::size_t size;
  const std::type_info* complex = nullptr;
};

// NumPy has no bfloat16. The one from ml_dtypes, which JAX uses, is saved as two bytes of no type.
const NumberType number_types[] = {
    {"b1", "bool", "bool", Type::boolean, 1},
    {"i1", "int8", "std::int8_t", Type::i8, 1},
    {"i2", "int16", "std::int16_t", Type::i16, 2},
    {"i4", "int32", "std::int32_t", Type::i32, 4},
    {"i8", "int64", "std::int64_t", Type::i64, 8},
    {"u1", "uint8", "std::uint8_t", Type::u8, 1},
    {"u2", "uint16", "std::uint16_t", Type::u16, 2},
    {"u4", "uint32", "std::uint32_t", Type::u32, 4},
    {"u8", "uint64", "std::uint64_t", Type::u64, 8},
    {"f2", "float16", "half", Type::f16, 2},
    {"V2", "bfloat16", "bfloat16", Type::bf16, 2},
    {"f4", "float32", "float", Type::f32, 4},
    {"f8", "float64", "double", Type::f64, 8},
    {"c8", "complex64", "std::complex<float>", Type::none, 8, &typeid(std::complex<float>)},
    {"c16", "complex128", "std::complex<double>", Type::none, 16, &typeid(std::complex<double>)},
};

const NumberType& number_type(detail::ElementType element) {
  for (const NumberType& each : number_types) {
    if (each.type == element.type && (each.complex == nullptr || *each.complex == *element.structure)) {
      return each;
    }
  }
  throw FileProblem("NumPy has no type for this struct",
                    "Use a buffer of numbers, or of std::complex<float> or std::complex<double>.");
}

FileProblem not_numbers(std::string_view what) {
  return {fmt::format("it holds {}", what),
          "Save an array of integers, of bool, or of floating or complex numbers of up to 64 bits a part."};
}

const NumberType& number_type(std::string_view code) {
  const auto* found = std::ranges::find(number_types, code, &NumberType::code);
  if (found != std::end(number_types)) return *found;
  switch (code.empty() ? '\0' : code[0]) {
    case 'O': throw not_numbers("Python objects");
    case 'S':
    case 'U': throw not_numbers("strings");
    case 'M':
    case 'm': throw not_numbers("dates or durations");
    case 'V': throw not_numbers("bytes of no type");
    default: break;
  }
  if (code == "f12" || code == "f16" || code == "c24" || code == "c32") throw not_numbers("long doubles");
  throw damaged("its header names no type of NumPy's");
}

/// As Python prints a tuple.
std::string as_tuple(Extents extents) {
  return fmt::format("({}{})", fmt::join(extents, ", "), extents.size() == 1 ? "," : "");
}

struct Header {
  const NumberType* type = nullptr;
  bool has_other_byte_order = false;
  std::optional<bool> is_column_major;
  std::optional<std::vector<std::size_t>> extents;
};

/// Reads Python's `{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }`.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    Header header;
    expect("{");
    list_until("}", [&] { entry(header); });
    skip_space();
    if (!rest_.empty()) throw unreadable();
    if (header.type == nullptr || !header.is_column_major || !header.extents) {
      throw damaged("its header lacks one of descr, fortran_order and shape");
    }
    return header;
  }

 private:
  void entry(Header& header) {
    const std::string_view key = quoted();
    expect(":");
    if (key == "descr") {
      if (take("[")) throw not_numbers("records with named fields");
      std::string_view code = quoted();
      if (code.find_first_of("<>|=") == 0) {
        header.has_other_byte_order = code[0] == (native_order == '<' ? '>' : '<');
        code.remove_prefix(1);
      }
      header.type = &number_type(code);
    } else if (key == "fortran_order") {
      header.is_column_major = take("True");
      if (!*header.is_column_major) expect("False");
    } else if (key == "shape") {
      expect("(");
      header.extents.emplace();
      list_until(")", [&] { header.extents->push_back(extent()); });
      if (header.extents->size() > most_axes) throw damaged("its header has more axes than NumPy allows");
    } else {
      throw unreadable();
    }
  }

  void list_until(std::string_view end, const auto& item) {
    while (!take(end)) {
      item();
      if (!take(",")) return expect(end);
    }
  }

  std::size_t extent() {
    skip_space();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error == std::errc::invalid_argument) throw unreadable();
    if (error != std::errc() || value < 0) throw damaged("its header has an extent that no array can have");
    rest_.remove_prefix(end - rest_.data());
    take("L");  // Python 2 marked long integers.
    return value;
  }

  std::string_view quoted() {
    const char quote = take("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect({&quote, 1});
    return text;
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }
  bool take(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!take(token)) throw unreadable();
  }
  static FileProblem unreadable() { return damaged("its header is damaged"); }

  std::string_view rest_;
};

void read_exactly(std::istream& in, std::span<std::byte> room, std::string_view part) {
  if (!in.read(reinterpret_cast<char*>(room.data()), std::ssize(room))) {
    throw damaged(fmt::format("it is cut short in its {}", part));
  }
}

Header read_header(std::istream& in) {
  const auto read_text = [&](std::size_t size) {
    std::string text(size, '\0');
    read_exactly(in, std::as_writable_bytes(std::span(text)), "header");
    return text;
  };
  const std::string start = read_text(npy_signature.size() + 2);
  const unsigned char major = start[npy_signature.size()], minor = start.back();
  if (major < 1 || major > 3 || minor != 0) {
    throw FileProblem(fmt::format("it claims version {}.{} of the format", major, minor),
                      "Write it again, in version 1, 2 or 3.");
  }
  std::size_t length = 0;
  for (int shift = 0; const unsigned char byte : read_text(major == 1 ? 2 : 4)) {
    length |= std::size_t{byte} << std::exchange(shift, shift + 8);
  }
  if (length > longest_header) {
    throw FileProblem(fmt::format("its header claims {} bytes, and the limit is {}", length, longest_header),
                      "It is damaged, or holds records with many fields. Save a plain array of numbers.");
  }
  return HeaderParser(read_text(length)).parse();
}

void check_length(const Header& header, std::uintmax_t present) {
  // An empty array must not hide an absurd extent behind its zero.
  std::int64_t span = static_cast<std::int64_t>(header.type->size);
  for (const std::size_t extent : *header.extents) {
    if (__builtin_mul_overflow(span, std::max<std::size_t>(extent, 1), &span)) {
      throw damaged(fmt::format("its header claims the impossible shape {}", as_tuple(*header.extents)));
    }
  }
  const std::uintmax_t needed = std::ranges::count(*header.extents, 0U) != 0 ? 0 : span;
  const std::string array = fmt::format("{} of shape {}", header.type->in_numpy, as_tuple(*header.extents));
  if (present < needed) {
    throw damaged(fmt::format("it is cut short: {} takes {} bytes, and it has {}", array, needed, present));
  }
  if (present > needed) {
    throw FileProblem(fmt::format("it has {} after its {}", counted(present - needed, "byte"), array),
                      "It is damaged, or holds several arrays. Save each in a file of its own.");
  }
}

void check_request(const Header& header, const ArrayRequest& request) {
  const NumberType& wanted = number_type(request.element);
  const std::size_t rank = header.extents->size();
  const std::string call = fmt::format("Write lab.load<{}, {}>", header.type->in_cpp, rank);
  if (header.type != &wanted) {
    throw FileProblem(fmt::format("it holds {}, not {}", header.type->in_numpy, wanted.in_numpy),
                      fmt::format("{}, or save it with .astype(\"{}\").", call, wanted.in_numpy));
  }
  if (rank != request.rank) {
    throw FileProblem(fmt::format("its shape {} has {}, not {}", as_tuple(*header.extents),
                                  counted(rank, "axis", "axes"), request.rank),
                      call + ", or reshape it before saving it.");
  }
}

std::vector<std::ptrdiff_t> column_major_strides(const Header& header) {
  std::vector<std::ptrdiff_t> strides;
  for (std::size_t step = header.type->size; const std::size_t extent : *header.extents)
    strides.push_back(static_cast<std::ptrdiff_t>(std::exchange(step, step * extent)));
  return strides;
}

}  // namespace

void read_npy(std::istream& in, std::uintmax_t file_size, const ArrayRequest& request) {
  const Header header = read_header(in);
  check_length(header, file_size - in.tellg());
  check_request(header, request);

  const std::span<std::byte> elements = request.allocate(*header.extents);
  if (*header.is_column_major) {
    std::vector<std::byte> columns(elements.size());
    read_exactly(in, columns, "elements");
    gather(columns, *header.extents, column_major_strides(header), header.type->size, elements);
  } else {
    read_exactly(in, elements, "elements");
  }
  if (header.has_other_byte_order) {
    const std::size_t part = header.type->size / (header.type->complex != nullptr ? 2 : 1);
    for (std::size_t at = 0; at < elements.size(); at += part)
      std::ranges::reverse(elements.subspan(at, part));
  }
  // NumPy takes any byte but 0 as true, and C++ only 1.
  if (header.type->type == Type::boolean) {
    for (std::byte& each : elements) each = std::min(each, std::byte{1});
  }
}

std::string encode_npy(const ArrayView& array) {
  const NumberType& type = number_type(array.element);
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                                   type.size == 1 ? '|' : native_order, type.code, as_tuple(array.extents));
  // The elements start at a multiple of 64 bytes, after a newline.
  constexpr std::size_t alignment = 64, before_header = npy_signature.size() + 4;
  header.append(alignment - 1 - (before_header + header.size()) % alignment, ' ') += '\n';

  std::string file(npy_signature);
  file += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  file += header;
  return std::move(file.append(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size()));
}

}  // namespace sublet::tools
