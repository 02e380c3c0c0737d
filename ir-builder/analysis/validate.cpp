#include "analysis/validate.hpp"

#include <fmt/format.h>

#include <sublet/error.hpp>
#include <unordered_map>
#include <unordered_set>

#include "analysis/subgroups.hpp"
#include "ir/views.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

[[noreturn]] void fail(const Program& program, const ir::Op& op, std::string_view problem,
                       std::string_view remedy) {
  throw BuildError(fmt::format("{}{}\n  {}\n{}", heading("BuildError", program), problem,
                               place_of(program.sites[op.site]), remedy));
}

/// A `repeat` starts with the test of its condition, unless that is a constant.
void check_can_end(const Program& program, const Symbols& symbols, Value loop) {
  const ir::Function& function = symbols.function();
  std::unordered_set<Value> changed;
  std::vector<Value> exits;
  ir::walk(function, function[loop].body(), [&](Value value, const ir::Op& op) {
    if (op.code == Opcode::set || op.code == Opcode::write || op.code == Opcode::update) {
      changed.insert(ir::root_of(function, op.first()));
    }
    if (op.code != Opcode::break_) return;
    Value owner = symbols.place(value).owner;
    while (!ir::is_loop(function[owner].code)) owner = symbols.place(owner).owner;
    if (owner == loop) exits.push_back(value);
  });
  if (exits.size() > 1 || (exits.size() == 1 && function[exits[0]].site != 0)) return;

  // The one exit is the condition's, which must read something that the loop changes.
  std::vector<Value> work;
  if (!exits.empty()) {
    const Value test = symbols.place(exits[0]).owner;
    if (test == loop) return;  // It is false, and the body never runs.
    work = function[test].operands;
  }
  std::unordered_set<Value> seen;
  while (!work.empty()) {
    const Value value = work.back();
    work.pop_back();
    const ir::Op& op = function[value];
    if (symbols.is_invariant(value, loop) || !seen.insert(value).second) continue;
    const bool reads = op.code == Opcode::get || ir::is_view_access(op.code);
    if (op.code == Opcode::total || (reads && changed.contains(ir::root_of(function, op.first())))) return;
    work.insert(work.end(), op.operands.begin(), op.operands.end());
  }
  fail(program, function[loop], "the condition of a while_loop cannot change",
       "Let it read a Var or an element that the body assigns, or leave with break_loop().");
}

/// The product of some extents, or 0 if a parameter is among them. None may come from more than `latest`.
double count_of(const Program& program, const Symbols& symbols, const ir::Op& op,
                std::span<const Value> extents, Origin latest = Origin::constants) {
  double count = 1;
  for (const Value extent : extents) {
    if (symbols.origin(extent) > latest && latest == Origin::arguments) {
      fail(program, op, "the extent of a Local is not known when the kernel is launched",
           "Make it from the parameters' values and extents, large enough for every case, and take a slice.");
    }
    if (symbols.origin(extent) > latest) {
      fail(program, op, "the extent of an array or of a group is not known when the kernel is compiled",
           "Use a host number or a Const parameter. Only a Local outside all parallel loops may have "
           "another.");
    }
    const std::optional<Wide> known = symbols.constant(extent);
    if (known && *known < 1) {
      fail(program, op,
           fmt::format("an array or a group has the extent {}", static_cast<std::int64_t>(*known)),
           "Give extents of at least 1.");
    }
    count *= static_cast<double>(known.value_or(0));
  }
  return count;
}

void check_sizes(const Program& program, const Symbols& symbols) {
  // For each parallel loop.
  std::unordered_map<Value, std::array<double, 4>> bytes;
  ir::walk(symbols.function(), symbols.function().body, [&](Value value, const ir::Op& op) {
    if (op.code == Opcode::parallel && op.as<LoopKind>() == LoopKind::groups &&
        count_of(program, symbols, op, op.group_shape()) > limit::block_threads) {
      fail(program, op, fmt::format("a group has more than the limit of {} items", limit::block_threads),
           "Give the group a smaller shape; group.each(extents, body) runs a phase of any size.");
    }
    if (op.code != Opcode::array) return;
    if (symbols.parallel_around(value) == ir::no_value) {
      if (count_of(program, symbols, op, op.repeated(), Origin::arguments) > limit::extent)
        fail(program, op, "a Local has more than the limit of 2^48 elements", "Give it smaller extents.");
      return;
    }
    const Space space = op.as<Space>();
    double& total = bytes[symbols.parallel_around(value)][static_cast<std::size_t>(space)];
    total += count_of(program, symbols, op, op.repeated()) * size_of(op.type);
    if (space == Space::local && total > limit::local_bytes) {
      fail(program, op,
           fmt::format("an item's Local arrays are over the limit of {} KiB", limit::local_bytes / 1024),
           "Give each item a row of a buffer, or of a Local that is declared before the loop.");
    }
    if (space == Space::shared && total > limit::shared_bytes) {
      fail(program, op,
           fmt::format("a group's Shared arrays are over the limit of {} KiB", limit::shared_bytes / 1024),
           "Use smaller tiles.");
    }
    if (space == Space::tile && total > limit::tile_bytes) {
      fail(program, op, fmt::format("a group's tiles are over the limit of {} KiB", limit::tile_bytes / 1024),
           "Each operation makes a tile. Use smaller ones, or join several operations in one tile::map.");
    }
  });
}

}  // namespace

void validate_sizes(const Program& program, const ir::Function& function) {
  const bool has_sizes = ir::any_of(function, function.body, [](const ir::Op& op) {
    return op.code == Opcode::array || (op.code == Opcode::parallel && op.as<LoopKind>() == LoopKind::groups);
  });
  if (has_sizes) check_sizes(program, Symbols(program, function));
}

Borrows validate(const Program& program, const ir::Function& function) {
  const Symbols symbols(program, function);
  check_sizes(program, symbols);
  ir::walk(function, function.body, [&](Value value, const ir::Op& op) {
    if (op.code == Opcode::repeat) check_can_end(program, symbols, value);
    if (op.code == Opcode::parallel && ir::is_phase(op.as<LoopKind>()))
      check_subgroups(program, symbols, value);
  });
  return check_borrows(program, symbols);
}

}  // namespace sublet::detail
