#include "lab/code.hpp"

#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>

namespace sublet::tools {
namespace {

constexpr std::size_t most_lines = 20'000;
/// Lines that made no code are shown too, where they only join two that did.
constexpr std::uint32_t widest_gap = 6;

/// By number. PTX lists them last.
std::map<int, std::string> files_of(const std::string& listing) {
  std::map<int, std::string> files;
  std::istringstream lines(listing);
  for (std::string line; std::getline(lines, line);) {
    if (line.find(".file") == std::string::npos) continue;
    std::istringstream words(line);
    std::string directive, part;
    int number = 0;
    if (!(words >> directive >> number) || directive != ".file") continue;
    // A folder may come before the name.
    std::filesystem::path file;
    while ((words >> std::ws).peek() == '"' && words >> std::quoted(part)) file /= part;
    files[number] = file;
  }
  return files;
}

/// A listing has `?` for each byte of a path that is not plain ASCII, or would need an escape.
std::string real_path(const std::string& listed, std::span<const detail::Line> known) {
  const auto found = std::ranges::find_if(known, [&](const detail::Line& line) {
    return std::ranges::equal(listed, std::string_view(line.file),
                              [](char a, char b) { return a == b || a == '?'; });
  });
  return found != known.end() ? found->file : listed;
}

bool is_noise(std::string_view word) {
  constexpr std::string_view starts[] = {
      ".cfi_",   ".file", ".p2align", ".type",    ".size",       ".section", ".text",      ".globl", ".ident",
      ".Lfunc_", ".Ltmp", "$L__tmp",  "$L__func", ".att_syntax", ".addrsig", ".prefalign", ".Lline_"};
  return word.empty() || std::ranges::any_of(starts, [&](auto start) { return word.starts_with(start); });
}

std::vector<SourceLine> sources_of(const std::vector<SourceLine>& code, const Source& source) {
  std::map<std::string, std::set<std::uint32_t>> used;
  for (const SourceLine& line : code) {
    if (line.place.line != 0) used[line.place.file].insert(line.place.line);
  }
  std::vector<SourceLine> lines;
  for (const auto& [file, numbers] : used) {
    const Source text = source.is(file) ? source : Source::read(file);
    std::uint32_t next = *numbers.begin();
    for (const std::uint32_t number : numbers) {
      if (number - next > widest_gap) next = number;
      for (; next <= number; ++next) lines.push_back({{file, next}, text.line(next)});
    }
  }
  return lines;
}

}  // namespace

Code annotate(const detail::Profile::Code& listing, std::span<const detail::Line> known,
              const Source& source) {
  std::map<int, std::string> files = files_of(listing.text);
  for (auto& [number, file] : files) file = real_path(file, known);
  Code code{.language = listing.language};
  Place place;
  std::istringstream lines(listing.text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string word;
    words >> word;
    if (word == ".loc") {
      int file = 0;
      words >> file >> place.line;
      place.file = files[file];
    } else if (word == "#line") {
      words >> place.line >> std::quoted(place.file);
      place.file = real_path(place.file, known);
    } else if (word.starts_with(".Lfunc_end") || word.starts_with("$L__func_end")) {
      place = {};
    } else if (code.lines.size() == most_lines) {
      code.lines.push_back({{}, "... The rest is left out. --emit prints it all."});
      break;
    } else if (!is_noise(word)) {
      code.lines.push_back({place.line != 0 ? place : Place{}, line});
    }
  }
  code.sources = sources_of(code.lines, source);
  return code;
}

}  // namespace sublet::tools
