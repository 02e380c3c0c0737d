// The tuner's entry points, which look for a record before they search.
#include "engine/tune/tune.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "engine/tune/records.hpp"
#include "engine/tune/search.hpp"
#include "support/floating_environment.hpp"
#include "support/warning.hpp"

namespace sublet {
namespace detail::tune {
namespace {

/// The programs that have been given a schedule, which a new record may outdate.
class Clients {
 public:
  void add(const std::shared_ptr<const Program>& program) {
    const std::scoped_lock lock(mutex_);
    programs_.insert_or_assign(program.get(), program);
    if (programs_.size() < sweep_at_) return;
    std::erase_if(programs_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * programs_.size() + 64;
  }

  /// Makes those with this digest, or all, ask again.
  void notify(std::optional<Digest> digest) {
    std::vector<std::shared_ptr<const Program>> live;
    {
      const std::scoped_lock lock(mutex_);
      for (const auto& entry : programs_) live.push_back(entry.second.lock());
    }
    for (const auto& program : live) {
      if (program && (!digest || program->digest == *digest)) CompiledKernel::of(program).forget_choices();
    }
  }

 private:
  std::mutex mutex_;
  std::map<const Program*, std::weak_ptr<const Program>> programs_;
  std::size_t sweep_at_ = 64;
};

// Neither is ever destroyed, since the destructors of other globals may launch.
Clients& clients() {
  static auto& instance = *new Clients;
  return instance;
}
/// Searches run one at a time: each takes all cores, and would spoil the other's times.
std::mutex& search_mutex() {
  static auto& instance = *new std::mutex;
  return instance;
}

RecordKey key_of(const DeviceState& device, std::span<const Subject> subjects, Arguments arguments) {
  Hasher alternatives;
  std::vector<Bits> constants;
  for (const auto& [kernel, inspection] : subjects) {
    const Schedule* fixed = Program::schedule_of(kernel);
    alternatives.add(Program::of(kernel)->digest).add(fixed != nullptr ? to_string(*fixed) : "");
    constants.insert(constants.end(), inspection.constants.begin(), inspection.constants.end());
  }
  const Digest digest =
      subjects.size() == 1 ? Program::of(subjects[0].kernel)->digest : alternatives.finish();
  return {digest.hex(), std::move(constants), device.backend().properties().identity, size_class(arguments)};
}

std::optional<TuneReport> recall(const DeviceState& device, std::span<const Subject> subjects,
                                 Arguments arguments) {
  if (device.target().is_interpreter()) return std::nullopt;
  auto record = find_record(key_of(device, subjects, arguments));
  if (!record || record->choice >= subjects.size()) return std::nullopt;
  // A record may come from a machine that had the vendor's compiler installed.
  if (record->schedule.compiler == Compiler::vendor && !has_vendor_compiler(device)) {
    record->schedule.compiler = Compiler::llvm;
  }
  return TuneReport{.kernel = subjects[record->choice].kernel.with(record->schedule),
                    .choice = record->choice,
                    .best = record->schedule,
                    .best_microseconds = record->microseconds,
                    .default_microseconds = record->default_microseconds};
}

void remember(const DeviceState& device, std::span<const Subject> subjects, Arguments arguments,
              const TuneReport& report) {
  Record record{.key = key_of(device, subjects, arguments),
                .name = report.kernel.name(),
                .choice = report.choice,
                .schedule = report.best,
                .microseconds = report.best_microseconds,
                .default_microseconds = report.default_microseconds};
  store_record(record);
  // Launches of the chosen kernel itself should gain too.
  const Subject& winner = subjects[report.choice];
  if (subjects.size() > 1 && Program::schedule_of(winner.kernel) == nullptr) {
    record.key = key_of(device, {&winner, 1}, arguments);
    record.choice = 0;
    record.default_microseconds = report.trials[report.choice].microseconds;
    store_record(record);
  }
  clients().notify(Program::of(winner.kernel)->digest);
}

/// The device must hold no fault of an earlier launch, which would be blamed on a candidate.
TuneReport tune(DeviceState& device, std::span<const Subject> subjects, Arguments arguments,
                const TuneOptions& options) {
  const std::scoped_lock lock(search_mutex());
  if (options.stored == Stored::reuse) {
    if (auto report = recall(device, subjects, arguments)) return *report;
  }
  TuneReport report = search(device, subjects, arguments, options, Clock::now());
  if (device.target().is_interpreter()) {
    // A lone kernel has been run there only for its errors.
    if (subjects.size() == 1) report.trials.clear();
    return report;
  }
  device.count_trials(report.trials.size());
  remember(device, subjects, arguments, report);
  return report;
}

}  // namespace
}  // namespace detail::tune

std::optional<Schedule> detail::recorded_schedule(const DeviceState& device, const Kernel& kernel,
                                                  Arguments arguments) {
  tune::Subject subject{kernel, {}};
  subject.inspection.constants = constants_of(kernel, arguments);
  const auto report = tune::recall(device, {&subject, 1}, arguments);
  return report ? std::optional(report->best) : std::nullopt;
}

Schedule detail::stored_schedule(DeviceState& device, KernelState& state, Arguments arguments,
                                 Occasion occasion) {
  if (device.target().is_interpreter()) return {};
  const Kernel kernel = static_cast<CompiledKernel&>(state).kernel();
  tune::clients().add(Program::of(kernel));
  if (const auto schedule = recorded_schedule(device, kernel, arguments)) return *schedule;
  if (occasion == Occasion::recording || environment("SUBLET_TUNE") != "1") return {};

  const tune::Subject subject{kernel, inspect(device, kernel, arguments)};
  device.sync();
  try {
    return tune::tune(device, {&subject, 1}, arguments, {}).best;
  } catch (const BoundsError&) {  // NOLINT(bugprone-empty-catch): the launch itself will report it
  } catch (const Error& error) {
    warn_once("tune " + kernel.name(),
              fmt::format("kernel \"{}\" runs untuned: {}", kernel.name(), error.what()));
  }
  return {};
}

TuneReport Device::search(const TuneOptions& options, std::span<const Kernel> kernels,
                          detail::Arguments arguments) const {
  const detail::DefaultFloatingEnvironment environment;
  if (kernels.empty())
    throw ArgumentError("ArgumentError: `choose` was given no kernels. Pass at least one.");
  if (detail::is_recording(*state_)) {
    throw DeviceError(
        detail::heading("DeviceError", *detail::Program::of(kernels[0])) +
        "tuning runs the kernel, and recording must run nothing\nTune before calling `record`.");
  }
  std::vector<detail::tune::Subject> subjects;
  for (const Kernel& kernel : kernels)
    subjects.push_back({kernel, detail::inspect(*state_, kernel.with({}), arguments)});
  sync();
  return detail::tune::tune(*state_, subjects, arguments, options);
}

std::size_t export_tuning(const std::filesystem::path& file) { return detail::tune::export_records(file); }

std::size_t import_tuning(const std::filesystem::path& file) {
  const std::size_t count = detail::tune::import_records(file);
  detail::tune::clients().notify(std::nullopt);
  return count;
}

}  // namespace sublet
