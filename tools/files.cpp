#include "files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <system_error>

namespace sublet::tools {
namespace {

std::system_error failure(const std::string& attempt, const fs::path& path, int code = errno) {
  return {code, std::generic_category(), "cannot " + attempt + " " + path.string()};
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::ifstream in(path, std::ios::binary);
  if (!in) throw failure("read", path);
  return {std::istreambuf_iterator<char>(in), {}};
}

void write_file(const fs::path& path, std::string_view contents) {
  const fs::path draft = path.string() + "." + std::to_string(getpid());
  std::ofstream out(draft, std::ios::binary);
  out << contents;
  out.close();
  if (out && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const int code = errno;
  std::remove(draft.c_str());
  throw failure("write", path, code);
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
