// Compiled code on disk, shared among processes without locks. Under the cache folder:
//
// - binaries/<key>.bin: a header and an image. It appears whole, by a rename, and its time is that of its
// last use.
// - executables/<key>.bin: the same for an `Executable`.
// - incoming/: files that are being written.
// - usage: one byte for each block of the first two, so that a store need not list them.
#pragma once

#include <filesystem>
#include <variant>
#include <vector>

#include "support/hash.hpp"
#include "support/system.hpp"

namespace sublet::detail::jit {

class DiskCache {
 public:
  enum class Miss : std::uint8_t { absent, damaged };

  enum class Kind : std::uint8_t { binary, executable };

  struct File {
    std::filesystem::path path;
    std::uintmax_t bytes = 0;
    std::filesystem::file_time_type last_use;
    Kind kind{};
  };

  explicit DiskCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::variant<Bytes, Miss> load(Digest key, Kind kind = Kind::binary) const;
  /// Evicts other files to stay under `capacity()`. A failure is only a warning.
  void store(Digest key, const Bytes& contents, Kind kind = Kind::binary) const;

  /// The least recently used first.
  std::vector<File> list() const;
  void clear() const;

  /// SUBLET_CACHE_SIZE in bytes, or the default.
  static std::uintmax_t capacity();

 private:
  std::filesystem::path folder_of(Kind kind) const;
  std::filesystem::path path_of(Digest key, Kind kind) const;
  void account(const std::filesystem::path& newest, std::uintmax_t blocks) const;
  void remove_abandoned() const;

  std::filesystem::path folder_;
};

}  // namespace sublet::detail::jit
