#include "ir/verifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sublet/error.hpp>

namespace sublet::detail::ir {
namespace {

std::size_t arity_of(MathFunction function) {
#define SUBLET_ARITY(name, arity) arity,
  constexpr std::size_t arities[] = {SUBLET_MATH_FUNCTIONS(SUBLET_ARITY)};
#undef SUBLET_ARITY
  const auto index = static_cast<std::size_t>(function);
  return index < std::size(arities) ? arities[index] : 0;
}

/// Nothing where the count varies.
std::optional<std::size_t> arity_of(const Op& op) {
  using enum Opcode;
  switch (op.code) {
    case repeat:
    case break_:
    case continue_: return 0;
    case neg:
    case abs:
    case bit_not:
    case popcount:
    case leading_zeros:
    case trailing_zeros:
    case convert:
    case bitcast:
    case get:
    case branch: return 1;
    case set:
    case shuffle: return 2;
    case select:
    case load:
    case loop: return 3;
    case store: return 4;
    case math: return arity_of(op.as<MathFunction>());
    default: return is_arithmetic(op.code) ? std::optional<std::size_t>(2) : std::nullopt;
  }
}

enum class Enclosure : std::uint8_t { none, loop };

class Verifier {
 public:
  explicit Verifier(const Function& function) : function_(function), states_(function.size()) {}

  void verify_block(const Block& block, Enclosure enclosure) {
    for (const Value counter : block.counters) {
      define(counter);
      require(function_[counter].code == Opcode::counter, counter, "is listed as a counter");
    }
    for (const Value value : block.ops) {
      require(value < function_.size(), value, "is listed in a block");
      if (is_leaf(function_[value].code)) continue;
      verify_op(value, enclosure);
      define(value);
    }
    for (const Value value : block.counters) states_[value] = State::expired;
    for (const Value value : block.ops) states_[value] = State::expired;
  }

 private:
  enum class State : std::uint8_t { unseen, visible, expired };

  [[noreturn]] void fail(Value value, std::string_view fault) const {
    const std::string_view name = value < function_.size() ? name_of(function_[value].code) : "missing";
    throw Error(fmt::format("internal error: operation {} ({}) {}; please report this", value, name, fault));
  }
  void require(bool holds, Value value, std::string_view fault) const {
    if (!holds) fail(value, fault);
  }

  void define(Value value) {
    require(value < function_.size() && states_[value] == State::unseen, value, "is not defined just once");
    states_[value] = State::visible;
  }

  void verify_op(Value value, Enclosure enclosure) {
    const Op& op = function_[value];
    for (const Value operand : op.operands) {
      if (operand >= value) fail(value, fmt::format("comes before its operand {}", operand));
      if (!is_leaf(function_[operand].code) && states_[operand] != State::visible) {
        fail(value, fmt::format("cannot see its operand {} ({})", operand, name_of(function_[operand].code)));
      }
    }
    require(arity_of(op).value_or(op.operands.size()) == op.operands.size(), value,
            "has the wrong number of operands");
    if (!well_typed(op)) {
      std::string types;
      for (const Value operand : op.operands) types += fmt::format(" {}", name_of(function_[operand].type));
      fail(value, fmt::format("cannot make {} from{}", name_of(op.type), types));
    }
    require(!is_jump(op.code) || enclosure == Enclosure::loop, value, "lies outside any serial loop");
    require(well_nested(op), value, "has the wrong blocks or counters");

    if (is_loop(op.code)) enclosure = Enclosure::loop;
    if (op.code == Opcode::parallel) enclosure = Enclosure::none;
    for (const Block& block : op.blocks) verify_block(block, enclosure);
  }

  static bool well_nested(const Op& op) {
    switch (op.code) {
      case Opcode::branch: return op.blocks.size() == 2;
      case Opcode::loop: return op.blocks.size() == 1 && op.blocks[0].counters.size() == 1;
      case Opcode::repeat: return op.blocks.size() == 1 && op.blocks[0].counters.empty();
      case Opcode::parallel:
        return op.blocks.size() == 1 && op.operands.size() >= 3 * op.blocks[0].counters.size();
      default: return op.blocks.empty();
    }
  }

  bool well_typed(const Op& op) const {
    using enum Opcode;
    const auto type = [&](std::size_t position) { return function_[op.operands[position]].type; };
    const auto all_are = [&](Type wanted) {
      return wanted != Type::none &&
             std::ranges::all_of(op.operands, [&](Value value) { return function_[value].type == wanted; });
    };
    switch (op.code) {
      case mul_high:
      case shl:
      case shr:
      case popcount:
      case leading_zeros:
      case trailing_zeros: return is_integer(op.type) && all_are(op.type);
      case bit_and:
      case bit_or:
      case bit_xor:
      case bit_not: return !is_floating(op.type) && all_are(op.type);
      case eq:
      case ne:
      case lt:
      case le: return op.type == Type::boolean && all_are(type(0));
      case logical_and:
      case logical_or: return op.type == Type::boolean && all_are(op.type);
      case select: return type(0) == Type::boolean && type(1) == op.type && type(2) == op.type;
      case convert: return op.type != Type::none && type(0) != Type::none;
      case bitcast: return width_of(op.type) == width_of(type(0));
      case math: return is_floating(op.type) && all_are(op.type);
      case load:
      case store: return is_integer(type(1)) && type(2) == Type::boolean;
      case get: return function_[op.operands[0]].code == variable && type(0) == op.type;
      case set: return function_[op.operands[0]].code == variable && type(0) == type(1);
      case branch: return type(0) == Type::boolean;
      case loop: return is_integer(type(0)) && all_are(type(0));
      default: return !is_arithmetic(op.code) || all_are(op.type);
    }
  }

  const Function& function_;
  std::vector<State> states_;
};

}  // namespace

void verify(const Function& function) { Verifier(function).verify_block(function.body, Enclosure::none); }

void verify_evidence(const Function& function) {
  walk(function, function.body, [](Value value, const Op& op) {
    if ((op.code == Opcode::store || op.code == Opcode::atomic) && op.evidence == Evidence::none) {
      throw Error(fmt::format(
          "internal error: the write {} has not passed the borrow check; please report this", value));
    }
  });
}

}  // namespace sublet::detail::ir
