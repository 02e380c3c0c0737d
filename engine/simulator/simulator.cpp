#include "engine/simulator/simulator.hpp"

#include <fmt/format.h>

#include <numeric>
#include <sublet/error.hpp>

#include "engine/simulator/matrix_units.hpp"
#include "engine/simulator/memories.hpp"
#include "engine/simulator/registers.hpp"
#include "ir/foreign.hpp"

namespace sublet::detail {
namespace {

using ir::Op;
using ir::Value;

/// Those that have reached an operation, in no special order.
using Threads = std::vector<Thread>;

constexpr std::int64_t as_signed(Bits bits) { return static_cast<std::int64_t>(bits); }

/// Moves all of `from` to `to`.
void join(Threads& to, Threads& from) {
  to.insert(to.end(), from.begin(), from.end());
  from.clear();
}

/// Moves the threads for which `leaves` holds.
void divert(Threads& to, Threads& from, const auto& leaves) {
  std::erase_if(from, [&](Thread thread) {
    if (!leaves(thread)) return false;
    to.push_back(thread);
    return true;
  });
}

class Simulator {
 public:
  Simulator(const Program& program, const Entry& entry, const Call& call, unsigned subgroup_width)
      : program_(program),
        function_(entry.function),
        threads_(entry.threads),
        subgroup_width_(subgroup_width),
        registers_(entry, call.slots.subspan(call.memories.size())),
        memories_(program, entry, call.memories),
        races_(program),
        units_(program, entry, call.slots, subgroup_width, registers_, memories_, races_),
        operations_(function_.size()) {
    for (Value value = 0; value < function_.size(); ++value) {
      const Op& op = function_[value];
      if (ir::is_arithmetic(op.code)) operations_[value] = ir::arithmetic_of(function_, op);
    }
  }

  void run_block(std::uint32_t block) {
    block_ = block;
    registers_.start_block(block);
    memories_.start_block();
    races_.start_block(block);
    Threads all(threads_);
    std::iota(all.begin(), all.end(), Thread{0});
    Jumped outside_loops;
    run(function_.body, all, outside_loops);
    units_.end_block();
  }

 private:
  /// The threads that wait for the innermost loop's next round, and for its end.
  struct Jumped {
    Threads continued, left;
  };

  /// Leaves in `active` the threads that reach the end of `code`.
  void run(const ir::Block& code, Threads& active, Jumped& jumped) {
    for (const Value value : code.ops) {
      if (active.empty()) return;
      const Op& op = function_[value];
      if (ir::is_leaf(op.code)) continue;
      if (ir::is_arithmetic(op.code)) {
        compute(value, op, active);
        continue;
      }
      switch (op.code) {
        using enum Opcode;
        case variable: assign(value, op.initial(), active); break;
        case get: assign(value, op.variable(), active); break;
        case set: assign(op.variable(), op.value(), active); break;
        case allocate: memories_.renew(value, active); break;
        case load:
        case store:
        case atomic: access(value, op, active); break;
        case branch: run_branch(op, active, jumped); break;
        case loop:
        case repeat: run_loop(op, active); break;
        case break_: join(jumped.left, active); break;
        case continue_: join(jumped.continued, active); break;
        case barrier:
          require_all(0, threads_, active, "barrier");
          races_.pass_barrier();
          break;
        case fence: races_.pass_fence(); break;
        case foreign: call(value, op, active); break;
        case shuffle: exchange(value, op, active); break;
        case ballot: vote(value, op, active); break;
        default:
          if (!units_.run(value, active)) fail(fmt::format("the simulator met a `{}`", ir::name_of(op.code)));
      }
    }
  }

  void compute(Value value, const Op& op, const Threads& active) {
    const auto operand = [&](std::size_t k) {
      return registers_[op.operands[k < op.operands.size() ? k : 0]];
    };
    const ThreadValues result = registers_[value], a = operand(0), b = operand(1), c = operand(2);
    const ScalarOp operation = operations_[value];
    for (const Thread thread : result.owners(active))
      result[thread] = evaluate(operation, a[thread], b[thread], c[thread]);
  }

  void call(Value value, const Op& op, const Threads& active) {
    for (const Thread thread : active) {
      registers_[value][thread] =
          ir::call_on_host(program_.foreign, op, [&](Value input) { return registers_[input][thread]; });
    }
  }

  void assign(Value to, Value from, const Threads& active) {
    const ThreadValues result = registers_[to], source = registers_[from];
    for (const Thread thread : result.owners(active)) result[thread] = source[thread];
  }

  void access(Value value, const Op& op, const Threads& active) {
    const MemoryAccess access(function_, op);
    const Memories::Area& area = memories_[op.memory()];
    const ThreadValues result = registers_[value], offset = registers_[op.offset()],
                       enabled = registers_[op.enabled()],
                       given = access.touch == Touch::read ? offset : registers_[op.value()],
                       expected = op.code == Opcode::atomic ? registers_[op.expected()] : given;
    for (const Thread thread : active) {
      result[thread] = 0;
      if (enabled[thread] == 0) continue;
      if (!access.fits(offset[thread], area.bytes.size())) {
        fail(fmt::format("{} by thread {} of block {} lies outside the {} bytes of {}{}",
                         access.describe(offset[thread]), thread, block_, area.bytes.size(), area.subject,
                         op.site != 0 ? ", at " + place_of(program_.sites[op.site]) : ""));
      }
      const std::size_t start = offset[thread] * access.size;
      if (area.shadow != nullptr)
        races_.access(*area.shadow, area.reach, area.start_in_shadow + start, access, thread);
      std::byte* address = area.bytes.data() + thread * area.bytes_between_threads + start;
      result[thread] = access.perform(address, given[thread], expected[thread]);
    }
  }

