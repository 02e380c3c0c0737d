// A TuneReport as text.
#include <fmt/format.h>

#include <algorithm>
#include <ostream>
#include <sublet/tune.hpp>

namespace sublet {
namespace {

bool has_time(const Trial& trial) {
  return trial.outcome == Trial::Outcome::timed || trial.outcome == Trial::Outcome::dropped;
}

std::string remark_on(const Trial& trial, const TuneReport& report) {
  std::string note = trial.note.substr(0, trial.note.find('\n'));
  switch (trial.outcome) {
    case Trial::Outcome::failed: return "failed: " + note;
    case Trial::Outcome::wrong_result: return "wrong result: " + note;
    case Trial::Outcome::dropped: return "dropped";
    case Trial::Outcome::timed: break;
  }
  if (trial.choice != report.choice || trial.schedule != report.best) return note;
  return note.empty() ? "best" : "best; " + note;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const TuneReport& report) {
  const auto speedup = [&](double microseconds) {
    return microseconds > 0 ? fmt::format("{:.2f}x", report.default_microseconds / microseconds) : "-";
  };
  out << fmt::format("{}: {}; {:.2f} us, {} the default's speed; {}\n", report.kernel.name(),
                     to_string(report.best), report.best_microseconds, speedup(report.best_microseconds),
                     report.trials.empty() ? "no search" : fmt::format("{} trials", report.trials.size()));
  if (report.trials.empty()) return out;

  std::vector<Trial> trials = report.trials;
  std::ranges::stable_sort(
      trials, {}, [](const Trial& trial) { return std::pair(!has_time(trial), trial.microseconds); });
  const bool has_choices = std::ranges::any_of(trials, [](const Trial& trial) { return trial.choice != 0; });
  const auto label = [&](const Trial& trial) {
    return (has_choices ? fmt::format("kernel {}: ", trial.choice) : "") + to_string(trial.schedule);
  };
  // A schedule for each of many loops is long, and would push every remark off the screen.
  constexpr std::size_t widest = 72;
  std::size_t width = 0;
  for (const Trial& trial : trials) width = std::clamp(label(trial).size(), width, widest);

  out << fmt::format("{:>12}  {:>7}  schedule\n", "us", "speedup");
  for (const Trial& trial : trials) {
    const std::string time = has_time(trial) ? fmt::format("{:.2f}", trial.microseconds) : "-";
    const std::string line = fmt::format("{:>12}  {:>7}  {:<{}}  {}", time, speedup(trial.microseconds),
                                         label(trial), width, remark_on(trial, report));
    out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
  return out;
}

}  // namespace sublet
