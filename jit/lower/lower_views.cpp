#include "jit/lower/lower_views.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <unordered_map>

#include "analysis/phrases.hpp"
#include "ir/rewriter.hpp"
#include "ir/tiles.hpp"
#include "ir/views.hpp"
#include "jit/lower/locate.hpp"
#include "jit/lower/premises.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// The values that some statement needs whatever the guards decide.
std::vector<bool> find_unguarded(const ir::Function& function) {
  std::vector<bool> needed(function.size());
  for (Value value = function.size(); value-- > 0;) {
    const ir::Op& op = function[value];
    if (ir::has_trait(op.code, ir::trait::state | ir::trait::effect)) needed[value] = true;
    if (!needed[value]) continue;
    for (const Value operand : std::span(op.operands).first(ir::is_guard(op.code) ? 1 : op.operands.size()))
      needed[operand] = true;
  }
  return needed;
}

class ViewLowering : public ir::Rewriter {
 public:
  ViewLowering(const Program& program, const ir::Function& function, const Borrows& borrows,
               const Layouts& layouts)
      : Rewriter(function),
        program_(program),
        borrows_(borrows),
        layouts_(layouts),
        symbols_(program, function),
        unguarded_(find_unguarded(function)),
        deferring_(function.size()),
        evidence_(find_evidence(symbols_, borrows)) {
    for (const LoopBorrow& borrow : borrows.states) {
      if (borrow.state == BorrowState::unchecked) unchecked_.insert(borrow.loop);
      premises_.add(borrow.premises);
      agreeing_.insert(borrow.agreeing.begin(), borrow.agreeing.end());
      // The borrow of the groups comes first, and its tests take in those of their phases.
      if (!borrow.tests_lists) continue;
      for (const Value access : borrow.accesses) list_borrows_.emplace(access, &borrow);
    }
  }

  Lowered lower() {
    result_.function = run();
    for (auto& [key, test] : list_tests_) {
      test.loop = map[symbols_.parallel_around(key.first->example)];
      result_.tests.push_back(std::move(test));
    }
    for (const LoopBorrow& borrow : borrows_.states) {
      for (const ScanPremise& premise : borrow.premises.scans) {
        if (premise.needs_test) add_test_of_scan(borrow, premise.scan);
      }
    }
    for (const RegionTest& region : borrows_.tests) {
      const auto& [writes, others] = region.sides;
      PendingTest& test =
          result_.tests.emplace_back(PendingTest{{.kind = LaunchTest::Kind::apart,
                                                  .sides = {writes.size(), others.size()},
                                                  .message = region.message},
                                                 map[symbols_.parallel_around(writes.front())]});
      for (const std::size_t axis : region.axes) {
        for (const Value access : std::views::join(region.sides)) {
          test.probes.push_back({map[source[access].repeated()[axis]], anchors_.at(access)});
        }
      }
    }
    return std::move(result_);
  }

 private:
  /// A fault, as values of the new function.
  struct Pending {
    Value failed, index, extent;
    Report report;
  };

  Value rewrite(Value value, const ir::Op& op) override {
    const Value result = lower(value, op);
    const bool inherits =
        std::ranges::any_of(op.operands, [&](Value operand) { return deferring_[operand]; });
    if (inherits && unguarded_[value]) report_guarded(value);
    deferring_[value] = !unguarded_[value] && (inherits || deferred_.contains(value));
    return result;
  }

  Value lower(Value value, const ir::Op& op) {
    if (ir::is_view_access(op.code)) return lower_access(value, op);
    switch (op.code) {
      case Opcode::expect:
        fault(value, {b.negate(map[op.condition()]), b.index(0), b.index(0), {.stops = true}}, {});
        return map[op.value()];
      case Opcode::report:
        fault(value, {map[op.failed()], b.index(0), b.index(0), {.stops = true}}, {});
        return ir::no_value;
      case Opcode::print: {
        ir::Op print = mapped(op);
        print.immediate = result_.prints.size();
        result_.prints.push_back(op.site);
        return b.emit(std::move(print));
      }
      case Opcode::array: return lower_array(value, op);
      case Opcode::loop:
      case Opcode::parallel: {
        require_scans(value);
        ir::Op marked = op;
        marked.immediate |=
            ir::mark::written_by_user | (unchecked_.contains(value) ? ir::mark::unchecked : 0);
        return copy(marked);
      }
      case Opcode::through:
      case Opcode::segments: {
        const Value view = copy(op);
        list_views_[view] = symbols_.number(value);
        return view;
      }
      default: return copy_keeping_branches(op);
    }
  }

