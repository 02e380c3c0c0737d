#include "analysis/borrows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <sublet/error.hpp>
#include <utility>

#include "analysis/cures.hpp"
#include "analysis/equal_views.hpp"
#include "analysis/fields.hpp"
#include "analysis/phrases.hpp"
#include "analysis/prover.hpp"
#include "analysis/region.hpp"
#include "ir/views.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using ir::Value;
using Accesses = std::vector<Value>;

/// The pairs of one loop's accesses to one buffer that are put to the solver.
constexpr std::size_t most_searches = 2500;

/// Joins the accesses to fields that overlap, as those of a union do, or a struct and its members.
std::vector<Accesses> join_overlapping(const std::map<Field, Accesses>& fields) {
  struct Part {
    std::vector<const Field*> fields;
    Accesses accesses;
  };
  std::vector<Part> parts;
  for (const auto& entry : fields) {
    Part joined{{&entry.first}, entry.second};
    std::erase_if(parts, [&](const Part& part) {
      if (std::ranges::none_of(part.fields, [&](const Field* each) { return each->overlaps(entry.first); }))
        return false;
      joined.fields.insert(joined.fields.end(), part.fields.begin(), part.fields.end());
      joined.accesses.insert(joined.accesses.begin(), part.accesses.begin(), part.accesses.end());
      return true;
    });
    parts.push_back(std::move(joined));
  }
  std::vector<Accesses> result;
  for (Part& part : parts) result.push_back(std::move(part.accesses));
  return result;
}

class LoopChecker {
 public:
  LoopChecker(const Program& program, const Symbols& symbols, Value loop, Borrows& borrows)
      : program_(program),
        symbols_(symbols),
        function_(symbols.function()),
        phrases_(program, symbols),
        rule_(symbols, loop),
        meetings_(symbols, loop),
        cures_(program, symbols, loop),
        loop_(loop),
        borrows_(borrows) {}

  void check() {
    check_lists();
    std::map<Value, std::map<Field, Accesses>> roots;
    ir::walk(function_, function_[loop_].body(), [&](Value value, const ir::Op& op) {
      if (!ir::is_view_access(op.code) || op.code == Opcode::contains) return;
      const Value root = ir::root_of(function_, op.view());
      if (symbols_.is_invariant(root, loop_)) roots[root][Field(function_, op.view())].push_back(value);
    });
    for (const auto& [root, fields] : roots) {
      for (const Accesses& accesses : join_overlapping(fields)) check(root, accesses);
    }
  }

 private:
  bool writes(Value access) const { return ir::is_statement(function_[access].code); }
  Value view_of(Value access) const { return function_[access].view(); }

  /// A list is tested before the loop starts, and the loads from it are no accesses that the rules see. So
  /// it must exist before the loop, and stay as it is.
  void check_lists() const {
    std::map<Value, Value> writers;
    ir::walk(function_, function_[loop_].body(), [&](Value value, const ir::Op& op) {
      if (ir::is_view_access(op.code) && writes(value))
        writers.emplace(ir::root_of(function_, op.view()), value);
    });
    ir::walk(function_, function_[loop_].body(), [&](Value, const ir::Op& op) {
      if (!ir::is_view_access(op.code)) return;
      for (const Value list : ir::lists_of(function_, op.view())) {
        const Value root = ir::root_of(function_, list);
        const bool is_private = !symbols_.is_invariant(root, loop_);
        if (!is_private && !writers.contains(root)) continue;
        throw BorrowError(fmt::format(
            "{}{} is an index list, and could change after it has been tested\n  {}  {}\n"
            "  {}  the same loop uses it as a list\n"
            "Fill the list in an earlier loop, as a Mut parameter or a Local outside all parallel loops.",
            heading("BorrowError", program_), phrase_root(program_, function_[root]),
            place_of(program_.sites[function_[is_private ? root : writers.at(root)].site]),
            is_private ? "a parallel loop declares it" : "a parallel loop writes it",
            place_of(program_.sites[op.site])));
      }
    });
  }

  /// The first write, or else the first access.
  Value example_of(const Accesses& accesses) const {
    const auto write = std::ranges::find_if(accesses, [&](Value each) { return writes(each); });
    return write == accesses.end() ? accesses.front() : *write;
  }

  bool is_unchecked(Value access) const {
    for (Value view = view_of(access); ir::is_view(function_[view].code); view = function_[view].parent()) {
      if (function_[view].code == Opcode::unchecked) return true;
    }
    return false;
  }

