// `save_library`: decides which plans a library needs, has them built, and writes the file.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <list>
#include <map>
#include <set>
#include <sublet/library.hpp>
#include <thread>

#include "analysis/validate.hpp"
#include "engine/kernel/constants.hpp"
#include "engine/library/build_plan.hpp"
#include "engine/library/specializations.hpp"
#include "engine/tune/records.hpp"
#include "executable/cpu_levels.hpp"
#include "ir/packing.hpp"
#include "jit/codegen/foreign.hpp"
#include "jit/llvm/host_library.hpp"
#include "runtime/launch/arguments.hpp"
#include "support/floating_environment.hpp"

namespace sublet::detail {
namespace {

/// Each once. A level of CPU brings the baseline with it.
std::vector<TargetInfo> expand(const std::vector<Target>& targets) {
  std::vector<TargetInfo> all;
  const auto add = [&](std::string_view name, Compiler compiler = Compiler::llvm) {
    TargetInfo target = describe_target(name, compiler);
    if (std::ranges::count(all, target.name, &TargetInfo::name) == 0) all.push_back(std::move(target));
  };
  for (const Target& target : targets) {
    const TargetInfo given = describe_target(target.name());
    if (given.is_gpu()) {
      // The code says for itself whether it needs what only "sm_90a" has.
      add(given.compute_capability != 0 && given.name.ends_with('a')
              ? given.name.substr(0, given.name.size() - 1)
              : given.name,
          target.compiler());
      continue;
    }
    for (const CpuLevel& level : cpu_levels()) {
      if (given.name == "cpu" || given.name == level.name || &level == &cpu_levels().back()) add(level.name);
    }
  }
  return all;
}

/// A GPU's identity names its architecture. Of a CPU's, only this machine's level is known.
bool was_tuned_for(const TargetInfo& target, const std::string& device) {
  if (target.is_gpu()) return device.find(' ' + target.name + " x") != std::string::npos;
  return device.starts_with(jit::host_description()) && target.name == cpu_levels_here().front().name;
}

std::string in_words(const Signature& kernel, const BoundArguments& launch) {
  std::vector<std::string> words;
  for (std::size_t k = 0; k < kernel.parameters.size(); ++k) {
    const Parameter& parameter = kernel.parameters[k];
    const Input& input = launch.inputs()[k];
    if (parameter.rank > 0) {
      words.push_back(fmt::format("{} {}", parameter.name, fmt::join(input.extents, "x")));
      if (const ArgumentLayout* layout = find_layout(launch.key().layouts, k))
        words.back() += fmt::format(" ({})", describe(*layout));
    } else if (!parameter.is_buffer() && is_integer(parameter.element.type)) {
      words.push_back(fmt::format("{} = {}", parameter.name, to_text(parameter.element.type, input.scalar)));
    }
  }
  return fmt::format("{}", fmt::join(words, ", "));
}

struct Typical {
  BoundArguments bound;
  std::uint64_t size_class = 0;
};

/// A kernel, and what its entry asks for.
struct Subject {
  std::shared_ptr<const Program> program;
  std::optional<Schedule> fixed{};
  std::set<std::vector<Bits>> constants{};
  std::list<Typical> typical{};
  /// The kernel with a `Val` for each `Const`, if it is still valid so.
  std::shared_ptr<const Program> general{};
};

/// One plan to build, for one target.
struct Job {
  const Subject* subject = nullptr;
  std::size_t kernel = 0, target = 0;
  std::optional<std::vector<Bits>> constants;
  Layouts layouts;
  /// They have one fusion.
  std::vector<Schedule> schedules;
  /// Nobody asked for it, so a kernel that cannot have it does without.
  bool is_spare = false;
};

/// A test of ranges may fail where the value of a `Const` would have proved the items apart.
void advise_naming_constants(LaunchPlan& general) {
  for (StageTests& stage : general.tests) {
    for (LaunchTest& test : stage.tests) {
      if (test.kind != LaunchTest::Kind::apart) continue;
      test.message +=
          "\nIts library reads the Const parameters as a Val here. If their values keep the items apart, "
          "name "
          "them with LibraryEntry::constants.";
    }
  }
}

std::optional<BuiltPlan> run(const Job& job, const TargetInfo& target) try {
  const DefaultFloatingEnvironment environment;
  const Subject& subject = *job.subject;
  const Fusion fusion = job.schedules.front().fusion;
  Plan plan(job.constants ? *subject.program : *subject.general, job.constants.value_or(std::vector<Bits>{}),
            fusion, target.kind, job.layouts);
  if (!job.constants) advise_naming_constants(plan);
  std::vector<Specialization> wanted;
  for (const auto& [launch, size_class] : subject.typical) {
    if (launch.key().constants != job.constants || launch.key().layouts != job.layouts) continue;
    const Specialization known = typical_specialization(plan, launch.inputs());
    if (std::ranges::count(wanted, known) == 0) wanted.push_back(known);
  }
  for (Specialization& known : general_specializations(plan)) wanted.push_back(std::move(known));

  BuiltPlan built = build_plan(plan, target, job.schedules, wanted);
  built.saved.constants = job.constants;
  built.saved.layouts = job.layouts;
  built.saved.fusion = fusion;
  return built;
} catch (const BuildError&) {
  if (!job.is_spare) throw;
  return std::nullopt;
}

void refuse_host_functions(const Program& program, const TargetInfo& target) {
  for (const auto& function : program.foreign) {
    if (target.is_gpu() || jit::code_for(*function, target.family) != nullptr) continue;
    throw CompileError(
        fmt::format("{}on the CPU it calls the host function of \"{}\", which a library cannot hold\n"
                    "Give the function bitcode for the CPU, or save the kernel for GPUs only.",
                    heading("CompileError", program), function->name));
  }
}

}  // namespace

class LibraryWriter {
 public:
  explicit LibraryWriter(const std::vector<Target>& targets) : targets_(expand(targets)) {
    if (targets.empty()) {
      throw ArgumentError(
          "ArgumentError: save_library was given no targets\nPass some, such as Target(\"cpu\").");
    }
    for (const TargetInfo& target : targets_) {
      const auto level = std::ranges::find(cpu_levels(), target.name, &CpuLevel::name);
      file_.targets.push_back({target.name, std::string(level != cpu_levels().end() ? level->features : "")});
    }
  }

