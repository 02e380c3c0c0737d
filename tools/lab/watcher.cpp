#include "lab/watcher.hpp"

#include <sys/stat.h>

#include <utility>

namespace sublet::tools {

std::optional<Watcher::Version> Watcher::look() const {
  struct stat status{};
  if (stat(file_.c_str(), &status) != 0) return std::nullopt;
  return Version{status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

bool Watcher::take_save() {
  const std::optional<Version> before = std::exchange(seen_, look());
  if (!seen_ || seen_ != before || seen_ == taken_) return false;
  taken_ = seen_;
  return true;
}

bool Watcher::differs() const {
  const std::optional<Version> now = look();
  return now && now != taken_;
}

}  // namespace sublet::tools