  void run_branch(const Op& op, Threads& active, Jumped& jumped) {
    const ThreadValues condition = registers_[op.condition()];
    const auto takes_else = [&](Thread thread) { return condition[thread] == 0; };
    const bool first = takes_else(active[0]);
    if (std::ranges::all_of(condition.owners(active),
                            [&](Thread thread) { return takes_else(thread) == first; }))
      return run(op.blocks[first ? 1 : 0], active, jumped);
    Threads others;
    divert(others, active, takes_else);
    run(op.blocks[0], active, jumped);
    run(op.blocks[1], others, jumped);
    join(active, others);
  }

  void run_loop(const Op& op, Threads& active) {
    const bool counted = op.code == Opcode::loop;
    if (counted) assign(op.body().counters[0], op.begin(), active);
    Jumped jumped;
    while (!active.empty()) {
      if (counted) {
        const ThreadValues counter = registers_[op.body().counters[0]], end = registers_[op.end()];
        divert(jumped.left, active,
               [&](Thread thread) { return as_signed(counter[thread]) >= as_signed(end[thread]); });
      }
      run(op.body(), active, jumped);
      join(active, jumped.continued);
      if (counted && !active.empty()) advance(op, active);
    }
    active = std::move(jumped.left);
  }

  void advance(const Op& loop, const Threads& active) {
    const ThreadValues counter = registers_[loop.body().counters[0]], step = registers_[loop.step()];
    const Type type = function_.input_type(loop);
    for (const Thread thread : counter.owners(active)) {
      const Bits next = wrap(type, counter[thread] + step[thread]);
      if (as_signed(step[thread]) <= 0 || as_signed(next) < as_signed(counter[thread])) {
        fail(fmt::format("a loop's {} counter cannot rise from {} by {}, in thread {} of block {}",
                         name_of(type), as_signed(counter[thread]), as_signed(step[thread]), thread, block_));
      }
      counter[thread] = next;
    }
  }

  void exchange(Value value, const Op& op, const Threads& active) {
    require_whole_subgroups(op, active);
    const ThreadValues result = registers_[value], source = registers_[op.value()],
                       lane = registers_[op.lane()];
    std::vector<bool> is_active(threads_ + subgroup_width_);
    for (const Thread thread : active) is_active[thread] = true;
    for (const Thread thread : active) {
      if (lane[thread] >= subgroup_width_) {
        fail(fmt::format("thread {} of block {} shuffles with lane {} of a subgroup of {}", thread, block_,
                         lane[thread], subgroup_width_));
      }
      const auto partner = static_cast<Thread>(thread - thread % subgroup_width_ + lane[thread]);
      if (!is_active[partner])
        fail(fmt::format("a divergent shuffle: thread {} of block {} does not reach it", partner, block_));
      result[thread] = source[partner];
    }
  }

  void vote(Value value, const Op& op, const Threads& active) {
    require_whole_subgroups(op, active);
    const ThreadValues result = registers_[value], condition = registers_[op.condition()];
    std::vector<Bits> masks(threads_ / subgroup_width_);
    for (const Thread thread : active)
      masks[thread / subgroup_width_] |= condition[thread] << thread % subgroup_width_;
    for (const Thread thread : active) result[thread] = masks[thread / subgroup_width_];
  }

  /// The two halves of a wavefront may go separate ways, since each is a subgroup of a phase.
  void require_whole_subgroups(const Op& op, const Threads& active) const {
    if (active.size() == threads_ && threads_ % subgroup_width_ == 0) return;
    for (unsigned first = 0; first < threads_; first += ir::subgroup_items)
      require_all(first, ir::subgroup_items, active, ir::name_of(op.code));
  }

  /// Of `count` threads from `first` on, all or none must be active.
  void require_all(unsigned first, unsigned count, const Threads& active, std::string_view operation) const {
    const auto present = std::ranges::count_if(
        active, [&](Thread thread) { return thread >= first && thread < first + count; });
    if (present == 0 || present == count) return;
    unsigned absent = first;
    while (std::ranges::count(active, absent) != 0) ++absent;
    fail(fmt::format("a divergent {}: only {} of {} threads reach it, and thread {} of block {} does not",
                     operation, present, count, absent, block_));
  }

  [[noreturn]] void fail(std::string_view fault) const {
    throw Error(fmt::format("{}{}; please report this", heading("internal error", program_), fault));
  }

  const Program& program_;
  const ir::Function& function_;
  unsigned threads_, subgroup_width_;
  RegisterFile registers_;
  Memories memories_;
  ThreadRaces races_;
  SimulatedUnits units_;
  /// For each arithmetic operation.
  std::vector<ScalarOp> operations_;
  std::uint32_t block_ = 0;
};

}  // namespace

void simulate(const Program& program, const Entry& entry, const Call& call, unsigned subgroup_width) {
  Simulator simulator(program, entry, call, subgroup_width);
  // Such a stride meets each block once, and block 0 last.
  std::int64_t stride = call.blocks * 5 / 8 + 1;
  while (std::gcd(stride, call.blocks) != 1) ++stride;
  for (std::int64_t turn = 1; turn <= call.blocks; ++turn)
    simulator.run_block(static_cast<std::uint32_t>(turn * stride % call.blocks));
}

}  // namespace sublet::detail
