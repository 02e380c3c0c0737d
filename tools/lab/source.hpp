// The text of an experiment. It is only skimmed, to find the functions that take `In` or `Mut`: where that
// fails, a fill is evaluated needlessly or a parameter goes by its buffer's name.
#pragma once

#include <filesystem>
#include <set>

#include "lab/findings.hpp"

namespace sublet::tools {

class Source {
 public:
  Source() = default;
  Source(std::filesystem::path file, std::string text);
  /// A file that cannot be read is empty.
  static Source read(const std::filesystem::path& file);

  const std::string& text() const { return text_; }
  /// Whether a compiler's name for a file stands for this one.
  bool is(const std::filesystem::path& file) const { return file.filename() == file_.filename(); }
  /// Empty if there is no such line.
  std::string line(std::size_t number) const;
  /// The lines for each "file.cpp:N" in a message.
  std::vector<SourceLine> named_in(std::string_view message) const;

  /// Whether the edits since an earlier version are sure to concern kernels alone. A save with no edit may
  /// stand for that of another file.
  bool differs_only_in_kernels(const Source& earlier) const;
  /// What a kernel's lambda calls its parameters. `line` is any of its lines, or 0.
  std::vector<std::string> parameters_of(std::string_view kernel, std::size_t line) const;

 private:
  /// Where the brackets of its parameters and of its body are.
  struct Function {
    std::size_t open = 0, close = 0, begin = 0, end = 0;
  };

  void find_functions();
  std::string without_kernels() const;
  std::vector<std::string> parameters_of(const Function& function) const;

  std::filesystem::path file_;
  std::string text_;
  /// The text, with blanks in place of comments and literals.
  std::string code_;
  std::vector<std::size_t> line_starts_;
  std::vector<Function> functions_;
};

/// What the user calls a kernel's parameters, and the buffers that were given for them. Any may be missing.
struct Names {
  std::vector<std::string> parameters{}, buffers{};

  /// The text with these in place of arg0, arg1 and so on.
  std::string apply(std::string_view text) const;
};

}  // namespace sublet::tools
