// How C++ types map to the types of the IR.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <sublet/detail/interface.hpp>
#include <sublet/half.hpp>
#include <type_traits>
#include <typeinfo>

namespace sublet::detail {

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= 8;
template <class T>
concept Floating =
    std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, half> || std::same_as<T, bfloat16>;
template <class T>
concept Arithmetic = Integer<T> || Floating<T>;
template <class T>
concept Scalar = Arithmetic<T> || std::same_as<T, bool>;
template <class T>
concept Storable =
    Scalar<T> || (std::is_class_v<T> && std::is_trivially_copyable_v<T> && std::is_standard_layout_v<T>);
template <class T>
concept PlainStruct = Storable<T> && !Scalar<T>;

struct StructLayout {
  std::size_t size, alignment;
};
template <class T>
constexpr StructLayout struct_layout() {
  return {sizeof(T), alignof(T)};
}

template <class T>
consteval Type type_of() {
  if constexpr (Integer<T>) {
    const Type narrowest = std::is_signed_v<T> ? Type::i8 : Type::u8;
    return static_cast<Type>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  }
  if constexpr (std::same_as<T, bool>) return Type::boolean;
  if constexpr (std::same_as<T, half>) return Type::f16;
  if constexpr (std::same_as<T, bfloat16>) return Type::bf16;
  if constexpr (std::same_as<T, float>) return Type::f32;
  if constexpr (std::same_as<T, double>) return Type::f64;
  return Type::none;
}

/// A scalar of any type. `bits` holds integers sign- or zero-extended, and floating values as stored.
struct Number {
  Type type = Type::none;
  std::uint64_t bits = 0;
};

template <Scalar T>
Number number(T value) {
  if constexpr (std::integral<T>) {
    return {type_of<T>(), static_cast<std::uint64_t>(value)};
  } else if constexpr (std::same_as<T, double>) {
    return {Type::f64, std::bit_cast<std::uint64_t>(value)};
  } else if constexpr (std::same_as<T, float>) {
    return {Type::f32, std::bit_cast<std::uint32_t>(value)};
  } else {
    return {type_of<T>(), value.bits};
  }
}

/// What a buffer holds: a scalar type, or a struct, whose `type` is `none`.
struct ElementType {
  Type type = Type::none;
  std::size_t size = 0;
  const std::type_info* structure = nullptr;
};

/// The type that the pointer which `thrower` throws points to.
SUBLET_API const std::type_info* pointee_thrown_by(void (*thrower)());

template <Storable T>
ElementType element_of() {
  if constexpr (Scalar<T>) {
    return {type_of<T>(), sizeof(T)};
  } else {
#ifdef __cpp_rtti
    return {Type::none, sizeof(T), &typeid(T)};
#else
    // -fno-rtti forbids typeid, but still describes what is thrown, with the very object that typeid gives.
    static const std::type_info* const structure = pointee_thrown_by([] { throw static_cast<T*>(nullptr); });
    return {Type::none, sizeof(T), structure};
#endif
  }
}

}  // namespace sublet::detail
