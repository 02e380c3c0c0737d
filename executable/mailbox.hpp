// How a running kernel tells the host about faults and output.
#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <string>

namespace sublet::detail {

/// Lives in memory that the host can read at any time, and starts as zeros. The first item to fault claims
/// it through `Log::claimed`, and writes `fault` last. The host resets both once the device is idle.
struct FaultRecord {
  std::uint64_t fault;  ///< 0 for none
  std::uint64_t plan, launch;
  std::int64_t index, extent;
};

/// Lives in the device's memory, and starts as zeros. The host resets `used` when it has taken the output.
struct Log {
  static constexpr std::size_t capacity = std::size_t{1} << 17;

  std::uint64_t claimed;
  /// Past `capacity`, output has been dropped.
  std::uint64_t used;
  /// For each `print`: the plan, the site, and the values.
  std::uint64_t words[capacity];
};

/// What is thrown for a record. The plan that it names must still be alive.
std::exception_ptr error_of(const FaultRecord& record);

/// The text of the first `min(used, capacity)` words of a log. Their plans must still be alive.
std::string format_output(std::span<const std::uint64_t> words);

}  // namespace sublet::detail
