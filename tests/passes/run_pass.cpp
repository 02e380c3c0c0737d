// The passes that a test can name, and their options. A list has commas between its numbers.
//
//   target=sm_90                           by default the CPU
//   block= items= unroll= strided staged   the user's `Schedule`
//   order= team= parts= tiles              more of it
//   kept=1,0 narrow aligned                the launch's `Specialization`
//   argument5=8                            the same for the extent in register 5
//   size5=3000                             and what its size is bounded from
//   constants=3,4                          the `Const` parameters
//   tidy                                   canonicalizes the result, to drop what nothing uses
#include "run_pass.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>
#include <sstream>
#include <stdexcept>

#include "analysis/phrases.hpp"
#include "analysis/validate.hpp"
#include "ir/addresses.hpp"
#include "ir/canonicalize.hpp"
#include "ir/parser.hpp"
#include "ir/printer.hpp"
#include "ir/verifier.hpp"
#include "jit/lower/bind_constants.hpp"
#include "jit/lower/compute_once.hpp"
#include "jit/lower/contract_arrays.hpp"
#include "jit/lower/enforce_limits.hpp"
#include "jit/lower/fill_scratch.hpp"
#include "jit/lower/fuse.hpp"
#include "jit/lower/fuse_scans.hpp"
#include "jit/lower/lower_views.hpp"
#include "jit/lower/prove_checks.hpp"
#include "jit/model/forms.hpp"
#include "jit/plan/split_stages.hpp"
#include "jit/plan/steer_on_device.hpp"
#include "jit/schedule/describe.hpp"
#include "jit/schedule/passes.hpp"
#include "trace/revisions.hpp"

namespace test {
namespace {

using namespace sublet;
using namespace sublet::detail;
using enum ir::Level;

class Options {
 public:
  explicit Options(std::istream& words) {
    for (std::string word; words >> word;) {
      const std::size_t end = word.find('=');
      values_[word.substr(0, end)] = end == std::string::npos ? "" : word.substr(end + 1);
    }
  }

  bool has(const std::string& name) {
    asked_.insert(name);
    return values_.contains(name);
  }
  std::string word(const std::string& name, const std::string& otherwise) {
    return has(name) ? values_[name] : otherwise;
  }
  template <class T = std::int64_t>
  std::vector<T> numbers(const std::string& name) {
    std::vector<T> list;
    std::istringstream text(word(name, ""));
    for (std::string each; std::getline(text, each, ',');) list.push_back(static_cast<T>(std::stoll(each)));
    return list;
  }
  int number(const std::string& name) { return std::stoi(word(name, "0")); }

  /// A misspelt option would leave a test that shows something else than it says.
  void check_all_used() const {
    for (const auto& [name, value] : values_) {
      if (!asked_.contains(name))
        throw std::invalid_argument(fmt::format("the pass has no option `{}`", name));
    }
  }

 private:
  std::map<std::string, std::string> values_;
  std::set<std::string> asked_;
};

std::string describe(const Instruction& instruction) {
  const auto& [operation, result, operands, constant] = instruction;
  if (operation.code == Operation::constant)
    return fmt::format("r{} = {}", result, to_text(operation.type, constant));
  const ir::Schema& schema = ir::schema_of(opcode_of(operation.code));
  return fmt::format("r{} = {} r{}", result, schema.name,
                     fmt::join(std::span(operands).first(schema.operand_count), ", r"));
}

std::string describe(const Step& step) {
  const auto& operands = step.instruction.operands;
  switch (step.kind) {
    case Step::Kind::compute: return describe(step.instruction);
    case Step::Kind::launch: return fmt::format("launch stage {}", step.index);
    case Step::Kind::test: return fmt::format("run tests {}", step.index);
    case Step::Kind::fetch:
      return fmt::format("r{} = fetch scratch at {}", step.instruction.result, step.index);
    case Step::Kind::fail_if: return fmt::format("fault {} if r{}", step.index, operands[0]);
    case Step::Kind::jump: return fmt::format("jump to {}", step.index);
    case Step::Kind::jump_unless: return fmt::format("jump to {} unless r{}", step.index, operands[0]);
    case Step::Kind::run_if:
    case Step::Kind::repeat_while:
      return fmt::format("up to {}, {} the flag at {}", step.index,
                         step.kind == Step::Kind::run_if ? "if" : "while", step.instruction.constant);
  }
  return "?";
}

std::string describe(const Memory& memory) {
  constexpr std::string_view sources[] = {"parameter", "scratch",    "log",      "fault record",
                                          "workspace", "list table", "verdicts", "array"};
  return fmt::format("{} {}{}{}, aligned to {}", sources[static_cast<std::size_t>(memory.source)],
                     memory.index, memory.written ? ", written" : "", memory.is_input ? ", input" : "",
                     memory.alignment);
}

std::string without_signature(const std::string& text) { return text.substr(text.find('\n') + 1); }

/// One run of a pass: what it may be given, and what it has shown.
class Run {
 public:
  Run(const Program& program, ir::Level given_level, Options& given_options)
      : kernel(program), input(program.function), level(given_level), options(given_options) {
    empty_.parameters = kernel.parameters;
    empty_.sites = kernel.sites;
    plan.emplace(empty_, std::span<const Bits>(), Fusion::fused);
  }