  void check(Value root, const Accesses& accesses) {
    LoopBorrow borrow{loop_, root, BorrowState::owned, example_of(accesses), accesses};
    const auto is_update = [&](Value each) { return function_[each].code == Opcode::update; };
    if (!writes(borrow.example)) {
      borrow.state = BorrowState::shared;
    } else if (std::ranges::any_of(accesses, [&](Value each) { return is_unchecked(each); })) {
      borrow.state = BorrowState::unchecked;
      borrow.evidence = ir::Evidence::waived;
    } else if (std::ranges::all_of(accesses, is_update)) {
      borrow.state = BorrowState::atomic;
      borrow.evidence = ir::Evidence::proved;
    } else if (const auto update = std::ranges::find_if(accesses, is_update); update != accesses.end()) {
      refuse(*update, *std::ranges::find_if_not(accesses, is_update), "", cures_.for_mixing_atomics(*update));
    } else if (rule_.indices().empty()) {
      borrow.evidence = ir::Evidence::proved;  // A lone item has none to race with.
    } else {
      borrow.evidence = check_owned(borrow);
    }
    borrows_.states.push_back(std::move(borrow));
  }

  /// Has the rule look at the axes that all the views have in common. Returns an access whose subscripts
  /// cannot be compared with those of the write, if there is one.
  std::optional<Value> align_views(Value write, const Accesses& accesses) {
    std::size_t axes = SIZE_MAX;
    for (const Value access : accesses) {
      const auto common = common_axes(symbols_, view_of(write), view_of(access));
      if (!common || !symbols_.is_invariant(view_of(access), loop_)) return access;
      rule_.look_at_axes(axes = std::min(axes, *common));
      // On fewer axes than its own, the write may no longer tell the items apart.
      if (axes < function_[write].repeated().size() && rule_.unpinned_index(write)) return access;
    }
    return std::nullopt;
  }

  ir::Evidence check_owned(LoopBorrow& borrow) {
    const Accesses& accesses = borrow.accesses;
    const Value write = borrow.example;
    if (const std::optional<Value> stranger = align_views(write, accesses)) {
      if (settle_if_all_agree(borrow)) return ir::Evidence::proved;
      if (!symbols_.is_invariant(view_of(*stranger), loop_)) {
        refuse(write, *stranger, ", through a view that differs from item to item",
               "Make the view before the loop: chunks, tiles and segments give each item a part of its own.");
      }
      refuse(write, *stranger, ", through another view",
             "Reach a written buffer through one view, or pass disjoint slices of it as two arguments.");
    }
    borrow.tests_lists = ir::has_list(function_, view_of(write));
    if (std::ranges::any_of(accesses, [&](Value each) { return rule_.awaits_constants(each); }))
      return ir::Evidence::none;

    const std::size_t earlier_tests = borrows_.tests.size();
    is_pinned_ = std::ranges::none_of(accesses,
                                      [&](Value each) { return writes(each) && rule_.unpinned_index(each); });
    // A few writes are worth comparing, since those that never meet need not be atomic.
    constexpr std::size_t few_writes = 8;
    if (!is_pinned_ && !borrow.tests_lists && accesses.size() > few_writes && settle_if_all_agree(borrow))
      return ir::Evidence::proved;
    awaits_constants_ = false;
    searches_ = 0;
    is_pinned_ ? compare_by_pins(distinct(accesses), borrow) : compare_each(distinct(accesses), borrow);
    if (awaits_constants_) return ir::Evidence::none;

    const auto is_fixed = [&](Value list) { return is_input(program_, function_, list); };
    const Premises& premises = borrow.premises;
    if (!std::ranges::all_of(ir::lists_of(function_, view_of(write)), is_fixed) ||
        !premises.tickets.empty() || std::ranges::any_of(premises.scans, &ScanPremise::needs_test))
      return ir::Evidence::tested_on_device;
    const bool tested =
        borrows_.tests.size() != earlier_tests || borrow.tests_lists || !premises.scans.empty();
    return tested ? ir::Evidence::tested_at_launch : ir::Evidence::proved;
  }

  /// Whether two accesses are writes of one value, which is the same for all items. If they meet in an
  /// element, it ends with that value whichever comes last. Every other access is still kept apart from both,
  /// so none can see it in between.
  bool agree(Value first, Value second) const {
    const ir::Op &a = function_[first], &b = function_[second];
    return a.code == Opcode::write && b.code == Opcode::write && symbols_.is_invariant(a.value(), loop_) &&
           symbols_.is_steady(a.value()) && symbols_.number(a.value()) == symbols_.number(b.value());
  }

