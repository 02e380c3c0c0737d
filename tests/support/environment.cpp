#include "support/environment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace test {

namespace fs = std::filesystem;

std::string device_name() {
  const char* name = std::getenv("SUBLET_DEVICE");
  return name != nullptr && *name != '\0' ? name : "cpu";
}

bool on_check() { return device_name() == "check"; }
bool on_simulator() { return device_name().starts_with("simulator"); }
bool on_gpu() { return device_name().starts_with("cuda") || device_name().starts_with("hip"); }

std::optional<sublet::Device> open_if_present() {
  try {
    return sublet::Device::open(device_name());
  } catch (const sublet::DeviceError& error) {
    const auto is_wanted = [](const sublet::Device& device) { return device.name() == device_name(); };
    if (!on_gpu() || std::ranges::any_of(sublet::Device::all(), is_wanted)) throw;
    fmt::print("skipped: {}\n", error.what());
    return std::nullopt;
  }
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::temp_directory_path() / "sublet-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  // Some tests leave read-only folders behind, which only root could empty as they are.
  fs::permissions(path_, fs::perms::owner_all, fs::perm_options::add, ignored);
  for (fs::recursive_directory_iterator entry(path_, ignored), end; entry != end; entry.increment(ignored)) {
    fs::permissions(entry->path(), fs::perms::owner_all, fs::perm_options::add, ignored);
  }
  fs::remove_all(path_, ignored);
}

void isolate(const TemporaryFolder& cache) {
  setenv("SUBLET_DEVICE", device_name().c_str(), 1);
  setenv("SUBLET_CACHE_DIR", cache.path().c_str(), 1);
  setenv("SUBLET_VERIFY", "1", 1);
  unsetenv("SUBLET_CACHE_SIZE");
}

}  // namespace test
