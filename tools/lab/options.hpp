#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <sublet/detail/probe.hpp>
#include <vector>

namespace sublet::tools {

struct LabOptions {
  std::filesystem::path file;
  /// Empty for `Device::best()`.
  std::string device;
  std::optional<detail::Listing> emit;
  std::optional<Target> target;
  /// For the C++ compiler.
  std::vector<std::string> flags;
};

enum class Outcome : std::uint8_t { success, failure };

}  // namespace sublet::tools
