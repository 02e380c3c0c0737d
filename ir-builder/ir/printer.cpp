#include "ir/printer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <iomanip>
#include <set>
#include <sstream>

#include "ir/views.hpp"
#include "support/arithmetic.hpp"

namespace sublet::detail::ir {
namespace {

/// A parameter keeps its name if that cannot be taken for anything else.
std::vector<std::string> parameter_names(const Program& kernel) {
  std::set<std::string_view> taken{"true", "false", "inf", "block_id", "thread_id"};
  std::vector<std::string> names;
  for (const Parameter& parameter : kernel.parameters) {
    const std::string_view name = parameter.name;
    const auto is_plain = [](unsigned char c) { return c < 128 && (std::isalnum(c) != 0 || c == '_'); };
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    const bool numbered = stem != name && (stem == "parameter" || stem == "buffer" || stem == "argument");
    const bool keeps =
        std::ranges::all_of(name, is_plain) && name >= "A" && !numbered && taken.insert(name).second;
    names.push_back(keeps ? parameter.name : fmt::format("parameter{}", names.size()));
  }
  return names;
}

std::string attributes_of(const Op& op) {
  std::vector<std::string> parts;
  for (const auto& [name, shift, width, words] : schema_of(op.code).attributes) {
    const Bits value = op.immediate >> shift & ~Bits{0} >> (64 - width);
    if (!words.empty()) {
      parts.emplace_back(value < words.size() ? words[value] : "?");
    } else if (value != 0) {
      parts.push_back(width == 1 ? std::string(name) : fmt::format("{} {}", name, value));
    }
  }
  std::erase(parts, "");
  return parts.empty() ? "" : fmt::format("[{}]", fmt::join(parts, ", "));
}

class Printer {
 public:
  Printer(const Program& kernel, const Function& function)
      : kernel_(kernel),
        function_(function),
        names_(parameter_names(kernel)),
        numbers_(function.size(), no_value) {}

  std::string run(Level level) && {
    print_signature(level);
    print_block(function_.body, 0);
    return std::move(text_);
  }

 private:
  void print_signature(Level level) {
    std::vector<std::string> parameters;
    for (const Parameter& parameter : kernel_.parameters) {
      const auto& [type, size, structure] = parameter.element;
      const std::string element =
          type == Type::none ? fmt::format("struct({})", size) : std::string(name_of(type));
      parameters.push_back(fmt::format("{} {}", type_name(parameter, element), names_[parameters.size()]));
    }
    std::ostringstream name;
    name << std::quoted(kernel_.name);
    text_ = fmt::format("{}kernel {}({})\n", level == Level::traced ? "" : fmt::format("{} ", name_of(level)),
                        name.str(), fmt::join(parameters, ", "));
  }

  bool is_parameter(const Op& leaf) const {
    return (leaf.code == Opcode::parameter || leaf.code == Opcode::buffer) &&
           leaf.immediate < names_.size() &&
           kernel_.parameters[leaf.immediate].is_buffer() == (leaf.code == Opcode::buffer) &&
           kernel_.parameters[leaf.immediate].element.type == leaf.type;
  }

  /// Leaves are spelled out where they are used. Other values are numbered as they first appear.
  std::string name(Value value, Type implied = Type::none) {
    if (value >= function_.size()) return "_";
    const Op& op = function_[value];
    if (!is_leaf(op.code)) {
      if (numbers_[value] == no_value) numbers_[value] = next_number_++;
      return fmt::format("%{}", numbers_[value]);
    }
    if (is_parameter(op)) return names_[op.immediate];
    if (op.code == Opcode::extent) {
      const std::size_t owner = high_half(op.immediate);
      return fmt::format("{}.extent({})",
                         owner < names_.size() ? names_[owner] : fmt::format("parameter{}", owner),
                         low_half(op.immediate));
    }
    if (schema_of(op.code).attributes.empty()) return std::string(name_of(op.code));

    // No decimal tells one NaN from another.
    const bool is_nan = is_floating(op.type) && std::isnan(to_double(op.type, op.immediate));
    const std::string text = op.code != Opcode::constant ? fmt::format("{}{}", name_of(op.code), op.immediate)
                             : is_nan                    ? fmt::format("{:#x}", op.immediate)
                                                         : to_text(op.type, op.immediate);
    return op.type == implied ? text : fmt::format("{}({})", name_of(op.type), text);
  }

  std::string operands_of(const Op& op) {
    const std::size_t count = op.operands.size();
    const bool regular = schema_of(op.code).takes(count) && count > 0 && op.first() < function_.size();
    std::vector<std::string> each;
    for (const Value operand : op.operands) {
      each.push_back(
          name(operand, regular ? implied_type(op.code, op.type, each.size(), count, function_.input_type(op))
                                : Type::none));
    }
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
    text_ += fmt::format("{}{}", name_of(op.code), attributes_of(op));
    if (!op.operands.empty()) text_ += " " + operands_of(op);

    for (const Block& block : op.blocks) {
      if (&block != &op.blocks.front()) {
        if (block.ops.empty()) continue;
        text_ += " else";
      }
      for (const Value counter : block.counters)
        text_ += (counter == block.counters.front() ? " -> " : ", ") + name(counter);
      text_ += " {\n";
      print_block(block, depth + 1);
      text_.append(2 * depth, ' ') += '}';
    }
    text_ += '\n';
  }

  const Program& kernel_;
  const Function& function_;
  std::vector<std::string> names_;
  std::vector<Value> numbers_;
  Value next_number_ = 0;
  std::string text_;
};

}  // namespace

std::string print(const Program& kernel, const Function& function, Level level) {
  return Printer(kernel, function).run(level);
}

Type implied_type(Opcode code, Type result, std::size_t position, std::size_t count, Type first) {
  switch (schema_of(code).needs(position, count)) {
    case Needs::result_type: return result;
    case Needs::first_type: return first;
    case Needs::boolean: return Type::boolean;
    case Needs::u32: return Type::u32;
    case Needs::memory: return Type::none;
    default: return Type::i64;
  }
}

}  // namespace sublet::detail::ir
