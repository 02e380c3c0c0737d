// The findings as text, printed as they come.
#pragma once

#include "lab/messages.hpp"

namespace sublet::tools {

class TextReport {
 public:
  /// The findings must include the message.
  void print(const Message& message, const Findings& findings);

 private:
  /// The run whose rows were the last thing printed, so that more can follow with no heading.
  std::optional<std::size_t> open_run_;
  /// Whether the experiment has left a line unfinished.
  bool in_line_ = false;
};

/// The line that ends a save.
void print_conclusion(const Findings& findings);

}  // namespace sublet::tools
