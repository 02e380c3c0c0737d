// Reads foreign code. Source takes along every file that it includes, so that its digest covers them all and
// no later compilation reads the user's folders.
#include "jit/codegen/foreign.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sublet/error.hpp>
#include <sublet/foreign.hpp>

#include "support/system.hpp"

namespace sublet::foreign {
namespace {

namespace fs = std::filesystem;
using detail::ForeignCode;

constexpr std::size_t most_bytes = std::size_t{64} << 20, most_files = 4096;

[[noreturn]] void fail(std::string_view name, std::string_view problem, std::string_view remedy) {
  throw BuildError(fmt::format("BuildError in foreign code {}: {}\n{}", name, problem, remedy));
}

void check_size(std::string_view name, std::size_t bytes) {
  if (bytes > most_bytes) {
    fail(name, fmt::format("it is over the limit of {} MiB", most_bytes >> 20),
         "Put the functions that kernels call in a file of their own.");
  }
}

std::string read(const fs::path& path) {
  std::error_code error;
  if (const std::uintmax_t size = fs::file_size(path, error); !error) check_size(path.string(), size);
  const std::optional<detail::Bytes> bytes = detail::read_file(path);
  if (!bytes) {
    fail(path.string(), "the file cannot be read" + (error ? ": " + error.message() : ""),
         fmt::format("Check its path. A relative one starts from {}.", fs::current_path(error).string()));
  }
  return std::string(detail::as_text(*bytes));
}

std::string name_for(std::string_view what, detail::Location where) {
  return fmt::format("<{} at {}>", what, detail::place_of({where.file_name(), where.line()}));
}

/// With no byte-order mark and one kind of line end, so that an editor's habits change no digest.
std::string plain_text(std::string_view name, std::string_view text) {
  if (text.find('\0') != text.npos) fail(name, "it is not text in UTF-8", "Save it as UTF-8 or as ASCII.");
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::string plain;
  for (std::size_t k = 0; k < text.size(); ++k) {
    if (!text.substr(k).starts_with("\r\n")) plain += text[k] == '\r' ? '\n' : text[k];
  }
  if (!plain.ends_with('\n')) plain += '\n';
  return plain;
}

/// The `"name"` or `<name>` in a line that is an `#include`; else nothing.
std::string_view included_by(std::string_view line) {
  const auto skip = [&](std::string_view word) {
    const bool found = line.starts_with(word);
    line.remove_prefix(std::min(line.find_first_not_of(" \t", found ? word.size() : 0), line.size()));
    return found;
  };
  if (!skip("") || !skip("#") || !skip("include") || !(line.starts_with('"') || line.starts_with('<')))
    return {};
  const std::size_t end = line.find(line.front() == '<' ? '>' : '"', 1);
  return end == line.npos ? std::string_view() : line.substr(0, end + 1);
}

Code finish(ForeignCode code, detail::Hasher hasher) {
  code.digest = hasher.add(code.is_bitcode).add(code.for_nvidia).add(code.for_amd).add(code.defines).finish();
  return detail::Inside::make<Code>(std::make_shared<const ForeignCode>(std::move(code)));
}

class SourceReader {
 public:
  explicit SourceReader(const SourceOptions& options)
      : options_(options),
        code_{.for_nvidia = options.dialect != Dialect::hip, .for_amd = options.dialect != Dialect::cuda} {}

  void add(std::string name, std::string_view text, const fs::path& path) {
    check_size(code_.files.empty() ? name : code_.files.front().name, bytes_ += text.size());
    if (code_.files.size() == most_files) {
      fail(code_.files.front().name, fmt::format("it includes more than the limit of {} files", most_files),
           "Put the functions that kernels call in a file of their own.");
    }
    std::string plain = plain_text(name, text);
    if (!path.empty()) numbers_[identity_of(path)] = code_.files.size();
    code_.files.push_back({std::move(name), std::move(plain)});
    paths_.push_back(path);
  }

  Code read_includes() && {
    for (const std::string& define : options_.defines) add_define(define);
    detail::Hasher hasher;
    for (std::size_t file = 0; file < code_.files.size(); ++file) {
      const std::string text = std::move(code_.files[file].text);
      std::string renamed;
      for (std::string_view rest = text; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n') + 1), spelling = included_by(line);
        rest.remove_prefix(line.size());
        const std::optional<std::size_t> found = spelling.empty() ? std::nullopt : find(spelling, file);
        renamed += !found ? std::string(line)
                          : fmt::format("#include \"{}\"{}", ForeignCode::header_name(*found),
                                        std::string_view(spelling.end(), line.end()));
      }
      hasher.add(renamed);
      code_.files[file].text = std::move(renamed);
    }
    return finish(std::move(code_), hasher);
  }

 private:
  static fs::path identity_of(const fs::path& path) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    return error ? path : real;
  }

  /// What is not found here is left to the compiler: it may be a standard header, or under an `#if`.
  std::optional<std::size_t> find(std::string_view spelling, std::size_t includer) {
    std::vector<fs::path> folders = options_.include_folders;
    if (spelling.starts_with('"') && !paths_[includer].empty())
      folders.insert(folders.begin(), paths_[includer].parent_path());
    const fs::path name = spelling.substr(1, spelling.size() - 2);
    if (name.is_absolute()) folders = {{}};
    for (const fs::path& folder : folders) {
      const fs::path path = folder / name;
      if (std::error_code error; !fs::is_regular_file(path, error)) continue;
      if (const auto known = numbers_.find(identity_of(path)); known != numbers_.end()) return known->second;
      add(path.string(), read(path), path);
      return code_.files.size() - 1;
    }
    return std::nullopt;
  }

  void add_define(std::string_view define) {
    const std::string_view name = define.substr(0, define.find('='));
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    if (name.empty() || !std::ranges::all_of(name, is_plain) ||
        std::ranges::any_of(define, [](unsigned char c) { return c < ' ' && c != '\t'; })) {
      fail(code_.files.front().name, fmt::format("\"{}\" is no define", define),
           "Write NAME or NAME=value, on one line.");
    }
    // The empty line is for a value that ends in a backslash.
    code_.defines +=
        fmt::format("#define {} {}\n\n", name, name == define ? "1" : define.substr(name.size() + 1));
  }

  const SourceOptions& options_;
  ForeignCode code_;
  /// Of each file; empty for text that came as a string.
  std::vector<fs::path> paths_;
  std::map<fs::path, std::size_t> numbers_;
  std::size_t bytes_ = 0;
};

Code read_bitcode(const std::string& name, std::string_view bytes) {
  check_size(name, bytes.size());
  const bool is_binary = bytes.starts_with("BC") || bytes.find('\0') != bytes.npos;
  const std::string contents = is_binary ? std::string(bytes) : plain_text(name, bytes);
  return finish(detail::jit::read_llvm(name, contents), detail::Hasher().add(contents));
}

}  // namespace

Code source(std::string_view text, const SourceOptions& options, detail::Location where) {
  SourceReader reader(options);
  reader.add(name_for("source", where), text, {});
  return std::move(reader).read_includes();
}

Code source_file(const fs::path& path, const SourceOptions& options) {
  SourceReader reader(options);
  reader.add(path.string(), read(path), path);
  return std::move(reader).read_includes();
}

Code bitcode(std::span<const std::byte> bytes, detail::Location where) {
  return read_bitcode(name_for("bitcode", where), detail::as_text(bytes));
}

Code bitcode_file(const fs::path& path) { return read_bitcode(path.string(), read(path)); }

}  // namespace sublet::foreign