  const Setting& setting() {
    if (setting_) return *setting_;
    target_ = describe_target(options.word("target", "cpu"));
    // The same on every machine.
    if (!target_.is_gpu()) target_.vector_bytes = 32, target_.registers = 16;
    known_.kept_checks = options.numbers<bool>("kept");
    known_.narrow = options.has("narrow");
    known_.aligned = options.has("aligned");
    plan->queries.extents.clear();
    plan->queries.sizes.clear();
    for (Register source = 0; source < plan->register_count; ++source) {
      for (const std::int64_t extent : options.numbers(fmt::format("argument{}", source))) {
        plan->queries.extents.push_back(source);
        known_.extents.push_back(extent);
      }
      for (const std::int64_t size : options.numbers(fmt::format("size{}", source))) {
        plan->queries.sizes.push_back(source);
        known_.sizes.push_back(size_bound(size));
      }
    }
    return setting_.emplace(Setting{*plan, target_, known_});
  }

  Schedule given() {
    const Staging staging = options.has("staged")  ? Staging::shared
                            : options.has("tiles") ? Staging::tiles
                                                   : Staging::none;
    return {.block = options.numbers<int>("block"),
            .items = options.numbers<int>("items"),
            .unroll = options.number("unroll"),
            .layout = options.has("strided") ? Layout::strided : Layout::adjacent,
            .staging = staging,
            .order = options.numbers<int>("order"),
            .team = options.number("team"),
            .parts = options.number("parts")};
  }
  LoopSchedule schedule() { return ScheduleSpace(setting(), input).choose(given()); }

  void show(const ir::Function& function) { show(function, level, kernel); }
  void show(ir::Function function, ir::Level result_level, const Program& names) {
    ir::verify(function, result_level);
    if (options.has("tidy")) function = canonicalize(function);
    output += without_signature(ir::print(names, function, result_level));
  }
  void note(const std::string& text) { output += fmt::format("# {}\n", text); }

  const Program& kernel;
  const ir::Function& input;
  ir::Level level;
  Options& options;
  /// Of a kernel with the same parameters and no body: it has registers and memories, but no stages.
  std::optional<Plan> plan;
  std::string output;

