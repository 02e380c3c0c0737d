#include "lab/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace sublet::tools {
namespace {

using Kind = Verdict::Kind;

void print_row(std::string_view label, std::string_view text) { fmt::print("  {:<12}{}\n", label, text); }

std::string percent(double share) { return share < 0.005 ? "under 1%" : fmt::format("{:.0f}%", 100 * share); }

std::string coloured(const Verdict& verdict, const std::string& text) {
  if (verdict.kind != Kind::faster && verdict.kind != Kind::slower) return text;
  return styled(verdict.kind == Kind::faster ? Style::good : Style::bad, text);
}

/// The first line gives the rate that matters.
void print_heading(const Run& run, const DeviceFacts& device) {
  const double time = run.time.count();
  std::string rate = fmt::format("{:.1f} GB/s", run.bytes / time / 1e9);
  if (run.bound == Bound::memory) {
    rate += fmt::format(", {:.0f}% of the bandwidth", 100 * run.bytes / time / *device.bytes_per_second);
  } else if (run.flops > 0 && device.bytes_per_second) {
    rate = metric(*run.flops / time, "FLOP/s");
    if (run.peak_flops_per_second)
      rate +=
          fmt::format(", {} of the arithmetic peak", percent(*run.flops / time / *run.peak_flops_per_second));
  }
  fmt::print("{}  {}, {}\n", styled(Style::strong, run.name), styled(Style::strong, in_words(run.time)),
             rate);
}

void print_rates(const Run& run, const DeviceFacts& device) {
  const auto rate = [&](double amount, std::string_view unit, std::optional<double> limit) {
    const double achieved = amount / run.time.count();
    return fmt::format(
        " at {}{}", metric(achieved, unit),
        limit ? fmt::format(", {} of {}", percent(achieved / *limit), metric(*limit, unit)) : "");
  };
  print_row("memory", metric(run.bytes, "B") + rate(run.bytes, "B/s", device.bytes_per_second));
  if (run.flops > 0)
    print_row("arithmetic",
              metric(*run.flops, "FLOP") + rate(*run.flops, "FLOP/s", run.peak_flops_per_second));
  if (!run.limit.empty()) print_row("limit", run.limit);
}

void print_loops(const Run& run) {
  if (!run.schedule.empty()) print_row("schedule", run.schedule);
  for (const Loop& loop : run.loops) {
    const bool is_part = run.loops.size() > 1 && loop.time;
    print_row(
        loop.is_parallel ? "loop" : "serial",
        in_words(loop.place) +
            (is_part ? fmt::format("  {}, {}", in_words(*loop.time), percent(*loop.time / run.time)) : ""));
    for (const std::string& sentence : loop.schedule) print_row("", "  " + styled(Style::faint, sentence));
  }
  if (!run.registers) return;
  const std::string spills =
      run.local_bytes == 0
          ? "no spills"
          : styled(Style::bad, fmt::format("{} bytes of spills or local arrays", run.local_bytes));
  print_row("registers", fmt::format("{}, {}", *run.registers, spills));
}

void print_hints(const Run& run, Hint::Kind kind, std::string_view label) {
  for (const Hint& hint : run.hints) {
    if (hint.kind == kind)
      print_row(std::exchange(label, ""), fmt::format("{}  {}", in_words(hint.place), hint.text));
  }
  if (std::ranges::count(run.hints, kind, &Hint::kind) != 0)
    print_row("", styled(Style::faint, cure_for(kind)));
}

void print_change(const Run& run) {
  const Verdict& verdict = run.verdict;
  if (verdict.kind != Kind::first) {
    const std::string earlier = verdict.kind >= Kind::within_noise
                                    ? fmt::format(" (the old code takes {})", in_words(verdict.earlier))
                                    : "";
    print_row("speed", coloured(verdict, in_words(verdict)) + earlier);
  }
  for (const Output& output : run.outputs) {
    if (output.change.empty()) continue;
    print_row("output",
              fmt::format("{} {}", output.name,
                          output.has_changed ? styled(Style::strong, output.change) : output.change));
  }
}

struct Printer {
  void operator()(const DeviceFacts& device) const {
    std::string text = fmt::format("{}: {}", device.name, device.description);
    if (device.bytes_per_second) {
      text +=
          fmt::format("; measured bandwidth {}, arithmetic peak {}", metric(*device.bytes_per_second, "B/s"),
                      metric(*device.flops_per_second, "FLOP/s"));
    }
    fmt::print("{}\n", styled(Style::faint, text));
  }

  void operator()(const Run& run) const {
    print_heading(run, *findings.device);
    if (run.was_busy)
      print_row("caution", "other programs are taking the cores, so this time may be too long");
    print_rates(run, *findings.device);
    print_loops(run);
    print_hints(run, Hint::Kind::strided, "strided");
    const auto checks = std::ranges::count(run.hints, Hint::Kind::check, &Hint::kind);
    print_row("checks", (checks == 0 ? "none" : std::to_string(checks)) + " left in the kernel");
    print_hints(run, Hint::Kind::check, "");
    for (const Output& output : run.outputs) {
      if (!output.not_finite.empty())
        print_row("not finite", styled(Style::bad, fmt::format("{} {}", output.name, output.not_finite)));
    }
    print_change(run);
  }

