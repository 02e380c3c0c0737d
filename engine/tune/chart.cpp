// A TuneReport as an SVG: two scatter plots that share a logarithmic axis of time.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <sublet/tune.hpp>

namespace sublet {
namespace {

constexpr double panel_width = 320, panel_gap = 30, left = 80, top = 60, bottom = 320;
constexpr double width = left + 2 * panel_width + panel_gap + 20, height = bottom + 55;
constexpr std::string_view trial_colour = "#3b6ea5", winner_colour = "#d1495b", faint_colour = "#ddd";

/// Safe in XML, whatever the bytes.
std::string escaped(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const auto length = static_cast<std::size_t>(std::countl_one(byte));
    const std::string_view sequence = text.substr(at, length);
    const auto continues = [](char c) { return (c & 0xc0) == 0x80; };
    if (byte >= 0xc2 && byte <= 0xf4 && sequence.size() == length &&
        std::ranges::all_of(sequence.substr(1), continues)) {
      result += sequence;
      at += length - 1;
    } else if (byte < ' ' || byte > '~') {
      result += '?';
    } else if (const auto special = std::string_view("<>&\"").find(text[at]);
               special != std::string_view::npos) {
      result += std::array{"&lt;", "&gt;", "&amp;", "&quot;"}[special];
    } else {
      result += text[at];
    }
  }
  return result;
}

/// What a panel sorts trials by. 0 stands for the default.
using Setting = int (*)(const Schedule&);

int unroll_factor(const Schedule& schedule) { return schedule.unroll; }
int items_per_thread(const Schedule& schedule) {
  return schedule.items.empty()
             ? 0
             : std::reduce(schedule.items.begin(), schedule.items.end(), 1, std::multiplies());
}

/// Where loops have schedules of their own, the highest of theirs.
int value_of(Setting setting, const Schedule& schedule) {
  if (schedule.loops.empty()) return setting(schedule);
  return setting(std::ranges::max(schedule.loops, {}, setting));
}

/// The winner's dot has the whole text.
std::string headline(const Schedule& schedule) {
  constexpr std::size_t longest = 90;
  const std::string text = to_string(schedule);
  return fmt::format("{:.{}}{}", text, longest, text.size() > longest ? "..." : "");
}

class Chart {
 public:
  explicit Chart(const TuneReport& report) : report_(report) {
    std::ranges::copy_if(report.trials, std::back_inserter(trials_),
                         [](const Trial& trial) { return trial.microseconds > 0; });
    if (trials_.empty() && report.best_microseconds > 0) {
      trials_.push_back(
          {.choice = report.choice, .schedule = report.best, .microseconds = report.best_microseconds});
    }
    // The winner is drawn last, on top.
    std::ranges::stable_partition(trials_, [this](const Trial& trial) { return !wins(trial); });
    if (trials_.empty()) return;
    const auto [fastest, slowest] = std::ranges::minmax(trials_, {}, &Trial::microseconds);
    lowest_ = fastest.microseconds / 1.1;
    highest_ = std::max(slowest.microseconds, report.default_microseconds) * 1.1;
  }

  std::string draw() && {
    svg_ = fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="sans-serif" font-size="12">)"
        "\n"
        R"(<rect width="{0}" height="{1}" fill="white"/>)"
        "\n",
        width, height);
    text(left, 24, "start", fmt::format("{}: {}", report_.kernel.name(), headline(report_.best)));
    text(left, 42, "start",
         fmt::format("best {:.2f} µs (red), default {:.2f} µs (dashed)", report_.best_microseconds,
                     report_.default_microseconds));
    constexpr int ticks = 5;
    for (int tick = 0; tick <= ticks; ++tick) {
      const double time = lowest_ * std::pow(highest_ / lowest_, static_cast<double>(tick) / ticks);
      text(left - 8, y_of(time) + 4, "end", fmt::format("{:.{}f} µs", time, time < 100 ? 2 : 0));
    }
    panel(left, "unroll factor", unroll_factor);
    panel(left + panel_width + panel_gap, "items for each thread", items_per_thread);
    return std::move(svg_) + "</svg>\n";
  }

 private:
  bool wins(const Trial& trial) const {
    return trial.choice == report_.choice && trial.schedule == report_.best;
  }
  double y_of(double microseconds) const {
    return bottom - (bottom - top) * std::log(microseconds / lowest_) / std::log(highest_ / lowest_);
  }

  void element(std::string_view markup) { (svg_ += markup) += '\n'; }
  void text(double x, double y, std::string_view anchor, std::string_view words) {
    element(fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                        escaped(words)));
  }

  void panel(double x, std::string_view title, Setting setting) {
    element(fmt::format(R"(<rect x="{}" y="{}" width="{}" height="{}" fill="none" stroke="{}"/>)", x, top,
                        panel_width, bottom - top, faint_colour));
    text(x + panel_width / 2, bottom + 40, "middle", title);
    if (report_.default_microseconds > 0) {
      element(fmt::format(R"(<path d="M{} {:.1f}h{}" stroke="gray" stroke-dasharray="4"/>)", x,
                          y_of(report_.default_microseconds), panel_width));
    }

    std::map<int, double> columns;
    for (const Trial& trial : trials_) columns[value_of(setting, trial.schedule)] = 0;
    double place = 0.5;
    for (auto& [value, centre] : columns) {
      centre = x + panel_width * place++ / static_cast<double>(columns.size());
      text(centre, bottom + 18, "middle", value == 0 ? "auto" : std::to_string(value));
    }
    for (const Trial& trial : trials_) {
      element(fmt::format(
          R"(<circle cx="{:.1f}" cy="{:.1f}" r="4" fill="{}" fill-opacity="{}"><title>{}: {:.2f} µs</title></circle>)",
          columns[value_of(setting, trial.schedule)], y_of(trial.microseconds),
          wins(trial) ? winner_colour : trial_colour, wins(trial) ? 1 : 0.5, to_string(trial.schedule),
          trial.microseconds));
    }
  }

  const TuneReport& report_;
  std::vector<Trial> trials_;
  double lowest_ = 1, highest_ = 10;
  std::string svg_;
};

}  // namespace

std::string TuneReport::svg() const { return Chart(*this).draw(); }

}  // namespace sublet
