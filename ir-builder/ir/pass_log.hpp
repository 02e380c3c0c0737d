// What happens between two passes. With SUBLET_VERIFY=1 each pass's result is verified, and with
// SUBLET_DUMP=folder it is written there too.
#pragma once

#include <filesystem>

#include "ir/program.hpp"

namespace sublet::detail::ir {

class PassLog {
 public:
  /// `part` starts the name of each file, as in "stage0".
  PassLog(const Program& kernel, std::string part);

  static bool is_dumping();

  void after(std::string_view pass, Level level, const Function& function) const;

 private:
  const Program& kernel_;
  std::string part_;
  std::filesystem::path folder_;
  bool verifies_;
};

/// The kernel's name as far as a C identifier or a file's name can hold it.
std::string identifier_for(std::string_view name);

}  // namespace sublet::detail::ir
