#include "support/seal.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>

namespace sublet::detail {
namespace {

struct Header {
  std::array<char, 8> magic{};
  std::uint64_t version = 0, length = 0;
  Digest checksum{};
};
static_assert(std::has_unique_object_representations_v<Header>);

}  // namespace

Bytes seal(const FileFormat& format, std::span<const std::byte> body) {
  Header header{.version = format.version, .length = body.size(), .checksum = hash(body)};
  format.magic.copy(header.magic.data(), header.magic.size());
  return to_bytes(std::string(as_text(std::as_bytes(std::span(&header, 1)))).append(as_text(body)));
}

std::span<const std::byte> unseal(const FileFormat& format, std::span<const std::byte> bytes) {
  const std::string_view text = as_text(bytes);
  if (text.empty()) throw FormatError("is empty");
  // The magic ends in a line feed, which a transfer as text would change.
  if (text.starts_with(std::string(format.magic.substr(0, 7)) + '\r'))
    throw FormatError("is damaged: its line ends have been converted, as if it were text");
  if (!format.magic.starts_with(text.substr(0, format.magic.size())))
    throw FormatError(fmt::format("is no {} of Sublet's", format.noun));

  Header header;
  if (bytes.size() < sizeof header) throw FormatError("is cut short");
  std::memcpy(&header, bytes.data(), sizeof header);
  const std::span<const std::byte> body = bytes.subspan(sizeof header);
  if (header.version > format.version) {
    throw FormatError(fmt::format("is newer than this Sublet: it has format {}, and this one reads up to {}",
                                  header.version, format.version));
  }
  if (header.version != format.version)
    throw FormatError(fmt::format("has format {}, which this Sublet cannot read", header.version));
  if (body.size() < header.length) {
    throw FormatError(fmt::format("is cut short: {} bytes are missing", header.length - body.size()));
  }
  if (body.size() > header.length)
    throw FormatError(fmt::format("is damaged: {} bytes follow its end", body.size() - header.length));
  if (header.checksum != hash(body)) throw FormatError("is damaged: its checksum does not match");
  return body;
}

}  // namespace sublet::detail
