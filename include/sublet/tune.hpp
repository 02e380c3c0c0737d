// What `Device::tune` and `Device::choose` take and return.
#pragma once

#include <chrono>
#include <filesystem>
#include <iosfwd>
#include <string>
#include <sublet/kernel.hpp>
#include <vector>

namespace sublet {

/// What to do when a winner is already stored for this kernel, device and size class.
enum class Stored : std::uint8_t { reuse = 0, replace = 1 };

struct TuneOptions {
  /// The search starts no new candidate that it expects to end later than this.
  std::chrono::duration<double> budget = std::chrono::seconds(4);
  Stored stored = Stored::reuse;
  /// The schedules to try beside the default, in place of a search.
  std::vector<Schedule> candidates{};
};

/// One candidate, and what became of it.
struct Trial {
  enum class Outcome : std::uint8_t {
    timed = 0,
    dropped = 1,       ///< too slow at first sight to be timed with care
    failed = 2,        ///< did not compile or launch
    wrong_result = 3,  ///< differed from the default schedule
  };

  std::size_t choice = 0;  ///< which of the kernels given to `choose`
  Schedule schedule{};
  Outcome outcome = Outcome::timed;
  double microseconds = 0;
  std::string note{};
};

struct SUBLET_API TuneReport {
  /// The winner: the kernel, with `best` as its fixed schedule.
  Kernel kernel;
  std::size_t choice = 0;
  Schedule best{};
  double best_microseconds = 0;
  double default_microseconds = 0;
  /// Empty if a stored winner was reused, or if the device has nothing to search.
  std::vector<Trial> trials{};

  /// A chart of time against the unroll factor and the items for each thread.
  SUBLET_REVISION_2 std::string svg() const;
};

/// Prints the trials as a table, the fastest first.
SUBLET_API SUBLET_REVISION_2 std::ostream& operator<<(std::ostream& out, const TuneReport& report);

/// Writes every stored winner to one JSON file, to be shipped with an application. Returns their number.
SUBLET_API std::size_t export_tuning(const std::filesystem::path& file);
/// Stores the winners of such a file in place of those with the same keys, and returns their number. Throws
/// an `Error`, and stores none, if the file is missing, damaged or newer than this library.
SUBLET_API std::size_t import_tuning(const std::filesystem::path& file);

}  // namespace sublet