  void fault(Value value, Pending pending, std::string subject) {
    pending.report.fault = result_.faults.size();
    result_.faults.push_back({source[value].site, std::move(subject)});
    if (unguarded_[value]) {
      report(pending, b.boolean(true));
    } else {
      deferred_[value].push_back(pending);
    }
  }

  void report(const Pending& pending, Value needed) {
    const Value failed = b.apply(Opcode::logical_and, needed, pending.failed);
    b.emit({Opcode::report, Type::none, {failed, pending.index, pending.extent}, pending.report.immediate()});
  }

  /// Works back from a guard, finding when each deferred fault is needed, and reports them in their order.
  void report_guarded(Value guard) {
    std::map<Value, Value, std::greater<>> needs{{guard, b.boolean(true)}};
    for (const auto& [value, needed] : needs) {
      const ir::Op& op = source[value];
      for (std::size_t k = 0; k < op.operands.size(); ++k) {
        if (!deferring_[op.operands[k]]) continue;
        Value condition = needed;
        if (ir::is_guard(op.code) && k > 0) {
          const bool if_false = k == 2 || op.code == Opcode::logical_or;
          const Value decider = map[op.first()];
          condition = b.apply(Opcode::logical_and, needed, if_false ? b.negate(decider) : decider);
        }
        const auto [entry, added] = needs.try_emplace(op.operands[k], condition);
        if (!added) entry->second = b.either(entry->second, condition);
      }
    }
    for (auto entry = needs.rbegin(); entry != needs.rend(); ++entry) {
      if (!deferred_.contains(entry->first)) continue;
      for (const Pending& pending : deferred_[entry->first]) report(pending, entry->second);
    }
  }

  /// Whether an earlier read in the same block yields this one's value, and has reported its faults.
  bool is_repeated(Value read) const {
    const Value first = symbols_.number(read);
    const auto here = symbols_.place(read), there = symbols_.place(first);
    return first != read && unguarded_[first] && here.owner == there.owner && here.block == there.block &&
           !list_borrows_.contains(read);
  }

  Value lower_access(Value value, const ir::Op& op) {
    if (op.code == Opcode::read && is_repeated(value)) return anchors_[value] = map[symbols_.number(value)];
    const ir::Op access = mapped(op);
    const auto subscripts = access.repeated();
    std::vector<ListUse> uses;
    Address address = locate(b, program_, layouts_, access.view(), {subscripts.begin(), subscripts.end()},
                             list_borrows_.contains(value) ? &uses : nullptr);
    if (op.code == Opcode::contains) return address.valid;

    if (op.code != Opcode::read_or) {
      for (BoundsCheck& check : address.checks) {
        fault(value, {b.negate(check.holds), check.index, check.extent, {.stops = op.code != Opcode::write}},
              std::move(check.subject));
      }
    }
    if (const auto tickets = premises_.tickets.find(value); tickets != premises_.tickets.end()) {
      for (const Value ticket : tickets->second)
        address.valid = b.both(address.valid, good_tickets_.at(ticket));
    }
    const Opcode code = op.code == Opcode::write    ? Opcode::store
                        : op.code == Opcode::update ? Opcode::atomic
                                                    : Opcode::load;
    ir::Op lowered{code, op.type, {address.memory, address.offset, address.valid}, op.immediate, op.site};
    if (code != Opcode::load) {
      const auto values = std::span(access.operands).subspan(1 + subscripts.size());
      lowered.operands.insert(lowered.operands.end(), values.begin(), values.end());
      lowered.immediate |= ir::bits_of(evidence_.at(value));
      if (agreeing_.contains(value)) lowered.immediate |= static_cast<Bits>(ir::Coherence::coherent);
    }
    const auto is_tested = [&](const ScanPremise& each) {
      return each.needs_test && each.scan.write == value;
    };
    if (std::ranges::any_of(premises_.scans, is_tested))
      scan_offsets_[value] = flat_offset_of(b, program_, layouts_, access.view(), subscripts.front());
    const Value result = anchors_[value] =
        premises_.counted.contains(value) ? take_ticket(value, lowered) : b.emit(std::move(lowered));
    for (const ListUse& use : uses) note_list_use(value, *list_borrows_.at(value), use, result);
    return op.code == Opcode::read_or ? b.select(address.valid, result, access.operands.back()) : result;
  }

  std::string phrase_root_of(Value access) const {
    return phrase_root(program_, source[ir::root_of(source, source[access].view())]);
  }

