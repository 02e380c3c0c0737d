#include "ir/opcode.hpp"

#include <array>
#include <optional>
#include <stdexcept>

// An opcode that is added without a number here does not compile.
#pragma GCC diagnostic error "-Wswitch"

namespace sublet::detail {
namespace {

/// Tuning records depend on these numbers. A new opcode takes one that has never been used. Those that the
/// headers do not need have no name in `Operation`.
constexpr std::optional<Operation> table(Opcode code) {
  using enum Opcode;
  switch (code) {
    case constant: return Operation{0};
    case parameter: return Operation{1};
    case extent: return Operation{2};
    case buffer: return Operation{3};
    case argument: return Operation{4};
    case block_id: return Operation{5};
    case thread_id: return Operation{6};
    case counter: return Operation{7};
    case add: return Operation::add;
    case sub: return Operation::sub;
    case mul: return Operation::mul;
    case div: return Operation::div;
    case rem: return Operation::rem;
    case mul_high: return Operation{13};
    case neg: return Operation::neg;
    case abs: return Operation::abs;
    case min: return Operation::min;
    case max: return Operation::max;
    case bit_and: return Operation::bit_and;
    case bit_or: return Operation::bit_or;
    case bit_xor: return Operation::bit_xor;
    case bit_not: return Operation::bit_not;
    case shl: return Operation::shl;
    case shr: return Operation::shr;
    case popcount: return Operation::popcount;
    case leading_zeros: return Operation::leading_zeros;
    case trailing_zeros: return Operation::trailing_zeros;
    case eq: return Operation::eq;
    case ne: return Operation::ne;
    case lt: return Operation::lt;
    case le: return Operation::le;
    case logical_and: return Operation::logical_and;
    case logical_or: return Operation::logical_or;
    case select: return Operation::select;
    case convert: return Operation{34};
    case bitcast: return Operation::bitcast;
    case math: return Operation{36};
    case slice: return Operation{37};
    case reshape: return Operation{38};
    case transpose: return Operation{39};
    case split: return Operation{40};
    case through: return Operation::through;
    case segments: return Operation::segments;
    case row: return Operation::row;
    case field: return Operation{44};
    case unchecked: return Operation::unchecked;
    case expect: return Operation{46};
    case read: return Operation::read;
    case read_or: return Operation::read_or;
    case contains: return Operation::contains;
    case write: return Operation{50};
    case update: return Operation{51};
    case check: return Operation{52};
    case load: return Operation{53};
    case store: return Operation{54};
    case atomic: return Operation{55};
    case report: return Operation{56};
    case variable: return Operation{57};
    case get: return Operation{58};
    case set: return Operation{59};
    case array: return Operation{60};
    case accumulator: return Operation{61};
    case feed: return Operation{62};
    case total: return Operation{63};
    case prefix: return Operation{64};
    case print: return Operation{65};
    case branch: return Operation{66};
    case loop: return Operation{67};
    case repeat: return Operation{68};
    case break_: return Operation::break_;
    case continue_: return Operation::continue_;
    case parallel: return Operation{71};
    case barrier: return Operation{72};
    case fence: return Operation{73};
    case shuffle: return Operation{74};
    case mirror: return Operation{75};
    case revised: return Operation{76};
  }
  return std::nullopt;
}

constexpr auto opcodes = [] {
  std::array<std::optional<Opcode>, 256> by_number{};
  for (std::size_t k = 0; k < by_number.size(); ++k) {
    const auto code = static_cast<Opcode>(k);
    const auto number = table(code);
    if (!number) continue;
    auto& entry = by_number[static_cast<std::size_t>(*number)];
    if (entry) throw std::logic_error("two opcodes have one number");
    entry = code;
  }
  return by_number;
}();

}  // namespace

Operation fixed_number(Opcode code) { return table(code).value(); }

Opcode opcode_of(Operation operation) { return opcodes[static_cast<std::size_t>(operation)].value(); }

}  // namespace sublet::detail
