#include "jit/plan/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/phrases.hpp"
#include "analysis/validate.hpp"
#include "jit/lower/fuse.hpp"
#include "jit/lower/lower_views.hpp"
#include "jit/lower/prove_checks.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

std::string explain_loops(const Program& program, const Borrows& borrows) {
  const ir::Function& function = program.function;
  const Symbols symbols(program, function);
  const Phrases phrases(program, symbols);
  std::string text;
  Value loop = ir::no_value;
  std::set<std::string> said;
  for (const LoopBorrow& borrow : borrows.states) {
    if (std::exchange(loop, borrow.loop) != borrow.loop) {
      said.clear();
      constexpr std::string_view kinds[] = {"parallel loop", "scan",  "groups",
                                            "phase",         "phase", "inner parallel loop"};
      text += fmt::format("{} at {}\n", kinds[static_cast<std::size_t>(function[loop].as<LoopKind>())],
                          place_of(program.sites[function[loop].site]));
    }
    std::string lines = fmt::format("  {} is ", phrase_root(program, function[borrow.root]));
    switch (borrow.state) {
      case BorrowState::shared: lines += "shared: it is only read\n"; break;
      case BorrowState::atomic: lines += "atomic: it is only updated atomically\n"; break;
      case BorrowState::unchecked: lines += "unchecked: no noalias, merging or fusion\n"; break;
      case BorrowState::owned:
        if (borrow.evidence == ir::Evidence::none) {
          lines += "judged at the first launch with each value of the Const parameters\n";
          break;
        }
        if (borrow.agreeing.size() == borrow.accesses.size()) {
          lines += "marked: items that meet store one value, atomically\n";
          break;
        }
        lines += fmt::format("owned: the Region of {} holds {}\n", phrases.item(loop),
                             phrases.access(borrow.example));
        break;
    }
    if (!borrow.premises.tickets.empty()) lines += "    the kernel checks that its tickets cannot repeat\n";
    for (const ScanPremise& premise : borrow.premises.scans) {
      lines += fmt::format("    the scan at {} gives each item its place\n",
                           place_of(program.sites[function[premise.scan.loop].site]));
    }
    for (const RegionTest& test : borrows.tests) {
      if (&borrows.states[test.borrow] != &borrow) continue;
      const auto& [writes, others] = test.sides;
      lines += fmt::format("    each launch tests that {} stays apart from {}\n",
                           phrases.access(others.front()), phrases.access(writes.front()));
    }
    // The members of a struct are borrowed one by one, and mostly alike.
    if (said.insert(lines).second) text += lines;
  }
  return text;
}

std::string explain_checks(const Program& program, const Borrows& borrows) {
  Lowered lowered = lower_views(program, program.function, borrows);
  prove_checks(program, lowered);
  const Symbols symbols(program, lowered.function);

  std::vector<std::string_view> fates(lowered.faults.size(), "proved at build time");
  ir::walk(lowered.function, lowered.function.body, [&](Value, const ir::Op& op) {
    if (op.code != Opcode::report) return;
    fates[Report::of(op).fault] =
        symbols.origin(op.failed()) == Origin::data
            ? "checked in the kernel, unless an index list's range settles it at launch"
            : "decided at launch";
  });

  std::string text = "checks\n";
  std::set<std::string> seen;
  for (std::size_t k = 0; k < fates.size(); ++k) {
    const Fault& fault = lowered.faults[k];
    if (fault.kind != Fault::Kind::plain) continue;
    std::string line =
        fmt::format("  {}  {}: {}\n", place_of(program.sites[fault.site]),
                    fault.subject.empty() ? program.sites[fault.site].text : fault.subject, fates[k]);
    if (seen.insert(line).second) text += line;
  }
  for (const PendingTest& pending : lowered.tests) {
    if (pending.test.kind == LaunchTest::Kind::apart) continue;
    text += fmt::format("  {} is tested {} {}, whenever it has changed\n",
                        phrase_root(program, lowered.function[pending.list]),
                        pending.test.kind == LaunchTest::Kind::distinct ? "for duplicates" : "to ascend",
                        is_input(program, lowered.function, pending.list) ? "at launch" : "on the device");
  }
  return text;
}

}  // namespace

std::string explain(const Program& program) {
  const Borrows borrows = validate(program, program.function);
  std::string text = fmt::format("kernel \"{}\"\n", program.name) + explain_loops(program, borrows);
  if (fuse_loops(program, program.function, borrows)) text += "consecutive loops can be fused\n";
  return text + explain_checks(program, borrows);
}

}  // namespace sublet::detail
