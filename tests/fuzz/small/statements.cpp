// The loops, branches and accesses of a sketch.
#include "fuzz/small/generator.hpp"

namespace fuzz::small {

using Kind = Statement::Kind;

Generator::Generator(std::uint64_t seed, Views views)
    : dice_(seed),
      views_(views),
      theme_(dice_.percent(50) ? Theme::none : static_cast<Theme>(dice_.between(1, 5))),
      daring_(theme_ == Theme::none ? dice_.pick<int>({8, 20, 40}) : 8),
      stride_(leans(Theme::remainders, 25) ? dice_.pick<int>({2, 3, 3, 4, 5}) : 1) {}

Sketch Generator::sketch() {
  sketch_.arguments = arguments();
  for (int left = views_ == Views::plain ? 1 : dice_.between(2, 3); left > 0; --left)
    sketch_.views.push_back(view());
  for (int left = leans(Theme::fusion, 30) ? 2 : 1; left > 0; --left)
    sketch_.body.push_back(outer_statement({}));
  return sketch_;
}

Generator::Counter Generator::parallel_counter(const Scope& scope) {
  const Term count = dice_.percent(5) ? between(0, 1) : between(2, 5);
  if (dice_.percent(daring_ / 3)) {
    const int bits = dice_.between(28, 60);
    const Term step = number(Int{dice_.percent(75) ? 1 : -1} << bits);
    return {{number(0), count * step, step}, false, Int{1} << (64 - bits - dice_.between(0, 1))};
  }
  if (dice_.percent(daring_ / 2)) {
    const Term begin = dice_.percent(50) ? number(extreme()) : leaf({});
    const Term step = dice_.percent(60) ? number(1) : dice_.percent(50) ? between(1, 2) : between(-2, -1);
    return {{begin, begin + count * step, step}, true};
  }
  if (leans(Theme::rounding, 10))
    return {{number(0), {Term::Kind::view_extent, static_cast<Int>(scope.target)}}};
  if (leans(Theme::fusion, theme_ == Theme::remainders ? 60 : 10))
    return {{number(0), number(dice_.between(2, 4))}};
  switch (dice_.between(0, 5)) {
    case 0: return {{count, number(-1), between(-2, -1)}};
    case 1: return {{between(0, 2), count + number(2), between(1, 3)}};
    default: return {{number(0), count}};
  }
}

Generator::Counter Generator::serial_counter(const Scope& scope) {
  if (dice_.percent(20)) return parallel_counter(scope);
  const bool from_data = !scope.counters.empty() && leans(Theme::remainders, 20);
  const Term start = from_data
                         ? Term{Term::Kind::entry, 0, {{Term::Kind::index, std::ssize(scope.counters) - 1}}}
                         : term(scope, 1);
  const Term begin = leans(Theme::remainders, 50) ? start * number(stride_) : start;
  const Term end = dice_.percent(35)   ? number(extreme())
                   : dice_.percent(60) ? between(4, 24)
                                       : term(scope, 1);
  if (leans(Theme::remainders, 60)) return {{begin, end, number(stride_)}};
  // A step that is not known when the kernel is built may be anything, 0 too.
  if (dice_.percent(40)) return {{begin, end, {Term::Kind::scalar, dice_.between(0, 1)}}};
  return {{begin, end, apply(Term::Kind::bit_or, term(scope, 1), number(1))}};
}

Statement Generator::outer_statement(Scope scope) {
  scope.target = dice_.percent(70) ? 0 : dice_.below(sketch_.views.size());
  if (dice_.percent(5)) return {.kind = Kind::serial, .axes = {{number(0), number(1)}}, .body = item(scope)};
  if (dice_.percent(5))
    return {.kind = Kind::when, .terms = {condition(scope, 1)}, .body = {outer_statement(scope)}};
  if (dice_.percent(5)) {
    const Counter counter = serial_counter(scope);
    scope.counters.push_back(counter);
    return {.kind = Kind::brief, .axes = {counter.span}, .body = {outer_statement(scope)}};
  }
  return dice_.percent(20) ? group_loop(scope) : parallel_loop(scope);
}

Statement Generator::parallel_loop(Scope scope) {
  Statement loop{Kind::items};
  for (int left = sketch_.views[scope.target].rank == 2 && dice_.percent(15) ? 2 : 1; left > 0; --left) {
    if (!last_counter_ || dice_.percent(30)) last_counter_ = parallel_counter(scope);
    loop.axes.push_back(last_counter_->span);
    scope.parallel.push_back(scope.counters.size());
    scope.counters.push_back(*last_counter_);
  }
  loop.body = item(scope);
  return loop;
}

Statement Generator::group_loop(Scope scope) {
  // With one axis to pin, only the items of a single group can write.
  const bool single = sketch_.views[scope.target].rank == 1 && dice_.percent(85);
  const Counter groups = single ? Counter{{number(0), number(1)}} : parallel_counter(scope);
  if (!single) scope.parallel.push_back(scope.counters.size());
  scope.counters.push_back(groups);

  Statement loop{.kind = Kind::groups, .axes = {groups.span}};
  for (int left = dice_.between(1, 2); left > 0; --left) {
    Scope inner = scope;
    inner.parallel.push_back(inner.counters.size());
    inner.counters.push_back(dice_.percent(10) ? serial_counter(scope) : parallel_counter(scope));
    loop.body.push_back({.kind = Kind::phase, .axes = {inner.counters.back().span}, .body = item(inner)});
  }
  return loop;
}

std::vector<Statement> Generator::item(Scope scope) {
  scope.home = subscripts(scope, scope.target);
  std::vector<Statement> body;
  for (int left = dice_.pick<int>({0, 1, 1, 1, 2, 3}); left > 0; --left) body.push_back(statement(scope, 2));
  // A read that no write depends on is dropped, with its faults and its races.
  if (dice_.percent(35)) {
    scope.target = dice_.below(sketch_.views.size());
    scope.home = subscripts(scope, scope.target);
  }
  body.push_back(access(scope, Kind::write));
  return body;
}

Statement Generator::statement(Scope scope, int depth) {
  const bool loops = depth == 2 ? leans(Theme::remainders, 25) : depth == 1 && dice_.percent(15);
  if (!loops && (depth == 0 || dice_.percent(70)))
    return access(scope, dice_.percent(80) ? Kind::read : Kind::write);
  if (!loops) {
    scope.terms.push_back(term(scope, 2));
    return {.kind = dice_.percent(75) ? Kind::when : Kind::unless,
            .terms = {condition(scope, 1)},
            .body = {statement(scope, depth - 1)}};
  }
  const Counter counter = serial_counter(scope);
  scope.terms.push_back({Term::Kind::index, std::ssize(scope.counters)});
  scope.counters.push_back(counter);
  const bool brief = dice_.percent(counter.span.end.kind == Term::Kind::number ? 80 : 50);
  return {.kind = brief ? Kind::brief : Kind::serial,
          .axes = {counter.span},
          .body = {statement(scope, depth - 1)}};
}

Statement Generator::access(const Scope& scope, Kind kind) {
  const bool writes = kind == Kind::write;
  const std::size_t view =
      leans(Theme::remainders, writes ? 90 : 50) ? scope.target : dice_.below(sketch_.views.size());
  const bool alike = sketch_.views[view].steps == sketch_.views[scope.target].steps;
  if (alike && !scope.home.empty() && dice_.percent(writes ? 80 : 20)) return {kind, view, scope.home};
  Statement access{kind, view, subscripts(scope, view)};
  if (!writes && !scope.terms.empty() && leans(Theme::remainders, 50)) {
    access.terms[0] = scope.terms.back();
  } else if (!writes && dice_.percent(25)) {
    access.terms[0] = free_subscript(scope);
  }
  return access;
}

std::vector<Term> Generator::subscripts(const Scope& scope, std::size_t view) {
  std::vector<Term> terms;
  for (std::size_t axis = 0; axis < sketch_.views[view].rank; ++axis)
    terms.push_back(axis < scope.parallel.size() ? pin(scope, scope.parallel[axis]) : free_subscript(scope));
  return terms;
}

}  // namespace fuzz::small
