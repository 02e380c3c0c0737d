// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), in integer operations that every back end shares.
#include <sublet/random.hpp>

#include "trace/tracer.hpp"

namespace sublet::detail {

Handle philox(Handle seed, Handle counter, Handle stream, std::size_t half) {
  using ir::Imm;
  using ir::Value;
  Tracer& t = Tracer::current();
  ir::Builder& b = t.b;
  const auto low = [&](Handle wide) { return b.convert(Type::u32, t.use(wide)); };
  const auto high = [&](Handle wide) { return b.convert(Type::u32, b.shr(t.use(wide), Imm{32})); };
  const auto mix = [&](Value word, Imm multiplier, Value other, Value key) {
    return b.apply(Opcode::bit_xor,
                   b.apply(Opcode::bit_xor, b.apply(Opcode::mul_high, word, multiplier), other), key);
  };

  constexpr Imm first{0xD2511F53}, second{0xCD9E8D57};
  std::array key{low(seed), high(seed)};
  std::array words{low(counter), high(counter), low(stream), high(stream)};
  for (int round = 0; round < 10; ++round) {
    words = {mix(words[2], second, words[1], key[0]), b.mul(words[2], second),
             mix(words[0], first, words[3], key[1]), b.mul(words[0], first)};
    key = {b.add(key[0], Imm{0x9E3779B9}), b.add(key[1], Imm{0xBB67AE85})};
  }
  const Value upper = b.shl(b.convert(Type::u64, words[2 * half + 1]), Imm{32});
  return t.handle(b.either(b.convert(Type::u64, words[2 * half]), upper));
}

}  // namespace sublet::detail
