#include "support/warning.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <mutex>
#include <set>
#include <string>

namespace sublet::detail {

void warn_once(std::string_view topic, std::string_view message) noexcept try {
  // Never destroyed, since the destructors of other globals may warn.
  static auto& mutex = *new std::mutex;
  static auto& seen = *new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  if (seen.emplace(topic).second) fmt::print(stderr, "sublet: warning: {}\n", message);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is nowhere left to report to
}

}  // namespace sublet::detail
