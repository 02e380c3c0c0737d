#include "ir/parser.hpp"

#include <fmt/format.h>

#include <charconv>
#include <map>
#include <sublet/error.hpp>
#include <tuple>
#include <utility>

#include "ir/printer.hpp"
#include "ir/views.hpp"
#include "support/arithmetic.hpp"

namespace sublet::detail::ir {
namespace {

/// Words, punctuation and the ends of lines.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  bool at_end() { return skip_blanks(), position_ == text_.size(); }
  bool sees(std::string_view mark) { return skip_blanks(), text_.substr(position_).starts_with(mark); }
  bool takes(std::string_view mark) {
    const bool found = sees(mark);
    if (found) position_ += mark.size();
    return found;
  }
  void expect(std::string_view mark) {
    if (!takes(mark)) fail(fmt::format("`{}` is missing", mark));
  }
  bool at_end_of_line() { return at_end() || sees("\n"); }
  void end_line() {
    if (!at_end_of_line()) fail("the line should end here");
    skip_empty_lines();
  }
  void skip_empty_lines() {
    while (takes("\n")) {
    }
  }

  /// A name, a number, or a value such as `%7`.
  std::string_view word() {
    skip_blanks();
    const std::size_t end = std::min(text_.find_first_of(" \t\r\n,:=()[]<>{}#", position_), text_.size());
    if (end == position_) fail("a word is missing");
    const std::size_t start = std::exchange(position_, end);
    return text_.substr(start, end - start);
  }

  std::string quoted() {
    expect("\"");
    std::string text;
    for (; position_ < text_.size() && text_[position_] != '"'; ++position_) {
      if (text_[position_] == '\\' && position_ + 1 < text_.size()) ++position_;
      text += text_[position_];
    }
    expect("\"");
    return text;
  }

  template <class T, class... Base>
  T number(std::string_view digits, Base... base) const {
    T value{};
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base...);
    if (error != std::errc() || end != digits.data() + digits.size())
      fail(fmt::format("`{}` is neither a parameter nor a number that suits its place", digits));
    return value;
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw Error(fmt::format("line {} of the IR: {}", 1 + std::ranges::count(text_.substr(0, position_), '\n'),
                            problem));
  }

 private:
  void skip_blanks() {
    position_ = std::min(text_.find_first_not_of(" \t\r", position_), text_.size());
    if (text_.substr(position_).starts_with('#'))
      position_ = std::min(text_.find('\n', position_), text_.size());
  }

  std::string_view text_;
  std::size_t position_ = 0;
};

