#include "engine/check/interpreter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sublet/error.hpp>

#include "engine/check/race_detector.hpp"
#include "engine/check/tally.hpp"
#include "ir/foreign.hpp"

namespace sublet::detail {
namespace {

using ir::Op;
using ir::Value;

constexpr std::int64_t as_signed(Bits bits) { return static_cast<std::int64_t>(bits); }

/// Counts in unsigned arithmetic, where no distance between two int64 values overflows.
Progression progression(Bits begin, Bits end, Bits step) {
  const bool ascends = as_signed(step) > 0;
  const Bits low = ascends ? begin : end, high = ascends ? end : begin;
  if (step == 0 || as_signed(low) >= as_signed(high)) return {begin, step, 0};
  return {begin, step, (high - low - 1) / (ascends ? step : 0 - step) + 1};
}

class Interpreter {
 public:
  Interpreter(const Program& program, const Entry& entry, std::span<const std::span<std::byte>> memories,
              std::span<const Bits> arguments)
      : program_(program), function_(entry.function), detector_(program), values_(function_.size()) {
    for (const std::span<std::byte> bytes : memories) areas_.push_back({.bytes = bytes});
    instructions_.reserve(function_.size());
    for (Value value = 0; value < function_.size(); ++value) prepare(value, arguments);
    watch(entry);
  }

  void run() { run_block(function_.body); }

 private:
  /// How a block ended.
  enum class Flow : std::uint8_t { onward, break_, continue_ };

  /// An operation, with its first operands at hand. Those that it lacks name the operation itself.
  struct Instruction {
    Opcode code{};
    ScalarOp operation;
    std::array<Value, 3> operands{};
  };

  /// A memory of the entry, or an array.
  struct Area {
    std::span<std::byte> bytes{};
    std::vector<std::byte> owned{};
    std::optional<RaceDetector::Shadow> shadow{};
  };

  /// The value of a memory is its index in `areas_`, and that of an accumulator its index in `tallies_`.
  void prepare(Value value, std::span<const Bits> arguments) {
    const Op& op = function_[value];
    Instruction& instruction = instructions_.emplace_back();
    instruction.code = op.code;
    if (ir::is_arithmetic(op.code)) instruction.operation = ir::arithmetic_of(function_, op);
    instruction.operands.fill(value);
    std::copy_n(op.operands.begin(), std::min<std::size_t>(op.operands.size(), 3),
                instruction.operands.begin());

    if (op.code == Opcode::constant || op.code == Opcode::buffer) values_[value] = op.immediate;
    if (op.code == Opcode::argument && op.immediate < arguments.size()) {
      values_[value] = wrap(op.type, arguments[op.immediate]);
    }
    if (op.code == Opcode::allocate) {
      values_[value] = areas_.size();
      Area& area = areas_.emplace_back();
      area.owned.resize(values_[op.count()] * size_of(op.type));
      area.bytes = area.owned;
    }
    if (op.code == Opcode::accumulator) {
      values_[value] = tallies_.size();
      tallies_.emplace_back(op.as<Reduction>(), op.type);
    }
    if (op.code == Opcode::prefix) prefixes_.emplace_back(value, Tally(Reduction::sum, op.type));
  }

  /// Gives a shadow to each area that items share and that something changes.
  void watch(const Entry& entry) {
    const std::vector<std::size_t> cells =
        cell_sizes(function_, areas_.size(), [&](Value memory) { return values_[memory]; });
    const auto shadow = [&](std::size_t area, std::string subject, std::size_t element_size) {
      if (cells[area] == 0) return;
      areas_[area].shadow.emplace(std::move(subject), areas_[area].bytes.size(), cells[area], element_size);
    };
    for (std::size_t area = 0; area < entry.memories.size(); ++area) {
      if (entry.memories[area].source == Memory::Source::array) shadow(area, "a Local array", cells[area]);
      if (entry.memories[area].source != Memory::Source::parameter) continue;
      const Parameter& parameter = program_.parameters[entry.memories[area].index];
      shadow(area, fmt::format("parameter \"{}\"", parameter.name), parameter.element.size);
    }
    ir::walk(function_, function_.body, [&](Value value, const Op& op) {
      if (op.code == Opcode::allocate && op.as<Space>() == Space::shared) {
        shadow(values_[value], "a Shared array", size_of(op.type));
      }
    });
  }

