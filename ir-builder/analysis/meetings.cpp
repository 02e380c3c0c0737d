#include "analysis/meetings.hpp"

#include <algorithm>

#include "analysis/encoder.hpp"
#include "analysis/tickets.hpp"
#include "ir/views.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

const Affine zero;

/// Two items in one element, and the promises that may rule that out.
class Question {
 public:
  Question(const Symbols& symbols, Contents& contents, Value loop, std::array<Value, 2> accesses,
           std::size_t axes)
      : symbols_(symbols),
        function_(symbols.function()),
        contents_(contents),
        encoder_(symbols, contents),
        loop_(loop),
        accesses_(accesses),
        items_{encoder_.any_item(loop), encoder_.any_item(loop)} {
    Condition distinct = Condition::any({});
    for (const Value index : function_[loop].body().counters)
      distinct.parts.push_back(Condition::differ(form(index, items_[0]), form(index, items_[1])));
    conditions_ = {std::move(distinct), encoder_.reaches(accesses[0], items_[0]),
                   encoder_.reaches(accesses[1], items_[1])};
    const auto first = function_[accesses[0]].repeated(), second = function_[accesses[1]].repeated();
    for (std::size_t axis = 0; axis < axes; ++axis)
      conditions_.push_back(Condition::equal(form(first[axis], items_[0]), form(second[axis], items_[1])));
  }

  bool is_impossible() const {
    return detail::is_impossible(Condition::all({Condition::all(conditions_), encoder_.definitions()}));
  }
  bool has_tickets() const { return !encoder_.tickets().empty(); }
  bool has_scans() const { return !encoder_.entries().empty(); }
  const Premises& premises() const { return premises_; }

  /// tickets.hpp has the argument.
  void trust_tickets() {
    std::vector<Ticket> tickets;
    for (const auto& [value, item] : std::vector(encoder_.tickets())) {
      const ir::Op& op = function_[value];
      const TicketCounter counter = counter_of(symbols_, value);
      if (counter.spoiler != ir::no_value || !symbols_.is_invariant(op.view(), loop_)) continue;
      const Ticket ticket{&op, item, form(value, item), form(value, item) + form(op.value(), item)};
      conditions_.insert(
          conditions_.end(),
          {Condition::at_most(zero, ticket.begin), Condition::at_most(ticket.begin, ticket.end),
           Condition::less(ticket.end, Affine::number(Wide{1} << (width_of(op.type) - 1)))});
      premises_.tickets[accesses_[item == items_[0] ? 0 : 1]].insert(value);
      premises_.counted.insert(counter.updates.begin(), counter.updates.end());
      for (const Ticket& other : tickets) keep_apart(ticket, other);
      tickets.push_back(ticket);
    }
  }

  // If no term is negative and the sum does not wrap around, a scan's entries ascend, and entry e + 1 of an
  // exclusive one is entry e plus term e. So the `term` slots from one entry on end before any later entry.
  // Flags of 0 and 1 are the commonest terms: an item whose flag is 1 then has a place of its own.
  void trust_scans(bool may_test, std::optional<std::int64_t> spare) {
    std::vector<Entry> entries;
    for (const auto& [value, item] : std::vector(encoder_.entries())) {
      const Scan scan = *contents_.scan_behind(value);
      const ScanTerms terms = contents_.terms_of(scan);
      std::optional<ScanPremise> premise = premise_of(scan, terms.range, may_test);
      if (!premise) continue;

      const bool is_stored = scan.write != ir::no_value;
      const Encoder::Term index =
          encoder_.term(is_stored ? function_[value].repeated().front() : index_of(scan.loop), item);
      const Affine length = form(function_[scan.loop].bounds().end, Encoder::outside);
      Entry entry{
          scan, index.form, form(value, item),
          form(function_[scan.prefix].value(), encoder_.item_at(scan.loop, index)),
          Condition::any({Condition::less(index.form, zero), Condition::at_most(length, index.form)})};
      if (!premise->needs_test && terms.end != ir::no_value) {
        entry.is_unknown.parts.push_back(
            Condition::less(form(terms.end, Encoder::outside), index.form + (scan.inclusive ? 1 : 0)));
      }
      const Value outermost = symbols_.parallel_around(accesses_[0]);
      if (spare && is_stored && symbols_.direction(index_of(outermost)) == Direction::up) {
        conditions_.push_back(Condition::less(form(index_of(outermost), item) + *spare, length));
        premise->covers_loop = true;
        premise->spare_entries = *spare;
      }
      conditions_.push_back(Condition::any(
          {entry.is_unknown,
           Condition::all({Condition::at_most(zero, entry.sum),
                           Condition::at_most(scan.inclusive ? entry.term : zero, entry.sum)})}));
      for (const Entry& other : entries) order(entry, other);
      entries.push_back(std::move(entry));
      premises_.add({.tickets = {}, .counted = {}, .scans = {*premise}});
    }
  }

