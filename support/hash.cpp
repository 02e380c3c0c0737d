#include "support/hash.hpp"

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace sublet::detail {

std::string Digest::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

Digest hash(std::span<const std::byte> bytes) {
  const XXH128_hash_t result = XXH3_128bits(bytes.data(), bytes.size());
  return {result.high64, result.low64};
}

}  // namespace sublet::detail