  Flow run_block(const ir::Block& block) {
    for (const Value value : block.ops) {
      const auto& [code, operation, operands] = instructions_[value];
      const auto [first, second, third] = operands;
      const Bits a = values_[first], b = values_[second], c = values_[third];
      if (ir::is_arithmetic(code)) {
        values_[value] = evaluate(operation, a, b, c);
        continue;
      }
      const Op& op = function_[value];
      switch (code) {
        using enum Opcode;
        case constant:
        case argument:
        case buffer:
        case fence: break;
        case check: values_[value] = as_signed(a) >= 0 && as_signed(a) < as_signed(b); break;
        case variable:
        case get: values_[value] = a; break;
        case set: values_[first] = b; break;
        case load:
        case store:
        case atomic: values_[value] = c != 0 ? access(op, areas_[a], b) : 0; break;
        case allocate: renew(areas_[values_[value]]); break;
        case accumulator: tallies_[values_[value]] = Tally(op.as<Reduction>(), op.type); break;
        case feed: tallies_[a].feed(b, as_signed(c)); break;
        case total:
          values_[value] = op.immediate == 0 ? tallies_[a].value() : static_cast<Bits>(tallies_[a].index());
          break;
        case foreign:
          values_[value] =
              ir::call_on_host(program_.foreign, op, [&](Value input) { return values_[input]; });
          break;
        case prefix: values_[value] = advance_prefix(value, a); break;
        case branch:
          if (const Flow flow = run_block(op.blocks[a != 0 ? 0 : 1]); flow != Flow::onward) return flow;
          break;
        case loop: run_loop(op.blocks[0], progression(a, b, c)); break;
        case repeat:
          while (run_block(op.blocks[0]) != Flow::break_) {
          }
          break;
        case break_: return Flow::break_;
        case continue_: return Flow::continue_;
        case parallel: run_parallel(op); break;
        default: fail(fmt::format("the interpreter met a `{}`", ir::name_of(op.code)));
      }
    }
    return Flow::onward;
  }

  void run_loop(const ir::Block& body, Progression rounds) {
    for (std::uint64_t round = 0; round < rounds.count; ++round) {
      values_[body.counters[0]] = rounds[round];
      if (run_block(body) == Flow::break_) break;
    }
  }

  void run_parallel(const Op& op) {
    const ir::Block& body = op.blocks[0];
    std::vector<Progression> axes;
    for (std::size_t axis = 0; axis < body.counters.size(); ++axis) {
      const auto [begin, end, step] = op.bounds(axis);
      axes.push_back(progression(values_[begin], values_[end], values_[step]));
      if (axes.back().count == 0) return;
    }
    for (auto& [value, sum] : prefixes_) sum = Tally(Reduction::sum, function_[value].type);
    detector_.enter_loop(op.as<LoopKind>(), axes);
    run_items(body, axes, body.counters);
    detector_.leave_loop();
  }

  void run_items(const ir::Block& body, std::span<const Progression> axes, std::span<const Value> counters) {
    if (axes.empty()) {
      detector_.next_item();
      run_block(body);
      return;
    }
    for (std::uint64_t position = 0; position < axes[0].count; ++position) {
      values_[counters[0]] = axes[0][position];
      run_items(body, axes.subspan(1), counters.subspan(1));
    }
  }

  Bits access(const Op& op, Area& area, Bits offset) {
    const MemoryAccess access(function_, op);
    if (!access.fits(offset, area.bytes.size()))
      fail(fmt::format("{} lies outside its {} bytes", access.describe(offset), area.bytes.size()));
    const std::size_t start = offset * access.size;
    if (area.shadow) detector_.access(*area.shadow, start, access.size, access.touch, op.site);
    return access.perform(area.bytes.data() + start, access.touch == Touch::read ? 0 : values_[op.value()],
                          op.code == Opcode::atomic ? values_[op.expected()] : 0);
  }

  static void renew(Area& array) {
    std::ranges::fill(array.bytes, poison);
    if (array.shadow) array.shadow->clear();
  }

  Bits advance_prefix(Value value, Bits term) {
    Tally& sum = std::ranges::find(prefixes_, value, &std::pair<Value, Tally>::first)->second;
    const Bits before = sum.value();
    sum.feed(term);
    return before;
  }

  [[noreturn]] void fail(std::string_view fault) const {
    throw Error(fmt::format("{}{}; please report this", heading("internal error", program_), fault));
  }

  const Program& program_;
  const ir::Function& function_;
  RaceDetector detector_;
  std::vector<Instruction> instructions_;
  /// The latest value of each operation. For a variable, what it holds.
  std::vector<Bits> values_;
  std::vector<Area> areas_;
  std::vector<Tally> tallies_;
  std::vector<std::pair<Value, Tally>> prefixes_;
};

}  // namespace

void interpret(const Program& program, const Entry& entry, std::span<const std::span<std::byte>> memories,
               std::span<const Bits> arguments) {
  Interpreter(program, entry, memories, arguments).run();
}

}  // namespace sublet::detail
