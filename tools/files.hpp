// Whole files and temporary folders. Failures are thrown, with the path in the message.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace sublet::tools {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path);
/// By a rename, so that a viewer which watches the file never sees a part of it.
void write_file(const fs::path& path, std::string_view contents);
/// The same for a file that the user has named. A link is followed, and permissions are obeyed and kept.
void write_users_file(const fs::path& path, std::string_view contents);

/// A new private folder under `parent`, until this object ends.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path());
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace sublet::tools
