#include "analysis/equal_views.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "ir/views.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// One view in a chain, with only what decides where a subscript leads.
struct Step {
  Opcode code;
  Bits immediate;
  std::vector<Affine> operands{};

  bool operator==(const Step&) const = default;
};

/// A chain from its root outwards, in a form that equal views share however they are spelled.
class Chain {
 public:
  Chain(const Symbols& symbols, Value view) : symbols_(symbols), function_(symbols.function()) {
    std::vector<Value> views;
    // Each list is tested at launch under the number of its view, so two with different numbers must differ.
    for (; ir::is_view(function_[view].code) && !has_own_number(function_[view]);
         view = function_[view].parent())
      views.push_back(view);
    base = symbols.number(view);
    reshapes_ahead_ =
        std::ranges::count(views, Opcode::reshape, [&](Value each) { return function_[each].code; });
    for (const Value each : std::views::reverse(views)) add(function_[each]);
  }

  Value base;
  std::vector<Step> steps;

 private:
  bool has_own_number(const ir::Op& view) const {
    return view.code == Opcode::through || view.code == Opcode::segments ||
           ir::makes_structs(function_, view);
  }

  void add(const ir::Op& view) {
    switch (view.code) {
      // A member lies inside its struct, so naming it changes nothing about which struct is reached, whether
      // that is done before a slice or after it. Only an array adds an axis, whose entries must line up.
      case Opcode::field:
        offset_ += ir::low_half(view.immediate);
        if (view.has(ir::Role::count))
          push(view.code, ir::pack(ir::high_half(view.immediate), std::exchange(offset_, 0)), {view.count()});
        return;
      // Where a slice ends only decides which subscripts fault, unless a reshape counts positions by it.
      case Opcode::slice:
        if (reshapes_ahead_ != 0)
          return push(view.code, view.immediate, {view.begin(), view.step(), view.count()});
        if (symbols_.constant(view.begin()) == 0 && symbols_.constant(view.step()) == 1) return;
        return push(view.code, view.immediate, {view.begin(), view.step()});
      case Opcode::reshape:
        --reshapes_ahead_;
        return push(view.code, 0, {view.repeated().begin(), view.repeated().end()});
      default: return push(view.code, view.immediate, {view.operands.begin() + 1, view.operands.end()});
    }
  }

  void push(Opcode code, Bits immediate, const std::vector<Value>& operands) {
    Step& step = steps.emplace_back(Step{code, immediate});
    for (const Value operand : operands) step.operands.push_back(symbols_.form(operand));
  }

  const Symbols& symbols_;
  const ir::Function& function_;
  /// Of the members that have been named since the last array.
  std::size_t offset_ = 0;
  std::ptrdiff_t reshapes_ahead_ = 0;
};

}  // namespace

std::optional<std::size_t> common_axes(const Symbols& symbols, Value first, Value second) {
  const std::size_t rank = ir::rank_of(symbols.function(), first);
  if (symbols.number(first) == symbols.number(second)) return rank;
  const Chain a(symbols, first), b(symbols, second);
  // Past what they share, each may only go deeper into the struct that both have reached.
  const auto [rest_of_a, rest_of_b] = std::ranges::mismatch(a.steps, b.steps);
  const auto is_array_member = [](const Step& step) { return step.code == Opcode::field; };
  if (a.base != b.base || !std::all_of(rest_of_a, a.steps.end(), is_array_member) ||
      !std::all_of(rest_of_b, b.steps.end(), is_array_member))
    return std::nullopt;
  return rank - static_cast<std::size_t>(a.steps.end() - rest_of_a);
}

}  // namespace sublet::detail
