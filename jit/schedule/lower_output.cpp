#include <cstddef>

#include "executable/mailbox.hpp"
#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

class OutputLowering : public ir::Rewriter {
 public:
  OutputLowering(const Plan& plan, const ir::Function& function) : Rewriter(function), plan_(plan) {}

 private:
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

  Value rewrite(Value /*value*/, const ir::Op& op) override {
    if (op.code == Opcode::report) {
      lower_report(mapped(op));
    } else if (op.code == Opcode::print) {
      lower_print(mapped(op));
    } else {
      return copy(op);
    }
    return ir::no_value;
  }

  void lower_report(const ir::Op& report) {
    b.when(report.failed(), [&] {
      b.when(b.eq(update_log(AtomicOp::exchange, offsetof(Log, claimed), number(1)), Imm{0}), [&] {
        const Value record = memory(Reserved::fault_record);
        const auto put = [&](std::size_t offset, Value value) { b.store(record, word_at(offset), value); };
        put(offsetof(FaultRecord, plan), fixed(fixed_register::plan));
        put(offsetof(FaultRecord, launch), fixed(fixed_register::launch));
        put(offsetof(FaultRecord, index), report.index());
        put(offsetof(FaultRecord, extent), report.extent());
        b.statement(Opcode::fence);
        put(offsetof(FaultRecord, fault), number(Report::of(report).fault + 1));
      });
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
};

}  // namespace

ir::Function lower_output(const Plan& plan, ir::Function function) {
  if (!function.has(Opcode::report) && plan.prints.empty()) return function;
  return OutputLowering(plan, function).run();
}

}  // namespace sublet::detail
