#include "lab/drawings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

namespace sublet::tools {
namespace {

std::string fit_for_file(std::string name) {
  constexpr std::size_t longest = 100;
  const auto continues_character = [](unsigned char c) { return (c & 0xc0U) == 0x80U; };
  std::size_t length = std::min(name.size(), longest);
  while (length != 0 && continues_character(name[length])) --length;
  name.resize(length);
  std::ranges::replace_if(name, [](unsigned char c) { return c == '/' || c < ' '; }, '_');
  return name;
}

bool must_stay(const fs::path& file) {
  const fs::file_status status = fs::symlink_status(file);
  return fs::exists(status) &&
         (!fs::is_regular_file(status) || read_file(file).find(drawing_mark) == std::string::npos);
}

}  // namespace

fs::path Drawings::write(std::string name, std::string_view extension, std::string_view contents) {
  name = fit_for_file(std::move(name));
  try {
    for (int use = 1;; ++use) {
      const std::string number = use == 1 ? "" : fmt::format("-{}", use);
      fs::path file =
          fs::path(experiment_).replace_extension(fmt::format(".{}{}{}", name, number, extension));
      if (!written_.insert(file).second) continue;
      if (must_stay(file)) {
        fmt::print("{} lacks the lab's mark, and is left alone. Remove it to free its name.\n",
                   file.string());
        continue;
      }
      write_file(file, contents);
      return file;
    }
  } catch (const std::system_error& error) {
    fmt::print(stderr, "The drawing is not saved: {}\n", error.what());
    return {};
  }
}

}  // namespace sublet::tools
