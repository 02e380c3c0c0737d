#include "analysis/solver.hpp"

#include <algorithm>
#include <map>

namespace sublet::detail {
namespace {

/// The work on one question is bounded by these.
constexpr int most_cases = 600;
constexpr std::size_t most_inequalities = 300;

Wide magnitude(Wide x) { return x < 0 ? -x : x; }
Wide floor_div(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

Wide common_factor(const Affine& form) {
  Wide common = 0;
  for (const Affine::Term& term : form.terms) common = gcd(common, term.factor);
  return common;
}

/// `a * x + b * y`, unless that could overflow.
std::optional<Affine> combine(const Affine& a, Wide x, const Affine& b, Wide y) {
  const auto fits = [](const Affine& form, Wide factor) {
    const Wide most = (Wide{1} << 124) / std::max(magnitude(factor), Wide{1});
    return magnitude(form.constant) <= most && std::ranges::all_of(form.terms, [&](const Affine::Term& term) {
             return magnitude(term.factor) <= most;
           });
  };
  return fits(a, x) && fits(b, y) ? std::optional(a * x + b * y) : std::nullopt;
}

/// Conditions that all hold. One that grows too large is dropped.
class System {
 public:
  void add_equation(Affine form) { equations_.push_back(std::move(form)); }
  void add_inequality(Affine form) { inequalities_.push_back(std::move(form)); }

  /// Leaves an equivalent system, or a weaker one, without the unknowns that equations fix. Returns false at
  /// a contradiction.
  bool reduce() {
    do {
      while (!equations_.empty()) {
        if (!solve_last_equation()) return false;
      }
      if (!tighten()) return false;
    } while (!equations_.empty());
    return true;
  }

  bool is_contradictory() && {
    while (reduce()) {
      if (inequalities_.empty() || inequalities_.size() > most_inequalities) return false;
      eliminate(cheapest_unknown());
    }
    return true;
  }

 private:
  /// Replaces `atom` by `atom + shift` everywhere.
  void substitute(Affine::Atom atom, const Affine& shift) {
    for (std::vector<Affine>* forms : {&equations_, &inequalities_}) {
      for (Affine& form : *forms) {
        if (const Wide factor = form.factor_of(atom); factor != 0)
          form = combine(form, 1, shift, factor).value_or(Affine{});
      }
    }
  }

  /// Takes one step of Euclid's algorithm on its factors, until one of them is 1 and its unknown is fixed.
  bool solve_last_equation() {
    Affine& form = equations_.back();
    const Wide common = common_factor(form);
    if (common == 0 ? form.constant != 0 : form.constant % common != 0) return false;
    if (common == 0) {
      equations_.pop_back();
      return true;
    }
    for (Affine::Term& term : form.terms) term.factor /= common;
    form.constant /= common;

    // Among equals the latest goes, which tends to be defined by the others.
    const auto [atom, factor] =
        *std::ranges::min_element(form.terms.rbegin(), form.terms.rend(), {},
                                  [](const Affine::Term& term) { return magnitude(term.factor); });
    Affine shift;
    if (magnitude(factor) == 1) {
      shift = form * -factor;
    } else {
      for (const Affine::Term& term : form.terms) {
        if (term.atom != atom) shift = shift - Affine::of(term.atom) * floor_div(term.factor, factor);
      }
    }
    substitute(atom, shift);
    return true;
  }

  /// Rounds each inequality, keeps the strongest of those that are parallel, and finds the equations that
  /// opposite ones make.
  bool tighten() {
    std::map<std::vector<Affine::Term>, Wide> strongest;
    for (Affine& form : inequalities_) {
      const Wide common = common_factor(form);
      if (common == 0 && form.constant < 0) return false;
      if (common == 0) continue;
      for (Affine::Term& term : form.terms) term.factor /= common;
      const Wide constant = floor_div(form.constant, common);
      Wide& least = strongest.try_emplace(std::move(form.terms), constant).first->second;
      least = std::min(least, constant);
    }
    inequalities_.clear();
    for (const auto& [terms, constant] : strongest) {
      Affine form{terms, constant};
      const auto opposite = terms.front().factor > 0 ? strongest.find((form * -1).terms) : strongest.end();
      if (opposite != strongest.end() && constant + opposite->second < 0) return false;
      const bool is_equation = opposite != strongest.end() && constant + opposite->second == 0;
      (is_equation ? equations_ : inequalities_).push_back(std::move(form));
    }
    return true;
  }

  /// Eliminating an unknown loses nothing if its factors on one side are all 1, so those go first.
  Affine::Atom cheapest_unknown() const {
    struct Sides {
      std::array<int, 2> count{};
      std::array<bool, 2> scaled{};
    };
    std::map<Affine::Atom, Sides> unknowns;
    for (const Affine& form : inequalities_) {
      for (const auto& [atom, factor] : form.terms) {
        Sides& sides = unknowns[atom];
        ++sides.count[factor > 0];
        sides.scaled[factor > 0] |= magnitude(factor) != 1;
      }
    }
    const auto cost = [](const auto& entry) {
      const auto& [count, scaled] = entry.second;
      return std::pair(scaled[0] && scaled[1], count[0] * count[1] - count[0] - count[1]);
    };
    return std::ranges::min_element(unknowns, {}, cost)->first;
  }

  void eliminate(Affine::Atom atom) {
    std::vector<Affine> lower, upper, rest;
    for (Affine& form : inequalities_) {
      const Wide factor = form.factor_of(atom);
      (factor > 0 ? lower : factor < 0 ? upper : rest).push_back(std::move(form));
    }
    for (const Affine& low : lower) {
      for (const Affine& high : upper) {
        const Wide x = -high.factor_of(atom), y = low.factor_of(atom), common = gcd(x, y);
        if (auto sum = combine(low, x / common, high, y / common)) rest.push_back(std::move(*sum));
      }
    }
    inequalities_ = std::move(rest);
  }

  std::vector<Affine> equations_, inequalities_;
};

using Choices = std::vector<const Condition*>;

void gather(const Condition& condition, System& system, Choices& choices) {
  switch (condition.kind) {
    case Condition::Kind::all:
      for (const Condition& part : condition.parts) gather(part, system, choices);
      break;
    case Condition::Kind::any: choices.push_back(&condition); break;
    case Condition::Kind::zero: system.add_equation(condition.form); break;
    case Condition::Kind::nonnegative: system.add_inequality(condition.form); break;
  }
}

/// Whether `condition` contradicts `system`, in every case of its own alternatives and of the `later` ones.
bool refutes(const Condition& condition, System system, std::span<const Condition* const> later, int& fuel) {
  Choices choices;
  gather(condition, system, choices);
  choices.insert(choices.end(), later.begin(), later.end());
  if (--fuel < 0) return false;
  if (System(system).is_contradictory()) return true;
  return !choices.empty() && std::ranges::all_of(choices.front()->parts, [&](const Condition& part) {
    return refutes(part, system, std::span(choices).subspan(1), fuel);
  });
}

}  // namespace

bool is_impossible(const Condition& condition) {
  int fuel = most_cases;
  return refutes(condition, {}, {}, fuel);
}

}  // namespace sublet::detail
