// A TuneReport as an SVG. For each setting, every trial is a dot in the row of the value that it has, and all
// rows share a logarithmic axis of time.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <sublet/tune.hpp>

namespace sublet {
namespace {

constexpr double width = 760, left = 190, right = width - 36, top = 62, row_height = 17, panel_gap = 12;
/// Of one setting. Values with slower trials share the last row.
constexpr std::size_t most_rows = 14;
constexpr std::string_view trial_colour = "#3b6ea5", winner_colour = "#d1495b", faint_colour = "#e3e3e3";

/// Safe in XML, whatever the bytes, and cut to `longest` characters.
std::string escaped(std::string_view bytes, std::size_t longest = std::string_view::npos) {
  using nlohmann::json;
  // This puts U+FFFD in place of whatever is not UTF-8.
  const auto valid =
      json::parse(json(bytes).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
  std::string_view text = valid;
  std::string result;
  for (; !text.empty() && longest > 0; --longest) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const std::string_view character = text.substr(0, std::max(std::countl_one(lead), 1));
    if (const std::size_t special = std::string_view("<>&\"").find(text[0]);
        special != std::string_view::npos) {
      result += std::array{"&lt;", "&gt;", "&amp;", "&quot;"}[special];
    } else {
      const bool is_barred =
          lead < ' ' || character == "\ufffd" || character == "\ufffe" || character == "\uffff";
      result += is_barred ? "?" : character;
    }
    text.remove_prefix(character.size());
  }
  return text.empty() ? result : result + "...";
}

/// Three significant digits, or all that a tick needs, in the unit that suits.
std::string in_words(double microseconds, int digits = 3) {
  const int unit = microseconds >= 999'500 ? 2 : microseconds >= 999.5 ? 1 : 0;
  const double value = microseconds / std::pow(1000, unit);
  return fmt::format("{:.{}g} {}", value, value < 999.5 ? digits : 9, std::array{"µs", "ms", "s"}[unit]);
}

/// Round numbers from `low` to `high`: evenly spaced in a narrow range, and otherwise such as 1, 2, 5, 10.
std::vector<double> round_ticks(double low, double high) {
  constexpr std::size_t most = 8;
  std::vector<double> ticks;
  if (high < 5 * low) {
    const double least_step = (high - low) / (most - 1);
    const double power = std::pow(10, std::floor(std::log10(least_step)));
    const double step = power * (least_step <= 2 * power ? 2 : least_step <= 5 * power ? 5 : 10);
    for (double n = std::ceil(low / step); n * step <= high; ++n) ticks.push_back(n * step);
    return ticks;
  }
  for (const std::vector<int>& leads : {std::vector{1, 2, 5}, {1, 3}, {1}}) {
    ticks.clear();
    for (double exponent = std::floor(std::log10(low)); exponent <= std::log10(high); ++exponent) {
      for (const int lead : leads) {
        const double tick = lead * std::pow(10, exponent);
        if (tick >= low && tick <= high) ticks.push_back(tick);
      }
    }
    if (ticks.size() <= most) break;
  }
  return ticks;
}

/// The numbers of one setting in one loop's schedule. None stand for the default.
using Numbers = std::vector<int>;

Numbers unless_zero(int value) { return value == 0 ? Numbers{} : Numbers{value}; }

struct Setting {
  std::string_view name;
  Numbers (*of)(const Schedule&);
  std::string_view separator = "x";
  /// Of an enumeration: the name of each value.
  std::array<std::string_view, 4> words{};

  std::string describe(const Numbers& numbers) const {
    if (!words[0].empty()) return std::string(words.at(numbers.empty() ? 0 : numbers[0]));
    return numbers.empty() ? "auto" : fmt::to_string(fmt::join(numbers, separator));
  }
};

constexpr Setting settings[] = {
    {"block", [](const Schedule& s) { return s.block; }},
    {"items", [](const Schedule& s) { return s.items; }},
    {"unroll", [](const Schedule& s) { return unless_zero(s.unroll); }},
    {"team", [](const Schedule& s) { return unless_zero(s.team); }},
    {"parts", [](const Schedule& s) { return unless_zero(s.parts); }},
    {"order", [](const Schedule& s) { return s.order; }, " "},
    {"layout",
     [](const Schedule& s) { return unless_zero(static_cast<int>(s.layout)); },
     "",
     {"adjacent", "strided"}},
    {"staging",
     [](const Schedule& s) { return unless_zero(static_cast<int>(s.staging)); },
     "",
     {"none", "shared", "tiles", "matrix units"}},
};

/// Where loops have schedules of their own, a trial has each of their values.
std::vector<Numbers> values_of(const Setting& setting, const Schedule& schedule) {
  if (schedule.loops.empty()) return {setting.of(schedule)};
  std::vector<Numbers> values;
  for (const Schedule& loop : schedule.loops) {
    if (std::ranges::count(values, setting.of(loop)) == 0) values.push_back(setting.of(loop));
  }
  return values;
}

struct Row {
  std::string label{};
  /// The fastest first.
  std::vector<const Trial*> trials{};
};

class Chart {
 public:
  explicit Chart(const TuneReport& report) : report_(report) {
    std::ranges::copy_if(report.trials, std::back_inserter(trials_), [](const Trial& trial) {
      return trial.microseconds > 0 && std::isfinite(trial.microseconds);
    });
    if (trials_.empty() && report.best_microseconds > 0) {
      trials_.push_back(
          {.choice = report.choice, .schedule = report.best, .microseconds = report.best_microseconds});
    }
    if (trials_.empty()) return;
    std::ranges::stable_sort(trials_, {}, &Trial::microseconds);
    const double usual =
        report.default_microseconds > 0 ? report.default_microseconds : trials_[0].microseconds;
    lowest_ = std::min(trials_.front().microseconds, usual) / 1.1;
    highest_ = std::max(trials_.back().microseconds, usual) * 1.1;
  }