  /// Settles a buffer whose accesses all agree.
  bool settle_if_all_agree(LoopBorrow& borrow) const {
    if (!std::ranges::all_of(borrow.accesses, [&](Value each) { return agree(borrow.example, each); }))
      return false;
    borrow.agreeing.insert(borrow.accesses.begin(), borrow.accesses.end());
    return true;
  }

  /// One of each set of accesses that have the same subscripts under the same branches; a write if any is.
  Accesses distinct(const Accesses& accesses) {
    std::map<std::tuple<std::vector<Affine>, Value, unsigned>, Accesses> sets;
    for (const Value access : accesses) {
      Place branch = symbols_.place(access);
      while (branch.owner != loop_ && function_[branch.owner].code != Opcode::branch)
        branch = symbols_.place(branch.owner);
      sets[{forms_of(access), branch.owner, branch.block}].push_back(access);
    }
    Accesses result;
    for (auto& [key, set] : sets) {
      result.push_back(example_of(set));
      stands_for_[result.back()] = std::move(set);
    }
    return result;
  }

  std::vector<Affine> forms_of(Value access) const {
    std::vector<Affine> forms;
    for (const Value subscript : rule_.subscripts(access)) forms.push_back(symbols_.form(subscript));
    return forms;
  }

  /// Accesses that have the same pins need no comparison, so they are compared set against set.
  void compare_by_pins(const Accesses& accesses, LoopBorrow& borrow) {
    std::map<std::vector<Affine>, Accesses> by_pins;
    const std::vector<Value> indices = rule_.indices();
    for (const Value access : accesses) {
      std::vector<Affine> pins;
      for (const Value subscript : rule_.subscripts(access)) {
        const bool pinning =
            std::ranges::any_of(indices, [&](Value index) { return rule_.pins(subscript, index); });
        pins.push_back(pinning ? symbols_.form(subscript) : Affine{});
      }
      by_pins[pins].push_back(access);
    }
    std::vector<const Accesses*> sets;
    for (const auto& [pins, set] : by_pins) sets.push_back(&set);
    if (sets.size() > 2 && (interleaved(sets) || stacked(sets))) return;

    for (const Accesses* writers : sets) {
      for (const Value write : *writers) {
        if (!writes(write)) continue;
        for (const Accesses* others : sets) {
          if (others != writers) compare(write, *others, borrow);
        }
      }
    }
  }

  /// For a buffer with a write that pins nothing, and so may even meet itself.
  void compare_each(const Accesses& accesses, LoopBorrow& borrow) {
    for (const Value write : accesses) {
      if (writes(write) && rule_.unpinned_index(write)) compare(write, write, {}, borrow);
    }
    for (const Value write : accesses) {
      if (writes(write)) compare(write, accesses, borrow);
    }
  }

  void compare(Value write, const Accesses& others, LoopBorrow& borrow) {
    for (const Value other : others) {
      if (!writes(other) || other > write) compare(write, other, rule_.compare(write, other), borrow);
    }
  }

  void compare(Value write, Value other, RegionRule::Verdict verdict, LoopBorrow& borrow) {
    if (verdict.kind == RegionRule::Verdict::Kind::safe || awaits_constants_) return;
    const bool is_testable = verdict.kind == RegionRule::Verdict::Kind::test_at_launch;
    // The search is slow, and a long kernel can have thousands of pairs that a launch must test.
    constexpr std::size_t most_vain_searches = 16;
    if ((!is_testable || borrows_.tests.size() < most_vain_searches || !is_pinned_) &&
        keep_apart(write, other, is_testable && is_pinned_ ? Grounds::guards : Grounds::any, borrow))
      return;
    if (is_testable) {
      borrows_.tests.push_back({borrows_.states.size(),
                                {stands_for_.at(write), stands_for_.at(other)},
                                std::move(verdict.axes),
                                message(write, other, ", and with these arguments the two overlap",
                                        cures_.for_meeting(write, other))});
    } else if (searches_ > most_searches) {
      refuse(write, other, fmt::format(", one of over {} pairs of accesses that may meet", most_searches),
             "Make them in a serial_for, and not in a loop of the host.");
    } else if (depends_on_constants(write) || depends_on_constants(other)) {
      awaits_constants_ = true;
    } else if (const auto index = write == other ? rule_.unpinned_index(write) : std::nullopt) {
      refuse(write, write,
             fmt::format(", where no subscript pins {0}, as a * {0} + b would", phrases_.value(*index)),
             cures_.for_unpinned(write, *index));
    } else {
      refuse(write, other, ", which another item may write", cures_.for_meeting(write, other));
    }
  }