 private:
  Program empty_;
  TargetInfo target_;
  Specialization known_;
  std::optional<Setting> setting_;
};

void show_borrows(Run& run) {
  constexpr std::string_view states[] = {"shared", "owned", "atomic", "unchecked"};
  constexpr std::string_view grounds[] = {"none", "waived", "tested_on_device", "tested_at_launch", "proved"};
  const Borrows borrows = validate(run.kernel, run.input);
  const auto evidence = find_evidence(Symbols(run.kernel, run.input), borrows);
  for (const LoopBorrow& borrow : borrows.states) {
    run.note(fmt::format("{} is {}", phrase_root(run.kernel, run.input[borrow.root]),
                         states[static_cast<std::size_t>(borrow.state)]));
  }
  std::size_t writes = 0;
  ir::walk(run.input, run.input.body, [&](ir::Value value, const ir::Op&) {
    if (!evidence.contains(value)) return;
    run.note(fmt::format("write {}: {}", writes++, grounds[static_cast<std::size_t>(evidence.at(value))]));
  });
}

void show_lowered(Run& run, const Lowered& lowered) {
  constexpr std::string_view kinds[] = {"apart", "distinct", "ascending"};
  run.show(lowered.function, nest, run.kernel);
  for (std::size_t k = 0; k < lowered.faults.size(); ++k) {
    const Fault& fault = lowered.faults[k];
    const bool is_limit = fault.kind == Fault::Kind::item_limit;
    if (is_limit || !fault.subject.empty())
      run.note(fmt::format("fault {}: {}", k, is_limit ? "too many items" : fault.subject));
  }
  for (const PendingTest& pending : lowered.tests) {
    run.note(fmt::format("launch test: {}, probes: {}", kinds[static_cast<std::size_t>(pending.test.kind)],
                         pending.probes.size()));
  }
}

void show_pass_over_lowered(Run& run, void (*pass)(const Program&, Lowered&)) {
  Lowered lowered;
  lowered.function = run.input;
  pass(run.kernel, lowered);
  show_lowered(run, lowered);
}

void show_plan(Run& run, const Plan& plan) {
  for (std::size_t k = 0; k < plan.steps.size(); ++k)
    run.note(fmt::format("{}: {}", k, describe(plan.steps[k])));
  if (plan.waits) run.note("the host waits");
  for (std::size_t k = 0; k < plan.stages.size(); ++k) {
    run.note(fmt::format("stage {}", k));
    run.show(plan.stages[k].function, nest, run.kernel);
  }
}

void show_stages(Run& run) {
  run.plan->memories.clear();
  split_stages(Symbols(run.kernel, run.input), {}, *run.plan);
  show_plan(run, *run.plan);
}

void show_schedule(Run& run) {
  const ScheduleSpace space(run.setting(), run.input);
  const LoopSchedule chosen = space.choose(run.given());
  run.note(to_string(space.as_given(chosen)));
  std::istringstream words(describe_layout(space, chosen));
  for (std::string line; std::getline(words >> std::ws, line);) run.note(line);
}

void show_independence(Run& run) {
  const Nest loops(run.setting(), run.input);
  ir::walk(run.input, loops.loop().body(), [&](ir::Value value, const ir::Op& op) {
    if (op.code != Opcode::loop) return;
    const auto carried = independent_rounds(loops, value);
    run.note(carried ? fmt::format("independent, and carries {}", carried->size()) : "ordered");
  });
  const auto team = find_team_shape(loops);
  run.note(!team ? "no team"
                 : fmt::format("a team, barriers: {}{}", team->barriers.size(),
                               team->meetings ? ", over several blocks" : ""));
}

void show_distributed(Run& run) {
  const LoopSchedule schedule = run.schedule();
  for (const auto& [function, threads, reversible, workspace] :
       distribute(run.setting(), run.input, schedule)) {
    run.note(fmt::format("threads: {}{}", threads, reversible ? ", reversible" : ""));
    run.show(function);
  }
}

void show_output(Run& run) {
  if (run.input.has(Opcode::print)) run.plan->prints.push_back(0);
  run.show(lower_output(run.setting(), run.input));
}

void show_entry(Run& run) {
  std::size_t registers = run.plan->register_count;
  const Entry entry = finish_entry(*run.plan, run.input, run.setting().known, registers);
  for (const Instruction& instruction : entry.setup) run.note(describe(instruction));
  run.note(fmt::format("blocks: r{}, shared bytes: {}", entry.blocks, entry.shared_bytes));
  for (std::size_t k = 0; k < entry.memories.size(); ++k)
    run.note(fmt::format("buffer{}: {}", k, describe(entry.memories[k])));
  for (std::size_t k = 0; k < entry.arguments.size(); ++k)
    run.note(fmt::format("argument{}: r{}", k, entry.arguments[k].source));
  run.show(entry.function, device, Program());
}

/// The pass reads only an entry's lists. The options `memories` and `arguments` say how long they are.
void show_fillers(Run& run) {
  Module module;
  Entry& entry = module.entries.emplace_back();
  entry.symbol = run.kernel.name;
  for (int k = 0; k < run.options.number("memories"); ++k)
    entry.memories.push_back({Memory::Source::parameter, static_cast<std::size_t>(k)});
  for (int k = 0; k < run.options.number("arguments"); ++k)
    entry.arguments.push_back({static_cast<Register>(k), Type::i64});
  add_table_fillers(module);
  for (const Entry& each : module.entries) {
    std::string text = each.symbol;
    if (!each.memories.empty())
      text += fmt::format(", memories {} to {}", each.memories.front().index, each.memories.back().index);
    if (!each.arguments.empty())
      text +=
          fmt::format(", arguments {} to {}", each.arguments.front().source, each.arguments.back().source);
    run.note(each.table_position ? fmt::format("{}, fills the table from {}", text, *each.table_position)
                                 : text);
  }
}

struct Pass {
  std::string_view name;
  /// Of its input, unless it takes any.
  std::optional<ir::Level> level;
  void (*run)(Run&);
};

// clang-format off
constexpr Pass passes[] = {
    {"verify", {}, [](Run& r) { r.show(r.input); }},
    {"verify_evidence", nest, [](Run& r) { ir::verify_evidence(r.input); r.show(r.input); }},
    // A pass that only copies leaves everything to the builder.
    {"simplify", {}, [](Run& r) { r.show(ir::Rewriter(r.input).run()); }},
    {"canonicalize", {}, [](Run& r) { r.show(canonicalize(r.input)); }},
    {"choose_form", traced, [](Run& r) {
       r.show(choose_form(r.input, r.options.has("original") ? Form::original : Form::current)); }},
    {"check_borrows", traced, show_borrows},
    {"bind_constants", traced, [](Run& r) {
       r.show(bind_constants(r.kernel, r.options.numbers<Bits>("constants"), r.setting().target.kind)); }},
    {"fill_scratch", traced, [](Run& r) { r.show(fill_scratch(r.kernel, r.input)); }},
    {"fuse_loops", traced, [](Run& r) {
       r.show(fuse_loops(r.kernel, r.input, validate(r.kernel, r.input)).value_or(r.input)); }},
    {"lower_views", traced, [](Run& r) {
       show_lowered(r, lower_views(r.kernel, r.input, validate(r.kernel, r.input))); }},
    {"enforce_item_limit", nest, [](Run& r) {
       show_pass_over_lowered(r, [](const Program&, Lowered& lowered) { enforce_item_limit(lowered); }); }},
    {"compute_once", nest, [](Run& r) { show_pass_over_lowered(r, compute_once); }},
    {"prove_checks", nest, [](Run& r) { show_pass_over_lowered(r, prove_checks); }},
    {"fuse_scans", nest, [](Run& r) {
       show_pass_over_lowered(r, [](const Program& program, Lowered& lowered) {
         fuse_scans(find_scan_joins(program, lowered), lowered); }); }},
    {"contract_arrays", nest, [](Run& r) { show_pass_over_lowered(r, contract_arrays); }},
    {"steer_on_device", nest, [](Run& r) {
       const auto steered = steer_on_device(r.kernel, Symbols(r.kernel, r.input), {});
       r.show(steered ? steered->function : r.input); }},
    {"split_stages", nest, show_stages},
    // All of the above in turn, since launch tests pass from `lower_views` to `split_stages` outside the IR.
    {"plan", traced, [](Run& r) { show_plan(r, Plan(r.kernel, r.options.numbers<Bits>("constants"), Fusion::fused)); }},
    {"specialize", nest, [](Run& r) { r.show(specialize(r.setting(), r.input)); }},
    {"serialize_inner_loops", nest, [](Run& r) { r.show(serialize_inner_loops(r.input)); }},
    {"stop_on_fault", nest, [](Run& r) { r.show(stop_on_fault(r.input)); }},
    {"serialize_subgroups", nest, [](Run& r) { r.show(serialize_subgroups(r.setting(), r.input)); }},
    {"promote_elements", nest, [](Run& r) { r.show(promote_elements(r.setting(), r.input)); }},
    {"narrow_indices", nest, [](Run& r) { r.show(narrow_indices(r.setting(), r.input)); }},
    {"settle_atomics", nest, [](Run& r) { r.show(settle_atomics(r.setting(), r.input)); }},
    {"lift_inner_loop", nest, [](Run& r) { r.show(lift_inner_loop({r.setting(), r.input}).value_or(r.input)); }},
    {"sink_axes", nest, [](Run& r) { r.show(sink_axes({r.setting(), r.input}).value_or(r.input)); }},
    {"reorder_axes", nest, [](Run& r) { r.show(reorder_axes(r.input, r.options.numbers("order"))); }},
    {"free_sums", nest, [](Run& r) { r.show(free_sums({r.setting(), r.input})); }},
    {"independence", nest, show_independence},
    {"multiply_for_divisions", nest, [](Run& r) { r.show(multiply_for_divisions(r.input)); }},
    {"choose_schedule", nest, show_schedule},
    {"distribute", nest, show_distributed},
    {"flatten_addresses", nest, [](Run& r) { r.show(ir::flatten_addresses(r.input)); }},
    {"prefetch_indices", nest, [](Run& r) { r.show(prefetch_indices(r.input)); }},
    {"unroll_loops", nest, [](Run& r) { r.show(unroll_loops(r.input, r.schedule())); }},
    {"canonicalize_addresses", nest, [](Run& r) { r.show(canonicalize_addresses(r.setting(), r.input)); }},
    {"lower_output", nest, show_output},
    {"guard_entry", nest, [](Run& r) { r.show(guard_entry(*r.plan, r.input, 8)); }},
    {"finish_entry", nest, show_entry},
    {"hoist_loads", device, [](Run& r) { r.show(hoist_loads(r.input)); }},
    {"add_table_fillers", device, show_fillers},
};
// clang-format on

}  // namespace

Outcome run_pass(const std::string& command, const std::string& input) {
  std::istringstream words(command);
  std::string name;
  words >> name;
  const Pass* pass = std::ranges::find(passes, name, &Pass::name);
  if (pass == std::end(passes)) throw std::invalid_argument(fmt::format("there is no pass `{}`", name));
  Options options(words);

  const auto [kernel, level] = ir::parse(input);
  if (pass->level.value_or(level) != level)
    throw std::invalid_argument(fmt::format("the pass takes IR of the {} level", ir::name_of(*pass->level)));
  ir::verify(kernel->function, level);
  Run run(*kernel, level, options);
  pass->run(run);
  options.check_all_used();
  return {without_signature(ir::print(*kernel, kernel->function, level)), run.output};
}

}  // namespace test
