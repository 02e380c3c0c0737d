// The solver of linear conditions: it may never call impossible what has a solution.
#include <algorithm>

#include "analysis/solver.hpp"
#include "fuzz/dice.hpp"
#include "proofs/seeds.hpp"

namespace proofs {
namespace {

using namespace sublet::detail;
using Kind = Condition::Kind;
using Point = std::array<Wide, 3>;

Wide value_at(const Affine& form, const Point& point) {
  Wide sum = form.constant;
  for (const auto& [atom, factor] : form.terms) sum += factor * point.at(atom);
  return sum;
}

bool holds(const Condition& condition, const Point& point) {
  const auto part_holds = [&](const Condition& part) { return holds(part, point); };
  if (condition.kind == Kind::all) return std::ranges::all_of(condition.parts, part_holds);
  if (condition.kind == Kind::any) return std::ranges::any_of(condition.parts, part_holds);
  const Wide value = value_at(condition.form, point);
  return condition.kind == Kind::zero ? value == 0 : value >= 0;
}

/// Its parts hold at `near`, or only just fail there. Its factors have up to `bits` bits more than a few.
Condition draw(fuzz::Dice& dice, const Point& near, int bits, int depth) {
  if (depth > 0) {
    Condition joined{depth % 2 == 0 ? Kind::all : Kind::any};
    for (int k = dice.between(1, depth * 2); k > 0; --k)
      joined.parts.push_back(draw(dice, near, bits, depth - 1));
    return joined;
  }
  Affine form;
  for (Affine::Atom atom = 0; atom < near.size(); ++atom) {
    const Wide scale = Wide{1} << dice.between(0, bits), factor = scale * dice.between(-3, 3);
    form = form + Affine::of(atom) * (factor + dice.between(-1, 1));
  }
  form = form + (dice.between(-2, 2) - value_at(form, near));
  return {dice.percent(40) ? Kind::zero : Kind::nonnegative, form};
}

}  // namespace

TEST_CASE("conditions on small numbers are impossible only if no point meets them, and mostly then") {
  constexpr int reach = 3, side = 2 * reach + 1;
  int impossible = 0, shown = 0;
  for (const std::uint64_t seed : seeds(1000)) {
    CAPTURE(seed);
    fuzz::Dice dice(seed);
    Condition condition = draw(dice, {}, 0, 2);
    for (Affine::Atom atom = 0; atom < 3; ++atom) {
      condition.parts.push_back(Condition::at_most(Affine::number(-reach), Affine::of(atom)));
      condition.parts.push_back(Condition::at_most(Affine::of(atom), Affine::number(reach)));
    }
    const bool has_solution = std::ranges::any_of(std::views::iota(0, side * side * side), [&](int at) {
      return holds(condition, {at % side - reach, at / side % side - reach, at / side / side - reach});
    });
    const bool refuted = is_impossible(condition);
    REQUIRE_FALSE((has_solution && refuted));
    impossible += has_solution ? 0 : 1;
    shown += refuted ? 1 : 0;
  }
  CHECK(2 * shown > impossible);
}

TEST_CASE("large factors make no contradiction out of an overflow") {
  for (const std::uint64_t seed : seeds(3000)) {
    CAPTURE(seed);
    fuzz::Dice dice(seed);
    Point point{};
    for (Wide& each : point) {
      const Wide scale = Wide{1} << dice.between(0, 50);
      each = scale * dice.between(-9, 9);
    }
    Condition condition = Condition::all({draw(dice, point, 64, 2), draw(dice, point, 64, 2)});
    for (Condition& half : condition.parts)
      std::erase_if(half.parts, [&](const Condition& part) { return !holds(part, point); });
    REQUIRE_FALSE(is_impossible(condition));
  }
}

}  // namespace proofs