  /// All but guards and loop bounds cost something when the kernel runs.
  enum class Grounds : std::uint8_t { guards, any };

  /// For the two sets that these accesses stand for. If it succeeds, it notes in `borrow` what that rests on.
  bool keep_apart(Value write, Value other, Grounds grounds, LoopBorrow& borrow) {
    Premises premises;
    std::set<Value> agreeing;
    const std::size_t axes = rule_.subscripts(write).size();
    for (const Value first : stands_for_.at(write)) {
      for (const Value second : stands_for_.at(other)) {
        if ((!writes(first) && !writes(second)) || (write == other && second < first)) continue;
        if (++searches_ > most_searches) return false;
        if (meetings_.never_meet(first, second, axes)) continue;
        if (grounds == Grounds::guards) return false;
        if (agree(first, second)) {
          agreeing.insert({first, second});
        } else if (const std::optional<Premises> given = meetings_.never_meet_given(first, second, axes)) {
          premises.add(*given);
        } else {
          return false;
        }
      }
    }
    borrow.premises.add(premises);
    borrow.agreeing.merge(agreeing);
    return true;
  }

  /// Whether a Const parameter has a say in an access's subscripts, or in when an item makes it.
  bool depends_on_constants(Value access) const {
    const auto is_pending = [&](Value value) { return symbols_.awaits_constant(value); };
    for (Value owner = symbols_.place(access).owner; owner != loop_; owner = symbols_.place(owner).owner) {
      if (std::ranges::any_of(function_[owner].operands, is_pending)) return true;
    }
    return std::ranges::any_of(function_[access].repeated(), is_pending);
  }

  /// The forms that the sets have on one axis, if each has just one.
  std::optional<std::vector<Affine>> forms_on(const std::vector<const Accesses*>& sets,
                                              std::size_t axis) const {
    std::vector<Affine> forms;
    for (const Accesses* set : sets) {
      forms.push_back(forms_of(set->front())[axis]);
      if (std::ranges::any_of(*set, [&](Value each) { return forms_of(each)[axis] != forms.back(); }))
        return std::nullopt;
    }
    return forms;
  }

  /// Whether any two items' values of these forms are too close to meet by wrapping around. It holds even for
  /// `parallel_for(n)` with an unbounded `n`, since a launch refuses an axis that spans over `limit::items`.
  bool stay_close(const std::vector<Affine>& forms) const {
    std::set<Affine> short_values;
    for (const Value index : rule_.indices()) {
      const auto [begin, end, step] = symbols_.bounds(index);
      short_values.insert(symbols_.exact_form(end) - symbols_.exact_form(begin));
    }
    const std::vector<Value>& indices = function_[loop_].body().counters;
    const auto magnitude = [](Wide x) { return std::fabs(static_cast<double>(x)); };
    return std::ranges::all_of(forms, [&](const Affine& form) {
      // Its distance from the first form within one item, and then how far it moves from item to item.
      const Affine offset = form - forms[0];
      double reach = magnitude(offset.constant);
      for (const auto& [atom, factor] : offset.terms) {
        if (!short_values.contains(Affine::of(atom))) return false;
        reach += magnitude(factor) * limit::items;
      }
      for (const auto& [atom, factor] : form.terms) {
        if (symbols_.is_invariant(static_cast<Value>(atom), loop_)) continue;
        if (std::ranges::count(indices, atom) == 0) return false;
        reach += magnitude(factor) * limit::items;
      }
      return reach < 0x1p62;
    });
  }

  template <class Test>
  bool on_some_axis(const std::vector<const Accesses*>& sets, Test test) const {
    for (std::size_t axis = 0; axis < forms_of(sets[0]->front()).size(); ++axis) {
      const auto forms = forms_on(sets, axis);
      const auto is_exact = [&](const Affine& form) {
        return symbols_.range(form).within(Interval::all(Type::i64));
      };
      if (forms && (std::ranges::all_of(*forms, is_exact) || stay_close(*forms)) && test(*forms)) return true;
    }
    return false;
  }

  // Two shortcuts that settle all pairs in linear time: y[k * i + c] for many c, and y[i + c * n].

