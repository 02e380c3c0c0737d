// What a test program needs around it: a device, and a cache that no other run has touched.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <sublet/device.hpp>

namespace test {

inline constexpr int exit_skipped = 77;

/// SUBLET_DEVICE, or "cpu". It opens nothing, so decorators may ask before `main` starts.
std::string device_name();
bool on_check();
bool on_simulator();
bool on_gpu();

/// Empty if the machine has no such GPU. A driver that is there and fails still throws.
std::optional<sublet::Device> open_if_present();

/// A new, empty folder, removed with its contents at the end of the scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Points this process and its children at the chosen device and at `cache`.
void isolate(const TemporaryFolder& cache);

}  // namespace test
