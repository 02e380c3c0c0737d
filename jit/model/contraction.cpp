#include "jit/model/contraction.hpp"

#include <fmt/format.h>

#include <map>

#include "ir/narrow_floats.hpp"
#include "jit/model/independence.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// Each has two tiles in shared memory.
constexpr std::size_t most_terms = 4;
constexpr std::size_t most_axes = 5;

class Finder {
 public:
  Finder(const Nest& nest, Pair<std::size_t> sides) : nest_(nest), found_{.sides = sides} {}

  std::optional<Contraction> in(Value loop) {
    if (!descend(loop) || !read_sums()) return std::nullopt;
    found_.obstacle = find_obstacle();
    if (found_.obstacle.empty()) found_.unit = find_unit(nest_.setting.target, types_of(found_.terms[0]));
    return std::move(found_);
  }

 private:
  /// What only a check leaves in a loop.
  bool is_of_check(const ir::Op& op) const {
    return op.code == Opcode::report || is_stop_test(nest_.function, op) ||
           (op.code == Opcode::set && is_stop_variable(nest_[op.variable()]));
  }

  /// Collects the loops, and the last value that the innermost gives each variable.
  bool descend(Value loop) {
    found_.loops.push_back(loop);
    const auto is_fixed = [&](Value bound) {
      const Dims sides = bit_of(found_.sides[0]) | bit_of(found_.sides[1]);
      return nest_.is_recomputable(bound) && (nest_.motion(bound).depends & sides) == 0;
    };
    if (!std::ranges::all_of(nest_[loop].operands, is_fixed)) return false;
    std::vector<Value> inner;
    for (const Value value : nest_[loop].body().ops) {
      const ir::Op& op = nest_[value];
      if (is_of_check(op)) {
        has_checks_ = true;
      } else if (op.code == Opcode::set && !nest_.is_inside(op.variable(), found_.loops[0])) {
        results_[op.variable()] = op.value();
      } else if (op.code == Opcode::loop) {
        inner.push_back(value);
      } else if (ir::is_statement(op.code)) {
        return false;
      }
    }
    return inner.empty() || (inner.size() == 1 && results_.empty() && descend(inner[0]));
  }

  bool read_sums() {
    for (const auto& [variable, result] : results_) {
      found_.variables.push_back(variable);
      if (!read_terms(variable, result)) return false;
    }
    return !found_.terms.empty() && found_.terms.size() <= most_terms;
  }

  /// Whether `sum` is what the variable held at the start of the round, plus products.
  bool read_terms(Value variable, Value sum) {
    while (nest_[sum].code == Opcode::add && found_.terms.size() <= most_terms) {
      const ir::Op& op = nest_[sum];
      const bool product_first = nest_[op.lhs()].code == Opcode::mul;
      if (!read_term(variable, nest_[product_first ? op.lhs() : op.rhs()])) return false;
      sum = product_first ? op.rhs() : op.lhs();
    }
    const std::vector<Value>& round = nest_[found_.loops.back()].body().ops;
    const auto first_use = std::ranges::find_if(round, [&](Value value) {
      return nest_[value].has(ir::Role::variable) && nest_[value].variable() == variable;
    });
    return sum == *first_use && !found_.terms.empty() && found_.terms.back().variable == variable;
  }

  bool read_term(Value variable, const ir::Op& product) {
    if (product.code != Opcode::mul) return false;
    const auto has = [&](Value value, std::size_t side) {
      return (nest_.motion(value).depends & bit_of(found_.sides[side])) != 0;
    };
    Pair<Value> factors{product.lhs(), product.rhs()};
    if (has(factors[1], 0)) std::swap(factors[0], factors[1]);
    for (const std::size_t side : {0, 1}) {
      Value& factor = factors[side];
      if (!nest_.is_recomputable(factor) || !has(factor, side) || has(factor, 1 - side)) return false;
      const auto narrow = ir::widened_from(nest_.function, factor);
      if (narrow && size_of(product.type) == 4 &&
          is_floating(nest_[*narrow].type) == is_floating(product.type))
        factor = *narrow;
    }
    found_.terms.push_back({variable, factors});
    return true;
  }

  Pair<Type> types_of(const Contraction::Term& term) const {
    return {nest_[term.factors[0]].type, nest_[term.factors[1]].type};
  }

  std::string find_obstacle() const {
    for (const Contraction::Term& term : found_.terms) {
      if (std::string why = obstacle_to_units(nest_.setting, types_of(term)); !why.empty()) return why;
      if (types_of(term) != types_of(found_.terms[0])) return "its products are of different types";
      if (size_of(nest_[term.variable].type) < 4) return "it sums in fewer than 32 bits";
      for (const Value factor : term.factors) {
        if (nest_[factor].type == Type::f32 && !ir::rounded_from(nest_.function, factor))
          return floats_are_not_narrowed;
      }
      if (!as_carried(nest_, found_.loops[0], term.variable))
        return "its terms must stay in order; a Sum, or Math::fast, lets them be regrouped";
    }
    if (has_checks_) return "a bounds check stays in it";
    return nest_.loop().is_marked(ir::mark::unchecked) ? "the loop uses `unchecked`" : "";
  }

  const Nest& nest_;
  Contraction found_;
  std::map<Value, Value> results_;
  bool has_checks_ = false;
};

}  // namespace

std::string obstacle_to_units(const Setting& setting, Pair<Type> factors) {
  if (setting.target.matrix_units == TargetInfo::MatrixUnits::none)
    return "Sublet knows of none on this target";
  if (setting.plan.program.math == Math::strict && is_floating(factors[0]))
    return "the kernel is Math::strict";
  if (find_unit(setting.target, factors) != nullptr) return {};
  TargetInfo built_in = setting.target;
  built_in.compiler = Compiler::llvm;
  if (find_unit(built_in, factors) != nullptr) return "they need Compiler::llvm on this target";
  return fmt::format("they do not multiply {} by {} on this target", name_of(factors[0]),
                     name_of(factors[1]));
}

std::optional<Contraction> find_contraction(const Nest& nest, Pair<std::size_t> sides) {
  for (const Value value : nest.loop().body().ops) {
    if (nest[value].code != Opcode::loop) continue;
    if (auto found = Finder(nest, sides).in(value)) return found;
  }
  return std::nullopt;
}

std::vector<Contraction> find_contractions(const Nest& nest) {
  std::vector<Contraction> all;
  const std::size_t rank = nest.loop().rank(), first = rank - std::min(rank, most_axes);
  for (std::size_t rows = first; rows < rank; ++rows) {
    for (std::size_t columns = first; columns < rank; ++columns) {
      if (rows == columns) continue;
      if (auto found = find_contraction(nest, {rows, columns})) all.push_back(std::move(*found));
    }
  }
  return all;
}

}  // namespace sublet::detail
