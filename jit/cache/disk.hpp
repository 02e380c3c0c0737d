// Compiled images on disk, shared among processes without locks. Under the cache folder:
//
//   binaries/<key>.bin  a header and an image. It appears whole, by a rename; its time is that of its last
//   use incoming/           files that are being written usage               one byte for each block in
//   binaries/, so that a store need not list the folder
#pragma once

#include <filesystem>
#include <variant>
#include <vector>

#include "jit/jit.hpp"

namespace sublet::detail::jit {

class DiskCache {
 public:
  enum class Miss : std::uint8_t { absent, damaged };

  struct File {
    std::filesystem::path path;
    std::uintmax_t bytes = 0;
    std::filesystem::file_time_type last_use;
  };

  explicit DiskCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::variant<Image, Miss> load(Digest key) const;
  /// Evicts other files to stay under `capacity()`. A failure is only a warning.
  void store(Digest key, const Image& image) const;

  /// The least recently used first.
  std::vector<File> list() const;
  void clear() const;

  /// SUBLET_CACHE_SIZE in bytes, or the default.
  static std::uintmax_t capacity();

 private:
  std::filesystem::path path_of(Digest key) const;
  void account(const std::filesystem::path& newest, std::uintmax_t blocks) const;
  void remove_abandoned() const;

  std::filesystem::path folder_;
};

}  // namespace sublet::detail::jit
