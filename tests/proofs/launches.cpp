// The Region rule and the ranges that a launch works out, through the public interface. For each kernel that
// is accepted, Z3 looks for arguments that would harm it, and the launch with those must not succeed.
#include "fuzz/small/generator.hpp"
#include "fuzz/small/judge.hpp"
#include "fuzz/small/record.hpp"
#include "proofs/seeds.hpp"
#include "proofs/solver.hpp"

namespace proofs {
namespace {

using namespace fuzz::small;
using fuzz::Verdict;

z3::expr in_two_items(Solver& solver, const Execution& a, const Execution& b) {
  z3::expr apart = solver.truth(false), together = solver.truth(true);
  for (std::size_t k = 0; k < std::min(a.loops.size(), b.loops.size()) && a.loops[k] == b.loops[k]; ++k) {
    if (a.loops[k]->is_parallel()) apart = apart || (together && a.indices[k] != b.indices[k]);
    together = together && a.indices[k] == b.indices[k];
  }
  return apart;
}

z3::expr a_race(Solver& solver) {
  const std::vector<Execution> first = solver.executions(), second = solver.executions();
  z3::expr race = solver.truth(false);
  for (const Execution& write : first) {
    if (write.access->kind != Statement::Kind::write) continue;
    const z3::expr happens = write.reached && z3::ult(write.subscript, solver.size_of_y());
    for (const Execution& other : second)
      race = race || (happens && other.reached && other.subscript == write.subscript &&
                      in_two_items(solver, write, other));
  }
  return race;
}

/// With a short `y` nearly any kernel strays, and in a way that is easy to see.
z3::expr a_stray(Solver& solver) {
  z3::expr stray = solver.truth(false);
  for (const Execution& access : solver.executions())
    stray = stray || (access.reached && z3::uge(access.subscript, solver.size_of_y()));
  return stray && solver.size_of_y() >= 48;
}

struct Tally {
  int harmless = 0, undecided = 0;
  std::map<Verdict, int> harmful;
};

Tally attack(std::uint64_t count, z3::expr (&harm)(Solver&)) {
  fuzz::Devices devices(sublet::Device::open("check"));
  Tally tally;
  for (const std::uint64_t seed : seeds(count)) {
    Sketch sketch = Generator(seed, Views::plain).sketch();
    if (fuzz::failure_of([&] { record(sketch); })) continue;

    Solver solver(sketch, Sizes::launchable);
    z3::expr goal = harm(solver);
    // Left alone, Z3 picks small numbers, which never wrap around.
    for (const z3::expr& scalar : solver.scalars()) {
      if (seed % 2 == 0)
        goal = goal && (scalar > solver.word(Int{1} << 61) || scalar < solver.word(-(Int{1} << 61)));
    }
    const z3::check_result result = solver.solve(goal);
    if (result != z3::sat) {
      ++(result == z3::unsat ? tally.harmless : tally.undecided);
      continue;
    }
    sketch.arguments = solver.arguments();
    try {
      ++tally.harmful[judge(devices, sketch, {})];
    } catch (const fuzz::Mismatch& mismatch) {
      FAIL_CHECK("seed ", seed, ": ", std::string(mismatch.what()));
    }
  }
  return tally;
}

TEST_CASE("no arguments make an accepted kernel race") {
  Tally tally = attack(80, a_race);
  MESSAGE(tally.harmless, " cannot race, ", tally.harmful[Verdict::racy],
          " can and are refused at launch, and Z3 gave up on ", tally.undecided);
  CHECK(tally.harmless > tally.undecided);
  CHECK(tally.harmful[Verdict::racy] > 0);
}

TEST_CASE("no arguments take an accepted kernel out of bounds unnoticed") {
  Tally tally = attack(40, a_stray);
  MESSAGE(tally.harmless, " cannot stray, ", tally.harmful[Verdict::out_of_bounds],
          " can and are caught, and Z3 gave up on ", tally.undecided);
  CHECK(tally.harmless > tally.undecided);
  CHECK(tally.harmful[Verdict::out_of_bounds] > 0);
}

}  // namespace
}  // namespace proofs
