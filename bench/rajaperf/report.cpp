#include "rajaperf/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <system_error>

namespace sublet::bench {
namespace {

// A twin that is slower than the suite's own CUDA by more than this would flatter Sublet.
constexpr double weakest_fair_twin = 1.10;

std::string fixed(std::optional<double> value, int decimals) {
  return value ? fmt::format("{:.{}f}", *value, decimals) : "";
}

std::string transfer_text(std::uint64_t count, std::uint64_t bytes) {
  return fmt::format("{} ({:.1f} MB)", count, static_cast<double>(bytes) / 1e6);
}

std::string uploads_text(const Measurement& m) {
  return transfer_text(m.transfers.uploads, m.transfers.bytes_uploaded);
}

std::string downloads_text(const Measurement& m) {
  return transfer_text(m.transfers.downloads, m.transfers.bytes_downloaded);
}

std::optional<double> tuning_seconds(const Measurement& m) {
  if (!m.tuning) return std::nullopt;
  return m.tuning->seconds;
}

std::optional<double> final_us(const Measurement& m) { return m.tuning ? m.tuned_us : m.default_us; }

// Billions for each second, of something that a repetition does `count` times.
std::optional<double> rate(double count, const Measurement& m) {
  if (!final_us(m) || count == 0) return std::nullopt;
  return count / *final_us(m) / 1e3;
}

}  // namespace

Table::Table(const Device& device, Dataset size, Stage last_stage)
    : on_reference_gpu_(device.description().find(reference_gpu) != std::string::npos) {
  const bool tuned = last_stage >= Stage::tune;
  const bool on_cpu = processor_of(device) == Processor::cpu;
  columns_.push_back({"correct", 7, [](const Measurement& m) { return m.correct() ? "yes" : "NO"; }});
  if (last_stage >= Stage::time) {
    add_figure_column("default us", 2, &Measurement::default_us);
    if (last_stage >= Stage::steps) {
      add_figure_column("plain us", 2, &Measurement::plain_us);
      add_figure_column("noalias us", 2, &Measurement::noalias_us);
      add_figure_column("merged us", 2, &Measurement::merged_us);
    }
    if (tuned) add_figure_column("tuned us", 2, &Measurement::tuned_us);
    add_figure_column("baseline us", 2, &Measurement::baseline_us);
    add_ratio_column("base/default", &Measurement::baseline_us, &Measurement::default_us);
    if (tuned) add_ratio_column("base/tuned", &Measurement::baseline_us, &Measurement::tuned_us);
  }
  const bool with_reference = last_stage >= Stage::time && !on_cpu;
  if (with_reference) {
    const Figure reference_us = [](const Measurement& m) { return m.reference.microseconds; };
    add_figure_column("ref us", 2, reference_us);
    add_ratio_column("ref/default", reference_us, &Measurement::default_us);
    if (tuned) add_ratio_column("ref/tuned", reference_us, &Measurement::tuned_us);
    add_figure_column("GB/s", 0, [](const Measurement& m) { return rate(m.reference.bytes, m); });
    add_figure_column("GFLOP/s", 0, [](const Measurement& m) { return rate(m.reference.flops, m); });
  }
  columns_.push_back({"uploads", 14, uploads_text});
  columns_.push_back({"downloads", 14, downloads_text});
  if (tuned) add_figure_column("tuning s", 1, tuning_seconds);

  fmt::print("RAJAPerf, {} size, on {} ({})\n", size_name(size), device.name(), device.description());
  if (last_stage >= Stage::time) {
    const char* baseline = on_cpu ? "the plain loop, with OpenMP" : "the plain CUDA twin, if any";
    fmt::print("Times are for one repetition. The baseline is {}.\n", baseline);
  }
  if (with_reference) {
    fmt::print(
        "\"ref\" is the suite's own CUDA on an {}. Rates use the suite's counts, which assume no fusion.\n",
        reference_gpu);
  }
  fmt::print("\n");
  print_row(
      "kernel", [](const Column& column) { return std::string(column.title); }, tuned ? "schedule" : "");
}

void Table::add(const Measurement& m) {
  print_row(
      m.name, [&](const Column& column) { return column.cell(m); },
      m.tuning ? to_string(m.tuning->report.best) : "");
  for (const std::string& failure : m.failures) fmt::print(stderr, "error: {}: {}\n", m.name, failure);
  if (on_reference_gpu_ && m.baseline_us > weakest_fair_twin * m.reference.microseconds) {
    fmt::print(
        stderr,
        "warning: {}: the twin took {:.2f} us and the suite's CUDA {:.2f} us, so the baseline is weak\n",
        m.name, *m.baseline_us, m.reference.microseconds);
  }
  if (m.correct()) correct_rows_.push_back(m);
}

void Table::finish() const {
  const auto summary = [&](const Column& column) {
    return column.summary ? column.summary(correct_rows_) : "";
  };
  if (std::ranges::all_of(columns_, &std::string::empty, summary)) return;
  print_row("geometric mean", summary, "");
}

void Table::add_figure_column(std::string_view title, int decimals, const Figure& figure) {
  const std::size_t width = std::max<std::size_t>(title.size(), decimals > 0 ? 10 : 6);
  columns_.push_back({title, width, [=](const Measurement& m) { return fixed(figure(m), decimals); }});
}

void Table::add_ratio_column(std::string_view title, const Figure& numerator, const Figure& denominator) {
  const auto ratio = [=](const Measurement& m) -> std::optional<double> {
    if (!numerator(m) || !denominator(m)) return std::nullopt;
    return *numerator(m) / *denominator(m);
  };
  const auto geometric_mean = [=](const std::vector<Measurement>& rows) {
    double log_sum = 0;
    int count = 0;
    for (const Measurement& m : rows) {
      if (const auto value = ratio(m)) {
        log_sum += std::log(*value);
        ++count;
      }
    }
    return count > 0 ? fixed(std::exp(log_sum / count), 2) : "";
  };
  columns_.push_back(
      {title, title.size(), [=](const Measurement& m) { return fixed(ratio(m), 2); }, geometric_mean});
}

void Table::print_row(std::string_view first, const std::function<std::string(const Column&)>& text,
                      std::string_view last) const {
  std::string line = fmt::format("{:<26}", first);
  for (const Column& column : columns_) line += fmt::format("  {:>{}}", text(column), column.width);
  line += fmt::format("  {}", last);
  fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  std::fflush(stdout);
}

CsvFile::CsvFile(std::filesystem::path path, Dataset size)
    : path_(std::move(path)), size_(size), file_(path_) {
  write_line("kernel,size,correct,default_us,tuned_us,baseline_us");
}

void CsvFile::add(const Measurement& m) {
  write_line(fmt::format("{},{},{:d},{},{},{}", m.name, size_name(size_), m.correct(), fixed(m.default_us, 2),
                         fixed(m.tuned_us, 2), fixed(m.baseline_us, 2)));
}

void CsvFile::write_line(std::string_view line) {
  if (file_ << line << std::endl) return;
  const std::error_code cause(errno, std::generic_category());
  throw std::system_error(cause, fmt::format("cannot write \"{}\"", path_.string()));
}

}  // namespace sublet::bench
