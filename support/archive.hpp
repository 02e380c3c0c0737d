// Structs as bytes: each field in turn, little-endian, with a count before each list.
#pragma once

#include <algorithm>
#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "support/seal.hpp"
#include "support/signature.hpp"
#include "support/site.hpp"

namespace sublet::detail {

/// cereal's own reader believes any count, and would allocate for it.
class ByteReader : public cereal::InputArchive<ByteReader, cereal::AllowEmptyClassElision> {
 public:
  explicit ByteReader(std::span<const std::byte> bytes) : InputArchive(this), rest_(bytes) {}

  void require(std::uint64_t bytes) const {
    if (bytes > rest_.size()) throw FormatError("is damaged: a part of it runs past the end");
  }
  void read(std::span<std::byte> to) {
    require(to.size());
    std::ranges::copy(rest_.first(to.size()), to.begin());
    rest_ = rest_.subspan(to.size());
  }
  bool is_done() const { return rest_.empty(); }

 private:
  std::span<const std::byte> rest_;
};

template <class T>
  requires std::is_arithmetic_v<T>
void load(ByteReader& reader, T& number) {
  std::conditional_t<std::same_as<T, bool>, std::uint8_t, T> stored{};
  reader.read(std::as_writable_bytes(std::span(&stored, 1)));
  number = static_cast<T>(stored);
}
template <class T>
void load(ByteReader& reader, cereal::BinaryData<T>& block) {
  reader.read({static_cast<std::byte*>(block.data), block.size});
}
template <class T>
void serialize(ByteReader& reader, cereal::NameValuePair<T>& field) {
  reader(field.value);
}
template <class T>
void serialize(ByteReader& reader, cereal::SizeTag<T>& count) {
  reader(count.size);
  reader.require(count.size);  // Every element takes a byte at least.
}

}  // namespace sublet::detail

template <>
struct cereal::traits::detail::get_output_from_input<sublet::detail::ByteReader> {
  using type = cereal::BinaryOutputArchive;
};

namespace sublet::detail {

/// A struct that gains a field does not compile until it is listed. All of these are stored in kernel
/// libraries: see "Changing Sublet" in docs/compatibility.md.
#define SUBLET_FIELDS(Struct, ...)                  \
  template <class Archive>                          \
  void serialize(Archive& archive, Struct& whole) { \
    auto& [__VA_ARGS__] = whole;                    \
    archive(__VA_ARGS__);                           \
  }

template <class Archive>
void serialize(Archive& archive, ElementType& element) {
  archive(element.type, element.size);
}
SUBLET_FIELDS(Digest, high, low)
SUBLET_FIELDS(Parameter, name, kind, element, rank, structure)
SUBLET_FIELDS(Signature, name, parameters)
SUBLET_FIELDS(Site, file, line, text, types)

template <class... T>
Bytes pack(const FileFormat& format, const T&... values) {
  std::ostringstream body;
  cereal::BinaryOutputArchive archive(body);
  archive(values...);
  return seal(format, std::as_bytes(std::span(body.view())));
}

/// Throws a `FormatError`.
template <class... T>
void unpack(const FileFormat& format, std::span<const std::byte> bytes, T&... values) {
  ByteReader reader(unseal(format, bytes));
  reader(values...);
  if (!reader.is_done()) throw FormatError("is damaged: its last part ends too early");
}

}  // namespace sublet::detail
