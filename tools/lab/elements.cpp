#include "lab/elements.hpp"

#include <complex>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>
#include <sublet/detail/strided.hpp>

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

bool same_type(detail::ElementType a, detail::ElementType b) {
  return a.type == b.type && a.size == b.size &&
         (a.structure == nullptr || std::strcmp(a.structure->name(), b.structure->name()) == 0);
}

void gather(std::span<const std::byte> from, std::span<const std::size_t> extents,
            std::span<const std::ptrdiff_t> strides, std::size_t element_size, std::span<std::byte> to) {
  const auto length_of = [&](std::size_t axis) {
    return strides[axis] * static_cast<std::ptrdiff_t>(extents[axis] - 1);
  };
  std::ptrdiff_t source = 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    source -= std::min<std::ptrdiff_t>(length_of(axis), 0);
  std::vector<std::size_t> index(extents.size());
  for (std::size_t next = 0; next < to.size(); next += element_size) {
    std::memcpy(&to[next], from.data() + source, element_size);
    for (std::size_t axis = extents.size(); axis-- > 0; index[axis] = 0) {
      if (++index[axis] < extents[axis]) {
        source += strides[axis];
        break;
      }
      source -= length_of(axis);
    }
  }
}

Elements::Elements(const detail::Argument& argument)
    : element_(argument.element),
      extents_(argument.extents.begin(), argument.extents.end()),
      bytes_(argument.host) {
  using Kind = detail::Argument::Kind;
  if (argument.part != nullptr)
    bytes_ = {loan_.emplace(*argument.part, Access::read).data(), argument.part->size};
  if (argument.kind == Kind::strided) {
    const detail::Lattice& lattice = detail::StridedPart::of(argument).lattice;
    owned_.resize(std::accumulate(extents_.begin(), extents_.end(), lattice.element_size, std::multiplies()));
    gather(bytes_, extents_, std::span(lattice.strides).first(lattice.rank), lattice.element_size, owned_);
    bytes_ = owned_;
    loan_.reset();
  } else if (argument.kind == Kind::host_memory) {
    extents_ = {size()};
  } else if (argument.kind == Kind::scalar && bytes_.empty()) {
    const auto bits = std::as_bytes(std::span(&argument.bits, 1)).first(element_.size);
    owned_.assign(bits.begin(), bits.end());
    bytes_ = owned_;
  }
}

Elements Elements::copy() const {
  Elements result;
  result.element_ = element_;
  result.extents_ = extents_;
  result.owned_.assign(bytes_.begin(), bytes_.end());
  result.bytes_ = result.owned_;
  return result;
}

void Elements::split_complex() {
  const bool of_floats = same_type(element_, detail::element_of<std::complex<float>>());
  if (!of_floats && !same_type(element_, detail::element_of<std::complex<double>>())) return;
  element_ = of_floats ? detail::element_of<float>() : detail::element_of<double>();
  extents_.push_back(2);
}

double Elements::operator[](std::size_t position) const {
  double value = std::numeric_limits<double>::quiet_NaN();
  if (element_.type != Type::none) read(position, {element_.type, 0}, {&value, 1});
  return value;
}

void Elements::read(std::size_t first, detail::Member member, std::span<double> values) const {
  const std::size_t step = element_.size;
  const std::byte* start = bytes_.data() + first * step + member.offset;
  with_type(member.type, [&]<class T>(T) {
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = value_at<T>(start + k * step);
  });
}

}  // namespace sublet::tools