std::optional<Type> type_named(std::string_view name) {
  for (auto number = static_cast<int>(Type::none); number <= static_cast<int>(Type::f64); ++number) {
    if (name_of(static_cast<Type>(number)) == name) return static_cast<Type>(number);
  }
  return std::nullopt;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : in_(text) {}

  Parsed run() && {
    in_.skip_empty_lines();
    read_signature();
    // Leaves join the body as they are met, ahead of the statement that uses them.
    while (!in_.at_end()) {
      const Value value = read_op();
      function_.body.ops.push_back(value);
    }
    return {std::move(kernel_), level_};
  }

 private:
  /// An operand as it is written. A leaf may take its type from its place.
  struct Spelling {
    std::string_view word;
    std::optional<Type> type{};
    Bits axis = 0;
  };

  Type read_type() {
    const std::string_view name = in_.word();
    if (const auto type = type_named(name)) return *type;
    in_.fail(fmt::format("there is no type `{}`", name));
  }

  void read_signature() {
    for (const Level level : {Level::nest, Level::device}) {
      if (in_.takes(name_of(level))) level_ = level;
    }
    in_.expect("kernel");
    kernel_->name = in_.quoted();
    kernel_->sites.resize(1);
    in_.expect("(");
    while (!in_.takes(")")) {
      if (!kernel_->parameters.empty()) in_.expect(",");
      read_parameter();
    }
    in_.end_line();
  }

  void read_parameter() {
    Parameter parameter;
    const std::string_view kind = in_.word();
    const auto found = std::ranges::find(parameter_kinds, kind);
    if (found == parameter_kinds.end()) in_.fail(fmt::format("there is no kind of parameter `{}`", kind));
    parameter.kind = static_cast<ParameterKind>(found - parameter_kinds.begin());
    in_.expect("<");
    if (in_.takes("struct(")) {
      parameter.element.size = in_.number<std::size_t>(in_.word());
      in_.expect(")");
    } else {
      parameter.element.type = read_type();
      parameter.element.size = size_of(parameter.element.type);
    }
    parameter.rank = in_.takes(",") ? in_.number<std::size_t>(in_.word()) : parameter.is_buffer() ? 1 : 0;
    in_.expect(">");
    parameter.name = in_.word();
    if (!parameters_.emplace(parameter.name, kernel_->parameters.size()).second)
      in_.fail(fmt::format("{} is defined twice", parameter.name));
    kernel_->parameters.push_back(std::move(parameter));
  }

  Value add(Op op) {
    function_.ops.push_back(std::move(op));
    return function_.size() - 1;
  }

  void define(std::string_view name, Value value) {
    if (!values_.emplace(name, value).second) in_.fail(fmt::format("{} is defined twice", name));
  }

  Value read_op() {
    Op op;
    std::string_view result;
    if (in_.sees("%")) {
      result = in_.word();
      if (in_.takes(":")) op.type = read_type();
      in_.expect("=");
    }
    const std::string_view name = in_.word();
    const std::optional<Opcode> code = opcode_named(name);
    if (!code || is_leaf(*code)) in_.fail(fmt::format("there is no operation `{}`", name));
    op.code = *code;
    if (in_.takes("[")) {
      do read_attribute(op);
      while (in_.takes(","));
      in_.expect("]");
    }
    read_operands(op);
    if (in_.sees("->") || in_.sees("{")) op.blocks.push_back(read_block(op));
    if (op.code == Opcode::branch) op.blocks.push_back(in_.takes("else") ? read_block(op) : Block{});

    const Value value = add(std::move(op));
    if (!result.empty()) define(result, value);
    in_.end_line();
    return value;
  }

  void read_attribute(Op& op) {
    const std::string_view word = in_.word();
    for (const auto& [name, shift, width, words] : schema_of(op.code).attributes) {
      if (const auto found = std::ranges::find(words, word); found != words.end()) {
        op.immediate |= static_cast<Bits>(found - words.begin()) << shift;
        return;
      }
      if (name == word) {
        const Bits value = width == 1 ? 1 : in_.number<Bits>(in_.word());
        if (value > ~Bits{0} >> (64 - width)) in_.fail(fmt::format("{} is too large for `{}`", value, name));
        op.immediate |= value << shift;
        return;
      }
    }
    in_.fail(fmt::format("`{}` has no attribute `{}`", name_of(op.code), word));
  }

  void read_operands(Op& op) {
    std::vector<Spelling> spellings;
    while (!in_.at_end_of_line() && !in_.sees("->") && !in_.sees("{")) {
      if (!spellings.empty()) in_.expect(",");
      spellings.push_back(read_spelling());
    }
    if (!schema_of(op.code).takes(spellings.size()))
      in_.fail(fmt::format("`{}` cannot take {} operands", name_of(op.code), spellings.size()));
    for (const Spelling& spelling : spellings) {
      const Type first = op.operands.empty() ? Type::none : function_.input_type(op);
      op.operands.push_back(
          resolve(spelling, implied_type(op.code, op.type, op.operands.size(), spellings.size(), first)));
    }
  }

  Spelling read_spelling() {
    Spelling spelling{in_.word()};
    if (!in_.takes("(")) return spelling;
    if (spelling.word.ends_with(".extent")) {
      spelling.axis = in_.number<Bits>(in_.word());
    } else {
      spelling.type = type_named(spelling.word);
      if (!spelling.type) in_.fail(fmt::format("there is no type `{}`", spelling.word));
      spelling.word = in_.word();
    }
    in_.expect(")");
    return spelling;
  }

  Block read_block(const Op& owner) {
    Block block;
    if (in_.takes("->")) {
      do {
        const Type type = owner.code == Opcode::loop ? function_.input_type(owner) : Type::i64;
        block.counters.push_back(add({Opcode::counter, type, {}, block.counters.size()}));
        define(in_.word(), block.counters.back());
      } while (in_.takes(","));
    }
    in_.expect("{");
    in_.end_line();
    while (!in_.at_end() && !in_.sees("}")) block.ops.push_back(read_op());
    in_.expect("}");
    return block;
  }

  Value resolve(const Spelling& spelling, Type implied) {
    const std::string_view word = spelling.word;
    if (const auto found = values_.find(word); found != values_.end()) return found->second;
    if (word.starts_with('%')) in_.fail(fmt::format("{} is not defined", word));

    const bool is_extent = word.ends_with(".extent");
    const auto named = parameters_.find(is_extent ? word.substr(0, word.rfind('.')) : word);
    if (named != parameters_.end() && !spelling.type) {
      if (!is_extent) return parameter(named->second);
      if (spelling.axis >= kernel_->parameters[named->second].rank)
        in_.fail(fmt::format("{} has no axis {}", named->first, spelling.axis));
      return leaf({Opcode::extent, Type::i64, {}, pack(named->second, spelling.axis)});
    }

    const Type type = spelling.type.value_or(implied);
    for (const Opcode code : {Opcode::block_id, Opcode::thread_id}) {
      if (word == name_of(code)) return leaf({code, Type::u32});
    }
    for (const Opcode code : {Opcode::parameter, Opcode::buffer, Opcode::argument}) {
      if (word.starts_with(name_of(code)))
        return leaf({code, type, {}, in_.number<Bits>(word.substr(name_of(code).size()))});
    }
    if (word == "true" || word == "false") return leaf({Opcode::constant, Type::boolean, {}, word == "true"});
    return leaf({Opcode::constant, type, {}, bits_of(word, type)});
  }

  Bits bits_of(std::string_view digits, Type type) const {
    const Number written = digits.starts_with("0x") ? Number{type, in_.number<Bits>(digits.substr(2), 16)}
                           : type == Type::f64      ? number(in_.number<double>(digits))
                           : is_floating(type)      ? number(in_.number<float>(digits))
                           : is_signed(type)        ? number(in_.number<std::int64_t>(digits))
                                                    : number(in_.number<std::uint64_t>(digits));
    if (const auto bits = convert_number(written, type); bits && *bits == wrap(type, *bits)) return *bits;
    in_.fail(fmt::format("{} does not fit in {}", digits, name_of(type)));
  }

  Value parameter(std::size_t index) {
    const Parameter& declared = kernel_->parameters[index];
    Op op{declared.is_buffer() ? Opcode::buffer : Opcode::parameter, declared.element.type, {}, index};
    for (std::size_t axis = 0; level_ == Level::traced && axis < declared.rank; ++axis)
      op.operands.push_back(leaf({Opcode::extent, Type::i64, {}, pack(index, axis)}));
    return leaf(std::move(op));
  }

  Value leaf(Op op) {
    const auto [entry, added] = leaves_.try_emplace({op.code, op.type, op.immediate}, function_.size());
    if (added) function_.body.ops.push_back(add(std::move(op)));
    return entry->second;
  }

  Scanner in_;
  std::shared_ptr<Program> kernel_ = std::make_shared<Program>();
  Function& function_ = kernel_->function;
  Level level_ = Level::traced;
  std::map<std::string, std::size_t, std::less<>> parameters_;
  std::map<std::string_view, Value> values_;
  std::map<std::tuple<Opcode, Type, Bits>, Value> leaves_;
};

}  // namespace

Parsed parse(std::string_view text) { return Parser(text).run(); }

}  // namespace sublet::detail::ir
