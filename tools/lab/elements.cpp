#include "lab/elements.hpp"

#include <cmath>
#include <cstring>
#include <limits>

namespace sublet::tools {
namespace {

using detail::Type;

/// Calls `visitor` with a value of the C++ type. A struct counts as bytes.
template <class Visitor>
auto with_type(Type type, const Visitor& visitor) {
  switch (type) {
    case Type::i8: return visitor(std::int8_t{});
    case Type::i16: return visitor(std::int16_t{});
    case Type::i32: return visitor(std::int32_t{});
    case Type::i64: return visitor(std::int64_t{});
    case Type::u16: return visitor(std::uint16_t{});
    case Type::u32: return visitor(std::uint32_t{});
    case Type::u64: return visitor(std::uint64_t{});
    case Type::f16: return visitor(half{});
    case Type::bf16: return visitor(bfloat16{});
    case Type::f32: return visitor(float{});
    case Type::f64: return visitor(double{});
    case Type::none:
    case Type::boolean:
    case Type::u8: break;
  }
  return visitor(std::uint8_t{});
}

template <class T>
double value_at(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return static_cast<double>(value);
}

}  // namespace

Elements::Elements(const detail::Argument& argument) : element_(argument.element), bytes_(argument.host) {
  if (argument.kind != detail::Argument::Kind::buffer) return;
  bytes_ = {loan_.emplace(*argument.part, Access::read).data(), argument.part->size};
}

double Elements::operator[](std::size_t position) const {
  if (element_.type == Type::none) return std::numeric_limits<double>::quiet_NaN();
  return with_type(element_.type, [&]<class T>(T) { return value_at<T>(&bytes_[position * sizeof(T)]); });
}

Elements::Difference Elements::difference_from(std::span<const std::byte> earlier) const {
  if (bytes_.empty() || std::memcmp(bytes_.data(), earlier.data(), bytes_.size()) == 0) return {};
  std::size_t count = 0;
  if (element_.type == Type::none) {
    for (std::size_t offset = 0; offset < bytes_.size(); offset += element_.size) {
      if (std::memcmp(&bytes_[offset], &earlier[offset], element_.size) != 0) ++count;
    }
    return {count};
  }
  return with_type(element_.type, [&]<class T>(T) {
    double largest = 0;
    for (std::size_t offset = 0; offset < bytes_.size(); offset += sizeof(T)) {
      if (std::memcmp(&bytes_[offset], &earlier[offset], sizeof(T)) == 0) continue;
      ++count;
      const double gap = std::abs(value_at<T>(&bytes_[offset]) - value_at<T>(&earlier[offset]));
      if (gap > largest || std::isnan(gap)) largest = gap;
    }
    return Difference{count, largest};
  });
}

}  // namespace sublet::tools
