// Measuring and listing the variant of a kernel that a launch would use, for the lab.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <sublet/compile.hpp>
#include <sublet/detail/resources.hpp>
#include <sublet/device.hpp>
#include <vector>

namespace sublet::detail {

struct Profile {
  /// A `Mut` parameter.
  struct Output {
    std::size_t position = 0;
    std::string name;
  };

  std::chrono::duration<double> time{};
  /// Half the spread of the middle samples, as a fraction of the time.
  double noise = 0;
  /// The spans of the arguments that are read, plus those that are written.
  std::size_t bytes = 0;
  /// Fixed or tuned; empty for the default.
  Schedule schedule{};
  std::optional<Resources> resources{};
  /// The checks that run on the device: "file.cpp:12  axis 0 of parameter "x"".
  std::vector<std::string> checks{};
  std::vector<Output> outputs{};
};

/// Times a kernel on scratch copies of what it writes, and throws what a launch and a wait would.
SUBLET_API Profile profile(const Device& device, const Kernel& kernel, Arguments arguments);

/// `Device::launch` and `Device::sync`, for arguments whose types are gone.
SUBLET_API void launch_and_wait(const Device& device, const Kernel& kernel, Arguments arguments);

enum class Listing : std::uint8_t { ir, llvm, assembly, source };

/// The code for these arguments, on `target` or else on the device. Only `source` needs a GPU target.
SUBLET_API std::string listing(const Device& device, const Kernel& kernel, Arguments arguments, Listing form,
                               const std::optional<Target>& target);

}  // namespace sublet::detail
