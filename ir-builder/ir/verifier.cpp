#include "ir/verifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sublet/error.hpp>

#include "ir/views.hpp"

namespace sublet::detail::ir {
namespace {

std::size_t arity_of(MathFunction function) {
#define SUBLET_ARITY(name, arity) arity,
  constexpr std::size_t arities[] = {SUBLET_MATH_FUNCTIONS(SUBLET_ARITY)};
#undef SUBLET_ARITY
  const auto index = static_cast<std::size_t>(function);
  return index < std::size(arities) ? arities[index] : 0;
}

bool yields(Yields allowed, Type type) {
  switch (allowed) {
    case Yields::nothing: return type == Type::none;
    case Yields::any: return true;
    case Yields::scalar: return type != Type::none;
    case Yields::integer: return is_integer(type);
    case Yields::bits: return is_integer(type) || type == Type::boolean;
    case Yields::floating: return is_floating(type);
    case Yields::boolean: return type == Type::boolean;
    case Yields::index: return type == Type::i64;
    case Yields::u32: return type == Type::u32;
  }
  return false;
}

enum class Enclosure : std::uint8_t { none, loop };

class Verifier {
 public:
  Verifier(const Function& function, Level level)
      : function_(function), level_(level), states_(function.size()) {}

  void verify_block(const Block& block, Enclosure enclosure) {
    for (const Value counter : block.counters) {
      define(counter);
      require(function_[counter].code == Opcode::counter, counter, "is listed as a counter");
    }
    for (const Value value : block.ops) {
      require(value < function_.size(), value, "is listed in a block");
      if (!schema_of(function_[value].code).is_allowed_at(level_))
        fail(value, fmt::format("has no place at the {} level", name_of(level_)));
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
    require(has_right_count(op), value, "has the wrong number of operands");
    if (!well_typed(op)) {
      std::string types;
      for (const Value operand : op.operands) types += fmt::format(" {}", name_of(function_[operand].type));
      fail(value, fmt::format("cannot make {} from{}", name_of(op.type), types));
    }
    require(!is_view_access(op.code) || op.repeated().size() == rank_of(function_, op.view()), value,
            "has not one subscript for each axis");
    require(!is_jump(op.code) || enclosure == Enclosure::loop, value, "lies outside any serial loop");
    require(well_nested(op), value, "has the wrong blocks or counters");

    if (is_loop(op.code)) enclosure = Enclosure::loop;
    if (op.code == Opcode::parallel) enclosure = Enclosure::none;
    for (const Block& block : op.blocks) verify_block(block, enclosure);
  }

  static bool well_nested(const Op& op) {
    switch (op.code) {
      case Opcode::branch: return op.blocks.size() == 2;
      case Opcode::loop: return op.blocks.size() == 1 && op.rank() == 1;
      case Opcode::repeat: return op.blocks.size() == 1 && op.rank() == 0;
      case Opcode::parallel: return op.blocks.size() == 1 && op.operands.size() >= 3 * op.rank();
      default: return op.blocks.empty();
    }
  }

  static bool has_right_count(const Op& op) {
    const std::size_t count = op.operands.size();
    if (op.code == Opcode::math) return count == arity_of(op.as<MathFunction>());
    if (op.code == Opcode::address) return count % 2 == 1;
    return schema_of(op.code).takes(count);
  }

  bool meets(Needs needs, const Op& op, const Op& operand) const {
    switch (needs) {
      case Needs::result_type: return operand.type == op.type;
      case Needs::first_type: return operand.type == function_.input_type(op);
      case Needs::boolean: return operand.type == Type::boolean;
      case Needs::index: return operand.type == Type::i64;
      case Needs::u32: return operand.type == Type::u32;
      case Needs::integer: return is_integer(operand.type);
      case Needs::any: return operand.type != Type::none;
      case Needs::view:
        return is_view(operand.code) || operand.code == Opcode::buffer || operand.code == Opcode::array;
      case Needs::memory: return operand.code == Opcode::buffer || operand.code == Opcode::allocate;
      case Needs::variable: return operand.code == Opcode::variable;
      case Needs::accumulator: return operand.code == Opcode::accumulator;
    }
    return false;
  }

  bool well_typed(const Op& op) const {
    const Schema& schema = schema_of(op.code);
    for (std::size_t k = 0; k < op.operands.size(); ++k) {
      if (!meets(schema.needs(k, op.operands.size()), op, function_[op.operands[k]])) return false;
    }
    if (op.code == Opcode::bitcast && width_of(op.type) != width_of(function_.input_type(op))) return false;
    const bool fetches =
        op.code == Opcode::get || (is_view_access(op.code) && schema.yields == Yields::scalar);
    if (fetches && op.type != function_.input_type(op)) return false;
    return yields(schema.yields, op.type);
  }

  const Function& function_;
  Level level_;
  std::vector<State> states_;
};

}  // namespace

void verify(const Function& function, Level level) {
  Verifier(function, level).verify_block(function.body, Enclosure::none);
}

void verify_evidence(const Function& function) {
  walk(function, function.body, [](Value value, const Op& op) {
    if (writes_memory(op.code) && evidence_of(op) == Evidence::none) {
      throw Error(fmt::format(
          "internal error: the write {} has not passed the borrow check; please report this", value));
    }
  });
}

}  // namespace sublet::detail::ir
