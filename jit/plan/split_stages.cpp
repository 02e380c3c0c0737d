#include "jit/plan/split_stages.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "jit/plan/extract_stage.hpp"
#include "jit/plan/ranges.hpp"
#include "jit/plan/steer_on_device.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class Splitter {
 public:
  Splitter(const Symbols& symbols, std::vector<PendingTest> tests, Plan& plan, Steering steering)
      : symbols_(symbols), function_(symbols.function()), placement_(symbols, tests, steering), plan_(plan) {
    for (PendingTest& test : tests) tests_[test.loop].push_back(std::move(test));
    for (Value value = 0; value < function_.size(); ++value) {
      if (placement_.is_steered(value))
        flag_tests_.insert(test_of_flag(function_, function_[value]).condition());
      if (function_[value].code == Opcode::total) totals_[function_[value].accumulator()].push_back(value);
    }
  }

  void run() {
    visit(function_.body);
    for (std::size_t k = members_.size(); k-- > 0;) {
      plan_.stages[k].function = extract_stage(plan_, function_, placement_, members_[k], homes_);
    }
    lay_out_scratch();
  }

 private:
  /// The steps that jump to the end of a host loop, and to its next round.
  struct Jumps {
    std::vector<std::size_t> breaks, continues;
  };

  Register fresh() { return static_cast<Register>(plan_.register_count++); }
  Register source(Value value) const {
    const ir::Op& op = function_[value];
    return op.code == Opcode::parameter || op.code == Opcode::extent ? plan_.register_of(op)
                                                                     : homes_.registers.at(value);
  }
  std::size_t add(Step::Kind kind, std::size_t index, Instruction instruction = {}) {
    plan_.steps.push_back({kind, index, instruction});
    return plan_.steps.size() - 1;
  }
  Register compute(ScalarOp operation, Register result, Register a, Register b) {
    add(Step::Kind::compute, 0, {operation, result, {a, b}});
    return result;
  }
  void move(Register to, Register from) {
    compute({Operation::bit_or, Type::u64, Type::u64}, to, from, from);
  }
  std::size_t jump_unless(Register condition) {
    return add(Step::Kind::jump_unless, 0, {.operands = {condition}});
  }
  void land(std::span<const std::size_t> jumps) {
    for (const std::size_t jump : jumps) plan_.steps[jump].index = plan_.steps.size();
  }

  void visit(const ir::Block& block) {
    for (const Value value : block.ops) {
      const ir::Op& op = function_[value];
      if (placement_.is_host_control(value) || ir::is_jump(op.code)) {
        close_stage();
        placement_.is_steered(value) ? visit_steered(op) : visit_control(op);
      } else if (op.code == Opcode::constant || ir::is_pure(op.code)) {
        if (!placement_.is_needed_by_host(value)) continue;
        const Register result = homes_.registers[value] = fresh();
        add(Step::Kind::compute, 0,
            instruction_for(function_, op, result, [&](Value operand) { return source(operand); }));
      } else if (!ir::is_leaf(op.code)) {
        placement_.is_on_device(value) ? visit_device(value, op) : visit_host(value, op);
      }
    }
    close_stage();
  }

  void visit_host(Value value, const ir::Op& op) {
    if (op.code == Opcode::report) {
      add(Step::Kind::fail_if, Report::of(op).fault,
          {.operands = {source(op.failed()), source(op.index()), source(op.extent())}});
    } else if (op.code == Opcode::set) {
      close_stage();  // It may read the variable as it is now.
      move(source(op.variable()), source(op.value()));
    } else {
      move(homes_.registers[value] = fresh(), source(op.first()));
    }
  }

  void visit_device(Value value, const ir::Op& op) {
    if (op.code == Opcode::allocate) {
      homes_.arrays[value] = plan_.memory_of(Reserved::count) + arrays_.size();
      arrays_.push_back(value);
      return;
    }
    if (op.code == Opcode::accumulator || op.code == Opcode::total) return;  // They go with their loop.
    if (flag_tests_.contains(value)) return;

    if (op.code == Opcode::parallel || (loop_ != ir::no_value && !fits_epilogue(op))) close_stage();
    if (op.code == Opcode::parallel) return open_loop(value, op);
    open_.push_back(value);
    if (op.code != Opcode::variable && placement_.is_needed_by_host(value)) close_stage();
  }

  void open_loop(Value loop, const ir::Op& op) {
    loop_ = loop;
    std::set<Value> accumulators;
    ir::walk(function_, op.blocks[0], [&](Value, const ir::Op& inner) {
      if (inner.code == Opcode::feed && placement_.is_top_level(inner.accumulator()))
        accumulators.insert(inner.accumulator());
    });
    most_accumulators_ =
        std::max(most_accumulators_, accumulators.size() + (op.as<LoopKind>() == LoopKind::scan ? 1 : 0));

    open_.assign(accumulators.begin(), accumulators.end());
    open_.push_back(loop);
    bool fetched = false;
    for (const Value accumulator : accumulators) {
      for (const Value total : totals_[accumulator]) {
        open_.push_back(total);
        fetched = fetched || placement_.is_needed_by_host(total);
      }
    }
    if (fetched || accumulators.empty()) close_stage();
  }

  /// The last block of a reduction runs its epilogue, which so must not meet the loop in any memory.
  bool fits_epilogue(const ir::Op& op) const {
    const auto clashes = [&](const ir::Op& access) {
      if (!ir::is_memory_access(access.code)) return false;
      return ir::any_of(function_, function_[loop_].body(), [&](const ir::Op& other) {
        return ir::is_memory_access(other.code) && other.memory() == access.memory();
      });
    };
    return op.blocks.empty() && !clashes(op) && open_.size() < longest_epilogue;
  }

  void close_stage() {
    if (open_.empty()) return;
    plan_.stages.emplace_back();
    if (tests_.contains(loop_)) add_tests(std::move(tests_[loop_]));
    add(Step::Kind::launch, plan_.stages.size() - 1);

    for (const Value value : open_) {
      if (function_[value].code == Opcode::variable || !placement_.is_needed_by_host(value)) continue;
      const Register result = homes_.registers[value] = fresh();
      add(Step::Kind::fetch, 8 * homes_.slot_for(value), {{.type = function_[value].type}, result});
      plan_.waits = true;
    }
    members_.push_back(std::exchange(open_, {}));
    loop_ = ir::no_value;
  }

  void add_tests(std::vector<PendingTest> tests) {
    std::vector<Probe> probes;
    for (const PendingTest& test : tests) probes.insert(probes.end(), test.probes.begin(), test.probes.end());
    const auto inputs = [&](Value value) -> std::optional<Register> {
      const ir::Op& op = function_[value];
      const bool held = op.code == Opcode::parameter || op.code == Opcode::extent ||
                        (!ir::is_pure(op.code) && homes_.registers.contains(value));
      return held ? std::optional(source(value)) : std::nullopt;
    };
    std::vector<Probe> extents;
    for (const PendingTest& test : tests) {
      if (test.extent) extents.push_back(*test.extent);
    }
    RangeExtractor ranges(plan_.program, symbols_, inputs, probes, extents);

    StageTests& stage = plan_.tests.emplace_back();
    for (PendingTest& pending : tests) {
      for (const Probe& probe : pending.probes)
        pending.test.probes.push_back({ranges.values(probe), ranges.reach(probe.at)});
      if (pending.extent) pending.test.on_device.extent = ranges.values(*pending.extent);
      if (pending.list != ir::no_value) name_memories(pending);
      stage.tests.push_back(std::move(pending.test));
    }
    stage.stage = plan_.stages.size() - 1;
    stage.ranges = ranges.finish();
    add(Step::Kind::test, plan_.tests.size() - 1);
  }

  void name_memories(PendingTest& pending) const {
    const ir::Op &list = function_[pending.list], &target = function_[pending.target];
    LaunchTest& test = pending.test;
    test.parameter = list.code == Opcode::buffer ? list.immediate : homes_.arrays.at(pending.list);
    if (list.code != Opcode::buffer) test.on_device.array = test.parameter - plan_.memory_of(Reserved::count);
    if (target.code == Opcode::buffer) test.on_device.target = target.immediate;
  }

  void visit_steered(const ir::Op& op) {
    const ir::Op& test = test_of_flag(function_, op);
    const std::size_t head = add(op.code == Opcode::branch ? Step::Kind::run_if : Step::Kind::repeat_while, 0,
                                 {.constant = 8 * homes_.slot_for(function_[test.condition()].variable())});
    visit(test.blocks[0]);
    land({&head, 1});
    plan_.waits = true;
  }

  void visit_control(const ir::Op& op) {
    if (ir::is_jump(op.code)) {
      (op.code == Opcode::break_ ? jumps_.back().breaks : jumps_.back().continues)
          .push_back(add(Step::Kind::jump, 0));
    } else if (op.code == Opcode::branch) {
      const std::size_t skip_first = jump_unless(source(op.condition()));
      visit(op.blocks[0]);
      const std::size_t skip_second = add(Step::Kind::jump, 0);
      land({&skip_first, 1});
      visit(op.blocks[1]);
      land({&skip_second, 1});
    } else {
      visit_loop(op);
    }
  }

  void visit_loop(const ir::Op& op) {
    constexpr ScalarOp less{Operation::lt, Type::boolean, Type::i64};
    constexpr ScalarOp plus{Operation::add, Type::i64, Type::i64};
    jumps_.emplace_back();
    const bool counted = op.code == Opcode::loop;
    const Register counter = fresh(), test = fresh();
    // Whether `a` comes before `b`, in the direction of the loop.
    const auto leave_unless_before = [&](Register a, Register b) {
      if (const auto step = function_.constant(op.step())) {
        compute(less, test, *step > 0 ? a : b, *step > 0 ? b : a);
      } else {
        const Register zero = compute({Operation::constant, Type::i64}, fresh(), 0, 0);
        const Register descends = compute(less, fresh(), source(op.step()), zero);
        const Register above = compute(less, fresh(), b, a), below = compute(less, fresh(), a, b);
        add(Step::Kind::compute, 0, {{Operation::select, Type::boolean}, test, {descends, above, below}});
      }
      jumps_.back().breaks.push_back(jump_unless(test));
    };

    if (counted) move(homes_.registers[op.body().counters[0]] = counter, source(op.begin()));
    const std::size_t head = plan_.steps.size();
    if (counted) leave_unless_before(counter, source(op.end()));
    visit(op.blocks[0]);
    land(jumps_.back().continues);
    if (counted) {
      const Register next = compute(plus, fresh(), counter, source(op.step()));
      leave_unless_before(counter, next);  // It has wrapped around.
      move(counter, next);
    }
    add(Step::Kind::jump, head);
    land(jumps_.back().breaks);
    jumps_.pop_back();
  }

  void lay_out_scratch() {
    const auto reserve = [&](std::size_t bytes) {
      plan_.memories.push_back({Memory::Source::scratch, plan_.scratch_bytes});
      plan_.scratch_bytes += (bytes + 255) / 256 * 256;
    };
    for (std::size_t k = 0; k < plan_.program.parameters.size(); ++k)
      plan_.memories.push_back({Memory::Source::parameter, k});
    reserve(8 * homes_.slots.size());
    // Each accumulator has room for a value and an index from every block.
    reserve(most_accumulators_ == 0 ? 0 : 8 * (partials_header + 2 * most_partials * most_accumulators_));
    plan_.memories.push_back({Memory::Source::log});
    plan_.memories.push_back({Memory::Source::fault_record});
    plan_.memories.push_back({Memory::Source::workspace});
    for (const Value array : arrays_) {
      plan_.memories.push_back({Memory::Source::array, plan_.arrays.size()});
      plan_.arrays.push_back(measure(array));
    }
  }

  /// An array of structs is declared in words. It is counted in its smallest accesses, since the count tells
  /// a launch whether their offsets fit in 32 bits.
  ScratchArray measure(Value array) {
    const unsigned word = size_of(function_[array].type);
    unsigned unit = word;
    for (const ir::Op& op : function_.ops) {
      if (ir::is_memory_access(op.code) && op.memory() == array)
        unit = std::min(unit, size_of(ir::accessed_type(function_, op)));
    }
    const Register count = compute_ahead(function_[array].count());
    const auto apply = [&](Operation code, Register a, std::int64_t constant) {
      const Register b = fresh(), result = fresh();
      plan_.array_counts.push_back({{Operation::constant, Type::i64}, b, {}, static_cast<Bits>(constant)});
      plan_.array_counts.push_back({{code, Type::i64, Type::i64}, result, {a, b}});
      return result;
    };
    if (unit == word) return {count, unit};
    // The count stays within the limit on extents. No device has room for an array that this cuts short.
    const std::int64_t each = word / unit;
    return {apply(Operation::mul, apply(Operation::min, count, limit::extent / each), each), unit};
  }

  /// The arrays' memory is found before the host's program starts, so their counts have a formula of their
  /// own.
  Register compute_ahead(Value value) {
    const ir::Op& op = function_[value];
    if (op.code == Opcode::parameter || op.code == Opcode::extent) return plan_.register_of(op);
    const auto [entry, added] = ahead_.try_emplace(value);
    if (added) {
      entry->second = fresh();
      plan_.array_counts.push_back(instruction_for(function_, op, entry->second,
                                                   [&](Value operand) { return compute_ahead(operand); }));
    }
    return entry->second;
  }

  static constexpr std::size_t longest_epilogue = 64;

  const Symbols& symbols_;
  const ir::Function& function_;
  Placement placement_;
  Plan& plan_;
  Homes homes_;
  std::map<Value, std::vector<PendingTest>> tests_;
  std::map<Value, std::vector<Value>> totals_;
  /// The reads of flags that steer, which need no stage.
  std::set<Value> flag_tests_;
  std::vector<Value> arrays_;
  std::map<Value, Register> ahead_;
  std::vector<Jumps> jumps_;
  std::size_t most_accumulators_ = 0;
  /// The operations of each stage so far, of the one being gathered, and its parallel loop.
  std::vector<std::vector<Value>> members_;
  std::vector<Value> open_;
  Value loop_ = ir::no_value;
};

}  // namespace

void split_stages(const Symbols& symbols, std::vector<PendingTest> tests, Plan& plan, Steering steering) {
  Splitter(symbols, std::move(tests), plan, steering).run();
}

}  // namespace sublet::detail
