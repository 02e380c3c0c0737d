// Interval arithmetic, against trying the members of the operands: all of a short interval, and some of a
// long one. Intervals lie anywhere in their types, most often near 0 and the ends.
#include <fmt/format.h>

#include <bit>
#include <set>

#include "fuzz/dice.hpp"
#include "ir/schema.hpp"
#include "proofs/seeds.hpp"
#include "support/interval.hpp"

namespace proofs {
namespace {

using namespace sublet::detail;
using fuzz::Dice;

const std::vector<Type> types{Type::i8,  Type::u8,  Type::i32, Type::u32,
                              Type::i64, Type::i64, Type::i64, Type::u64};

Wide wrapped(Type type, Wide value) {
  if (type == Type::boolean) return value != 0;
  const Wide count = Wide{1} << width_of(type), low_bits = value & (count - 1);
  return is_signed(type) && low_bits >= count / 2 ? low_bits - count : low_bits;
}

/// Before it is wrapped into the type of the result.
Wide meaning(Operation code, Type type, Wide a, Wide b) {
  const auto width = static_cast<int>(width_of(type));
  const auto bits = [&](Wide value) { return static_cast<std::uint64_t>(value & ((Wide{1} << width) - 1)); };
  switch (code) {
    using enum Operation;
    case add: return a + b;
    case sub: return a - b;
    case mul: return Wide{bits(a) * bits(b)};
    case div: return b == 0 ? 0 : a / b;
    case rem: return b == 0 ? 0 : a % b;
    case min: return std::min(a, b);
    case max: return std::max(a, b);
    case bit_and: return a & b;
    case bit_or: return a | b;
    case bit_xor: return a ^ b;
    case shl: return bits(a) << (b & (width - 1));
    case shr: return a >> (b & (width - 1));
    case eq: return a == b;
    case ne: return a != b;
    case lt: return a < b;
    case le: return a <= b;
    case neg: return -a;
    case abs: return a < 0 ? -a : a;
    case bit_not: return ~a;
    case popcount: return std::popcount(bits(a));
    case leading_zeros: return std::countl_zero(bits(a)) - (64 - width);
    case trailing_zeros: return std::min(std::countr_zero(bits(a)), width);
    default: return a;
  }
}

struct Sample {
  Interval interval;
  std::vector<Wide> members;
  /// Those are all of them.
  bool complete;
};

Wide any_value(Dice& dice, Type type) {
  const int width = static_cast<int>(width_of(type));
  const Wide power = Wide{1} << (dice.percent(60) ? width - 1 : dice.between(0, width - 1));
  const Wide near = dice.percent(45) ? 0 : dice.percent(50) ? power : -power;
  return wrapped(type, near + dice.between(-9, 9));
}

Sample sample(Dice& dice, Type type) {
  constexpr int short_steps = 5;
  const Wide low = any_value(dice, type);
  const Wide stride = dice.percent(85) ? dice.pick<int>({1, 1, 1, 2, 3, 4, 6})
                                       : 1 + wrapped(Type::u64, any_value(dice, type)) / 2;
  const Wide room = (Interval::all(type).high - low) / stride;
  const Wide steps =
      std::min(room, dice.percent(80) ? dice.between(0, short_steps) : room >> dice.between(0, 2));

  Sample drawn{{low, low + steps * stride, steps == 0 ? 0 : stride, true, true}, {}, steps <= short_steps};
  const Wide zero = -low / stride;
  std::set<Wide> positions{0, 1, 2, 3, 4, steps / 2, steps - 1, steps, zero - 1, zero, zero + 1};
  for (const Wide position : positions) {
    if (position >= 0 && position <= steps) drawn.members.push_back(low + position * stride);
  }
  return drawn;
}

bool holds(const Interval& interval, Wide value) {
  return value >= interval.low && value <= interval.high &&
         (interval.stride == 0 ? value == interval.low : (value - interval.low) % interval.stride == 0);
}

std::string text(const Interval& a) { return fmt::format("[{} to {} by {}]", a.low, a.high, a.stride); }

/// What is wrong with `claimed` as a description of `values`; nothing if it is right.
std::string flaw(const Interval& claimed, const std::set<Wide>& values, bool complete) {
  for (const Wide value : values) {
    if (!holds(claimed, value)) return fmt::format("{} lacks {}", text(claimed), value);
  }
  if (!complete || claimed.empty()) return "";
  if (claimed.tight && !(values.contains(claimed.low) && values.contains(claimed.high)))
    return text(claimed) + " is not tight";
  if (claimed.dense &&
      std::ssize(values) != (claimed.high - claimed.low) / std::max(claimed.stride, Wide{1}) + 1)
    return text(claimed) + " is not dense";
  return "";
}

TEST_CASE("an operation's interval holds its results") {
  using enum Operation;
  const std::vector binary{add,    sub,     mul, div, rem, min, max, bit_and,
                           bit_or, bit_xor, shl, shr, eq,  ne,  lt,  le};
  const std::vector unary{neg, abs, bit_not, popcount, leading_zeros, trailing_zeros, convert, convert};
  Dice dice(seeds(1).front());
  for (int round = 0; round < 40'000; ++round) {
    const bool is_unary = dice.percent(25);
    const Operation code = dice.pick(is_unary ? unary : binary);
    const Type from = dice.pick(types);
    const bool compares = code == eq || code == ne || code == lt || code == le;
    const Type type = compares           ? Type::boolean
                      : code != convert  ? from
                      : dice.percent(15) ? Type::boolean
                                         : dice.pick(types);
    const Sample a = sample(dice, from);
    const Sample b = is_unary ? Sample{Interval::point(0), {0}, true} : sample(dice, from);

    std::set<Wide> results;
    for (const Wide x : a.members) {
      for (const Wide y : b.members) results.insert(wrapped(type, meaning(code, from, x, y)));
    }
    const Interval claimed =
        apply({code, type, from}, a.interval, b.interval, Interval::point(0), Operands::independent);
    INFO(ir::name_of(opcode_of(code)), " in ", name_of(from), " of ", text(a.interval), " and ",
         text(b.interval));
    REQUIRE(flaw(claimed, results, a.complete && b.complete) == "");
  }
}

TEST_CASE("a counter's interval holds the values that it takes") {
  Dice dice(seeds(1).front());
  for (int round = 0; round < 5'000; ++round) {
    const Sample begins = sample(dice, Type::i64), ends = sample(dice, Type::i64),
                 steps = sample(dice, Type::i64);
    std::set<Wide> values;
    bool complete = begins.complete && ends.complete && steps.complete;
    for (const Wide begin : begins.members) {
      for (const Wide end : ends.members) {
        for (const Wide step : steps.members) {
          if (step == 0 || (step > 0 ? begin >= end : begin <= end)) continue;
          const Wide last = (end - begin - (step > 0 ? 1 : -1)) / step;
          values.insert({begin, begin + std::min(last, Wide{1}) * step, begin + last * step});
          complete = complete && last <= 2;
        }
      }
    }
    INFO("from ", text(begins.interval), " to ", text(ends.interval), " in steps of ", text(steps.interval));
    REQUIRE(flaw(counter_values(begins.interval, ends.interval, steps.interval), values, complete) == "");
  }
}

TEST_CASE("hull, clip and disjoint lose no member") {
  Dice dice(seeds(1).front());
  for (int round = 0; round < 10'000; ++round) {
    const Type type = dice.pick(types);
    const Sample a = sample(dice, type), b = sample(dice, type);
    std::set<Wide> in_either(b.members.begin(), b.members.end()), between;
    bool meet = false;
    for (const Wide member : a.members) {
      in_either.insert(member);
      if (member >= b.interval.low && member <= b.interval.high) between.insert(member);
      meet = meet || holds(b.interval, member);
    }
    INFO(text(a.interval), " and ", text(b.interval));
    REQUIRE(flaw(hull(a.interval, b.interval), in_either, a.complete && b.complete) == "");
    REQUIRE(flaw(clip(a.interval, b.interval.low, b.interval.high), between, a.complete) == "");
    REQUIRE_FALSE((meet && disjoint(a.interval, b.interval)));
  }
}

}  // namespace
}  // namespace proofs
