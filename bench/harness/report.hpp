// A suite's results, as a table on the standard output and as a CSV file.
#pragma once

#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "harness/suite.hpp"

namespace sublet::bench::workloads {

class Report {
 public:
  /// Prints the heading.
  Report(const Settings& settings, const std::optional<std::string>& csv_path);

  /// Writes the case's rows at once, so that a run that is cut short still leaves them.
  void add(const std::string& name, const Result& result);
  /// Prints the means.
  void finish() const;

 private:
  struct Ratio {
    std::string name;
    double value;
  };

  void print(const std::string& name, const Result& result) const;
  void write_csv(const std::string& name, const Result& result);

  const Settings& settings_;
  std::ofstream csv_;
  std::vector<Ratio> speeds_, tuning_gains_;
};

}  // namespace sublet::bench::workloads
