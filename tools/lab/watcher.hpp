// Noticing saves. It polls the path, which serves where notifications do not: editors that save by renaming,
// symbolic links, and the network file systems of clusters.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace sublet::tools {

class Watcher {
 public:
  explicit Watcher(std::filesystem::path file) : file_(std::move(file)) {}

  /// True once for each version of the file, the first included. A version must be seen by two calls in a
  /// row, so that one which is still being written is passed over.
  bool take_save();
  /// Whether there is a version that has not been taken.
  bool differs() const;

 private:
  struct Version {
    std::uintmax_t inode = 0;
    std::intmax_t bytes = 0, seconds = 0, nanoseconds = 0;

    bool operator==(const Version&) const = default;
  };
  std::optional<Version> look() const;

  std::filesystem::path file_;
  std::optional<Version> seen_, taken_;
};

}  // namespace sublet::tools
