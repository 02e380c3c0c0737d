// The header of Sublet's binary formats: what the bytes are, their version, their length and a checksum.
#pragma once

#include <sublet/error.hpp>

#include "support/hash.hpp"
#include "support/system.hpp"

namespace sublet::detail {

struct FileFormat {
  /// Its eight bytes start the header.
  std::string_view magic;
  /// As in "is no kernel library".
  std::string_view noun;
  std::uint64_t version = 0;
};

/// Its text is a sentence that lacks its subject, such as "is cut short".
class FormatError : public Error {
 public:
  using Error::Error;
};

Bytes seal(const FileFormat& format, std::span<const std::byte> body);
/// The body, if it is whole and of the format's version. Throws a `FormatError`.
std::span<const std::byte> unseal(const FileFormat& format, std::span<const std::byte> bytes);

}  // namespace sublet::detail