 private:
  /// It stands for the slots from `begin` up to `end`.
  struct Ticket {
    const ir::Op* update;
    Encoder::Item item;
    Affine begin, end;
  };
  struct Entry {
    Scan scan;
    Affine index, sum, term;
    /// That the index lies outside what is known of the scan.
    Condition is_unknown;
  };

  Affine form(Value value, Encoder::Item item) { return encoder_.term(value, item).form; }
  Value index_of(Value loop) const { return function_[loop].body().counters.front(); }

  void keep_apart(const Ticket& a, const Ticket& b) {
    if (a.item == b.item || symbols_.number(a.update->view()) != symbols_.number(b.update->view())) return;
    Condition cases =
        Condition::any({Condition::at_most(a.end, b.begin), Condition::at_most(b.end, a.begin)});
    // They may come from two counters of one buffer.
    for (std::size_t axis = 0; axis < a.update->repeated().size(); ++axis) {
      cases.parts.push_back(Condition::differ(form(a.update->repeated()[axis], a.item),
                                              form(b.update->repeated()[axis], b.item)));
    }
    conditions_.push_back(std::move(cases));
  }

  void order(const Entry& a, const Entry& b) {
    if (a.scan.prefix != b.scan.prefix || a.scan.write != b.scan.write) return;
    const auto precedes = [](const Entry& early, const Entry& late) {
      const Affine& term = early.scan.inclusive ? late.term : early.term;
      return Condition::all({Condition::less(early.index, late.index), Condition::at_most(zero, term),
                             Condition::at_most(early.sum + term, late.sum)});
    };
    conditions_.push_back(Condition::any(
        {a.is_unknown, b.is_unknown, precedes(a, b), precedes(b, a),
         Condition::all({Condition::equal(a.index, b.index), Condition::equal(a.sum, b.sum)})}));
  }

  /// Entries that start at 0 or more and never fall differ by no more than their type holds. Their difference
  /// is the term modulo the type's size, so it is the term itself: the device's test proves both conditions.
  std::optional<ScanPremise> premise_of(const Scan& scan, const Interval& terms, bool may_test) const {
    if (may_test && scan.write != ir::no_value) return ScanPremise{scan, true};
    const Wide highest = std::min<Wide>(Interval::all(function_[scan.prefix].type).high, INT64_MAX);
    if (terms.low < 0) return std::nullopt;
    if (terms.high * limit::items <= highest) return ScanPremise{scan};
    if (terms.high <= 1) return ScanPremise{scan, false, static_cast<std::int64_t>(highest)};
    return std::nullopt;
  }

  const Symbols& symbols_;
  const ir::Function& function_;
  Contents& contents_;
  Encoder encoder_;
  Value loop_;
  std::array<Value, 2> accesses_;
  std::array<Encoder::Item, 2> items_;
  std::vector<Condition> conditions_;
  Premises premises_;
};

}  // namespace

void Premises::add(const Premises& more) {
  for (const auto& [access, own] : more.tickets) tickets[access].insert(own.begin(), own.end());
  counted.insert(more.counted.begin(), more.counted.end());
  for (const ScanPremise& premise : more.scans) {
    const auto same = std::ranges::find_if(scans, [&](const ScanPremise& each) {
      return each.scan.prefix == premise.scan.prefix && each.scan.write == premise.scan.write;
    });
    if (same == scans.end()) {
      scans.push_back(premise);
      continue;
    }
    same->needs_test |= premise.needs_test;
    same->most_terms = std::min(same->most_terms, premise.most_terms);
    same->covers_loop |= premise.covers_loop;
    same->spare_entries = std::max(same->spare_entries, premise.spare_entries);
  }
}

bool Meetings::never_meet(Value first, Value second, std::size_t axes) {
  return Question(symbols_, contents_, loop_, {first, second}, axes).is_impossible();
}

std::optional<Premises> Meetings::never_meet_given(Value first, Value second, std::size_t axes) {
  Question question(symbols_, contents_, loop_, {first, second}, axes);
  if (question.has_tickets()) {
    question.trust_tickets();
    if (question.is_impossible()) return question.premises();
  }
  if (!question.has_scans()) return std::nullopt;
  // From the least that a launch would have to do, to the most.
  for (const bool may_test : {false, true}) {
    for (const std::optional<std::int64_t> spare : {std::optional<std::int64_t>(), {0}, {1}}) {
      Question attempt = question;
      attempt.trust_scans(may_test, spare);
      if (attempt.is_impossible()) return attempt.premises();
    }
  }
  return std::nullopt;
}

}  // namespace sublet::detail
