#include "ir/printer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ir/evaluate.hpp"
#include "ir/names.hpp"

namespace sublet::detail::ir {
namespace {

/// What an operation's immediate says, or nothing if it is the usual one.
std::string describe_immediate(const Op& op) {
  using enum Opcode;
  const auto word_if = [](bool holds, const char* word) { return std::string(holds ? word : ""); };
  switch (op.code) {
    case math: return {};
    case add: return word_if(op.as<Grouping>() == Grouping::free, "free");
    case load: return word_if(op.as<Coherence>() == Coherence::coherent, "coherent");
    case loop: return word_if(op.as<Rounds>() == Rounds::independent, "independent");
    case total: return word_if(op.immediate != 0, "index");
    case slice:
    case mirror:
    case split: return fmt::format("axis {}", op.immediate);
    case field: return fmt::format("{} bytes at {}", op.immediate >> 32, op.immediate & 0xffffffff);
    case update:
    case atomic: return std::string(name_of(op.as<AtomicOp>()));
    case accumulator: return std::string(name_of(op.as<Reduction>()));
    case parallel: return std::string(name_of(op.as<LoopKind>()));
    case array:
      if (op.immediate >> 8 == 0) return std::string(name_of(op.as<Space>()));
      return fmt::format("{} at {}", name_of(op.as<Space>()), op.immediate >> 8);
    default: return op.immediate == 0 ? std::string() : std::to_string(op.immediate);
  }
}

/// It prints malformed functions too, since those are the ones that most need reading.
class Printer {
 public:
  Printer(const Function& function, std::span<const std::string> parameters)
      : function_(function), parameters_(parameters), numbers_(function.size(), no_value) {}

  std::string run() && {
    print_block(function_.body, 0);
    return std::move(text_);
  }

 private:
  std::string parameter_name(std::string_view stem, Bits index) const {
    return index < parameters_.size() ? parameters_[index] : fmt::format("{}{}", stem, index);
  }

  /// Leaves are spelled out where they are used. Other values are numbered as they first appear.
  std::string name(Value value) {
    if (value >= function_.size()) return "_";
    const Op& op = function_[value];
    switch (op.code) {
      case Opcode::constant: return print(op.type, op.immediate);
      case Opcode::parameter: return parameter_name("parameter", op.immediate);
      case Opcode::buffer: return parameter_name("buffer", op.immediate);
      case Opcode::argument: return fmt::format("argument{}", op.immediate);
      case Opcode::extent:
        return fmt::format("{}.extent({})", parameter_name("buffer", op.immediate >> 32),
                           op.immediate & 0xffffffff);
      default: break;
    }
    if (is_leaf(op.code)) return std::string(name_of(op.code));
    if (numbers_[value] == no_value) numbers_[value] = next_number_++;
    return fmt::format("%{}", numbers_[value]);
  }

  std::string names(std::span<const Value> values) {
    std::vector<std::string> each;
    for (const Value value : values) each.push_back(name(value));
    return fmt::to_string(fmt::join(each, ", "));
  }

  void print_block(const Block& block, std::size_t depth) {
    for (const Value value : block.ops) {
      if (value < function_.size() && !is_leaf(function_[value].code)) print_op(value, depth);
    }
  }

  void print_op(Value value, std::size_t depth) {
    const Op& op = function_[value];
    text_.append(2 * depth, ' ');
    if (op.type != Type::none) {
      text_ += fmt::format("{}: {} = ", name(value), name_of(op.type));
    } else if (!is_statement(op.code)) {
      text_ += name(value) + " = ";
    }
    text_ += op.code == Opcode::math ? name_of(op.as<MathFunction>()) : name_of(op.code);
    if (const std::string detail = describe_immediate(op); !detail.empty()) text_ += "[" + detail + "]";
    if (!op.operands.empty()) text_ += " " + names(op.operands);

    for (const Block& block : op.blocks) {
      if (&block != &op.blocks.front()) {
        if (block.ops.empty()) continue;
        text_ += " else";
      }
      if (!block.counters.empty()) text_ += " -> " + names(block.counters);
      text_ += " {\n";
      print_block(block, depth + 1);
      text_.append(2 * depth, ' ') += '}';
    }
    text_ += '\n';
  }

  const Function& function_;
  std::span<const std::string> parameters_;
  std::vector<Value> numbers_;
  Value next_number_ = 0;
  std::string text_;
};

}  // namespace

std::string print(const Function& function, std::span<const std::string> parameters) {
  return Printer(function, parameters).run();
}

std::string print(Type type, Bits bits) {
  if (type == Type::boolean) return bits != 0 ? "true" : "false";
  if (type == Type::f64) return fmt::format("{}", to_double(type, bits));
  if (is_floating(type)) return fmt::format("{}", static_cast<float>(to_double(type, bits)));
  return is_signed(type) ? std::to_string(static_cast<std::int64_t>(bits)) : std::to_string(bits);
}

}  // namespace sublet::detail::ir
