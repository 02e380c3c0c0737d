// The views of a sketch.
#include "fuzz/small/generator.hpp"

namespace fuzz::small {

using Kind = View::Step::Kind;

List Generator::list_of_view() {
  List list{dice_.percent(70) ? 1U : 0U};
  if (leans(Theme::lists, 20)) list.through = dice_.below(2);
  return list;
}

View::Step Generator::line_step() {
  if (leans(Theme::fusion, 50)) return {.kind = Kind::through, .list = list_of_view()};
  const auto huge = [&] { return number(INT64_MAX - dice_.between(0, 2)); };
  const Term near = dice_.percent(50) ? number(0) : between(1, 4);
  const Term far = dice_.percent(daring_) ? huge() : between(4, 48);
  const Term step = dice_.percent(daring_ / 4) ? huge() : dice_.percent(50) ? number(1) : between(1, 3);
  const Kind kind = dice_.percent(70) ? Kind::slice : Kind::strided;
  return {kind, dice_.percent(70) ? Span{near, far, step} : Span{far, near - number(1), number(0) - step}};
}

View::Step Generator::plane_step() {
  if (leans(Theme::lists, 30)) return {.kind = Kind::segments, .list = {dice_.percent(85) ? 0U : 1U}};
  if (dice_.percent(daring_ / 4)) return {Kind::chunks, {.step = number(INT64_MAX >> dice_.between(0, 2))}};
  return {dice_.percent(50) ? Kind::reshape : Kind::chunks, {.step = between(2, 4)}};
}

View Generator::view() {
  View view;
  if (views_ == Views::plain) return view;
  // Views of one buffer are the ones that can conflict.
  const bool of_records = sketch_.views.empty() ? dice_.percent(35) : sketch_.views[0].root >= Root::head;
  view.root = static_cast<Root>(of_records                                   ? dice_.between(2, 8)
                                : sketch_.views.empty() || dice_.percent(25) ? 0
                                                                             : 1);
  if (is_one_member(view.root)) view.spelling = static_cast<View::Spelling>(dice_.below(3));
  // The same steps again make an equal view, or one of another member. With one step more they nearly do.
  if (!sketch_.views.empty() && dice_.percent(35)) {
    view.steps = sketch_.views[0].steps;
    view.rank = sketch_.views[0].rank;
    if (dice_.percent(25)) view.steps.insert(view.steps.begin(), line_step());
    return view;
  }
  if (leans(Theme::fusion, 35)) view.steps.push_back(line_step());
  if (dice_.percent(15)) view.steps.push_back(line_step());
  if (leans(Theme::lists, theme_ == Theme::extents ? 70 : 25)) {
    view.rank = 2;
    view.steps.push_back(plane_step());
    if (leans(Theme::lists, 25)) view.steps.push_back({.kind = Kind::through, .list = list_of_view()});
  }
  return view;
}

}  // namespace fuzz::small
