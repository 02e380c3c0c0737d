#include "ir/foreign.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sublet::detail {
namespace {

std::string type_name(const ForeignType& value) {
  return value.type == Type::none ? fmt::format("struct of {} bytes", value.size)
                                  : std::string(name_of(value.type));
}

}  // namespace

std::size_t argument_words(const ForeignFunction& function) {
  std::size_t words = 0;
  for (const ForeignType& parameter : function.parameters) words += words_of(parameter);
  return words;
}

Type word_type(const ForeignType& value) {
  if (value.type != Type::none) return value.type;
  return static_cast<Type>(static_cast<int>(Type::i8) + std::countr_zero(value.word));
}

void add_to(Hasher& hasher, const ForeignFunctions& functions) {
  for (const auto& function : functions) hasher.add(function->digest);
}

std::string signature_of(const ForeignFunction& function) {
  std::vector<std::string> parameters;
  for (const ForeignType& parameter : function.parameters) parameters.push_back(type_name(parameter));
  return fmt::format("{}({}) -> {}", function.name, fmt::join(parameters, ", "), type_name(function.result));
}

std::string heading(std::string_view error, const ForeignFunction& function) {
  return fmt::format("{} in foreign function \"{}\": ", error, function.name);
}

void ir::move_calls(std::span<Op> ops, const ForeignFunctions& from, ForeignFunctions& to) {
  for (Op& op : ops) {
    if (op.code != Opcode::foreign) continue;
    const auto [function, word] = ForeignCall::of(op);
    const auto place = static_cast<std::uint32_t>(std::ranges::find(to, from.at(function)) - to.begin());
    if (place == to.size()) to.push_back(from[function]);
    op.immediate = ForeignCall{place, word}.immediate();
  }
}

Bits ir::call_on_host(const ForeignFunctions& functions, const Op& call, FunctionRef<Bits(Value)> operand) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only the words that are written are read
  std::array<Bits, most_foreign_words> arguments, result;
  std::ranges::transform(call.operands, arguments.begin(), operand);
  const auto [function, word] = ForeignCall::of(call);
  functions.at(function)->host(arguments.data(), result.data());
  return wrap(call.type, result[word]);
}

}  // namespace sublet::detail
