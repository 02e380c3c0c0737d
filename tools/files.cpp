#include "files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <optional>
#include <system_error>

namespace sublet::tools {
namespace {

std::system_error failure(const std::string& attempt, const fs::path& path, int code = errno) {
  return {code, std::generic_category(), "cannot " + attempt + " " + path.string()};
}

void replace(const fs::path& path, std::string_view contents, std::optional<fs::perms> permissions) {
  const fs::path draft = path.parent_path() / (".sublet-draft-" + std::to_string(getpid()));
  std::ofstream out(draft, std::ios::binary);
  // Some file systems have none.
  std::error_code ignored;
  if (out && permissions) fs::permissions(draft, *permissions, ignored);
  out << contents;
  out.close();
  if (out && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const int code = errno;
  std::remove(draft.c_str());
  throw failure("write", path, code);
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::ifstream in(path, std::ios::binary);
  if (!in) throw failure("read", path);
  return {std::istreambuf_iterator<char>(in), {}};
}

void write_file(const fs::path& path, std::string_view contents) { replace(path, contents, std::nullopt); }

void write_users_file(const fs::path& path, std::string_view contents) {
  const fs::file_status status = fs::status(path);
  if (!fs::exists(status)) {
    if (!fs::is_symlink(path)) return write_file(path, contents);
    return write_users_file(path.parent_path() / fs::read_symlink(path), contents);
  }
  if (!fs::is_regular_file(status)) throw failure("write", path, fs::is_directory(status) ? EISDIR : ENOTSUP);
  if (access(path.c_str(), W_OK) != 0) throw failure("write", path);
  replace(fs::canonical(path), contents, status.permissions());
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string name = fs::absolute(parent / "sublet-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) throw failure("make a folder in", parent);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace sublet::tools
