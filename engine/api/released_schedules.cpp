// `Schedule`, and the structs that hold one, have grown since 0.1.0. Programs that were compiled with its
// headers find its symbols here, and each call converts between their layouts and today's.
#include <sublet/device.hpp>

#include "ir/program.hpp"
#include "support/schedule.hpp"

namespace sublet::detail {

struct Revision1 {
  struct Schedule {
    std::vector<int> block{}, items{};
    int unroll = 0;
    Layout layout = Layout::adjacent;
    Fusion fusion = Fusion::fused;
    Staging staging = Staging::none;
    Compiler compiler = Compiler::llvm;
    Aliasing aliasing = Aliasing::proven;

    bool operator==(const Schedule&) const = default;
  };
  struct TuneOptions {
    std::chrono::duration<double> budget;
    Stored stored;
    std::vector<Schedule> candidates;
  };
  struct Trial {
    std::size_t choice;
    Schedule schedule;
    sublet::Trial::Outcome outcome;
    double microseconds;
    std::string note;
  };
  struct TuneReport {
    Kernel kernel;
    std::size_t choice;
    Schedule best;
    double best_microseconds, default_microseconds;
    std::vector<Trial> trials{};
  };

  // A member function is called as if its object were its first argument.
  SUBLET_API static std::string describe(const Schedule& schedule) asm(
      "_ZN6sublet9to_stringB5cxx11ERKNS_8ScheduleE");
  SUBLET_API static Kernel with(const Kernel& kernel,
                                const Schedule& schedule) asm("_ZNK6sublet6Kernel4withERKNS_8ScheduleE");
  SUBLET_API static std::ostream& print(std::ostream& out,
                                        const TuneReport& report) asm("_ZN6subletlsERSoRKNS_10TuneReportE");
  SUBLET_API static std::string svg(const TuneReport& report) asm("_ZNK6sublet10TuneReport3svgB5cxx11Ev");
  SUBLET_API static TuneReport
  search(const Device& device, const TuneOptions& options, std::span<const Kernel> kernels, Arguments arguments) asm(
      "_ZNK6sublet6Device6searchERKNS_11TuneOptionsESt4spanIKNS_6KernelELm18446744073709551615EE"
      "S4_IKNS_6detail8ArgumentELm18446744073709551615EE");
};

namespace {

Schedule from_released(const Revision1::Schedule& old) {
  return {old.block, old.items, old.unroll, old.layout, old.fusion, old.staging, old.compiler, old.aliasing};
}

/// Some of a schedule's steps would be slow or invalid without the rest, so all or none are kept.
Revision1::Schedule to_released(const Schedule& now) {
  if (!fits_first_release(now))
    return {.fusion = now.fusion, .compiler = now.compiler, .aliasing = now.aliasing};
  return {now.block, now.items, now.unroll, now.layout, now.fusion, now.staging, now.compiler, now.aliasing};
}

/// The report's kernel holds the winner's whole schedule, and a trial's note names what it has lost.
Revision1::TuneReport to_released(const TuneReport& now) {
  Revision1::TuneReport old{now.kernel, now.choice, to_released(now.best), now.best_microseconds,
                            now.default_microseconds};
  for (const auto& [choice, schedule, outcome, microseconds, note] : now.trials) {
    const std::string lost = fits_first_release(schedule) ? "" : to_string(schedule);
    old.trials.push_back({choice, to_released(schedule), outcome, microseconds,
                          lost + (lost.empty() || note.empty() ? "" : ": ") + note});
  }
  return old;
}

TuneReport from_released(const Revision1::TuneReport& old) {
  const Schedule* whole = Program::schedule_of(old.kernel);
  TuneReport now{old.kernel, old.choice,
                 whole != nullptr && to_released(*whole) == old.best ? *whole : from_released(old.best),
                 old.best_microseconds, old.default_microseconds};
  for (const auto& [choice, schedule, outcome, microseconds, note] : old.trials) {
    const bool lost_winner = choice == now.choice && note == to_string(now.best);
    now.trials.push_back({choice, lost_winner ? now.best : from_released(schedule), outcome, microseconds,
                          lost_winner ? "" : note});
  }
  return now;
}

}  // namespace

std::string Revision1::describe(const Schedule& schedule) { return to_string(from_released(schedule)); }

Kernel Revision1::with(const Kernel& kernel, const Schedule& schedule) {
  return kernel.with(from_released(schedule));
}

std::ostream& Revision1::print(std::ostream& out, const TuneReport& report) {
  return out << from_released(report);
}

std::string Revision1::svg(const TuneReport& report) { return from_released(report).svg(); }

Revision1::TuneReport Revision1::search(const Device& device, const TuneOptions& options,
                                        std::span<const Kernel> kernels, Arguments arguments) {
  sublet::TuneOptions now{.budget = options.budget, .stored = options.stored};
  for (const Schedule& candidate : options.candidates) now.candidates.push_back(from_released(candidate));
  return to_released(device.search(now, kernels, arguments));
}

}  // namespace sublet::detail
