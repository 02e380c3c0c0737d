// Declares foreign functions, and records calls of them.
#include "ir/foreign.hpp"

#include <fmt/format.h>

#include <sublet/error.hpp>

#include "trace/tracer.hpp"

namespace sublet::detail {
namespace {

/// The name is written into a call, so it may hold nothing that could end one.
bool is_name(std::string_view name) {
  constexpr std::size_t longest = 4096;
  const auto is_plain = [](unsigned char c) { return c > 127 || std::isalnum(c) != 0 || c == '_'; };
  int depth = 0;
  for (const char c : name) {
    depth += c == '<' ? 1 : c == '>' ? -1 : 0;
    const std::string_view marks = depth > 0 ? "<>:, -" : ">:.$";
    if (depth < 0 || (!is_plain(static_cast<unsigned char>(c)) && marks.find(c) == marks.npos)) return false;
  }
  return depth == 0 && !name.empty() && name.size() <= longest && std::isdigit(name.front() & 127) == 0;
}

}  // namespace

std::shared_ptr<const ForeignFunction> declare_foreign(
    std::string_view name, std::span<const std::shared_ptr<const ForeignCode>> codes, ForeignType result,
    std::span<const ForeignType> parameters, HostFunction host) {
  ForeignFunction function{.name = std::string(name),
                           .result = result,
                           .parameters = {parameters.begin(), parameters.end()},
                           .codes = {codes.begin(), codes.end()},
                           .host = std::move(host)};
  const auto fail = [&](std::string_view message) {
    throw BuildError(heading("BuildError", function).append(message));
  };
  if (!is_name(name))
    fail("that is no function's name\nGive the name alone, such as \"drag\" or \"physics::drag<float>\".");
  if (const std::size_t words = std::max(argument_words(function), words_of(result));
      words > most_foreign_words) {
    fail(
        fmt::format("its arguments or its result take {} words, over the limit of {}\nPass only the members "
                    "that it needs.",
                    words, most_foreign_words));
  }

  Hasher hasher;
  hasher.add(name).add(parameters.size()).add(result.type).add(result.size).add(result.word);
  for (const ForeignType& parameter : parameters)
    hasher.add(parameter.type).add(parameter.size).add(parameter.word);
  for (const auto& code : codes) {
    if (!code) fail("its Code has been moved from\nPass a copy instead.");
    hasher.add(code->digest);
  }
  function.digest = hasher.finish();
  return std::make_shared<const ForeignFunction>(std::move(function));
}

Handle trace::call(const std::shared_ptr<const ForeignFunction>& function, Handles arguments,
                   Location where) {
  Tracer& t = Tracer::current();
  ir::Op op{Opcode::foreign, Type::none, {}, 0, t.site(where)};
  if (!function) t.fail("a foreign::Function is called after it was moved from", "Keep a copy of it.");
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const ForeignType& parameter = function->parameters[k];
    for (std::size_t at = 0; at < parameter.size; at += parameter.word) {
      op.operands.push_back(
          t.use(parameter.type != Type::none
                    ? arguments[k]
                    : scalar_from(member(arguments[k], at, {parameter.word, parameter.word}, where),
                                  word_type(parameter))));
    }
  }

  op.type = word_type(function->result);
  std::vector<Handle> words;
  for (ir::ForeignCall call{t.number_of(function)}; call.word < words_of(function->result); ++call.word) {
    op.immediate = call.immediate();
    words.push_back(t.handle(t.b.emit(op)));
  }
  if (function->result.type != Type::none) return words.front();
  for (Handle& word : words) word = bytes_of(word);
  return join(words);
}

}  // namespace sublet::detail
