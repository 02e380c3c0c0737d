// The tuner's trials as a file, to hold the cost model against.
#pragma once

#include <array>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <sublet/tune.hpp>

namespace sublet::bench {

/// Appends a line for each trial: the name, the schedule, the microseconds and the outcome, between tabs.
inline void append_trials(const std::string& path, std::string_view name, const TuneReport& report) {
  constexpr std::array outcomes{"timed", "dropped", "failed", "wrong_result"};
  std::ofstream file(path, std::ios::app);
  for (const Trial& trial : report.trials) {
    file << name << '\t' << to_string(trial.schedule) << '\t' << trial.microseconds << '\t'
         << outcomes.at(static_cast<std::size_t>(trial.outcome)) << '\n';
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

}  // namespace sublet::bench
