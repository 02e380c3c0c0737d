#include "jit/codegen/ptx_fragment.hpp"

#include <fmt/format.h>

#include <charconv>
#include <set>
#include <sublet/error.hpp>

#include "jit/codegen/foreign.hpp"

namespace sublet::detail::jit {
namespace {

using Tokens = std::vector<std::string_view>;

bool is_in_word(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_' || c == '$' || c == '%' || c == '.';
}
bool is_name(std::string_view token) {
  const auto first = static_cast<unsigned char>(token.front());
  return std::isalpha(first) != 0 || first == '_' || first == '$';
}

/// Words such as `ld.global.f32`, and each other character alone, blanks included. Comments are dropped.
Tokens tokenize(std::string_view text) {
  Tokens tokens;
  while (!text.empty()) {
    const bool to_line_end = text.starts_with("//"), is_comment = to_line_end || text.starts_with("/*");
    auto length = static_cast<std::size_t>(std::ranges::find_if_not(text, is_in_word) - text.begin());
    if (is_comment) length = to_line_end ? text.find('\n') : std::min(text.find("*/", 2), text.size()) + 2;
    length = std::clamp<std::size_t>(length, 1, text.size());
    tokens.push_back(is_comment ? " " : text.substr(0, length));
    text.remove_prefix(length);
  }
  return tokens;
}

/// A variable, a function or a function's prototype.
struct Declaration {
  std::string_view name;
  Tokens tokens;

  bool has(std::string_view token) const { return std::ranges::find(tokens, token) != tokens.end(); }
  bool is_function() const { return has(".func") || has(".entry"); }
};

std::vector<Declaration> split(std::string_view ptx) {
  const std::size_t head = ptx.find('\n', ptx.find(".address_size"));
  std::vector<Declaration> all(1);
  int depth = 0;
  for (const std::string_view token : tokenize(ptx.substr(std::min(head, ptx.size())))) {
    Declaration& last = all.back();
    last.tokens.push_back(token);
    depth += token == "{" || token == "(" ? 1 : token == "}" || token == ")" ? -1 : 0;
    if (depth != 0) continue;
    if (last.name.empty() && is_name(token)) last.name = token;
    if (token == ";" || (token == "}" && last.is_function())) all.emplace_back();
  }
  return all;
}

/// The entry, and what it needs. A header's kernels and their variables are left behind.
std::set<std::string_view> find_needed(std::span<const Declaration> all) {
  std::set<std::string_view> declared, needed{source_entry};
  for (const Declaration& each : all) declared.insert(each.name);
  for (Tokens work{source_entry}; !work.empty();) {
    const std::string_view name = work.back();
    work.pop_back();
    for (const Declaration& each : all) {
      if (each.name != name) continue;
      for (const std::string_view token : each.tokens) {
        if (declared.contains(token) && needed.insert(token).second) work.push_back(token);
      }
    }
  }
  return needed;
}

/// Whether it reaches other threads or memory that they share, or tells which thread this is.
bool is_impure(std::string_view token) {
  static constexpr std::string_view starts[] = {
      "atom.",       "red.",         "bar.",      "barrier.", "shfl.",   "vote.",   "match.",  "redux.",
      "activemask.", "elect.",       "tex.",      "tld4.",    "suld.",   "sust.",   "cp.",     "mma.",
      "wmma.",       "wgmma.",       "%tid",      "%ntid",    "%ctaid",  "%nctaid", "%laneid", "%warpid",
      "%smid",       "%globaltimer", "%lanemask", "%clock",   "%cluster"};
  const bool stores = token.starts_with("st.") && token.find(".global") != token.npos;
  return stores || token == "exit" || token.find(".shared") != token.npos ||
         std::ranges::any_of(starts, [&](std::string_view start) { return token.starts_with(start); });
}

std::pair<int, int> version_of(std::string_view ptx) {
  constexpr std::string_view directive = ".version ";
  std::pair version{0, 0};
  const char *first = ptx.data() + ptx.find(directive) + directive.size(), *end = ptx.data() + ptx.size();
  std::from_chars(std::from_chars(first, end, version.first).ptr + 1, end, version.second);
  return version;
}

}  // namespace

PtxFragment cut_fragment(const ForeignFunction& function, std::string_view ptx, std::string_view prefix) {
  std::vector<Declaration> all = split(ptx);
  const std::set<std::string_view> needed = find_needed(all);
  std::erase_if(all, [&](const Declaration& each) { return !needed.contains(each.name); });
  for (const Declaration& each : all) {
    if (const auto found = std::ranges::find_if(each.tokens, is_impure); found != each.tokens.end())
      refuse_impure(function, fmt::format("`{}`", *found));
  }

  PtxFragment fragment;
  for (const Declaration& each : all) {
    if (each.has(".extern")) refuse_undefined(function, each.name == "vprintf" ? "printf" : each.name);
    if (!each.is_function() && !each.has("=")) refuse_variable(function, each.name);
    const bool is_entry = each.name == source_entry;
    std::string& text = is_entry ? fragment.block : fragment.declarations;
    const auto first = is_entry ? std::ranges::find(each.tokens, "{") : each.tokens.begin();
    for (const std::string_view token : std::span(first, each.tokens.end())) {
      if (is_entry && token == "ret") {
        text += fmt::format("bra {}end", prefix);
      } else if (token != ".visible" && token != ".weak") {
        // The kernel around the block has labels and a stack of the same names.
        if (needed.contains(token) || token.starts_with("$L") || token.starts_with("__local_depot"))
          text.append(prefix) += '_';
        text += token;
      }
    }
  }
  if (fragment.block.empty()) {
    throw CompileError(heading("CompileError", function) +
                       "its call is missing from what NVRTC made\nLook for a macro or a brace left open.");
  }
  fragment.block += fmt::format("\n{}end:\n", prefix);
  return fragment;
}

void raise_version(std::string& ptx, std::string_view other) {
  const std::pair wanted{version_of(other).first, 0};
  if (version_of(ptx) >= wanted) return;
  const std::size_t line = ptx.find(".version ");
  ptx.replace(line, ptx.find('\n', line) - line, fmt::format(".version {}.0", wanted.first));
}

}  // namespace sublet::detail::jit