  Value take_ticket(Value update, const ir::Op& addition) {
    const Ticket ticket = lower_ticket(b, addition, symbols_.range(source[update].value()));
    good_tickets_[update] = ticket.is_good;
    fault(update, {ticket.failed, b.convert(Type::i64, addition.value()), b.index(0), {.stops = true}},
          phrase_root_of(update));
    result_.faults.back().kind = Fault::Kind::ticket;
    return ticket.number;
  }

  /// Has the host test, ahead of an outermost loop, the scans that place the writes in it.
  void require_scans(Value loop) {
    for (const LoopBorrow& borrow : borrows_.states) {
      if (borrow.premises.scans.empty() || symbols_.parallel_around(borrow.example) != loop) continue;
      for (const ScanPremise& premise : borrow.premises.scans) {
        const Scan& scan = premise.scan;
        for (const auto& [kind, failed, wanted, available] :
             limits_of(b, source, map, premise, source[loop])) {
          report(
              {failed, wanted, available, {.fault = result_.faults.size(), .stops = true, .on_host = true}},
              b.boolean(true));
          result_.faults.push_back({source[borrow.example].site,
                                    "the scan at " + place_of(program_.sites[source[scan.loop].site]), kind});
        }
      }
    }
  }

  void add_test_of_scan(const LoopBorrow& borrow, const Scan& scan) {
    const ir::Op& write = source[scan.write];
    PendingTest& pending = result_.tests.emplace_back();
    pending.test.kind = LaunchTest::Kind::sums;
    pending.test.type = source[scan.prefix].type;
    pending.test.on_device.fault = result_.faults.size();
    pending.loop = map[symbols_.parallel_around(borrow.example)];
    pending.probes = {{scan_offsets_.at(scan.write), anchors_.at(scan.write)}};
    pending.list = map[ir::root_of(source, write.view())];
    pending.target = map[borrow.root];
    const ir::SiteId site = source[borrow.example].site;
    const std::string race = fmt::format("items would race on {}\n  {}  items write it at the scan in {}",
                                         phrase_root_of(borrow.example), place_of(program_.sites[site]),
                                         phrase_root_of(scan.write));
    result_.faults.insert(result_.faults.end(), 2, {site, race, Fault::Kind::bad_scan});
  }

  /// Each `through` and `segments` of a borrow has a test of its own, over all the entries that it is asked
  /// for.
  void note_list_use(Value value, const LoopBorrow& borrow, const ListUse& use, Value anchor) {
    const ir::Op& access = source[value];
    const ir::Op view = b.function()[use.view];
    const bool through = view.code == Opcode::through;
    const auto [entry, added] = list_tests_.try_emplace({&borrow, list_views_.at(use.view)});
    PendingTest& pending = entry->second;
    pending.probes.push_back({use.offset, anchor});
    if (added) {
      pending.test.kind = through ? LaunchTest::Kind::distinct : LaunchTest::Kind::ascending;
      pending.test.type = use.type;
      pending.list = use.memory;
      pending.target = map[borrow.root];
      // An argument's offsets may run past the end, as long as no item goes there.
      const auto extent = ir::extent_of(b, view.parent(), 0);
      if (extent && (through || !is_input(program_, b.function(), use.memory)))
        pending.extent = Probe{*extent, anchor};
      pending.test.on_device.fault = result_.faults.size();
      result_.faults.resize(result_.faults.size() + 2);
    }
    if (access.code == Opcode::read_or || !unguarded_[value]) pending.extent.reset();
    if (!added && access.code != Opcode::write) return;

    const std::string target = phrase_root(program_, source[borrow.root]);
    const std::string race =
        fmt::format("items would race on {}\n  {}  items write it through {}", target,
                    place_of(program_.sites[access.site]), phrase_root(program_, b.function()[use.memory]));
    pending.test.message = heading("BorrowError", program_) + race;
    const std::size_t fault = pending.test.on_device.fault;
    result_.faults[fault] = {access.site, race, through ? Fault::Kind::duplicate : Fault::Kind::descent};
    const bool is_whole = !ir::is_view(b.function()[view.parent()].code);
    result_.faults[fault + 1] = {
        access.site,
        fmt::format("axis 0 of {}{}", is_whole ? "" : "a view of ",
                    phrase_root(program_, b.function()[ir::root_of(b.function(), use.view)])),
        Fault::Kind::stray};
  }