  void add(const LibraryEntry& entry) {
    const Subject& subject = subjects_.emplace_back(subject_of(entry));
    const Program& program = *subject.program;
    if (std::ranges::any_of(file_.kernels,
                            [&](const auto& each) { return each.signature.name == program.name; })) {
      throw ArgumentError(heading("ArgumentError", program) +
                          "the library has two kernels of this name\nGive each a name of its own.");
    }
    SavedKernel& saved = file_.kernels.emplace_back(
        SavedKernel{program, subject.fixed, std::string(as_text(pack_program(program)))});
    for (const Typical& launch : subject.typical) saved.typical.push_back(in_words(program, launch.bound));
    for (std::size_t target = 0; target < targets_.size(); ++target) {
      refuse_host_functions(program, targets_[target]);
      saved.code.push_back({{}, winners_of(subject, targets_[target])});
      add_jobs(subject, target, saved.code.back().winners);
    }
  }

  LibraryFile finish() && {
    std::vector<std::optional<BuiltPlan>> built(jobs_.size());
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t k = 0; (k = next++) < jobs_.size();)
        built[k] = run(jobs_[k], targets_[jobs_[k].target]);
    };
    std::vector<std::future<void>> workers(
        std::min<std::size_t>(std::max(std::thread::hardware_concurrency(), 1U), jobs_.size()));
    for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
    for (std::future<void>& worker : workers) worker.get();

