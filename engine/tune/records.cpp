#include "engine/tune/records.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <sublet/error.hpp>

#include "engine/tune/record_format.hpp"
#include "support/hash.hpp"
#include "support/system.hpp"
#include "support/warning.hpp"

namespace sublet::detail::tune {
namespace {

namespace fs = std::filesystem;

/// The records that no file holds.
struct Unwritten {
  std::mutex mutex;
  std::map<RecordKey, Record> records;
};

Unwritten& unwritten() {
  // Never destroyed, since the destructors of other globals may launch.
  static auto& instance = *new Unwritten;
  return instance;
}

std::optional<fs::path> folder() {
  const auto cache = cache_folder();
  return cache ? std::optional(*cache / "tuning") : std::nullopt;
}

std::string file_name(const RecordKey& key) {
  Hasher hasher;
  hasher.add(key.kernel).add(key.device).add(key.size_class);
  for (const Bits constant : key.constants) hasher.add(constant);
  return hasher.finish().hex() + ".json";
}

bool is_present(const fs::path& file) {
  std::error_code ignored;
  return fs::exists(file, ignored);
}

std::vector<Record> read_records(const fs::path& file) {
  const std::optional<Bytes> bytes = read_file(file);
  if (!bytes) throw Error("cannot be read");
  return parse_records(as_text(*bytes));
}

/// The one record of a file in the cache; or nothing, with a warning.
std::optional<Record> read_cached(const fs::path& file) {
  try {
    std::vector<Record> records = read_records(file);
    if (records.size() != 1 || file_name(records[0].key) != file.filename()) {
      throw Error("is damaged: it does not hold the record that its name stands for");
    }
    return std::move(records[0]);
  } catch (const Error& error) {
    warn_once(file.string(),
              fmt::format("the tuning record {} {}. It is ignored and left as it is; delete it "
                          "to have a new one stored.",
                          file.string(), error.what()));
    return std::nullopt;
  }
}

[[nodiscard]] bool write_records(const fs::path& file, std::span<const Record> records) try {
  write_atomically(file, file.parent_path(), {format_records(records)});
  return true;
} catch (const std::system_error&) {
  return false;
}

[[nodiscard]] bool write_cached(const Record& record) {
  const auto place = folder();
  if (!place) return false;
  const fs::path file = *place / file_name(record.key);
  if (is_present(file) && !read_cached(file)) return false;
  std::error_code ignored;
  fs::create_directories(*place, ignored);
  if (write_records(file, {&record, 1})) return true;
  warn_once("cache", fmt::format("cannot write to {}, so tuning results last only as long as this process",
                                 place->string()));
  return false;
}

}  // namespace

std::optional<Record> find_record(const RecordKey& key) {
  {
    auto& [mutex, records] = unwritten();
    const std::scoped_lock lock(mutex);
    if (const auto found = records.find(key); found != records.end()) return found->second;
  }
  const auto place = folder();
  if (!place) return std::nullopt;
  const fs::path file = *place / file_name(key);
  return is_present(file) ? read_cached(file) : std::nullopt;
}

void store_record(const Record& record) {
  const bool written = write_cached(record);
  auto& [mutex, records] = unwritten();
  const std::scoped_lock lock(mutex);
  if (written) {
    records.erase(record.key);
  } else {
    records.insert_or_assign(record.key, record);
  }
}

std::vector<Record> list_records() {
  std::map<RecordKey, Record> all;
  {
    const std::scoped_lock lock(unwritten().mutex);
    all = unwritten().records;
  }
  if (const auto place = folder()) {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(*place, ignored)) {
      if (entry.path().extension() != ".json") continue;
      if (const auto record = read_cached(entry.path())) all.emplace(record->key, *record);
    }
  }
  std::vector<Record> records;
  for (auto& [key, record] : all) records.push_back(std::move(record));
  return records;
}

std::size_t export_records(const fs::path& file) {
  const std::vector<Record> records = list_records();
  if (!write_records(file, records)) {
    throw Error(fmt::format("cannot write tuning records to {}", file.string()));
  }
  return records.size();
}

std::size_t import_records(const fs::path& file) {
  std::vector<Record> records;
  try {
    records = read_records(file);
  } catch (const Error& error) {
    throw Error(fmt::format("no tuning records were imported: {} {}", file.string(), error.what()));
  }
  for (const Record& record : records) store_record(record);
  return records.size();
}

}  // namespace sublet::detail::tune
