// What Sublet finds on this machine and what it has stored there, for the `sublet` command.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <sublet/schedule.hpp>
#include <vector>

namespace sublet::detail {

/// Something of a vendor's that is loaded at run time.
struct Component {
  enum class Kind : std::uint8_t { driver, compiler, math_library };

  Kind kind{};
  std::string name;
  bool found = false;
  /// What was found; or where it was sought, and the remedy.
  std::string detail{};
};
SUBLET_API std::vector<Component> find_components();

struct CacheSummary {
  std::filesystem::path folder;
  std::size_t binaries = 0;
  std::uintmax_t bytes = 0, capacity = 0;
};
/// Nothing, if the environment names no place for a cache.
SUBLET_API std::optional<CacheSummary> summarize_cache();
/// Removes the binaries, and keeps the tuning records.
SUBLET_API void clear_cache();

struct TuningSummary {
  std::string kernel, device;
  Schedule schedule;
  double microseconds = 0, default_microseconds = 0;
};
SUBLET_API std::vector<TuningSummary> summarize_tuning();

}  // namespace sublet::detail
