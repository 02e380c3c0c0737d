#include "lab/compiler.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <map>
#include <set>
#include <sstream>
#include <sublet/detail/inventory.hpp>

#include "lab/child.hpp"
#include "text.hpp"

namespace sublet::tools {
namespace {

using Words = std::vector<std::string>;

/// What is precompiled: the lab, and what most experiments want from the standard library.
constexpr std::string_view prelude = R"(#include <cmath>
#include <cstdio>
#include <iostream>
#include <sublet/lab.hpp>
)";

fs::path find_headers() {
  fs::path include = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "include";
  if (fs::exists(include / "sublet/lab.hpp")) return include;
  throw Error(fmt::format("Sublet's headers are not in {}\nKeep bin/, lib/ and include/ side by side.",
                          include.string()));
}

/// CXX may hold several words, as "ccache g++" does.
Words compiler_command() {
  const char* setting = std::getenv("CXX");
  if (setting == nullptr) return {"c++"};
  if (access(setting, X_OK) == 0) return {setting};
  std::istringstream text(setting);
  Words words;
  for (std::string word; text >> word;) words.push_back(word);
  return words.empty() ? Words{"c++"} : words;
}

bool is_for_linker(std::string_view flag) {
  return flag.starts_with("-l") || flag.starts_with("-L") || flag.starts_with("-Wl,") ||
         !flag.starts_with('-');
}

/// The cache's folder for headers, if it can be written.
std::optional<fs::path> cached_headers() {
  const auto cache = detail::summarize_cache();
  if (!cache) return std::nullopt;
  fs::path folder = fs::absolute(header_folder(cache->folder));
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  if (access(folder.c_str(), W_OK) != 0) return std::nullopt;
  return folder;
}

/// A precompiled header takes about 100 MB, so only the latest few stay.
void evict_headers(const fs::path& folder) {
  constexpr std::size_t most_kept = 3;
  std::multimap<fs::file_time_type, fs::path> by_age;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    by_age.emplace(entry.last_write_time(ignored), entry.path());
  }
  for (; by_age.size() > most_kept; by_age.erase(by_age.begin()))
    fs::remove_all(by_age.begin()->second, ignored);
}

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

}  // namespace

ExperimentCompiler::ExperimentCompiler(const Words& flags) : command_(compiler_command()) {
  const fs::path include = find_headers();
  // An experiment only records kernels, so optimising it would gain little. Hidden symbols keep each version
  // from sharing the inline variables of the one before. Line tables let a crash show its place.
  command_ = command_ + Words{"-std=c++20",           "-O0", "-g1", "-fPIC", "-fvisibility=hidden", "-pipe",
                              "-I" + include.string()};
  for (const std::string& flag : flags) (is_for_linker(flag) ? link_flags_ : command_).push_back(flag);

  const fs::path folder = cached_headers().value_or(work_.path() / "headers");
  header_ = folder / fmt::format("{:016x}", std::hash<std::string>()(identity(include))) / "prelude.hpp";
  precompile();
  std::error_code ignored;
  fs::last_write_time(header_.parent_path(), fs::file_time_type::clock::now(), ignored);
  evict_headers(folder);
}

/// All that a precompiled header depends on. GCC would use one whose sources have changed.
std::string ExperimentCompiler::identity(const fs::path& include) const {
  const fs::path version = work_.path() / "version";
  try {
    run_program(command_ + Words{"--version"}, version);
  } catch (const std::system_error& error) {
    throw Error(
        fmt::format("{}\nThe lab needs a C++20 compiler. Install g++, or name one in CXX.", error.what()));
  }
  std::string text = fmt::format("{}{}{}", read_file(version), fmt::join(command_, "\n"), prelude);
  for (const fs::path& header :
       std::set<fs::path>(fs::recursive_directory_iterator(include / "sublet"), {})) {
    if (!fs::is_regular_file(header)) continue;
    text += fmt::format("{}{}", fs::last_write_time(header).time_since_epoch().count(), read_file(header));
  }
  return text;
}

/// Does nothing if the header is there. Another lab, or `sublet cache clear`, may remove it at any time.
void ExperimentCompiler::precompile() {
  const fs::path precompiled = header_.string() + ".gch";
  if (fs::exists(precompiled) && fs::exists(header_)) return;

  fmt::print("Precompiling the headers, which happens once.\n");
  fs::create_directories(header_.parent_path());
  if (!fs::exists(header_)) write_file(header_, prelude);
  const TemporaryFolder drafts(header_.parent_path());
  const fs::path draft = drafts.path() / precompiled.filename();
  if (run_program(command_ + Words{"-x", "c++-header", header_, "-o", draft}) == Outcome::failure) {
    throw Error(interrupted()
                    ? "interrupted"
                    : fmt::format("{} cannot compile Sublet's headers\nCheck any --flag, or name a C++20 "
                                  "compiler in CXX, such as g++ 12 or later.",
                                  command_[0]));
  }
  fs::rename(draft, precompiled);
}

ExperimentCompiler::Result ExperimentCompiler::compile(const fs::path& source) {
  precompile();
  // The loader would take a name that it has seen for the library that it has.
  fs::path library = work_.path() / fmt::format("experiment-{}.so", ++libraries_);
  // A compiler reads "-x" as an option, and "@x" as a file of options.
  const fs::path input = source.string().find_first_of("-@") == 0 ? "." / source : source;
  // Sublet is not linked: the worker has it loaded already.
  Words command = command_ + Words{"-include", header_, "-shared", "-o", library, "-x", "c++", input};
  if (!link_flags_.empty()) command = command + Words{"-x", "none"} + link_flags_;
  if (wants_colour()) command.emplace_back("-fdiagnostics-color=always");
  const fs::path messages = work_.path() / "messages";
  const bool compiled = run_program(command, messages) == Outcome::success;
  return {compiled ? std::optional(library) : std::nullopt, read_file(messages)};
}

}  // namespace sublet::tools
