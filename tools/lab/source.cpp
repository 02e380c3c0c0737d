#include "lab/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <system_error>

#include "files.hpp"

namespace sublet::tools {
namespace {

constexpr std::size_t nowhere = std::string::npos;

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool starts_word(std::string_view text, std::size_t at) { return at == 0 || !is_word(text[at - 1]); }

/// One past the end of the comment or literal that starts here, or `at` if none does.
std::size_t skip_text(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with("//")) return std::min(text.find('\n', at), text.size());
  if (rest.starts_with("/*")) return std::min(text.find("*/", at + 2), text.size() - 2) + 2;
  if (rest[0] != '"' && (rest[0] != '\'' || !starts_word(text, at))) return at;
  std::size_t end = at + 1;
  while (end < text.size() && text[end] != rest[0] && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

std::size_t closing(std::string_view code, std::size_t open) {
  const char opener = code[open], closer = opener == '(' ? ')' : '}';
  for (std::size_t at = open, depth = 0; at < code.size(); ++at) {
    if (code[at] == opener) ++depth;
    if (code[at] == closer && --depth == 0) return at;
  }
  return nowhere;
}

}  // namespace

Source::Source(fs::path file, std::string text) : file_(std::move(file)), text_(std::move(text)) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text_.starts_with(byte_order_mark)) text_.erase(0, byte_order_mark.size());
  line_starts_ = {0};
  for (std::size_t at = 0; at < text_.size(); ++at) {
    // To a compiler, a carriage return ends a line by itself too.
    if (text_[at] == '\r' && text_[at + 1] != '\n') text_[at] = '\n';
    if (text_[at] == '\n') line_starts_.push_back(at + 1);
  }
  code_ = text_;
  for (std::size_t at = 0; at < text_.size();) {
    const std::size_t end = skip_text(text_, at);
    code_.replace(at, end - at, end - at, ' ');
    at = std::max(end, at + 1);
  }
  find_functions();
}

Source Source::read(const fs::path& file) {
  try {
    return {file, read_file(file)};
  } catch (const std::system_error&) {
    return {file, {}};
  }
}

void Source::find_functions() {
  const std::string_view code = code_;
  std::vector<std::size_t> brackets;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at] == '(' || code[at] == '{') brackets.push_back(at);
    if ((code[at] == ')' || code[at] == '}') && !brackets.empty()) brackets.pop_back();
    const bool is_view = code.substr(at).starts_with("In<") || code.substr(at).starts_with("Mut<");
    if (!is_view || !starts_word(code, at) || brackets.empty() || code[brackets.back()] != '(') continue;

    const std::size_t open = brackets.back(), close = closing(code, open);
    const std::size_t begin = close == nowhere ? nowhere : code.find_first_of("{;,)", close + 1);
    const std::size_t end = begin == nowhere || code[begin] != '{' ? nowhere : closing(code, begin);
    if (end == nowhere) continue;
    functions_.push_back({open, close, begin, end});
    brackets.pop_back();
    at = end;
  }
}

std::string Source::line(std::size_t number) const {
  if (number == 0 || number > line_starts_.size()) return {};
  const std::size_t start = line_starts_[number - 1];
  return text_.substr(start, text_.find_first_of("\r\n", start) - start);
}

std::vector<SourceLine> Source::named_in(std::string_view message) const {
  const std::string prefix = file_.filename().string() + ":";
  std::set<std::uint32_t> numbers;
  for (std::size_t at = message.find(prefix); at != nowhere; at = message.find(prefix, at + 1)) {
    std::uint32_t number = 0;
    std::from_chars(message.data() + at + prefix.size(), message.data() + message.size(), number);
    if (starts_word(message, at) && number != 0 && number <= line_starts_.size()) numbers.insert(number);
  }
  std::vector<SourceLine> lines;
  for (const std::uint32_t number : numbers) lines.push_back({{file_, number}, line(number)});
  return lines;
}

std::string Source::without_kernels() const {
  std::string rest;
  std::size_t from = 0;
  for (const Function& function : functions_) {
    rest.append(text_, from, function.begin - from);
    from = function.end;
  }
  return rest.append(text_, from);
}

bool Source::differs_only_in_kernels(const Source& earlier) const {
  const bool has_own_headers = text_.find("include \"") != nowhere || text_.find("include\"") != nowhere;
  return !has_own_headers && text_ != earlier.text_ && without_kernels() == earlier.without_kernels();
}

std::vector<std::string> Source::parameters_of(const Function& function) const {
  std::vector<std::string> names(1);
  int depth = 0;
  for (std::size_t at = function.open + 1; at < function.close; ++at) {
    const char c = code_[at];
    depth += c == '<' || c == '(' ? 1 : c == '>' || c == ')' ? -1 : 0;
    if (depth != 0) names.back().clear();
    if (depth == 0 && c == ',') names.emplace_back();
    if (depth != 0 || !is_word(c)) continue;
    if (starts_word(code_, at)) names.back().clear();
    names.back() += c;
  }
  for (std::string& name : names) {
    if (name == "Index" || name == "const") name.clear();
  }
  return names;
}

std::vector<std::string> Source::parameters_of(std::string_view kernel, std::size_t line) const {
  const std::string literal = fmt::format("\"{}\"", kernel);
  std::set<std::vector<std::string>> by_name, by_line;
  for (const Function& function : functions_) {
    const std::size_t statement = code_.rfind(';', function.open) + 1;
    const std::string_view before = std::string_view(text_).substr(statement, function.open - statement);
    const bool is_lambda = code_[code_.find_last_not_of(" \t\r\n", function.open - 1) % code_.size()] == ']';
    const bool is_named = before.find(literal) != nowhere;
    if (!is_lambda || (!is_named && before.find("Kernel") == nowhere)) continue;
    const auto line_of = [&](std::size_t at) {
      return static_cast<std::size_t>(std::ranges::upper_bound(line_starts_, at) - line_starts_.begin());
    };
    if (is_named) by_name.insert(parameters_of(function));
    if (line_of(function.open) <= line && line <= line_of(function.end))
      by_line.insert(parameters_of(function));
  }
  if (by_name.size() == 1) return *by_name.begin();
  return by_line.size() == 1 ? *by_line.begin() : std::vector<std::string>();
}

std::string Names::apply(std::string_view text) const {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    std::size_t position = 0, length = 0;
    if (rest.starts_with("arg") && starts_word(text, at)) {
      const auto [end, error] = std::from_chars(rest.data() + 3, rest.data() + rest.size(), position);
      if (error == std::errc()) length = static_cast<std::size_t>(end - rest.data());
      if (length < rest.size() && is_word(rest[length])) length = 0;
    }
    const std::string parameter = position < parameters.size() ? parameters[position] : "";
    const std::string buffer = position < buffers.size() ? buffers[position] : "";
    if (length == 0 || (parameter.empty() && buffer.empty())) {
      result += text[at];
      continue;
    }
    const bool has_both = !parameter.empty() && !buffer.empty() && parameter != buffer;
    if (has_both && result.ends_with("parameter \"") && rest.substr(length).starts_with('"')) {
      result += fmt::format("{}\" (buffer \"{}\")", parameter, buffer);
      ++length;
    } else {
      result += parameter.empty() ? buffer : parameter;
    }
    at += length - 1;
  }
  return result;
}

}  // namespace sublet::tools
