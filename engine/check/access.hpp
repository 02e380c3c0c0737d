// What a `load`, a `store` and an `atomic` do to memory, for the interpreter and the simulator.
#pragma once

#include <string>
#include <sublet/detail/function_ref.hpp>

#include "ir/ir.hpp"

namespace sublet::detail {

/// A NaN in every floating type, so that reading what nothing has written shows.
inline constexpr std::byte poison{0xff};

enum class Touch : std::uint8_t { read, write, atomic };

/// "reads", and so on.
std::string_view verb_of(Touch touch);

/// Whether the two race, unless something orders them.
constexpr bool conflict(Touch a, Touch b) { return a != b || a == Touch::write; }

struct MemoryAccess {
  MemoryAccess(const ir::Function& function, const ir::Op& access);
  /// Of some bytes that a matrix unit or a copy reaches.
  MemoryAccess(const ir::Op& by, Touch how, std::size_t bytes)
      : op(by), touch(how), type(Type::none), size(bytes) {}

  /// Whether the element at `offset` lies within so many bytes.
  bool fits(Bits offset, std::size_t bytes) const { return offset < bytes >> std::countr_zero(size); }
  /// "a load of float number 7"
  std::string describe(Bits offset) const;
  /// Gives what was there before, or 0 for a store.
  Bits perform(std::byte* address, Bits value, Bits expected) const;

  const ir::Op& op;
  Touch touch;
  Type type;
  std::size_t size;
};

/// For each of `count` memories, the size of its narrowest access; or 0 if nothing changes it, so that
/// nothing can race on it. `number_of` tells which memory a `buffer` or an `allocate` is.
std::vector<std::size_t> cell_sizes(const ir::Function& function, std::size_t count,
                                    FunctionRef<std::size_t(ir::Value)> number_of);

}  // namespace sublet::detail
