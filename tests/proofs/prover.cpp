// The prover, and the ranges that are known when a kernel is built. Each is asked for the most that it will
// say of a subscript, and Z3 looks for an exception.
#include "analysis/prover.hpp"

#include "fuzz/small/generator.hpp"
#include "fuzz/small/record.hpp"
#include "proofs/seeds.hpp"
#include "proofs/solver.hpp"

namespace proofs {
namespace {

using namespace sublet::detail;
using fuzz::small::Sketch;
using fuzz::small::Statement;

/// Keeps one access, as a write, and what stands around it. The loops become serial, so nothing is refused.
void isolate_access(std::vector<Statement>& body, fuzz::Dice& dice) {
  // Those in branches and loops give the prover more to work with.
  const auto nested = std::ranges::find_if_not(body, &Statement::is_access);
  body = {nested != body.end() ? *nested : dice.pick(body)};
  Statement& kept = body[0];
  if (kept.is_parallel()) kept.kind = Statement::Kind::serial;
  if (kept.is_access()) {
    kept.kind = Statement::Kind::write;
  } else {
    isolate_access(kept.body, dice);
  }
}

/// An int64 that `form` is proved to be at least, and as high a one as bisection finds.
std::optional<Wide> lower_bound(Prover& prover, const Affine& form) {
  Wide proved = -INT64_MAX, unproved = INT64_MAX;
  if (!prover.is_nonnegative(form + -proved)) return std::nullopt;
  while (unproved - proved > 1) {
    const Wide middle = proved + (unproved - proved) / 2;
    (prover.is_nonnegative(form + -middle) ? proved : unproved) = middle;
  }
  return proved;
}

struct Claims {
  z3::expr all;
  /// The prover has found more than the intervals.
  bool beats_intervals = false;
};

Claims claims_about(const Symbols& symbols, ir::Value write, Solver& solver, const z3::expr& value) {
  const ir::Function& function = symbols.function();
  const ir::Value buffer = function[write].operands[0], subscript = function[write].operands[1];
  const auto word = [&](Wide number) { return solver.word(static_cast<Int>(number)); };

  const Interval& range = symbols.range(subscript);
  Claims claims{word(range.low) <= value && value <= word(range.high)};
  if (range.stride > 1) claims.all = claims.all && z3::urem(value - word(range.low), word(range.stride)) == 0;

  Prover prover(symbols);
  prover.assume_reached(write);
  // A form equals its value only if it does not wrap around, which takes a bound on each side.
  const Affine& form = symbols.form(subscript);
  const auto low = lower_bound(prover, form), negated_high = lower_bound(prover, form * -1);
  if (low && negated_high) {
    claims.all = claims.all && word(*low) <= value && value <= word(-*negated_high);
    claims.beats_intervals = *low > range.low || -*negated_high < range.high;
  }
  if (low && prover.is_nonnegative(symbols.exact_form(function[buffer].operands[0]) - form + -1))
    claims.all = claims.all && value < solver.size_of_y();
  return claims;
}

TEST_CASE("what is proved of a subscript holds for all arguments") {
  int confirmed = 0, by_prover = 0, undecided = 0;
  for (const std::uint64_t seed : seeds(100)) {
    fuzz::Dice dice(~seed);
    Sketch sketch = fuzz::small::Generator(seed, fuzz::small::Views::plain).sketch();
    isolate_access(sketch.body, dice);
    if (std::ranges::max(sketch.arguments.empty_shape) > Int{1} << 48) continue;
    const sublet::Kernel kernel = fuzz::small::record(sketch);
    const Program& program = *Program::of(kernel);
    const Symbols symbols(program, program.function);

    ir::walk(program.function, program.function.body, [&](ir::Value write, const ir::Op& op) {
      if (op.code != Opcode::write) return;
      Solver solver(sketch, Sizes::any);
      const Execution execution = solver.executions().at(0);
      const Claims claims = claims_about(symbols, write, solver, execution.subscript);
      const z3::check_result exception = solver.solve(execution.reached && !claims.all);
      if (exception == z3::sat)
        FAIL_CHECK("seed ", seed, ": the subscript can be ", solver.value_of(execution.subscript), " in\n",
                   kernel.ir());
      ++(exception == z3::unsat ? confirmed : undecided);
      by_prover += exception == z3::unsat && claims.beats_intervals ? 1 : 0;
    });
  }
  MESSAGE(confirmed, " confirmed, ", by_prover, " of them beyond the intervals, and Z3 gave up on ",
          undecided);
  CHECK(confirmed > 3 * undecided);
  CHECK(by_prover > 0);
}

}  // namespace
}  // namespace proofs
