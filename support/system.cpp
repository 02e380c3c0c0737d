#include "support/system.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <random>

namespace sublet::detail {

namespace fs = std::filesystem;

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<Bytes> read_file(const fs::path& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  Bytes bytes(static_cast<std::size_t>(status.st_size));
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  return bytes;
}

void write_atomically(const fs::path& file, const fs::path& drafts,
                      std::initializer_list<std::string_view> parts) {
  const fs::path draft =
      drafts / fmt::format("{}.{:08x}.tmp", file.filename().string(), std::random_device()());
  std::ofstream out(draft, std::ios::binary);
  for (const std::string_view part : parts) out << part;
  out.close();
  std::error_code error(errno, std::generic_category()), ignored;
  if (out) fs::rename(draft, file, error);
  if (out && !error) return;
  fs::remove(draft, ignored);
  throw std::system_error(error);
}

std::optional<fs::path> cache_folder() {
  if (const auto chosen = environment("SUBLET_CACHE_DIR")) return *chosen;
  // The XDG specification has a relative path ignored.
  if (const auto base = environment("XDG_CACHE_HOME"); base && base->starts_with('/')) {
    return fs::path(*base) / "sublet";
  }
  if (const auto home = environment("HOME")) return fs::path(*home) / ".cache/sublet";
  return std::nullopt;
}

}  // namespace sublet::detail