  void operator()(const Change& change) const {
    const Run& run = findings.runs[change.run];
    if (open_run != change.run) fmt::print("{}  since the last save\n", styled(Style::strong, run.name));
    print_change(run);
  }

  void operator()(const Comparison& comparison) const {
    std::size_t width = std::string_view("kernel").size();
    for (const Comparison::Row& row : comparison.rows)
      width = std::max(width, findings.runs[row.run].name.size());
    const auto columns = [&](std::string_view name, std::string_view time) {
      return fmt::format("{:<{}}  {:>8}  ", name, width, time);
    };
    constexpr int verdict_width = 26;
    fmt::print("{}\n", styled(Style::strong, fmt::format("{}{:<{}}largest error", columns("kernel", "time"),
                                                         "speed-up", verdict_width)));
    for (const auto& [position, verdict, deviation] : comparison.rows) {
      const Run& run = findings.runs[position];
      if (verdict.kind == Kind::first) {
        fmt::print("{}the reference\n", columns(run.name, in_words(run.time)));
        continue;
      }
      const std::string speed = verdict.kind == Kind::same_code ? "the same code" : in_words(verdict);
      const std::string error = fmt::format("{:.3g}", deviation.largest);
      fmt::print("{}{}{}\n", columns(run.name, in_words(run.time)),
                 coloured(verdict, fmt::format("{:<{}}", speed + "  ", verdict_width)),
                 deviation.wrong == 0 ? error : styled(Style::bad, error + "  WRONG"));
    }
    for (const Comparison::Row& row : comparison.rows) {
      if (row.deviation.wrong == 0) continue;
      fmt::print("{}: {}\n", styled(Style::bad, findings.runs[row.run].name + " is wrong"),
                 row.deviation.worst);
    }
  }

  void operator()(const Expectation& expectation) const {
    const auto& [buffer, place, deviation, caveat] = expectation;
    if (deviation.wrong != 0) {
      fmt::print("{} ({}): {}\n", styled(Style::bad, buffer + " is wrong"), in_words(place), deviation.worst);
    } else {
      fmt::print("{} ({}), {}{}\n", styled(Style::good, buffer + " is as expected"), in_words(place),
                 deviation.largest == 0 ? "exactly" : fmt::format("to within {:.3g}", deviation.largest),
                 caveat.empty() ? "" : "; but it " + caveat);
    }
  }

  void operator()(const Shown& shown) const {
    const std::string name = styled(Style::strong, shown.name);
    if (std::ranges::count(shown.extents, 0U) != 0) return fmt::print("{}  has no elements to draw\n", name);
    std::string summary = fmt::format("{}", fmt::join(shown.extents, " x "));
    if (shown.low <= shown.high) summary += fmt::format(", from {:.6g} to {:.6g}", shown.low, shown.high);
    if (shown.not_finite != 0)
      summary += styled(Style::bad, fmt::format(", {} not finite", shown.not_finite));
    if (!shown.file.empty()) summary += ", drawn in " + shown.file;
    fmt::print("{}  {}\n", name, summary);
  }

  void operator()(const Sweep& sweep) const {
    fmt::print("{}", sweep.table);
    if (!sweep.file.empty()) fmt::print("The chart is in {}\n", sweep.file);
  }

  void operator()(const Failure& failure) const {
    fmt::print(stderr, "{}\n", failure.message);
    for (const auto& [place, text] : failure.sources) fmt::print(stderr, "{:>5} | {}\n", place.line, text);
  }

  void operator()(const auto& /*message*/) const {}

  const Findings& findings;
  std::optional<std::size_t> open_run;
};

}  // namespace

void TextReport::print(const Message& message, const Findings& findings) {
  if (const auto* printed = std::get_if<Printed>(&message)) {
    if (printed->text.empty()) return;
    std::FILE* const stream = printed->stream == Stream::output ? stdout : stderr;
    std::fwrite(printed->text.data(), 1, printed->text.size(), stream);
    std::fflush(stream);
    if (stream == stdout) in_line_ = !printed->text.ends_with('\n') && !printed->text.ends_with("\x1b[K");
    open_run_.reset();
    return;
  }
  if (std::holds_alternative<Code>(message)) return;
  if (std::exchange(in_line_, false)) fmt::print("\n");
  std::visit(Printer{findings, open_run_}, message);
  open_run_ = std::holds_alternative<Run>(message) ? std::optional(findings.runs.size() - 1) : std::nullopt;
}

void print_conclusion(const Findings& findings) {
  const std::string times = fmt::format("Done in {}, of which {} compiling C++.", in_words(findings.took),
                                        in_words(findings.compiling));
  std::string text;
  switch (findings.status) {
    using enum Findings::Status;
    case done: break;
    case differs: text = " Some results are wrong."; break;
    case does_not_compile: text = "It does not compile. The buffers are as they were."; break;
    case failed: text = "It failed. The buffers are kept."; break;
    case crashed:
    case abandoned: text = "The lab restarts, with new buffers."; break;
  }
  fmt::print("{}{}\n", findings.has_ended() ? styled(Style::faint, times) : "",
             text.empty() ? "" : styled(Style::bad, text));
}

}  // namespace sublet::tools
