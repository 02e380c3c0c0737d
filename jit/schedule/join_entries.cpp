#include "jit/schedule/join_entries.hpp"

#include <algorithm>
#include <cstddef>

#include "executable/mailbox.hpp"
#include "ir/append.hpp"
#include "ir/foreign.hpp"
#include "ir/rewriter.hpp"
#include "ir/verifier.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;
using Source = Memory::Source;

/// The symbol of a kernel's own entry ends in its number.
constexpr std::string_view joined_symbol = "sublet_side_by_side";
/// A larger block would leave too few registers to a member that was compiled for a small one.
constexpr unsigned most_threads = 512;
/// About a second of compiling.
constexpr std::size_t most_operations = 16'000;

// Members that can fault race for the mailbox, so they report to the workspace instead. Its first word is the
// highest priority that has faulted, and a record for each priority follows. A second entry hands that on.
constexpr std::int64_t record_words = sizeof(FaultRecord) / sizeof(std::uint64_t);

bool can_fault(const Entry& entry) {
  return std::ranges::count(entry.memories, Source::fault_record, &Memory::source) != 0;
}

Value memory_for(ir::Builder& b, Entry& entry, const Memory& memory, Type type = Type::none) {
  entry.memories.push_back(memory);
  return b.emit({Opcode::buffer, type, {}, entry.memories.size() - 1});
}

Memory words_in(Source source) { return {.source = source, .written = true, .alignment = 8}; }

Value update_word(ir::Builder& b, AtomicOp op, Value memory, std::size_t offset, std::int64_t operand) {
  const Value value = b.constant(Type::u64, operand), word = b.index(static_cast<std::int64_t>(offset / 8));
  return b.emit(
      {Opcode::atomic, Type::u64, {memory, word, b.boolean(true), value, value}, static_cast<Bits>(op)});
}

struct Member {
  const Entry* entry;
  ir::Block body;
  std::size_t first_memory;
  /// The registers of its number of blocks, which its arguments follow, and of its first block.
  Register blocks, first_block = 0;
  /// Higher for an earlier member; 0 if it reports straight to the mailbox, or never.
  std::int64_t priority = 0;
};

class Joiner : public ir::Rewriter {
 public:
  Joiner(const ir::Function& all, Entry& joined) : Rewriter(all), joined_(joined) {}

  ir::Function join(std::span<const Member> members) {
    dispatch(members, b.constant(Type::u32, 0));
    return b.finish();
  }

 private:
  Value argument(Register source_register, Type type) {
    joined_.arguments.push_back({source_register, type});
    return b.emit({Opcode::argument, type, {}, joined_.arguments.size() - 1});
  }

  /// A binary search for the block's member.
  void dispatch(std::span<const Member> members, Value first_block) {
    if (members.size() == 1) return emit_member(members.front(), first_block);
    const std::size_t half = members.size() / 2;
    const Value middle = argument(members[half].first_block, Type::u32);
    b.when(
        b.lt(b.emit({Opcode::block_id, Type::u32}), middle),
        [&] { dispatch(members.first(half), first_block); },
        [&] { dispatch(members.subspan(half), middle); });
  }

  void emit_member(const Member& member, Value first_block) {
    member_ = &member;
    first_block_ = first_block;
    const unsigned threads = member.entry->threads;
    const Value works = threads == joined_.threads
                            ? b.boolean(true)
                            : b.lt(b.emit({Opcode::thread_id, Type::u32}), Imm{threads});
    b.when(works, [&] { rewrite_block(member.body); });
  }

  Value rewrite(Value /*value*/, const ir::Op& op) override {
    if (op.code == Opcode::block_id) return b.sub(copy(op), first_block_);
    if (op.code == Opcode::argument)
      return argument(member_->blocks + 1 + static_cast<Register>(op.immediate), op.type);
    if (op.code == Opcode::buffer) return rewrite_memory(op);
    if (member_->priority == 0 || !ir::writes_memory(op.code) || source[op.memory()].code != Opcode::buffer)
      return copy(op);

    const Source target = member_->entry->memories[source[op.memory()].immediate].source;
    if (target == Source::log) {
      // The claim on the mailbox, which yields 0 if it succeeds.
      const Value highest = update_word(b, AtomicOp::max, workspace_, 0, member_->priority);
      return b.convert(Type::u64, b.le(b.constant(Type::u64, member_->priority), highest));
    }
    ir::Op access = mapped(op);
    if (target == Source::fault_record)
      access.operand(ir::Role::offset) = b.add(access.offset(), Imm{member_->priority * record_words});
    return b.emit(std::move(access));
  }

