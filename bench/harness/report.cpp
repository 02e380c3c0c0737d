#include "harness/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <stdexcept>

namespace sublet::bench::workloads {
namespace {

using Figure = std::optional<double>;

constexpr auto peer_columns = "{:<36} {:>10}  {:<8} {:>10} {:>7}";
constexpr auto h200_columns = " {:>10} {:>7} {:>8}";
constexpr auto tuning_columns = " {:>10} {:>7}  {}";

Figure ratio(Figure a, Figure b) { return a && b ? Figure(*a / *b) : std::nullopt; }

std::string number(Figure x) { return x ? fmt::format("{:.1f}", *x) : ""; }
std::string factor(Figure x) { return x ? fmt::format("{:.{}f}x", *x, *x < 0.1 ? 3 : 2) : ""; }
std::string percent(Figure x) { return x ? fmt::format("{:.0f}%", 100 * *x) : ""; }

void print_line(std::string line) {
  line.erase(line.find_last_not_of(' ') + 1);
  std::cout << line << std::endl;
}

double geometric_mean(const auto& ratios) {
  double logarithms = 0;
  for (const auto& each : ratios) logarithms += std::log(each.value);
  return std::exp(logarithms / static_cast<double>(ratios.size()));
}

}  // namespace

Report::Report(const Settings& settings, const std::optional<std::string>& csv_path) : settings_(settings) {
  if (csv_path) {
    csv_.open(*csv_path);
    csv_ << "case,correct,first_call_ms,untuned_us,peer,peer_us,best_known_us,limit_us,tuned_us,winner\n";
    if (!csv_.flush()) throw std::runtime_error("cannot write " + *csv_path);
  }
  print_line(fmt::format("Device: {} ({})", device_name(), device_description()));
  if (settings_.small) {
    print_line("Each case is checked at a small size, and nothing is timed.");
    return;
  }

  print_line("Times are in microseconds. Speed is the peer's time over the untuned one.");
  print_line("The best known time, the untuned time over it, and the share of the limit are for an H200.\n");
  std::string heading = fmt::format(peer_columns, "case", "untuned", "peer", "its time", "speed") +
                        fmt::format(h200_columns, "best known", "over it", "of limit");
  if (settings_.tuning_seconds) heading += fmt::format(tuning_columns, "tuned", "gain", "winner");
  print_line(heading);
}

void Report::add(const std::string& name, const Result& result) {
  print(name, result);
  if (csv_.is_open()) write_csv(name, result);
  if (result.untuned_us && !result.peers.empty()) {
    const PeerTime fastest = std::ranges::min(result.peers, {}, &PeerTime::microseconds);
    speeds_.push_back({name, fastest.microseconds / *result.untuned_us});
  }
  if (const Figure gain = ratio(result.untuned_us, result.tuned_us)) tuning_gains_.push_back({name, *gain});
}

void Report::print(const std::string& name, const Result& result) const {
  const auto beside = [&](std::size_t k) {
    const bool known = k < result.peers.size();
    const Figure time = known ? Figure(result.peers[k].microseconds) : std::nullopt;
    return fmt::format(peer_columns, k == 0 ? name : "", k == 0 ? number(result.untuned_us) : "",
                       known ? result.peers[k].name : "", number(time),
                       factor(ratio(time, result.untuned_us)));
  };
  if (settings_.small) {
    print_line(fmt::format("{:<36} {}", name, result.failures.empty() ? "ok" : ""));
  } else {
    print_line(beside(0) +
               fmt::format(h200_columns, number(result.best_known_us),
                           factor(ratio(result.untuned_us, result.best_known_us)),
                           percent(ratio(result.limit_us, result.untuned_us))) +
               fmt::format(tuning_columns, number(result.tuned_us),
                           factor(ratio(result.untuned_us, result.tuned_us)), result.winner));
    for (std::size_t k = 1; k < result.peers.size(); ++k) print_line(beside(k));
  }
  for (const std::string& failure : result.failures) print_line("  WRONG: " + failure);
}

// One row for each peer.
void Report::write_csv(const std::string& name, const Result& result) {
  for (std::size_t k = 0; k == 0 || k < result.peers.size(); ++k) {
    const bool known = k < result.peers.size();
    csv_ << fmt::format("{},{:d},{},{},{},{},{},{},{},\"{}\"", name, result.failures.empty(),
                        number(result.first_call_ms), number(result.untuned_us),
                        known ? result.peers[k].name : "", known ? number(result.peers[k].microseconds) : "",
                        number(result.best_known_us), number(result.limit_us), number(result.tuned_us),
                        result.winner)
         << std::endl;
  }
}

void Report::finish() const {
  if (!speeds_.empty()) {
    const Ratio worst = std::ranges::min(speeds_, {}, &Ratio::value);
    print_line(fmt::format("\nSpeed beside the fastest peer, in {} cases: geometric mean {}, worst {} ({})",
                           speeds_.size(), factor(geometric_mean(speeds_)), factor(worst.value), worst.name));
  }
  if (!tuning_gains_.empty()) {
    const Ratio worst = std::ranges::max(tuning_gains_, {}, &Ratio::value);
    print_line(fmt::format("\nUntuned time over tuned, in {} cases: geometric mean {}, worst {} ({})",
                           tuning_gains_.size(), factor(geometric_mean(tuning_gains_)), factor(worst.value),
                           worst.name));
  }
}

}  // namespace sublet::bench::workloads
