// What any layer may ask of the operating system.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sublet::detail {

using Bytes = std::vector<std::byte>;

inline Bytes to_bytes(std::string_view text) {
  const auto view = std::as_bytes(std::span(text));
  return {view.begin(), view.end()};
}
inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// An environment variable's value, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

/// Nothing, unless it is a regular file that can be read.
std::optional<Bytes> read_file(const std::filesystem::path& path);

/// Writes a draft in the folder `drafts`, and renames it, so that a reader sees the old file or the new one
/// and never a part. Throws a `std::system_error`, and then leaves no draft.
void write_atomically(const std::filesystem::path& file, const std::filesystem::path& drafts,
                      std::initializer_list<std::string_view> parts);

/// SUBLET_CACHE_DIR, else the XDG cache folder's "sublet"; nothing if there is no home. Read at each call.
std::optional<std::filesystem::path> cache_folder();

}  // namespace sublet::detail
