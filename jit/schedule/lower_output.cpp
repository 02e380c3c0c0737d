// Recording a fault takes an atomic, and NVIDIA's assembler lets the threads of a warp drift apart in any
// loop that holds one. So in a GPU's inner loop a thread holds its first fault in variables, with no branch,
// and records it after the loop. Elsewhere a branch that is never taken costs less, until there are hundreds.
#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "executable/mailbox.hpp"
#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

/// With more copies of the code that records a fault, a compiler spends most of its time on them.
constexpr std::ptrdiff_t most_recorded_in_place = 200;

bool is_report(const ir::Op& op) { return op.code == Opcode::report; }

/// As in a `FaultRecord`, where 0 is no fault.
std::int64_t number_of(const ir::Op& report) {
  return static_cast<std::int64_t>(Report::of(report).fault) + 1;
}

/// int32 if that holds the index of every report in the block, else int64.
Type index_type(const ir::Function& function, const ir::Block& block) {
  const auto is_wide = [&](const ir::Op& op) {
    if (!is_report(op)) return false;
    if (const auto known = function.constant(op.index())) return !std::in_range<std::int32_t>(*known);
    const ir::Op& index = function[op.index()];
    return index.code != Opcode::convert || function.input_type(index) != Type::i32;
  };
  return ir::any_of(function, block, is_wide) ? Type::i64 : Type::i32;
}

/// A thread's first fault in a block, in variables.
class HeldFault {
 public:
  /// `is_outermost` marks the values of the source's outermost block.
  HeldFault(ir::Builder& builder, const ir::Function& source, const ir::Block& block,
            const std::vector<bool>& is_outermost)
      : b(builder),
        code_(b.variable(b.constant(Type::u32, 0))),
        index_(b.variable(b.constant(index_type(source, block), 0))),
        extent_(b.variable(b.index(0))) {
    ir::walk(source, block, [&](Value /*value*/, const ir::Op& op) {
      if (is_report(op) && is_outermost[op.extent()] && !place_of(op.extent()) && listed_.size() < unlisted)
        listed_.push_back(op.extent());
    });
  }

  /// `report` is that of the source, and `map` gives the new values.
  void hold(const ir::Op& report, std::span<const Value> map) {
    const Value is_first = b.both(b.negate(exists()), map[report.failed()]);
    const auto keep = [&](Value variable, Value value) {
      b.set(variable, b.select(is_first, b.convert(b.type(variable), value), b.get(variable)));
    };
    const std::int64_t place = place_of(report.extent()).value_or(unlisted);
    keep(code_, b.index(number_of(report) << place_bits | place));
    keep(index_, map[report.index()]);
    if (place == unlisted) keep(extent_, map[report.extent()]);
  }

  Value exists() { return b.ne(b.get(code_), Imm{0}); }
  Value number() { return b.shr(b.get(code_), Imm{place_bits}); }
  Value index() { return b.convert(Type::i64, b.get(index_)); }
  Value extent(std::span<const Value> map) {
    const Value place = b.both(b.get(code_), Imm{unlisted});
    Value extent = b.get(extent_);
    for (std::int64_t k = 0; k < std::ssize(listed_); ++k) {
      if (map[listed_[k]] != ir::no_value) extent = b.select(b.eq(place, Imm{k}), map[listed_[k]], extent);
    }
    return extent;
  }

 private:
  static constexpr int place_bits = 6;
  static constexpr std::int64_t unlisted = (1 << place_bits) - 1;

  std::optional<std::int64_t> place_of(Value extent) const {
    const auto found = std::ranges::find(listed_, extent);
    return found == listed_.end() ? std::nullopt : std::optional(found - listed_.begin());
  }

  ir::Builder& b;
  /// The extents that are still in scope wherever the fault is recorded, and so need no variable.
  std::vector<Value> listed_;
  /// `code_` is the fault's number, and below it the place of its extent in `listed_`.
  Value code_, index_, extent_;
};

class OutputLowering : public ir::Rewriter {
 public:
  OutputLowering(const Setting& setting, const ir::Function& function)
      : Rewriter(function),
        plan_(setting.plan),
        gpu_(setting.target.is_gpu()),
        is_outermost_(function.size()) {
    for (const Value value : function.body.ops) is_outermost_[value] = true;
    if (!setting.target.is_interpreter() &&
        std::ranges::count_if(function.ops, is_report) > most_recorded_in_place)
      held_ = std::make_unique<HeldFault>(b, function, function.body, is_outermost_);
  }

 private:
  struct Fault {
    Value number, index, extent;
  };

