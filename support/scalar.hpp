// Scalar types. A value of any type is held as 64 bits: integers sign- or zero-extended, bool as 0 or 1,
// floating values as they are stored.
#pragma once

#include <cstdint>
#include <string_view>
#include <sublet/detail/type.hpp>

namespace sublet::detail {

using Bits = std::uint64_t;

constexpr bool is_signed(Type type) { return type >= Type::i8 && type <= Type::i64; }
constexpr bool is_integer(Type type) { return type >= Type::i8 && type <= Type::u64; }
constexpr bool is_floating(Type type) { return type >= Type::f16; }
constexpr bool is_half(Type type) { return type == Type::f16 || type == Type::bf16; }

/// In bytes. A bool is stored as one byte.
constexpr unsigned size_of(Type type) {
  constexpr unsigned sizes[] = {0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  return sizes[static_cast<std::size_t>(type)];
}
constexpr unsigned width_of(Type type) { return type == Type::boolean ? 1 : 8 * size_of(type); }

constexpr std::string_view name_of(Type type) {
  constexpr std::string_view names[] = {"void",   "bool",   "int8",   "int16", "int32",    "int64", "uint8",
                                        "uint16", "uint32", "uint64", "half",  "bfloat16", "float", "double"};
  return names[static_cast<std::size_t>(type)];
}

/// Cuts `bits` to the type's width, and extends them again.
constexpr Bits wrap(Type type, Bits bits) {
  const unsigned spare = (64 - width_of(type)) % 64;
  if (is_signed(type)) return static_cast<Bits>(static_cast<std::int64_t>(bits << spare) >> spare);
  return bits << spare >> spare;
}

}  // namespace sublet::detail
