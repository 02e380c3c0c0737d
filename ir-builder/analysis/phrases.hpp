// Values and accesses as the user might have written them, for messages.
#pragma once

#include <string>

#include "analysis/symbols.hpp"

namespace sublet::detail {

/// `parameter "x"`, or `the Local declared at file.cpp:12`.
std::string phrase_root(const Program& program, const ir::Op& root);

class Phrases {
 public:
  Phrases(const Program& program, const Symbols& symbols) : program_(program), symbols_(symbols) {}

  /// `i + 1`. Loop counters are called i, j, k and so on, from the outermost.
  std::string value(ir::Value value) const { return expression(value, 5, Nesting::outermost); }
  /// `u.slice(...)[i + 1]`
  std::string access(ir::Value access) const { return element(access, 5); }
  /// `item i`, `item (i, j)` or `group i`
  std::string item(ir::Value loop) const;

 private:
  enum class Nesting : std::uint8_t { outermost, operand };
  std::string expression(ir::Value value, int depth, Nesting nesting) const;
  std::string element(ir::Value access, int depth) const;
  std::string view(ir::Value view) const;
  std::string counter(ir::Value counter) const;

  const Program& program_;
  const Symbols& symbols_;
};

}  // namespace sublet::detail
