// Turns the integers and the conditions of a traced function into linear conditions, for the solver.
//
// Each integer becomes a form that equals it outright: where arithmetic may wrap around, an unknown counts
// how often. What is not linear is an unknown, and the same one wherever it is computed from the same
// operands. So every run of the kernel is a solution, and what the solver finds impossible never happens.
#pragma once

#include <map>

#include "analysis/contents.hpp"
#include "analysis/solver.hpp"

namespace sublet::detail {

class Encoder {
 public:
  /// Who computes a value: some item of a parallel loop, or the code around the loops.
  using Item = std::size_t;
  static constexpr Item outside = 0;

  struct Term {
    Affine form;
    Interval range;
  };
  /// A value that the encoder has met, and whose meaning it leaves to its user.
  struct Sighting {
    ir::Value value;
    Item item;
  };

  Encoder(const Symbols& symbols, Contents& contents)
      : symbols_(symbols), function_(symbols.function()), contents_(contents), items_(1) {}

  /// Any item of a running loop.
  Item any_item(ir::Value loop);
  /// What a loop of one axis computes for `index`, in code of its own, which may round otherwise.
  Item item_at(ir::Value loop, Term index);

  Term term(ir::Value value, Item item);
  /// That the item runs an operation: it takes the branches around it, and the loops there have a round.
  Condition reaches(ir::Value op, Item item);

  /// What ties the unknowns to each other.
  Condition definitions() const;
  /// The atomic additions and the entries of scans that the items of `any_item` have used.
  const std::vector<Sighting>& tickets() const { return tickets_; }
  const std::vector<Sighting>& entries() const { return entries_; }

 private:
  struct Context {
    ir::Value loop = ir::no_value;
    std::optional<Term> index{};
  };
  using Key = std::tuple<Opcode, Type, Type, Bits, std::vector<Affine>>;

  Item owner_of(ir::Value value, Item item) const;
  Term encode(ir::Value value, Item item);
  std::optional<Term> linear(const ir::Op& op, Item item);
  std::optional<Term> with_constant(const ir::Op& op, const Term& x, Wide constant);
  Term counter(ir::Value value, Item item);
  Term read(ir::Value value, Item item);
  Term function_of(const ir::Op& op, Item item, Bits version);
  /// As `term`, but a bool is also tied to what it says of integers.
  Term number(ir::Value value, Item item);
  Condition holds(ir::Value condition, bool wanted, Item item);
  Condition lacks(ir::Value view, const Affine& subscript, Item item);

  Term unknown(const Interval& range);
  Term anything(Type type);
  /// One whose values are tried one by one, if they are few.
  Term small_unknown(const Interval& range);
  Term wrapped(const Term& exact, Type type);
  /// The quotient and the remainder, rounded down.
  std::pair<Term, Term> divide(const Term& x, Wide divisor);

  const Symbols& symbols_;
  const ir::Function& function_;
  Contents& contents_;
  std::vector<Context> items_;
  std::map<std::pair<ir::Value, Item>, Term> terms_;
  std::map<Key, Term> functions_;
  std::map<std::tuple<Affine, Wide>, std::pair<Term, Term>> divisions_;
  std::map<std::pair<Affine, Type>, Term> wrappings_;
  Affine::Atom unknowns_ = 0;
  /// The alternatives of the second seldom decide a question.
  std::vector<Condition> definitions_, refinements_;
  std::vector<Sighting> tickets_, entries_;
  int depth_ = 0, conditions_ = 0;
};

}  // namespace sublet::detail
