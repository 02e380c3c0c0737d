// The two forms of output. Both flush each row, so that a run that is cut short keeps what it finished.
#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rajaperf/measure.hpp"

namespace sublet::bench {

/// The table on standard output, with failures and warnings on standard error.
class Table {
 public:
  /// Prints the heading.
  Table(const Device& device, Dataset size, Stage last_stage);

  void add(const Measurement& measurement);
  /// Prints the geometric means over the correct rows.
  void finish() const;

 private:
  struct Column {
    std::string_view title;
    std::size_t width;
    std::function<std::string(const Measurement&)> cell;
    std::function<std::string(const std::vector<Measurement>&)> summary = nullptr;
  };
  using Figure = std::function<std::optional<double>(const Measurement&)>;

  void add_figure_column(std::string_view title, int decimals, const Figure& figure);
  void add_ratio_column(std::string_view title, const Figure& numerator, const Figure& denominator);
  void print_row(std::string_view first, const std::function<std::string(const Column&)>& text,
                 std::string_view last) const;

  bool on_reference_gpu_;
  std::vector<Column> columns_;
  std::vector<Measurement> correct_rows_;
};

class CsvFile {
 public:
  /// Creates the file and writes its header. Failures to write are thrown as `std::system_error`.
  CsvFile(std::filesystem::path path, Dataset size);

  void add(const Measurement& measurement);

 private:
  void write_line(std::string_view line);

  std::filesystem::path path_;
  Dataset size_;
  std::ofstream file_;
};

}  // namespace sublet::bench
