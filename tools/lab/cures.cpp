#include "lab/cures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <sublet/detail/cure.hpp>
#include <sublet/detail/interface.hpp>

#include "text.hpp"

namespace sublet::tools {
namespace {

#define SUBLET_NAME(name, arity) #name,
constexpr std::string_view functions[] = {
    "min",      "max",     "fmin",      "fmax",  "clamp",
    "abs",      "fabs",    "lerp",      "isnan", "isinf",
    "isfinite", "signbit", "nearbyint", "rsqrt", SUBLET_MATH_FUNCTIONS(SUBLET_NAME)};
#undef SUBLET_NAME

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return has(text, part); });
}

/// Removes the first line from `text`, and returns it.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

constexpr std::string_view error_mark = "error: ";

/// The first error: what it says, the line of C++ that it quotes, and all that comes before the next error.
struct FirstError {
  std::string_view words, source, context;
};

std::optional<FirstError> first_error(std::string_view messages) {
  const std::size_t at = messages.find(error_mark);
  if (at == std::string_view::npos) return std::nullopt;
  std::string_view rest = messages.substr(at + error_mark.size());
  const std::string_view words = take_line(rest), source = take_line(rest);
  return FirstError{words, source, messages.substr(0, messages.find(error_mark, at + 1))};
}

bool is_refused_conversion(const FirstError& error) {
  return has_any(error.words, {"cannot convert", "no viable conversion", "from incompatible type",
                               "invalid cast", "invalid ‘static_cast’", "invalid 'static_cast'"});
}

/// Whether the words name one of C++'s own numbers, in either kind of quotes.
bool names_host_number(std::string_view words) {
  const auto is_named = [&](std::string_view type) {
    return has_any(words, {fmt::format("'{}'", type), fmt::format("‘{}’", type),
                           fmt::format("'const {}'", type), fmt::format("‘const {}’", type)});
  };
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"float", "double", "int", "long", "long int", "unsigned int",
                                              "unsigned long", "long unsigned int"},
      is_named);
}

std::optional<std::string> cure_for_call(const FirstError& error) {
  const bool has_no_match = has(error.words, "no matching function");
  for (const std::string_view name : functions) {
    const std::string qualified = fmt::format("std::{}", name), single = fmt::format("{}f", name);
    const auto is_called = [&](const std::string& spelling) { return has(error.source, spelling + "("); };
    const auto is_blamed = [&](std::string_view word) {
      return has_no_match && has_any(error.words, {fmt::format("'{}'", word), fmt::format("'{}(", word),
                                                   fmt::format("‘{}(", word)});
    };
    // Templates such as std::max take two values of one type, and fail inside.
    const bool fails_inside = has_any(error.context, {qualified + "(const _Tp&", qualified + "<sublet::"}) &&
                              has(error.words, "deleted");
    std::string spelling;
    if (fails_inside || (is_called(qualified) && is_blamed(name))) spelling = qualified;
    if (is_called(single) && (is_blamed(single) || is_refused_conversion(error))) spelling = single;
    if (spelling.empty()) continue;
    return fmt::format(
        "{} takes only C++ numbers. For a value of the kernel write {}(...), which is Sublet's.", spelling,
        name);
  }
  return std::nullopt;
}

std::optional<std::string> cure_in(std::string_view messages) {
  const std::optional<FirstError> error = first_error(messages);
  if (!error) return std::nullopt;
  for (const char* cure :
       {SUBLET_CURE_BRANCH, SUBLET_CURE_HOST_NUMBER, SUBLET_CURE_FIXED, SUBLET_CURE_VIEW}) {
    if (has(error->words, cure)) return fmt::format("{}.", cure);
  }
  if (has(error->context, "comma expression in array subscript") && has(error->context, "View<")) {
    return SUBLET_CURE_VIEW ".";
  }
  const auto names_value = [](std::string_view text) {
    return has_any(text,
                   {"Val<", "Var<", "Element<", "Const<", "sublet::Index", "sublet::detail::Combined<"});
  };
  if (!names_value(error->context)) return std::nullopt;
  if (auto cure = cure_for_call(*error)) return cure;
  if (is_refused_conversion(*error) && names_value(error->words) && names_host_number(error->words)) {
    return SUBLET_CURE_HOST_NUMBER ". To change a value's type, write cast<float>(x).";
  }
  return std::nullopt;
}

}  // namespace

std::string digest_of_errors(std::string_view messages) {
  const auto next_line = [](std::string_view text) { return unstyled(take_line(text)); };
  std::string_view rest = messages;
  while (!rest.empty() && !has(next_line(rest), error_mark)) take_line(rest);
  const std::size_t begin = messages.size() - rest.size();
  take_line(rest);
  // The line that it quotes, and the one that points into it.
  for (int k = 0; k < 2 && has(next_line(rest), " | "); ++k) take_line(rest);
  const std::size_t end = messages.size() - rest.size();

  // What comes before an error tells where it is, unless that is a warning.
  const std::size_t start = has(unstyled(messages.substr(0, begin)), "warning: ") ? begin : 0;
  if (const std::optional<std::string> cure = cure_in(unstyled(messages)))
    return fmt::format("{}{} {}\n", messages.substr(start, end - start), styled(Style::good, "Cure:"), *cure);
  constexpr std::ptrdiff_t screenful = 25;
  if (std::ranges::count(rest, '\n') < screenful) return std::string(messages);
  return fmt::format("{}\n{}\n{}", messages, styled(Style::strong, "The first error, again:"),
                     messages.substr(begin, end - begin));
}

}  // namespace sublet::tools
