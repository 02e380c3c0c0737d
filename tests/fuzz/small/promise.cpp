#include "fuzz/small/promise.hpp"

#include <algorithm>
#include <set>

namespace fuzz::small {
namespace {

using enum Term::Kind;
using std::ranges::all_of;

/// The indices of a parallel loop.
struct Indices {
  Int first, end;
};

bool is_invariant(const Term& term, Indices loop) {
  return (term.kind != index || term.number < loop.first) &&
         all_of(term.operands, [&](const Term& operand) { return is_invariant(operand, loop); });
}

/// A large factor could wrap around.
bool is_factor(const Term& term, const Arguments& arguments) {
  const bool is_const = term == Term{scalar, Arguments::constant};
  const Int value = is_const ? arguments.scalars[Arguments::constant] : term.number;
  return (is_const || term.kind == Term::Kind::number) && value != 0 && value > -1000 && value < 1000;
}

bool pins(const Term& term, Int pinned, Indices loop, const Arguments& arguments) {
  if (term.type != Type::i64 || (term.kind != add && term.kind != mul)) return term == Term{index, pinned};
  return pins(term.operands[0], pinned, loop, arguments) &&
         (term.kind == add ? is_invariant(term.operands[1], loop) : is_factor(term.operands[1], arguments));
}

bool has_sound_list(const View::Step& step, const Arguments& arguments) {
  const auto is_distinct = [&](std::size_t which) {
    const std::vector<int>& list = arguments.lists.at(which);
    return std::set(list.begin(), list.end()).size() == list.size();
  };
  if (step.kind == View::Step::Kind::segments)
    return std::ranges::is_sorted(arguments.lists.at(step.list.which));
  return step.kind != View::Step::Kind::through ||
         (is_distinct(step.list.which) && (!step.list.through || is_distinct(*step.list.through)));
}

bool overlap(const View& a, const View& b) {
  const bool whole = std::max(a.spelling, b.spelling) == View::Spelling::whole;
  return a.root == b.root || std::min(a.root, b.root) >= (whole ? Root::head : Root::overlay_high);
}

/// A list must be applied to the very same view.
bool are_equal(const View& a, const View& b) {
  const auto has_list = [](const View::Step& step) {
    return step.kind == View::Step::Kind::through || step.kind == View::Step::Kind::segments;
  };
  return a.steps == b.steps && std::ranges::none_of(a.steps, has_list) &&
         (a.root == b.root || (is_one_member(a.root) && is_one_member(b.root)));
}

bool all_accesses(const Statement& statement, const auto& holds) {
  if (statement.is_access()) return holds(statement);
  return all_of(statement.body, [&](const Statement& inner) { return all_accesses(inner, holds); });
}

bool is_owned(const Statement& write, const Statement& loop, Indices indices, const Sketch& sketch) {
  for (Int pinned = indices.first; pinned < indices.end; ++pinned) {
    const auto pins_it = [&](const Term& term) { return pins(term, pinned, indices, sketch.arguments); };
    if (std::ranges::none_of(write.terms, pins_it)) return false;
  }
  const View& view = sketch.views[write.view];
  return all_of(view.steps, [&](const View::Step& step) { return has_sound_list(step, sketch.arguments); }) &&
         all_accesses(loop, [&](const Statement& other) {
           const View& theirs = sketch.views[other.view];
           return !overlap(view, theirs) ||
                  ((other.view == write.view || are_equal(view, theirs)) && other.terms == write.terms);
         });
}

bool is_promised(const std::vector<Statement>& body, Int depth, const Sketch& sketch) {
  return all_of(body, [&](const Statement& statement) {
    const Indices indices{depth, depth + std::ssize(statement.axes)};
    const auto is_harmless = [&](const Statement& access) {
      return access.kind == Statement::Kind::read || is_owned(access, statement, indices, sketch);
    };
    return (!statement.is_parallel() || all_accesses(statement, is_harmless)) &&
           is_promised(statement.body, indices.end, sketch);
  });
}

}  // namespace

bool is_promised(const Sketch& sketch) { return is_promised(sketch.body, 0, sketch); }

}  // namespace fuzz::small
