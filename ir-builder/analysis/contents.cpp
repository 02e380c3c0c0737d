#include "analysis/contents.hpp"

#include <algorithm>
#include <ranges>

#include "ir/views.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// Whether a view runs forwards through memory of one axis, and has an element for each subscript below its
/// extent.
bool is_plain(const Symbols& symbols, Value view) {
  const ir::Function& function = symbols.function();
  for (; ir::is_view(function[view].code); view = function[view].parent()) {
    const ir::Op& op = function[view];
    const bool is_member = op.code == Opcode::field && !op.has(ir::Role::count);
    const bool is_slice =
        op.code == Opcode::slice && symbols.range(op.begin()).low >= 0 && symbols.constant(op.step()) == 1;
    if (!is_member && !is_slice) return false;
  }
  return ir::rank_of(function, view) == 1;
}

}  // namespace

const std::vector<Value>& Contents::writes(Value statement, Value root) {
  const auto [entry, added] = writes_.try_emplace({statement, root});
  if (!added) return entry->second;
  ir::walk(function_, {.ops = {statement}}, [&](Value value, const ir::Op& op) {
    if (ir::is_view_access(op.code) && ir::is_statement(op.code) && ir::root_of(function_, op.view()) == root)
      entry->second.push_back(value);
  });
  return entry->second;
}

bool Contents::counts_from_zero(Value loop) const {
  const ir::Op& op = function_[loop];
  return op.code == Opcode::parallel && op.as<LoopKind>() <= LoopKind::scan && op.rank() == 1 &&
         symbols_.constant(op.bounds().begin) == 0 && symbols_.constant(op.bounds().step) == 1;
}

bool Contents::is_own_element(Value access, Value loop) const {
  return std::ranges::equal(function_[access].repeated(), function_[loop].body().counters);
}

std::optional<Fill> Contents::as_fill(Value loop, Value view) {
  if (!counts_from_zero(loop) || !is_plain(symbols_, view) || !symbols_.is_invariant(view, loop))
    return std::nullopt;
  const std::vector<Value>& all = writes(loop, ir::root_of(function_, view));
  if (all.size() != 1) return std::nullopt;
  const ir::Op& write = function_[all.front()];
  const bool fills = write.code == Opcode::write && symbols_.place(all.front()).owner == loop &&
                     symbols_.number(write.view()) == symbols_.number(view) &&
                     is_own_element(all.front(), loop);
  return fills ? std::optional(Fill{loop, all.front()}) : std::nullopt;
}

std::optional<Contents::Version> Contents::version_at(Value read) {
  const Value view = function_[read].view(), root = ir::root_of(function_, view);
  if (ir::has_list(function_, view) || symbols_.parallel_around(root) != ir::no_value) return std::nullopt;
  Value statement = read;
  if (const Value loop = symbols_.parallel_around(read); loop != ir::no_value) {
    statement = loop;
    // A loop that works in place reads each element before it writes it.
    const std::optional<Fill> own = as_fill(loop, view);
    const bool is_early = own && read < own->write && is_own_element(read, loop);
    if (!is_early && !writes(loop, root).empty()) return std::nullopt;
  }
  for (;;) {
    const Place& place = symbols_.place(statement);
    const bool is_outermost = place.owner == ir::no_value;
    const std::vector<Value>& block =
        (is_outermost ? function_.body : function_[place.owner].blocks[place.block]).ops;
    for (const Value earlier :
         std::span(block.begin(), std::ranges::find(block, statement)) | std::views::reverse) {
      if (earlier == root) return Version{root};
      if (ir::is_statement(function_[earlier].code) && !writes(earlier, root).empty())
        return Version{earlier};
    }
    if (is_outermost) return Version{root};
    statement = place.owner;
    if (ir::is_loop(function_[statement].code) && !writes(statement, root).empty())
      return Version{statement, true};
  }
}

std::optional<Fill> Contents::fill_behind(Value read) {
  const std::optional<Version> version = version_at(read);
  return version && !version->is_around ? as_fill(version->statement, function_[read].view()) : std::nullopt;
}

std::optional<Scan> Contents::scan_behind(Value value) {
  const auto as_scan = [&](Value loop, Value prefix, bool inclusive, Value write) -> std::optional<Scan> {
    const bool sums = function_[prefix].code == Opcode::prefix && is_integer(function_[prefix].type) &&
                      symbols_.place(prefix).owner == loop && counts_from_zero(loop);
    return sums ? std::optional(Scan{loop, prefix, inclusive, write}) : std::nullopt;
  };
  if (function_[value].code == Opcode::prefix)
    return as_scan(symbols_.place(value).owner, value, false, ir::no_value);

  const std::optional<Fill> fill = function_[value].code == Opcode::read ? fill_behind(value) : std::nullopt;
  if (!fill) return std::nullopt;
  const Value stored = function_[fill->write].value();
  const ir::Op& sum = function_[stored];
  if (sum.code != Opcode::add) return as_scan(fill->loop, stored, false, fill->write);
  for (const auto& [prefix, term] : {std::pair(sum.lhs(), sum.rhs()), std::pair(sum.rhs(), sum.lhs())}) {
    if (function_[prefix].code == Opcode::prefix && function_[prefix].value() == term)
      return as_scan(fill->loop, prefix, true, fill->write);
  }
  return std::nullopt;
}

ScanTerms Contents::terms_of(const Scan& scan) { return terms_of(function_[scan.prefix].value(), scan.loop); }

ScanTerms Contents::terms_of(Value term, Value loop) {
  const ir::Op& op = function_[term];
  if (op.code == Opcode::convert && !is_floating(function_.input_type(op))) {
    ScanTerms terms = terms_of(op.input(), loop);
    terms.range =
        apply(ir::arithmetic_of(function_, op), terms.range, Interval::point(0), Interval::point(0));
    return terms;
  }
  const bool may_be_filled =
      op.code == Opcode::read && op.type != Type::boolean && is_own_element(term, loop);
  const std::optional<Fill> fill = may_be_filled ? fill_behind(term) : std::nullopt;
  if (!fill) return {symbols_.range(term)};
  // A read that faults yields 0.
  return {hull(symbols_.range(function_[fill->write].value()), Interval::point(0)),
          function_[fill->loop].bounds().end};
}

}  // namespace sublet::detail