  bool interleaved(const std::vector<const Accesses*>& sets) const {
    return on_some_axis(sets, [&](const std::vector<Affine>& forms) {
      const RegionRule::Progression first = rule_.progression(forms[0]);
      std::set<Wide> remainders;
      const bool divides_wrapping = gcd(first.modulus, Wide{1} << 64) == first.modulus;
      if (!first.steps.empty() || first.modulus <= 1 || !(first.exact || divides_wrapping)) return false;
      return std::ranges::all_of(forms, [&](const Affine& form) {
        const Wide remainder = (form.constant % first.modulus + first.modulus) % first.modulus;
        return form.terms == forms[0].terms && remainders.insert(remainder).second;
      });
    });
  }

  bool stacked(const std::vector<const Accesses*>& sets) const {
    const std::vector<Value> indices = rule_.indices();
    return on_some_axis(sets, [&](std::vector<Affine> forms) {
      // Order is transitive only among subscripts that every item computes.
      const auto is_common = [&](const Affine::Term& term) {
        return symbols_.is_invariant(static_cast<Value>(term.atom), loop_) ||
               std::ranges::count(indices, term.atom) != 0;
      };
      std::ranges::sort(forms, {}, [&](const Affine& form) { return symbols_.range(form).high; });
      Prover prover(symbols_, loop_);
      for (std::size_t k = 0; k + 1 < forms.size(); ++k) {
        if (!std::ranges::all_of(forms[k].terms, is_common)) return false;
        if (!prover.is_nonnegative(prover.in_second_item(forms[k + 1]) - forms[k] + -1)) return false;
      }
      return true;
    });
  }

  std::string line(Value access) const {
    const ir::Op& op = function_[access];
    return fmt::format("  {}  {} {} {}", place_of(program_.sites[op.site]), phrases_.item(loop_),
                       op.code == Opcode::update ? "updates"
                       : writes(access)          ? "writes"
                                                 : "reads ",
                       phrases_.access(access));
  }

  std::string message(Value write, Value other, std::string_view because, std::string_view remedy) const {
    const ir::Op& root = function_[ir::root_of(function_, view_of(write))];
    const bool groups = function_[loop_].as<LoopKind>() == LoopKind::groups;
    return fmt::format("{}{} would race on {}\n{}{}{}\n{}", heading("BorrowError", program_),
                       groups ? "groups" : "items", phrase_root(program_, root),
                       write == other ? "" : line(write) + "\n", line(other), because, remedy);
  }

  [[noreturn]] void refuse(Value write, Value other, std::string_view because,
                           std::string_view remedy) const {
    throw BorrowError(message(write, other, because, remedy));
  }

  const Program& program_;
  const Symbols& symbols_;
  const ir::Function& function_;
  Phrases phrases_;
  RegionRule rule_;
  Meetings meetings_;
  Cures cures_;
  Value loop_;
  Borrows& borrows_;
  /// For each result of `distinct`, its whole set.
  std::map<Value, Accesses> stands_for_;
  /// Of the buffer at hand: whether all its writes pin the indices, and whether its verdict must wait.
  bool is_pinned_ = false, awaits_constants_ = false;
  std::size_t searches_ = 0;
};

}  // namespace

Borrows check_borrows(const Program& program, const Symbols& symbols) {
  Borrows borrows;
  ir::walk(symbols.function(), symbols.function().body, [&](Value value, const ir::Op& op) {
    if (op.code == Opcode::parallel) LoopChecker(program, symbols, value, borrows).check();
  });
  return borrows;
}

std::unordered_map<Value, ir::Evidence> find_evidence(const Symbols& symbols, const Borrows& borrows) {
  std::map<std::pair<Value, Value>, ir::Evidence> given;
  for (const LoopBorrow& borrow : borrows.states) {
    for (const Value access : borrow.accesses) given[{borrow.loop, access}] = borrow.evidence;
  }
  const ir::Function& function = symbols.function();
  std::unordered_map<Value, ir::Evidence> result;
  ir::walk(function, function.body, [&](Value value, const ir::Op& op) {
    if (op.code != Opcode::write && op.code != Opcode::update) return;
    const Value root = ir::root_of(function, op.view());
    ir::Evidence weakest = ir::Evidence::proved;
    // An array is private to each item of the loops that it is declared in.
    for (Value loop = symbols.place(value).owner; loop != ir::no_value && symbols.is_invariant(root, loop);
         loop = symbols.place(loop).owner) {
      if (function[loop].code == Opcode::parallel) weakest = std::min(weakest, given[{loop, value}]);
    }
    result[value] = weakest;
  });
  return result;
}

}  // namespace sublet::detail
