// What earlier statements of a traced kernel have left in its buffers and arrays.
#pragma once

#include <map>

#include "analysis/symbols.hpp"

namespace sublet::detail {

/// A parallel loop over `i` from 0, whose only write to some memory is `view[i] = value`, in every item.
struct Fill {
  ir::Value loop, write;
};

/// A loop's running sum of integers.
struct Scan {
  ir::Value loop, prefix;
  /// Whether an entry counts its own term.
  bool inclusive = false;
  /// What stores the entries, unless the loop uses them itself.
  ir::Value write = ir::no_value;
};

/// The values of a scan's terms, for those before `end` if there is one.
struct ScanTerms {
  Interval range;
  ir::Value end = ir::no_value;
};

class Contents {
 public:
  explicit Contents(const Symbols& symbols) : symbols_(symbols), function_(symbols.function()) {}

  /// The last statement that may have changed a memory; the memory itself, if none has. Two reads of one
  /// version see the same contents.
  struct Version {
    ir::Value statement;
    /// If so, the statement is a loop around the read, and the contents are those at the start of its round.
    bool is_around = false;
  };
  /// Nothing, if the read's own parallel loop may change what it sees, or if it goes through a list.
  std::optional<Version> version_at(ir::Value read);

  /// The loop that has made what a read sees, through the same view.
  std::optional<Fill> fill_behind(ir::Value read);
  /// Of a `prefix`, or of a read of the entries that a scan has stored.
  std::optional<Scan> scan_behind(ir::Value value);
  ScanTerms terms_of(const Scan& scan);

 private:
  /// The writes and updates of a memory in a statement.
  const std::vector<ir::Value>& writes(ir::Value statement, ir::Value root);
  std::optional<Fill> as_fill(ir::Value loop, ir::Value view);
  bool counts_from_zero(ir::Value loop) const;
  bool is_own_element(ir::Value access, ir::Value loop) const;
  ScanTerms terms_of(ir::Value term, ir::Value loop);

  const Symbols& symbols_;
  const ir::Function& function_;
  std::map<std::pair<ir::Value, ir::Value>, std::vector<ir::Value>> writes_;
};

}  // namespace sublet::detail