  /// Each element of a new array is stored once, before anything else can reach it.
  void initialize(Value array, Value offset, Value value) {
    b.emit({Opcode::store,
            Type::none,
            {array, offset, b.boolean(true), value},
            ir::bits_of(ir::Evidence::proved)});
  }

  /// The host tests the extents that a launch gives to scratch. Nothing here can wrap around unnoticed.
  void limit_extents(Value array, std::span<const Value> extents) {
    Value fits = b.boolean(true), count = b.index(1);
    for (const Value extent : extents) {
      const Value most = b.div(b.index(limit::extent), b.max(count, ir::Imm{1}));
      fits = b.both(fits, b.both(b.le(b.index(0), extent), b.le(extent, most)));
      count = b.mul(count, extent);
    }
    if (b.constant_of(fits) != 1)
      fault(array, {b.negate(fits), b.index(0), b.index(0), {.on_host = true}}, {});
  }

  Value lower_array(Value value, const ir::Op& op) {
    const Value array = copy(op);
    // The step that makes a tile stores all of it.
    if (ir::is_tile(op)) return array;
    const ir::Op declared = mapped(op);
    const auto extents = declared.repeated();
    if (op.is_marked(ir::unset_array)) {
      if (symbols_.parallel_around(value) == ir::no_value) limit_extents(value, extents);
      return array;
    }
    Value count = b.index(1);
    for (const Value extent : extents) count = b.mul(count, extent);
    if (op.as<Space>() == Space::local) {
      // Unrolled like the user's own loops, it lets a small array live in registers.
      ir::Op fill{Opcode::loop, Type::none, {b.index(0), count, b.index(1)}, ir::mark::written_by_user};
      fill.blocks.push_back(b.block([&] { initialize(array, b.counter(Type::i64), declared.initial()); }));
      b.emit(std::move(fill));
      return array;
    }

    const bool shared = op.as<Space>() == Space::shared;
    const std::span<const Value> axes = shared ? std::span(&count, 1) : extents;
    ir::Op fill{Opcode::parallel,
                Type::none,
                {},
                static_cast<Bits>(shared ? LoopKind::phase : LoopKind::whole_phase)};
    for (const Value extent : axes)
      fill.operands.insert(fill.operands.end(), {b.index(0), extent, b.index(1)});
    fill.blocks.push_back(b.block([&] {
      Value offset = b.index(0);
      for (const Value extent : axes) offset = b.add(b.mul(offset, extent), b.counter(Type::i64));
      initialize(array, offset, declared.initial());
    }));
    b.emit(std::move(fill));
    return array;
  }

  const Program& program_;
  const Borrows& borrows_;
  const Layouts& layouts_;
  Symbols symbols_;
  std::vector<bool> unguarded_;
  /// Whether a guarded value, or a guarded one that it is computed from, can fault.
  std::vector<bool> deferring_;
  std::unordered_map<Value, std::vector<Pending>> deferred_;
  std::unordered_map<Value, ir::Evidence> evidence_;
  /// For each access whose lists must be tested, the borrow that rests on that.
  std::unordered_map<Value, const LoopBorrow*> list_borrows_;
  /// For each new `through` and `segments`, the number of the one in the source.
  std::unordered_map<Value, Value> list_views_;
  std::set<Value> unchecked_, agreeing_;
  Premises premises_;
  /// For each ticket, whether it has passed its checks; for each write of a tested scan, its flat offset.
  std::unordered_map<Value, Value> good_tickets_, scan_offsets_;
  std::unordered_map<Value, Value> anchors_;
  std::map<std::pair<const LoopBorrow*, Value>, PendingTest> list_tests_;
  Lowered result_;
};

/// Removes the views, and the extents of memories, once every access has been located.
class ViewRemover : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Value rewrite(Value /*value*/, const ir::Op& op) override {
    if (ir::is_view(op.code)) return ir::no_value;
    if (op.code == Opcode::buffer) return b.emit({op.code, op.type, {}, op.immediate});
    if (op.code != Opcode::array) return copy_keeping_branches(op);
    Value count = b.index(1);
    for (const Value extent : op.repeated()) count = b.mul(count, map[extent]);
    return b.emit({Opcode::allocate, op.type, {count}, op.immediate & ~ir::unset_array, op.site});
  }
};

}  // namespace

Lowered lower_views(const Program& program, const ir::Function& function, const Borrows& borrows,
                    const Layouts& layouts) {
  Lowered lowered = ViewLowering(program, function, borrows, layouts).lower();
  ViewRemover remover(lowered.function);
  lowered.apply(remover);
  return lowered;
}

}  // namespace sublet::detail
