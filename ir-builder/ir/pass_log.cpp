#include "ir/pass_log.hpp"

#include <fmt/format.h>

#include <atomic>
#include <fstream>
#include <sublet/error.hpp>

#include "ir/printer.hpp"
#include "ir/verifier.hpp"
#include "support/system.hpp"
#include "support/warning.hpp"

namespace sublet::detail::ir {

PassLog::PassLog(const Program& kernel, std::string part)
    : kernel_(kernel),
      part_(std::move(part)),
      folder_(environment("SUBLET_DUMP").value_or("")),
      verifies_(!folder_.empty() || environment("SUBLET_VERIFY") == "1") {}

bool PassLog::is_dumping() { return environment("SUBLET_DUMP").has_value(); }

void PassLog::after(std::string_view pass, Level level, const Function& function) const {
  if (!folder_.empty()) {
    static std::atomic<unsigned> written = 0;
    std::error_code ignored;
    std::filesystem::create_directories(folder_, ignored);
    std::ofstream file(
        folder_ / fmt::format("{:04}-{}-{}-{}.ir", written++, identifier_for(kernel_.name), part_, pass));
    // A device's entry numbers its memories for itself, so the parameters' names do not apply.
    Program unnamed;
    unnamed.name = kernel_.name;
    file << print(level == Level::device ? unnamed : kernel_, function, level) << std::flush;
    if (!file)
      warn_once("dump", fmt::format("cannot write to {}, which SUBLET_DUMP names", folder_.string()));
  }
  try {
    if (verifies_) verify(function, level);
  } catch (const Error& error) {
    throw Error(fmt::format("{}\n  after the pass {}, in kernel \"{}\"", error.what(), pass, kernel_.name));
  }
}

std::string identifier_for(std::string_view name) {
  std::string text;
  for (const char c : name.substr(0, 96)) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (plain || (!text.empty() && text.back() != '_')) text += plain ? c : '_';
  }
  if (text.ends_with('_')) text.pop_back();
  return text.empty() || text[0] <= '9' ? "k" + text : text;
}

}  // namespace sublet::detail::ir
