// The pictures and charts that the lab leaves beside an experiment.
#pragma once

#include <set>

#include "files.hpp"

namespace sublet::tools {

/// Each drawing holds this. A file without it is the user's, and is never replaced.
inline constexpr std::string_view drawing_mark = "Drawn by sublet lab";

/// Those of one save.
class Drawings {
 public:
  explicit Drawings(fs::path experiment) : experiment_(std::move(experiment)) {}

  /// Writes EXPERIMENT.NAME.EXTENSION, with a number if that is taken, and returns its path. If it cannot, it
  /// says why and returns an empty one: the rest of the experiment needs no drawing.
  fs::path write(std::string name, std::string_view extension, std::string_view contents);

 private:
  fs::path experiment_;
  std::set<fs::path> written_;
};

}  // namespace sublet::tools