  Value memory(Reserved which) { return b.emit({Opcode::buffer, Type::none, {}, plan_.memory_of(which)}); }
  Value fixed(Register which) { return b.emit({Opcode::argument, Type::u64, {}, which}); }
  Value word_at(std::size_t offset) { return b.index(static_cast<std::int64_t>(offset / 8)); }
  Value number(std::size_t value) { return b.constant(Type::u64, static_cast<std::int64_t>(value)); }
  Value update_log(AtomicOp op, std::size_t offset, Value operand) {
    return b.emit({Opcode::atomic,
                   Type::u64,
                   {memory(Reserved::log), word_at(offset), b.boolean(true), operand, operand},
                   static_cast<Bits>(op)});
  }

  /// A value as the 64 bits that the host holds it in.
  Value bits_of(Value value) {
    constexpr Type by_size[] = {Type::u16, Type::u32, Type::u64};
    const Type type = b.type(value);
    return b.convert(Type::u64, is_floating(type) ? b.bitcast(by_size[size_of(type) / 4], value) : value);
  }

  void rewrite_block(const ir::Block& block) override {
    Rewriter::rewrite_block(block);
    if (held_ && &block == &source.body) record_held();
  }

  Value rewrite(Value /*value*/, const ir::Op& op) override {
    // Past the barrier, this fault could cause another in a thread that then records its own first.
    if (op.code == Opcode::barrier && may_hold_) record_held();
    if (ir::is_loop(op.code)) {
      lower_loop(op);
    } else if (op.code == Opcode::report) {
      lower_report(op);
    } else if (op.code == Opcode::print) {
      lower_print(mapped(op));
    } else {
      return copy(op);
    }
    return ir::no_value;
  }

  void lower_loop(const ir::Op& loop) {
    const bool reports = ir::any_of(source, loop.body(), is_report);
    // A loop over tiles is outermost, and has no early exit.
    const bool is_inner = loop_depth_ > 0 || ir::jumps_out(source, loop.body());
    const bool starts_holding = gpu_ && reports && is_inner && !held_;
    if (starts_holding) held_ = std::make_unique<HeldFault>(b, source, loop.body(), is_outermost_);
    may_hold_ = may_hold_ || (held_ && reports);
    ++loop_depth_;
    copy(loop);
    --loop_depth_;
    // The loop may have ended before its last barrier.
    may_hold_ = may_hold_ || (held_ && reports);
    if (!starts_holding) return;
    record_held();
    held_.reset();
  }

  void lower_report(const ir::Op& report) {
    if (held_) {
      may_hold_ = true;
      return held_->hold(report, map);
    }
    b.when(map[report.failed()], [&] {
      record({b.constant(Type::u64, number_of(report)), map[report.index()], map[report.extent()]});
    });
  }

  void record_held() {
    may_hold_ = false;
    b.when(held_->exists(), [&] { record({bits_of(held_->number()), held_->index(), held_->extent(map)}); });
  }

  void record(const Fault& fault) {
    b.when(b.eq(update_log(AtomicOp::exchange, offsetof(Log, claimed), number(1)), Imm{0}), [&] {
      const Value record = memory(Reserved::fault_record);
      const auto put = [&](std::size_t offset, Value value) { b.store(record, word_at(offset), value); };
      put(offsetof(FaultRecord, plan), fixed(fixed_register::plan));
      put(offsetof(FaultRecord, launch), fixed(fixed_register::launch));
      put(offsetof(FaultRecord, index), fault.index);
      put(offsetof(FaultRecord, extent), fault.extent);
      b.statement(Opcode::fence);
      put(offsetof(FaultRecord, fault), fault.number);
    });
  }

  void lower_print(const ir::Op& print) {
    std::vector<Value> words{fixed(fixed_register::plan), number(print.immediate)};
    for (const Value value : print.operands) words.push_back(bits_of(value));
    const Value start = update_log(AtomicOp::add, offsetof(Log, used), number(words.size()));
    const Value log = memory(Reserved::log);
    const auto put = [&](std::size_t k, Value word) {
      b.store(log, b.add(start, number(offsetof(Log, words) / 8 + k)), word);
    };
    const Value capacity = number(Log::capacity);
    b.when(
        b.le(b.add(start, number(words.size())), capacity),
        [&] {
          for (std::size_t k = 0; k < words.size(); ++k) put(k, words[k]);
        },
        [&] { b.when(b.lt(start, capacity), [&] { put(0, number(0)); }); });
  }

  const Plan& plan_;
  bool gpu_;
  std::vector<bool> is_outermost_;
  int loop_depth_ = 0;
  std::unique_ptr<HeldFault> held_;
  /// Whether a report may have run since the held fault was last recorded.
  bool may_hold_ = false;
};

}  // namespace

ir::Function lower_output(const Setting& setting, ir::Function function) {
  if (!function.has(Opcode::report) && setting.plan.prints.empty()) return function;
  return OutputLowering(setting, function).run();
}

}  // namespace sublet::detail
