#include "analysis/cures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/contents.hpp"
#include "analysis/tickets.hpp"
#include "ir/views.hpp"

namespace sublet::detail {

using ir::Value;

const ir::Op& Cures::root_of(Value access) const {
  return function_[ir::root_of(function_, function_[access].view())];
}

std::vector<Value> Cures::sources(std::span<const Value> values) const {
  std::set<Value> seen;
  for (std::vector work(values.begin(), values.end()); !work.empty();) {
    const Value value = work.back();
    work.pop_back();
    if (symbols_.is_invariant(value, loop_) || !seen.insert(value).second) continue;
    const ir::Op& op = function_[value];
    const auto& operands =
        op.code == Opcode::counter ? function_[symbols_.place(value).owner].operands : op.operands;
    work.insert(work.end(), operands.begin(), operands.end());
  }
  return {seen.begin(), seen.end()};
}

bool Cures::follows_data(Value access) const {
  return std::ranges::any_of(sources(function_[access].repeated()), [&](Value source) {
    return ir::is_view_access(function_[source].code) || function_[source].code == Opcode::get;
  });
}

std::string Cures::atomics_for(Value write) const {
  const bool is_narrow = size_of(function_[function_[write].view()].type) < 4;
  return is_narrow ? "use atomics on elements of 32 bits" : "use atomic_add or another atomic";
}

std::string Cures::waiver_for(Value write) const {
  const ir::Op& root = root_of(write);
  return fmt::format(
      "\nIf the data keeps items apart, as a mesh's colours do, use unchecked({}) and test with "
      "SUBLET_DEVICE=check.",
      root.code == Opcode::buffer ? program_.parameters[root.immediate].name : "...");
}

std::optional<std::string> Cures::for_ticket(Value write) const {
  const std::vector<Value> all = sources(function_[write].repeated());
  const auto ticket =
      std::ranges::find(all, Opcode::update, [&](Value each) { return function_[each].code; });
  if (ticket == all.end()) return std::nullopt;
  if (const Value spoiler = counter_of(symbols_, *ticket).spoiler; spoiler != ir::no_value) {
    return fmt::format(
        "Tickets differ only if their counter is just added to, and {} may lower it.\n"
        "Take them with atomic_add, and make other updates on another counter or in another loop.",
        place_of(program_.sites[function_[spoiler].site]));
  }
  return "The old value of atomic_add(counter, n) gives an item the n elements from there on, and only "
         "tickets of one counter are sure to differ.\n"
         "Add as many as the item writes. Or store each item's place in a list, and write through(list) in a "
         "later loop.";
}

std::string Cures::for_unpinned(Value write, Value index) const {
  if (std::optional<std::string> cure = for_ticket(write)) return std::move(*cure);
  const std::vector<Value> all = sources(function_[write].repeated());
  Contents contents(symbols_);
  if (std::ranges::any_of(all, [&](Value each) { return contents.scan_behind(each).has_value(); })) {
    return "Write at a scan only as many elements as the item's term: keep the flags that are scanned, and "
           "guard "
           "the write with them.\nOr write the rows of segments(offsets).";
  }
  if (follows_data(write)) {
    return fmt::format(
        "If the subscripts all differ, have them in a list before the loop, and write through(list)[{}].\n"
        "If they repeat, {}.{}",
        phrases_.value(index), atomics_for(write), waiver_for(write));
  }
  if (std::ranges::count(all, index) == 0) {
    return fmt::format(
        "Combine the items' values in a reducer such as Sum<T> and write it after the loop, or {}.",
        atomics_for(write));
  }
  return fmt::format(
      "Give each index an axis of its own (reshape, chunks, strided). If items do share elements, {}.",
      atomics_for(write));
}

std::string Cures::for_meeting(Value write, Value other) const {
  const bool both_take_tickets = ir::is_statement(function_[other].code) && for_ticket(other);
  if (std::optional<std::string> cure = both_take_tickets ? for_ticket(write) : std::nullopt)
    return std::move(*cure);
  const LoopKind kind = function_[loop_].as<LoopKind>();
  const ir::Op& root = root_of(write);
  std::string cure;
  if (ir::is_statement(function_[other].code)) {
    cure = fmt::format("Make the two writes in separate {}, or {} for both.",
                       ir::is_phase(kind) ? "phases" : "loops", atomics_for(write));
  } else if (root.code == Opcode::buffer) {
    Parameter copy = program_.parameters[root.immediate];
    copy.kind = ParameterKind::in;
    cure = fmt::format("Read from a second buffer, passed as {}.", type_name(copy));
  } else {
    cure = ir::is_phase(kind) ? "Read in an earlier or a later phase, or from a second array."
                              : "Read in an earlier or a later loop, or from a second array.";
  }
  if (kind == LoopKind::groups) cure += " Barriers order phases, but not groups.";

  std::vector<Value> guards;
  for (Value owner = symbols_.place(write).owner; owner != loop_; owner = symbols_.place(owner).owner) {
    if (function_[owner].code == Opcode::branch) guards.push_back(function_[owner].condition());
  }
  const bool has_data_guard = std::ranges::any_of(
      sources(guards), [&](Value each) { return ir::is_view_access(function_[each].code); });
  const bool is_up_to_data =
      has_data_guard || follows_data(other) || ir::has_list(function_, function_[write].view());
  return is_up_to_data ? cure + waiver_for(write) : cure;
}

std::string Cures::for_mixing_atomics(Value update) const {
  const bool is_shared =
      root_of(update).code != Opcode::buffer && ir::is_phase(function_[loop_].as<LoopKind>());
  return fmt::format(
             "A {0} that updates {1} atomically may not touch it otherwise: do the rest in another {0}.",
             is_shared ? "phase" : "loop", is_shared ? "an array" : "a buffer") +
         (symbols_.parallel_around(loop_) != ir::no_value && !is_shared ? " It must stand outside all others."
                                                                        : "");
}

}  // namespace sublet::detail
