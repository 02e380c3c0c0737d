// Winners that outlive their search: one JSON file for each, in the cache folder.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <sublet/schedule.hpp>
#include <vector>

#include "support/scalar.hpp"

namespace sublet::detail::tune {

struct RecordKey {
  /// The digest of the kernel, or of all the alternatives of a `choose`.
  std::string kernel;
  std::vector<Bits> constants;
  std::string device;
  std::uint64_t size_class = 0;

  auto operator<=>(const RecordKey&) const = default;
};

struct Record {
  RecordKey key;
  /// The winning kernel's, for people who read the file.
  std::string name;
  std::size_t choice = 0;
  Schedule schedule;
  double microseconds = 0, default_microseconds = 0;
};

/// A file that is damaged, or of a newer version, is warned about and counts as none.
std::optional<Record> find_record(const RecordKey& key);

/// A record that cannot be written, or whose place such a file holds, lasts as long as the process.
void store_record(const Record& record);

/// Every record, in the order of their keys.
std::vector<Record> list_records();

/// Both return how many records they moved, and throw an `Error` if `file` is of no use.
std::size_t export_records(const std::filesystem::path& file);
std::size_t import_records(const std::filesystem::path& file);

}  // namespace sublet::detail::tune
