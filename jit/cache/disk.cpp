#include "jit/cache/disk.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <chrono>
#include <cstring>
#include <fstream>
#include <limits>

#include "support/warning.hpp"

namespace sublet::detail::jit {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t block_bytes = 4096;
constexpr std::uintmax_t default_capacity = std::uintmax_t{1} << 30;

struct Header {
  /// The last character is the format's version.
  std::array<char, 8> magic{'s', 'u', 'b', 'l', 'e', 't', '\0', '\1'};
  Digest key{}, checksum{};

  bool operator==(const Header&) const = default;
};
static_assert(std::has_unique_object_representations_v<Header>);

std::uintmax_t blocks_of(std::uintmax_t bytes) {
  return std::max<std::uintmax_t>(1, (bytes + block_bytes - 1) / block_bytes);
}

std::optional<std::uintmax_t> parse_size(std::string_view text) {
  std::uintmax_t number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(rest - text.data()));
  if (text.empty()) return number;

  const auto letter = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  const std::size_t unit = std::string_view("KMG").find(letter);
  if (text.size() != 1 || unit == std::string_view::npos) return std::nullopt;
  const std::size_t shift = 10 * (unit + 1);
  return std::min(number, std::numeric_limits<std::uintmax_t>::max() >> shift) << shift;
}

/// Other processes remove files at any moment, so one that cannot be examined is left out.
std::vector<DiskCache::File> files_in(const fs::path& folder) {
  std::vector<DiskCache::File> files;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    std::error_code no_size, no_time;
    DiskCache::File file{it->path(), it->file_size(no_size), it->last_write_time(no_time)};
    if (!no_size && !no_time) files.push_back(std::move(file));
  }
  return files;
}

bool try_remove(const fs::path& path) {
  std::error_code error;
  fs::remove(path, error);
  return !error;
}

}  // namespace

std::uintmax_t DiskCache::capacity() {
  const auto text = environment("SUBLET_CACHE_SIZE");
  if (!text) return default_capacity;
  if (const auto bytes = parse_size(*text)) return *bytes;
  warn_once("cache", fmt::format("SUBLET_CACHE_SIZE is \"{}\", not a size such as 500M; using 1G", *text));
  return default_capacity;
}

fs::path DiskCache::folder_of(Kind kind) const {
  return folder_ / (kind == Kind::binary ? "binaries" : "executables");
}

fs::path DiskCache::path_of(Digest key, Kind kind) const { return folder_of(kind) / (key.hex() + ".bin"); }

std::variant<Bytes, DiskCache::Miss> DiskCache::load(Digest key, Kind kind) const {
  const fs::path path = path_of(key, kind);
  auto bytes = read_file(path);
  if (!bytes) return Miss::absent;

  Header header;
  if (bytes->size() < sizeof header) return Miss::damaged;
  std::memcpy(&header, bytes->data(), sizeof header);
  bytes->erase(bytes->begin(), bytes->begin() + sizeof header);
  if (header != Header{.key = key, .checksum = hash(*bytes)}) return Miss::damaged;

  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // fails harmlessly in a read-only cache
  return std::move(*bytes);
}

void DiskCache::store(Digest key, const Bytes& contents, Kind kind) const {
  const std::uintmax_t blocks = blocks_of(sizeof(Header) + contents.size());
  if (blocks > capacity() / block_bytes) return;

  const fs::path path = path_of(key, kind), drafts = folder_ / "incoming";
  try {
    fs::create_directories(path.parent_path());
    fs::create_directories(drafts);
    remove_abandoned();
    // No fsync: a file that a crash leaves unfinished fails its checksum.
    const Header header{.key = key, .checksum = hash(contents)};
    write_atomically(path, drafts, {as_text(std::as_bytes(std::span(&header, 1))), as_text(contents)});
    account(path, blocks);
  } catch (const std::system_error& error) {
    warn_once("cache", fmt::format("cannot write to the cache in {} ({}), so later runs will compile again; "
                                   "set SUBLET_CACHE_DIR to a writable folder",
                                   folder_.string(), error.code().message()));
  }
}

void DiskCache::account(const fs::path& newest, std::uintmax_t blocks) const {
  // Appends from different processes add up, which rewriting a number would not.
  const fs::path ledger = folder_ / "usage";
  if (!(std::ofstream(ledger, std::ios::binary | std::ios::app) << std::string(blocks, '\0') << std::flush))
    throw std::system_error(errno, std::generic_category());
  const std::uintmax_t recorded = fs::file_size(ledger);
  const std::uintmax_t limit = capacity() / block_bytes;
  const bool ledger_is_new = recorded == blocks;
  if (recorded <= limit && !ledger_is_new) return;

  const std::vector<File> files = list();
  std::uintmax_t used = 0;
  for (const File& file : files) used += blocks_of(file.bytes);
  // Going an eighth further spares the next stores this work.
  for (const File& file : files) {
    if (used <= limit - limit / 8) break;
    if (file.path != newest && try_remove(file.path)) used -= blocks_of(file.bytes);
  }
  const std::uintmax_t added_meanwhile = std::max(fs::file_size(ledger), recorded) - recorded;
  fs::resize_file(ledger, used + added_meanwhile);
}

void DiskCache::remove_abandoned() const {
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::minutes(10);
  for (const File& file : files_in(folder_ / "incoming")) {
    if (file.last_use < long_ago) try_remove(file.path);
  }
}

std::vector<DiskCache::File> DiskCache::list() const {
  std::vector<File> files;
  for (const Kind kind : {Kind::binary, Kind::executable}) {
    for (File& file : files_in(folder_of(kind))) {
      file.kind = kind;
      if (file.path.extension() == ".bin") files.push_back(std::move(file));
    }
  }
  std::ranges::sort(files, {}, &File::last_use);
  return files;
}

void DiskCache::clear() const {
  for (const File& file : list()) try_remove(file.path);
  remove_abandoned();
  try_remove(folder_ / "usage");
}

}  // namespace sublet::detail::jit
