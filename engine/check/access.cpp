#include "engine/check/access.hpp"

#include <fmt/format.h>

#include <cstring>

#include "engine/check/tally.hpp"

namespace sublet::detail {
namespace {

template <class Word>
Bits read_word(const std::byte* address) {
  Word word = 0;
  std::memcpy(&word, address, sizeof word);
  return word;
}

Bits read(Type type, const std::byte* address) {
  switch (size_of(type)) {
    case 8: return read_word<std::uint64_t>(address);
    case 4: return wrap(type, read_word<std::uint32_t>(address));
    case 2: return wrap(type, read_word<std::uint16_t>(address));
    default:
      return type == Type::boolean ? *address != std::byte{0} : wrap(type, read_word<std::uint8_t>(address));
  }
}

void write(Type type, std::byte* address, Bits bits) {
  static_assert(std::endian::native == std::endian::little);
  std::memcpy(address, &bits, size_of(type));
}

Bits updated(AtomicOp operation, Type type, Bits old, Bits value, Bits expected) {
  switch (operation) {
    case AtomicOp::add: return combine(Operation::add, type, old, value);
    case AtomicOp::min: return combine(Operation::min, type, old, value);
    case AtomicOp::max: return combine(Operation::max, type, old, value);
    case AtomicOp::bit_and: return old & value;
    case AtomicOp::bit_or: return old | value;
    case AtomicOp::bit_xor: return old ^ value;
    case AtomicOp::exchange: break;
    case AtomicOp::compare_exchange: return old == expected ? value : old;
  }
  return value;
}

Touch touch_of(const ir::Op& access) {
  if (access.code == Opcode::load) return Touch::read;
  const bool is_plain = access.code == Opcode::store && access.as<ir::Coherence>() == ir::Coherence::plain;
  return is_plain ? Touch::write : Touch::atomic;
}

}  // namespace

std::string_view verb_of(Touch touch) {
  constexpr std::string_view verbs[] = {"reads", "writes", "atomically updates"};
  return verbs[static_cast<std::size_t>(touch)];
}

MemoryAccess::MemoryAccess(const ir::Function& function, const ir::Op& access)
    : op(access), touch(touch_of(op)), type(ir::accessed_type(function, op)), size(size_of(type)) {}

std::string MemoryAccess::describe(Bits offset) const {
  return fmt::format("{} {} of {} number {}", op.code == Opcode::atomic ? "an" : "a", ir::name_of(op.code),
                     name_of(type), static_cast<std::int64_t>(offset));
}

Bits MemoryAccess::perform(std::byte* address, Bits value, Bits expected) const {
  if (op.code == Opcode::store) {
    write(type, address, value);
    return 0;
  }
  const Bits old = read(type, address);
  if (touch == Touch::atomic) write(type, address, updated(op.as<AtomicOp>(), type, old, value, expected));
  return old;
}

std::vector<std::size_t> cell_sizes(const ir::Function& function, std::size_t count,
                                    FunctionRef<std::size_t(ir::Value)> number_of) {
  std::vector<std::size_t> narrowest(count, sizeof(Bits)), sizes(count);
  ir::walk(function, function.body, [&](ir::Value, const ir::Op& op) {
    if (!ir::is_memory_access(op.code)) return;
    const std::size_t memory = number_of(op.memory());
    narrowest.at(memory) = std::min(
        narrowest.at(memory), op.code == Opcode::address_of ? op.immediate : MemoryAccess(function, op).size);
    if (sizes[memory] != 0 || ir::writes_memory(op.code)) sizes[memory] = narrowest[memory];
  });
  return sizes;
}

}  // namespace sublet::detail
