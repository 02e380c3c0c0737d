// The untyped calls behind foreign.hpp.
#pragma once

#include <array>
#include <cstring>
#include <functional>
#include <memory>
#include <sublet/detail/trace.hpp>
#include <tuple>

namespace sublet::detail {

struct ForeignCode;
struct ForeignFunction;

template <class P>
concept PassedByValue = Storable<std::remove_cvref_t<P>> &&
                        (!std::is_reference_v<P> || std::same_as<P, const std::remove_cvref_t<P>&>);

/// A parameter or a result. It travels as words of `word` bytes, of which a scalar has one.
struct ForeignType {
  /// `none` for a struct.
  Type type = Type::none;
  std::size_t size = 0, word = 0;
};
template <class T>
inline constexpr ForeignType foreign_type{type_of<T>(), sizeof(T), alignof(T) < 8 ? alignof(T) : 8};

/// Takes the words of all arguments, and fills those of the result. Each is in the low bytes of its element.
using HostFunction = std::function<void(const std::uint64_t* arguments, std::uint64_t* result)>;

template <class T>
T take_words(const std::uint64_t*& words) {
  std::array<std::byte, sizeof(T)> bytes{};
  for (std::size_t at = 0; at < sizeof(T); at += foreign_type<T>.word)
    std::memcpy(bytes.data() + at, words++, foreign_type<T>.word);
  return std::bit_cast<T>(bytes);
}

template <class Result, class... Parameters, class Host>
HostFunction on_words(Host host) {
  if constexpr (std::is_constructible_v<bool, Host> && requires { host = nullptr; }) {
    if (!host) return nullptr;
  }
  return [host = std::move(host)](const std::uint64_t* arguments, std::uint64_t* words) {
    // Braces fix the order of evaluation.
    const Result result = std::apply(host, std::tuple<Parameters...>{take_words<Parameters>(arguments)...});
    for (std::size_t at = 0; at < sizeof(Result); at += foreign_type<Result>.word) {
      *words = 0;
      std::memcpy(words++, &reinterpret_cast<const std::byte&>(result) + at, foreign_type<Result>.word);
    }
  };
}

SUBLET_API std::shared_ptr<const ForeignFunction> declare_foreign(
    std::string_view name, std::span<const std::shared_ptr<const ForeignCode>> codes, ForeignType result,
    std::span<const ForeignType> parameters, HostFunction host);

namespace trace {
SUBLET_API Handle call(const std::shared_ptr<const ForeignFunction>& function, Handles arguments,
                       Location where);
}

}  // namespace sublet::detail
