// From an experiment's source to a shared library, by the user's own C++ compiler.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "files.hpp"

namespace sublet::tools {

/// Where precompiled headers are kept, under the cache folder.
inline fs::path header_folder(const fs::path& cache) { return cache / "lab"; }

class ExperimentCompiler {
 public:
  /// Finds the headers and the compiler (CXX, else c++), and precompiles the headers if the cache lacks them.
  explicit ExperimentCompiler(const std::vector<std::string>& flags);

  struct Result {
    /// It has a new name. There is none after an error.
    std::optional<fs::path> library;
    /// Errors and warnings, in colour if the terminal wants that.
    std::string messages;
  };
  Result compile(const fs::path& source);

 private:
  std::string identity(const fs::path& include) const;
  void precompile();

  TemporaryFolder work_;
  /// The compiler, and the flags that the header and the experiment must share.
  std::vector<std::string> command_;
  /// Those that name libraries, which must follow the source.
  std::vector<std::string> link_flags_;
  fs::path header_;
  int libraries_ = 0;
};

}  // namespace sublet::tools
