#include "ptx.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <sstream>
#include <stdexcept>

namespace stand_in {
namespace {

using std::size_t;
using std::uint64_t;

std::vector<std::string> split(std::string text, std::string_view separators) {
  std::ranges::replace_if(text, [&](char c) { return separators.find(c) != std::string_view::npos; }, ' ');
  std::istringstream stream(text);
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

template <class T>
bool compare(std::string_view how, T a, T b) {
  if (how == "eq" || how == "ne") return (a == b) == (how == "eq");
  if (how == "lt" || how == "ge") return (a < b) == (how == "lt");
  if (how == "gt" || how == "le") return (a > b) == (how == "gt");
  throw std::runtime_error("an unknown comparison");
}

}  // namespace

uint64_t PtxKernel::Type::of(uint64_t value) const {
  const uint64_t high = value << (64 - bits);
  return is_signed ? static_cast<uint64_t>(static_cast<std::int64_t>(high) >> (64 - bits))
                   : high >> (64 - bits);
}

bool PtxKernel::Instruction::has(std::string_view modifier) const {
  return std::ranges::count(modifiers, modifier) != 0;
}

PtxKernel::PtxKernel(std::string_view module, std::string_view symbol) {
  std::istringstream lines(std::string(module.substr(module.find(".entry " + std::string(symbol) + "("))));
  for (std::string line; std::getline(lines, line) && line != "}";) {
    line = line.substr(0, line.find("//"));
    const std::vector<std::string> words = split(line, ",;");
    if (words.empty()) continue;
    if (words[0] == ".param") {
      parameters_.emplace_back(slot_of(words.back()),
                               Type{static_cast<unsigned>(std::stoi(words[1].substr(2)))});
    } else if (words[0].ends_with(':')) {
      const size_t label = slot_of(words[0].substr(0, words[0].size() - 1));
      initial_[label] = instructions_.size();
    } else if (words[0][0] == '@' || std::isalpha(words[0][0]) != 0) {
      parse(line);
    }
  }
}

size_t PtxKernel::slot_of(const std::string& name) {
  const auto [entry, is_new] = names_.try_emplace(name, initial_.size());
  const bool is_number = std::isdigit(name[0]) != 0 || name[0] == '-';
  if (is_new) initial_.push_back(is_number ? std::stoull(name, nullptr, 0) : 0);
  return entry->second;
}

void PtxKernel::parse(const std::string& statement) {
  const std::vector<std::string> words = split(statement, ",;{}");
  auto word = words.begin();
  Instruction& instruction = instructions_.emplace_back();
  instruction.text = statement;
  instruction.guard_holds = !word->starts_with("@!");
  instruction.guard = slot_of(word->starts_with('@') ? split(*word++, "@!")[0] : "1");
  instruction.modifiers = split(*word++, ".");
  instruction.name = instruction.modifiers[0];
  std::vector<Type> types;
  for (const std::string& each : instruction.modifiers) {
    if (each == "pred") types.push_back({1});
    if (each.size() < 2 || std::isdigit(each[1]) == 0) continue;
    if (each[0] == 'f') throw std::runtime_error("floating point:" + statement);
    if (each[0] == 'b' || each[0] == 'u' || each[0] == 's')
      types.push_back({static_cast<unsigned>(std::stoi(each.substr(1))), each[0] == 's'});
  }
  if (!types.empty()) instruction.type = types.front(), instruction.from = types.back();
  if (instruction.has("wide")) instruction.type.bits *= 2;
  for (; word != words.end(); ++word) {
    std::vector<std::string> parts = split(*word, "[+]");
    if (word->starts_with('[')) parts.resize(2, "0");
    for (const std::string& part : parts) instruction.operands.push_back(slot_of(part));
  }
}

std::vector<uint64_t> PtxKernel::read(const uint64_t* const* parameters) const {
  std::vector<uint64_t> values(parameters_.size());
  for (size_t k = 0; k < values.size(); ++k)
    std::memcpy(&values[k], parameters[k], parameters_[k].second.bits / 8);
  return values;
}

void PtxKernel::run(unsigned blocks, unsigned threads, const std::vector<uint64_t>& parameters,
                    const Reach& reach) const {
  Slots slots = initial_;
  for (size_t k = 0; k < parameters.size(); ++k) slots[parameters_[k].first] = parameters[k];
  for (size_t id = size_t{blocks} * threads; id-- > 0;) {
    slots[block_] = id / threads;
    slots[thread_] = id % threads;
    for (size_t next = 0; next < instructions_.size();) {
      const Instruction& instruction = instructions_[next++];
      const std::string_view name = instruction.name;
      if ((slots[instruction.guard] != 0) != instruction.guard_holds) continue;
      if (name == "ret") break;
      if (name == "bra") {
        next = slots[instruction.operands[0]];
      } else if (name == "st" || name == "atom" || (name == "ld" && !instruction.has("param"))) {
        access(instruction, slots, reach);
      } else if (name != "griddepcontrol" && name != "fence" && name != "membar") {
        const uint64_t result = compute(instruction, slots);
        slots[instruction.operands[0]] = instruction.type.of(result);
      }
    }
  }
}

void PtxKernel::access(const Instruction& instruction, Slots& slots, const Reach& reach) {
  const auto& operands = instruction.operands;
  const size_t count = instruction.has("v4")   ? 4
                       : instruction.has("v2") ? 2
                                               : 1,
               size = instruction.type.bits / 8;
  const bool stores = instruction.name == "st";
  const uint64_t address = slots[operands[stores ? 0 : count]] + slots[operands[stores ? 1 : count + 1]];
  auto* const memory = reinterpret_cast<std::byte*>(address);
  if (address % (count * size) != 0 || !reach(memory, count * size))
    throw std::runtime_error("a bad address:" + instruction.text);
  for (size_t k = 0; k < count; ++k) {
    if (stores) {
      std::memcpy(memory + k * size, &slots[operands[2 + k]], size);
      continue;
    }
    uint64_t old = 0;
    std::memcpy(&old, memory + k * size, size);
    if (instruction.name == "atom") {
      uint64_t value = slots[operands[3]];
      if (instruction.has("add")) {
        value += old;
      } else if (instruction.has("max") && !instruction.type.is_signed) {
        value = std::max(instruction.type.of(value), old);
      } else if (!instruction.has("exch")) {
        throw std::runtime_error("an unknown atomic:" + instruction.text);
      }
      std::memcpy(memory, &value, size);
    }
    slots[operands[k]] = instruction.type.of(old);
  }
}

uint64_t PtxKernel::compute(const Instruction& instruction, const Slots& slots) {
  const std::string_view name = instruction.name;
  const auto raw = [&](size_t k) {
    return k < instruction.operands.size() ? slots[instruction.operands[k]] : 0;
  };
  const Type from = instruction.from;
  const uint64_t a = from.of(raw(1)), b = from.of(raw(2));
  // Wide enough for either kind of 64 bits, and its products wrap.
  using Wide = __int128_t;
  const auto widen = [&](uint64_t x) {
    return from.is_signed ? Wide{static_cast<std::int64_t>(x)} : Wide{x};
  };
  const Wide x = widen(a), y = widen(b);
  const auto shift = std::min<uint64_t>(static_cast<std::uint32_t>(raw(2)), from.bits);

  if (name == "ld" || name == "cvt" || name == "cvta" || (name == "mov" && instruction.operands.size() == 2))
    return a;
  if (name == "add") return a + b;
  if (name == "sub") return a - b;
  if (name == "neg") return -a;
  if (name == "abs") return x < 0 ? -a : a;
  if (name == "mul" && instruction.has("hi"))
    return static_cast<uint64_t>(static_cast<__uint128_t>(x) * static_cast<__uint128_t>(y) >> from.bits);
  if (name == "mul" || (name == "mad" && !instruction.has("hi"))) return a * b + raw(3);
  if (name == "div") return b == 0 ? 0 : static_cast<uint64_t>(x / y);
  if (name == "rem") return b == 0 ? 0 : static_cast<uint64_t>(x % y);
  if (name == "min") return x < y ? a : b;
  if (name == "max") return x < y ? b : a;
  if (name == "and") return a & b;
  if (name == "or") return a | b;
  if (name == "xor") return a ^ b;
  if (name == "not") return ~a;
  if (name == "shl") return static_cast<uint64_t>(x << shift);
  if (name == "shr") return static_cast<uint64_t>(x >> shift);
  if (name == "selp") return raw(3) != 0 ? a : b;
  if (name == "setp" && instruction.operands.size() == 3)
    return compare(instruction.modifiers[1], x, y) ? 1 : 0;
  throw std::runtime_error("an unknown instruction:" + instruction.text);
}

}  // namespace stand_in