    for (std::size_t k = 0; k < jobs_.size(); ++k) {
      if (!built[k]) continue;
      auto& [saved, images] = *built[k];
      for (std::size_t variant = 0; variant < images.size(); ++variant) {
        saved.variants[variant].image = keep(images[variant].image);
        saved.variants[variant].ptx = keep(images[variant].ptx);
      }
      file_.kernels[jobs_[k].kernel].code[jobs_[k].target].plans.push_back(std::move(saved));
    }
    return std::move(file_);
  }

 private:
  static Subject subject_of(const LibraryEntry& entry) {
    Subject subject{Program::of(entry.kernel_)};
    const Program& program = *subject.program;
    if (const Schedule* fixed = Program::schedule_of(entry.kernel_)) subject.fixed = *fixed;
    for (const std::vector<Number>& values : entry.constants_)
      subject.constants.insert(convert_constants(program, values, "LibraryEntry::constants"));
    for (const Args& arguments : entry.typical_) {
      Typical& launch = subject.typical.emplace_back();
      launch.bound.bind(program, arguments.arguments_);
      launch.size_class = size_class(arguments.arguments_);
      subject.constants.insert(launch.bound.key().constants);
    }
    if (std::ranges::count(program.parameters, ParameterKind::constant, &Parameter::kind) == 0) {
      subject.constants.emplace();
    } else {
      generalize(subject);
    }
    return subject;
  }

  static void generalize(Subject& subject) try {
    const std::shared_ptr<Program> general = unpack_program(pack_program(*subject.program));
    for (Parameter& parameter : general->parameters) {
      if (parameter.kind == ParameterKind::constant) parameter.kind = ParameterKind::value;
    }
    validate(*general, general->function);
    subject.general = general;
  } catch (const Error& error) {
    if (!subject.constants.empty()) return;
    const std::string_view cause = error.what();
    throw ArgumentError(fmt::format(
        "{}it cannot be saved for every value of its Const parameters\n  with a Val in their place: {}\n"
        "Name the values to save, as in LibraryEntry(kernel).constants(16).constants(32).",
        heading("ArgumentError", *subject.program), cause.substr(0, cause.find('\n'))));
  }

  std::vector<SavedWinner> winners_of(const Subject& subject, const TargetInfo& target) const {
    std::vector<SavedWinner> winners;
    if (subject.fixed) return winners;
    for (const tune::Record& record : records_) {
      const auto& [kernel, constants, device, size_class] = record.key;
      if (kernel != subject.program->digest.hex() || !was_tuned_for(target, device)) continue;
      SavedWinner& winner = winners.emplace_back(SavedWinner{constants, size_class, device, record.schedule});
      // The record may come from a machine that had the vendor's compiler installed.
      if (winner.schedule.compiler == Compiler::vendor && !jit::vendor_available(target))
        winner.schedule.compiler = Compiler::llvm;
    }
    return winners;
  }

  void add_jobs(const Subject& subject, std::size_t target, std::span<const SavedWinner> winners) {
    const Schedule own = subject.fixed.value_or(Schedule{});
    // Dense arguments have no layouts, so they come first.
    std::map<PlanKey, std::vector<Schedule>> schedules;
    const auto want = [&](const PlanKey& key, const Schedule& schedule) {
      std::vector<Schedule>& list = schedules.try_emplace(key, 1, own).first->second;
      if (std::ranges::count(list, schedule) == 0) list.push_back(schedule);
    };
    for (const std::vector<Bits>& constants : subject.constants) want({constants}, own);
    for (const SavedWinner& winner : winners) want({winner.constants}, winner.schedule);
    for (const auto& [launch, size_class] : subject.typical) {
      want(launch.key(), own);
      for (const SavedWinner& winner : winners) {
        if (winner.size_class == size_class && winner.constants == launch.key().constants)
          want(launch.key(), winner.schedule);
      }
    }

    const std::size_t kernel = file_.kernels.size() - 1;
    for (const auto& [key, all] : schedules) {
      for (const Fusion fusion : {Fusion::fused, Fusion::separate}) {
        std::vector<Schedule> some = all;
        std::erase_if(some, [&](const Schedule& each) { return each.fusion != fusion; });
        if (some.empty()) continue;
        jobs_.push_back(
            {&subject, kernel, target, key.constants, key.layouts, std::move(some), fusion != own.fusion});
      }
    }

    const auto add_strided = [&](const std::optional<std::vector<Bits>>& constants) {
      for (Layouts layouts : {row_layouts(*subject.program), general_layouts(*subject.program)}) {
        if (!layouts.empty())
          jobs_.push_back({&subject, kernel, target, constants, std::move(layouts), {own}, true});
      }
    };
    if (subject.general) {
      jobs_.push_back({&subject, kernel, target, std::nullopt, {}, {own}});
      add_strided(std::nullopt);
    } else {
      for (const std::vector<Bits>& constants : subject.constants) add_strided(constants);
    }
  }

  std::optional<std::size_t> keep(const std::optional<Image>& image) {
    if (!image) return std::nullopt;
    const auto [place, is_new] = places_.try_emplace(hash(*image), file_.images.size());
    if (is_new) file_.images.emplace_back(as_text(*image));
    return place->second;
  }

  const std::vector<TargetInfo> targets_;
  const std::vector<tune::Record> records_ = tune::list_records();
  std::list<Subject> subjects_;
  std::vector<Job> jobs_;
  LibraryFile file_;
  std::map<Digest, std::size_t> places_;
};

}  // namespace sublet::detail

void sublet::save_library(const std::string& path, const std::vector<LibraryEntry>& kernels,
                          const std::vector<Target>& targets) {
  using namespace detail;
  const DefaultFloatingEnvironment environment;
  LibraryWriter writer(targets);
  for (const LibraryEntry& entry : kernels) writer.add(entry);
  const Bytes bytes = serialize(std::move(writer).finish());
  try {
    write_atomically(path, std::filesystem::path(path).parent_path(), {as_text(bytes)});
  } catch (const std::system_error& error) {
    throw LibraryError(fmt::format("LibraryError: cannot write \"{}\": {}", path, error.code().message()));
  }
}