  std::string draw() && {
    text(16, 24, "start", escaped(report_.kernel.name(), 30) + ": " + escaped(to_string(report_.best), 70),
         "bold");
    text(16, 43, "start",
         fmt::format("best {} (red), default {} (dashed)", in_words(report_.best_microseconds),
                     in_words(report_.default_microseconds)));
    if (std::ranges::any_of(trials_, &Trial::choice)) panel("kernel", rows_by_kernel());
    for (const Setting& setting : settings) {
      const std::vector<Row> rows = rows_by(setting);
      // The block is always shown, and another setting if some trial sets it.
      const auto is_set = [&](const Row& row) { return row.label != setting.describe({}); };
      if (&setting == settings || std::ranges::any_of(rows, is_set)) panel(setting.name, rows);
    }
    for (const double tick : round_ticks(lowest_, highest_))
      text(x_of(tick), y_ + 4, "middle", in_words(tick, 6));
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="sans-serif" font-size="12">)"
        "\n"
        R"(<rect class="paper" width="{0}" height="{1}" fill="white"/>)"
        "\n{2}</svg>\n",
        width, y_ + 18, svg_);
  }

 private:
  std::vector<Row> rows_by_kernel() const {
    std::map<std::size_t, Row> by_choice;
    for (const Trial& trial : trials_) by_choice[trial.choice].trials.push_back(&trial);
    std::vector<Row> rows;
    for (const auto& [choice, row] : by_choice) rows.push_back({std::to_string(choice), row.trials});
    return rows;
  }

  std::vector<Row> rows_by(const Setting& setting) const {
    std::map<std::vector<Numbers>, Row> by_value;
    Row others{"others"};
    for (const Trial& trial : trials_) {
      const std::vector<Numbers> values = values_of(setting, trial.schedule);
      const bool has_room = by_value.size() < most_rows || by_value.contains(values) || wins(trial);
      (has_room ? by_value[values] : others).trials.push_back(&trial);
    }
    std::vector<Row> rows;
    for (auto& [values, row] : by_value) {
      for (const Numbers& value : values)
        row.label += (row.label.empty() ? "" : " / ") + setting.describe(value);
      rows.push_back(std::move(row));
    }
    if (!others.trials.empty()) rows.push_back(std::move(others));
    return rows;
  }

  void panel(std::string_view title, const std::vector<Row>& rows) {
    const double height = row_height * static_cast<double>(rows.size());
    text(16, y_ + 13, "start", title, "bold");
    for (const double tick : round_ticks(lowest_, highest_)) {
      element(fmt::format(R"(<path class="grid" d="M{:.1f} {}v{}" stroke="{}"/>)", x_of(tick), y_, height,
                          faint_colour));
    }
    element(
        fmt::format(R"(<rect class="grid" x="{}" y="{}" width="{}" height="{}" fill="none" stroke="{}"/>)",
                    left, y_, right - left, height, faint_colour));
    if (report_.default_microseconds > 0) {
      element(fmt::format(R"(<path d="M{:.1f} {}v{}" stroke="gray" stroke-dasharray="4"/>)",
                          x_of(report_.default_microseconds), y_, height));
    }
    for (const Row& row : rows) {
      const auto winner =
          std::ranges::find_if(row.trials, [this](const Trial* trial) { return wins(*trial); });
      text(left - 8, y_ + 13, "end", escaped(row.label, 15), winner != row.trials.end() ? "bold" : "normal");
      for (const Trial* trial : row.trials) {
        if (!wins(*trial)) dot(*trial);
      }
      if (winner != row.trials.end()) dot(**winner);
      y_ += row_height;
    }
    y_ += panel_gap;
  }

  void dot(const Trial& trial) {
    element(fmt::format(
        R"(<circle cx="{:.1f}" cy="{}" r="4" fill="{}" fill-opacity="{}"><title>{}: {}</title></circle>)",
        x_of(trial.microseconds), y_ + row_height / 2, wins(trial) ? winner_colour : trial_colour,
        wins(trial) ? 1 : 0.55, to_string(trial.schedule), in_words(trial.microseconds)));
  }

  bool wins(const Trial& trial) const {
    return trial.choice == report_.choice && trial.schedule == report_.best;
  }
  double x_of(double microseconds) const {
    return left + (right - left) * std::log(microseconds / lowest_) / std::log(highest_ / lowest_);
  }

  void element(std::string_view markup) { (svg_ += markup) += '\n'; }
  void text(double x, double y, std::string_view anchor, std::string_view markup,
            std::string_view weight = "normal") {
    element(fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" font-weight="{}">{}</text>)", x, y,
                        anchor, weight, markup));
  }

  const TuneReport& report_;
  /// The fastest first.
  std::vector<Trial> trials_;
  double lowest_ = 1, highest_ = 10;
  /// Where the next row starts.
  double y_ = top;
  std::string svg_;
};

}  // namespace

std::string TuneReport::svg() const { return Chart(*this).draw(); }

}  // namespace sublet
