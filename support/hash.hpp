// A 128-bit hash that is the same in every process and build.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace sublet::detail {

struct Digest {
  std::uint64_t high = 0, low = 0;

  auto operator<=>(const Digest&) const = default;
  /// 32 hexadecimal digits.
  std::string hex() const;
};

Digest hash(std::span<const std::byte> bytes);

/// Hashes a sequence of fields. Text carries its length, so fields cannot run together.
class Hasher {
 public:
  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  Hasher& add(T number) {
    const auto wide = static_cast<std::uint64_t>(number);
    bytes_.append(reinterpret_cast<const char*>(&wide), sizeof wide);
    return *this;
  }
  Hasher& add(std::string_view text) {
    add(text.size());
    bytes_ += text;
    return *this;
  }
  Hasher& add(Digest digest) { return add(digest.high).add(digest.low); }

  Digest finish() const { return hash(std::as_bytes(std::span(bytes_))); }

 private:
  std::string bytes_;
};

}  // namespace sublet::detail
