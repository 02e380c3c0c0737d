// A verdict is 0 for a good list. Else it is twice the number of an offending entry, counted from 1 in the
// list's memory, plus 1 if that entry is out of range. It stays on the device, so nothing waits for it, and
// every launch that relies on it reports it anew.
#include "jit/plan/list_stages.hpp"

#include <algorithm>

#include "executable/list_tests.hpp"
#include "ir/rewriter.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;
using OnDevice = LaunchTest::OnDevice;

/// The registers and the memories of one test, as values of a function that is being built.
class TestValues {
 public:
  TestValues(ir::Builder& builder, const Plan& plan, const LaunchTest& test)
      : b(builder), plan_(plan), test_(test) {}

  Value operator[](OnDevice::Input input) const {
    return b.emit({Opcode::argument, Type::i64, {}, test_.on_device.registers + input});
  }
  Value memory(Memory::Source source) const {
    const auto found = std::ranges::find(plan_.memories, source, &Memory::source);
    return b.emit({Opcode::buffer, Type::none, {}, static_cast<Bits>(found - plan_.memories.begin())});
  }
  Value entry(Value offset, Value enabled) const {
    const std::vector<Parameter>& parameters = plan_.program.parameters;
    const Type held =
        test_.parameter < parameters.size() ? parameters[test_.parameter].element.type : test_.type;
    const Value list = b.emit({Opcode::buffer, held, {}, test_.parameter});
    return b.convert(Type::i64, b.emit({Opcode::load, test_.type, {list, offset, enabled}}));
  }
  /// The element of the argument that holds the entry at an offset in its memory.
  Value position(Value offset) const {
    if (test_.parameter >= plan_.inputs.size()) return offset;
    const ElementType& element = plan_.program.parameters[test_.parameter].element;
    const auto entry_size = static_cast<std::int64_t>(size_of(test_.type));
    const ArgumentLayout* layout = find_layout(plan_.layouts, test_.parameter);
    if (layout == nullptr) return b.div(offset, Imm{static_cast<std::int64_t>(element.size) / entry_size});
    return b.div(
        b.mul(offset, Imm{entry_size / static_cast<std::int64_t>(stride_unit(element))}),
        b.emit({Opcode::argument, Type::i64, {}, plan_.inputs[test_.parameter] + layout->spacing()}));
  }

 private:
  ir::Builder& b;
  const Plan& plan_;
  const LaunchTest& test_;
};

class TestBuilder {
 public:
  TestBuilder(const Plan& plan, const LaunchTest& test) : test_(test), in_(b, plan, test) {}

  ir::Function clear() {
    const auto clear_verdict = [&](Value enabled) {
      store(in_.memory(Memory::Source::verdicts), in_[OnDevice::verdict], enabled, b.index(0));
    };
    if (test_.kind != LaunchTest::Kind::distinct) {
      for_each(b.index(1), [&](Value) { clear_verdict(b.boolean(true)); });
      return b.finish();
    }
    for_each(in_[OnDevice::table_size], [&](Value k) {
      store(in_.memory(Memory::Source::list_table), k, b.boolean(true),
            b.constant(table_type(test_.type), 0));
      clear_verdict(b.eq(k, Imm{0}));
    });
    return b.finish();
  }

  ir::Function search() {
    for_each(in_[OnDevice::count], [&](Value k) {
      const Value offset = b.add(b.mul(k, in_[OnDevice::stride]), in_[OnDevice::first]);
      const Value entry = in_.entry(offset, b.boolean(true));
      const Value strays = b.either(b.lt(entry, in_[OnDevice::lowest]), b.lt(in_[OnDevice::highest], entry));
      const Value fails = test_.kind == LaunchTest::Kind::distinct ? repeats(entry) : falls(k, offset, entry);
      const Value verdict =
          b.add(b.mul(b.add(offset, Imm{1}), Imm{2}), b.convert(Type::i64, b.both(strays, b.negate(fails))));
      update(AtomicOp::max, {in_.memory(Memory::Source::verdicts), in_[OnDevice::verdict],
                             b.either(strays, fails), verdict, verdict});
    });
    return b.finish();
  }

 private:
  void for_each(Value count, FunctionRef<void(Value)> body) {
    ir::Op loop{Opcode::parallel, Type::none, {b.index(0), count, b.index(1)}, ir::mark::bounded};
    loop.blocks.push_back(b.block([&] { body(b.counter(Type::i64)); }));
    b.emit(std::move(loop));
  }
  void store(Value memory, Value offset, Value enabled, Value value) {
    b.emit({Opcode::store, Type::none, {memory, offset, enabled, value}, ir::bits_of(ir::Evidence::proved)});
  }
  Value update(AtomicOp kind, std::vector<Value> operands) {
    const Type type = b.type(operands.back());
    return b.emit({Opcode::atomic, type, std::move(operands),
                   static_cast<Bits>(kind) | ir::bits_of(ir::Evidence::proved)});
  }

  Value falls(Value k, Value offset, Value entry) {
    const Value follows = b.lt(b.index(0), k);
    return b.both(follows, b.lt(entry, in_.entry(b.sub(offset, in_[OnDevice::stride]), follows)));
  }