  Value rewrite_memory(const ir::Op& op) {
    Memory memory = member_->entry->memories[op.immediate];
    if (memory.source != Source::parameter && member_->priority != 0) {
      if (workspace_ == ir::no_value) workspace_ = memory_for(b, joined_, words_in(Source::workspace));
      return workspace_;
    }
    memory.index = member_->first_memory + op.immediate;
    // So the kernel may always start early, whatever the one before it writes.
    memory.is_input = false;
    return memory_for(b, joined_, memory, op.type);
  }

  Entry& joined_;
  const Member* member_ = nullptr;
  Value first_block_ = ir::no_value, workspace_ = ir::no_value;
};

Entry fault_publisher(Register one) {
  Entry entry;
  entry.symbol = "sublet_first_fault";
  entry.setup = {{{Operation::constant, Type::i64}, one, {}, 1}};
  entry.blocks = one;

  ir::Builder b;
  const Value workspace = memory_for(b, entry, words_in(Source::workspace));
  const Value log = memory_for(b, entry, words_in(Source::log));
  const Value record = memory_for(b, entry, words_in(Source::fault_record));
  const Value priority = b.load(Type::i64, workspace, b.index(0));
  const auto publish = [&](std::int64_t word) {
    b.store(record, b.index(word),
            b.load(Type::u64, workspace, b.add(b.mul(priority, Imm{record_words}), Imm{word})));
  };
  b.when(b.ne(priority, Imm{0}), [&] {
    b.store(workspace, b.index(0), b.index(0));
    b.when(b.eq(update_word(b, AtomicOp::exchange, log, offsetof(Log, claimed), 1), Imm{0}), [&] {
      static_assert(offsetof(FaultRecord, fault) == 0);
      for (std::int64_t word = 1; word < record_words; ++word) publish(word);
      b.statement(Opcode::fence);
      publish(0);
    });
  });
  entry.function = b.finish();
  return entry;
}

}  // namespace

bool can_join(const Module& module) {
  if (module.entries.size() != 1 || module.prints) return false;
  const Entry& entry = module.entries.front();
  return entry.threads <= most_threads && entry.shared_bytes == 0 && !entry.function.has(Opcode::allocate) &&
         !entry.function.has(Opcode::barrier) &&
         std::ranges::all_of(entry.memories, [](const Memory& memory) {
           return memory.source == Source::parameter || memory.source == Source::log ||
                  memory.source == Source::fault_record;
         });
}

std::size_t count_joinable(std::span<const Module* const> modules) {
  // The log and the record take a slot each, however many members have them.
  std::size_t count = 0, slots = 2, operations = 0;
  for (const Module* module : modules) {
    const Entry& entry = module->entries.front();
    slots += entry.slots() + 1 - (can_fault(entry) ? 2 : 0);
    operations += entry.function.size();
    if (slots > direct_slots || operations > most_operations || module->math != modules.front()->math) break;
    ++count;
  }
  return count;
}

bool is_joined(const Entry& entry) { return entry.symbol == joined_symbol; }

Module join_entries(std::span<const Module* const> modules) {
  Entry joined;
  joined.symbol = joined_symbol;
  ir::Function all;
  ForeignFunctions foreign;
  std::vector<Member> members;
  std::size_t memories = 0;
  Register registers = 0;
  for (const Module* module : modules) {
    const Entry& entry = module->entries.front();
    members.push_back({&entry, ir::append(all, entry.function), memories, registers});
    ir::move_calls(std::span(all.ops).last(entry.function.size()), module->foreign, foreign);
    memories += entry.memories.size();
    registers += static_cast<Register>(1 + entry.arguments.size());
    joined.threads = std::max(joined.threads, entry.threads);
  }
  for (ir::Op& op : all.ops) op.site = 0;

  joined.blocks = members.front().blocks;
  for (Member& member : std::span(members).subspan(1)) {
    member.first_block = std::exchange(joined.blocks, registers++);
    joined.setup.push_back(
        {{Operation::add, Type::i64, Type::i64}, joined.blocks, {member.first_block, member.blocks}});
  }

  const std::int64_t reporters =
      std::ranges::count_if(members, [](const Member& each) { return can_fault(*each.entry); });
  std::int64_t priority = reporters > 1 ? reporters : 0;
  for (Member& member : members) {
    if (priority != 0 && can_fault(*member.entry)) member.priority = priority--;
  }
  joined.function = Joiner(all, joined).join(members);
  ir::verify(joined.function, ir::Level::device);

  Module result{.math = modules.front()->math, .foreign = foreign, .entries = {std::move(joined)}};
  if (reporters > 1) {
    result.entries.push_back(fault_publisher(registers++));
    result.workspace_bytes = static_cast<std::size_t>(1 + reporters) * sizeof(FaultRecord);
  }
  result.register_count = registers;
  return result;
}

}  // namespace sublet::detail
