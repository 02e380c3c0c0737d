#pragma once

#include <cstddef>
#include <string>

namespace sublet::detail::tune {

/// A bar on standard error, which is erased at the end. It shows only on a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(std::string_view title);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(double fraction, std::size_t trials, double speedup) const;

 private:
  std::string title_;
  bool visible_;
};

}  // namespace sublet::detail::tune