  /// Enters a value in a hash table, whose size follows the list and not the buffer that is written. Of two
  /// equal entries, the later finds the earlier, since both try the same places in the same order.
  Value repeats(Value entry) {
    const Type type = table_type(test_.type);
    // An empty place holds 0, which so stands for the lowest number. That is no subscript, and may repeat.
    const Value key =
        b.apply(Opcode::bit_xor, b.convert(type, entry), Imm{type == Type::i32 ? INT32_MIN : INT64_MIN});
    const Value mask = b.sub(in_[OnDevice::table_size], Imm{1});
    // Entries below the table's size start at their own place, so a permutation never collides.
    const Value start = b.add(entry, scramble(b.both(entry, b.negate(mask))));
    const Value place = b.variable(b.both(start, mask)), found = b.variable(b.boolean(false));
    ir::Op probe{Opcode::repeat};
    probe.blocks.push_back(b.block([&] {
      const Value empty = b.constant(type, 0), here = b.get(place);
      const Value old = update(AtomicOp::compare_exchange,
                               {in_.memory(Memory::Source::list_table), here, b.boolean(true), key, empty});
      b.set(found, b.ne(old, empty));
      b.when(b.either(b.eq(old, empty), b.eq(old, key)), [&] { b.statement(Opcode::break_); });
      // An odd step reaches every place.
      b.set(place, b.both(b.add(here, b.either(scramble(entry), Imm{1})), mask));
    }));
    b.emit(std::move(probe));
    return b.get(found);
  }

  /// It leaves 0 as it is.
  Value scramble(Value x) {
    constexpr auto golden = static_cast<std::int64_t>(0x9e3779b97f4a7c15);
    Value bits = b.convert(Type::u64, x);
    for (int round = 0; round < 2; ++round) {
      bits = b.mul(bits, Imm{golden});
      bits = b.apply(Opcode::bit_xor, bits, b.shr(bits, Imm{32}));
    }
    return b.convert(Type::i64, bits);
  }

  ir::Builder b;
  const LaunchTest& test_;
  TestValues in_;
};

class VerdictReader : public ir::Rewriter {
 public:
  VerdictReader(const Plan& plan, const StageTests& tests, const ir::Function& function)
      : Rewriter(function), plan_(plan) {
    for (const LaunchTest& test : tests.tests) {
      if (test.kind != LaunchTest::Kind::apart) passed_.emplace_back(&test, read_verdict(test));
    }
  }

 private:
  Value read_verdict(const LaunchTest& test) {
    const TestValues in(b, plan_, test);
    const Value verdict = b.load(Type::i64, in.memory(Memory::Source::verdicts), in[OnDevice::verdict]);
    const Value bad = b.ne(verdict, Imm{0}), strays = b.ne(b.both(verdict, Imm{1}), Imm{0});
    const Value offset = b.sub(b.shr(verdict, Imm{1}), Imm{1}), entry = in.entry(offset, bad);
    const Value extent = b.add(in[OnDevice::highest], Imm{test.kind == LaunchTest::Kind::distinct ? 1 : 0});
    const std::size_t fault = test.on_device.fault;
    b.emit({Opcode::report,
            Type::none,
            {b.both(bad, b.negate(strays)), entry, in.position(offset)},
            Report{fault}.immediate()});
    b.emit({Opcode::report, Type::none, {strays, entry, extent}, Report{fault + 1}.immediate()});
    return b.negate(bad);
  }

  Value rewrite(Value /*value*/, const ir::Op& op) override {
    const bool is_tested =
        op.code == Opcode::store && (ir::evidence_of(op) == ir::Evidence::tested_at_launch ||
                                     ir::evidence_of(op) == ir::Evidence::tested_on_device);
    if (!is_tested) return copy(op);
    const ir::Op& memory = source[op.memory()];
    const bool is_parameter = memory.code == Opcode::buffer && memory.immediate < plan_.inputs.size();
    ir::Op store = mapped(op);
    for (const auto& [test, passed] : passed_) {
      const std::optional<std::size_t>& target = test->on_device.target;
      if (target ? is_parameter && memory.immediate == *target : !is_parameter)
        store.operand(ir::Role::enabled) = b.both(store.enabled(), passed);
    }
    return b.emit(std::move(store));
  }

  const Plan& plan_;
  std::vector<std::pair<const LaunchTest*, Value>> passed_;
};

bool writes(const ir::Function& stage, std::size_t memory) {
  return std::ranges::any_of(stage.ops, [&](const ir::Op& op) {
    return ir::writes_memory(op.code) && stage[op.memory()].code == Opcode::buffer &&
           stage[op.memory()].immediate == memory;
  });
}

}  // namespace

void add_list_stages(Plan& plan) {
  const std::size_t own_stages = plan.stages.size();
  for (StageTests& stage : plan.tests) {
    for (LaunchTest& test : stage.tests) {
      if (test.kind == LaunchTest::Kind::apart) continue;
      if (plan.stages.size() == own_stages) {
        plan.memories.push_back({Memory::Source::list_table});
        plan.memories.push_back({Memory::Source::verdicts});
      }
      OnDevice& on_device = test.on_device;
      on_device.registers = static_cast<Register>(plan.register_count);
      plan.register_count += OnDevice::inputs;
      for (std::size_t k = 0; k < own_stages; ++k) {
        if (writes(plan.stages[k].function, test.parameter)) on_device.writers.push_back(k);
      }
      on_device.stage = plan.stages.size();
      plan.stages.push_back({.function = TestBuilder(plan, test).clear(), .tests_list = true});
      plan.stages.push_back({.function = TestBuilder(plan, test).search(), .tests_list = true});
    }
  }
}

ir::Function obey_verdicts(const Plan& plan, std::size_t stage, ir::Function function) {
  const auto tests = std::ranges::find(plan.tests, stage, &StageTests::stage);
  return tests == plan.tests.end() ? std::move(function) : VerdictReader(plan, *tests, function).run();
}

}  // namespace sublet::detail
