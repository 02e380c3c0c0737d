// What a refusal says beyond the two accesses: why they may meet, and what would work for this kernel.
#pragma once

#include "analysis/phrases.hpp"

namespace sublet::detail {

class Cures {
 public:
  Cures(const Program& program, const Symbols& symbols, ir::Value loop)
      : program_(program),
        symbols_(symbols),
        function_(symbols.function()),
        phrases_(program, symbols),
        loop_(loop) {}

  /// For a write that two items may both make, since nothing tells them apart along `index`.
  std::string for_unpinned(ir::Value write, ir::Value index) const;
  std::string for_meeting(ir::Value write, ir::Value other) const;
  std::string for_mixing_atomics(ir::Value update) const;

 private:
  /// What varies from item to item in some values, and in all that they are computed from.
  std::vector<ir::Value> sources(std::span<const ir::Value> values) const;
  bool follows_data(ir::Value access) const;
  std::optional<std::string> for_ticket(ir::Value write) const;
  std::string atomics_for(ir::Value write) const;
  std::string waiver_for(ir::Value write) const;
  const ir::Op& root_of(ir::Value access) const;

  const Program& program_;
  const Symbols& symbols_;
  const ir::Function& function_;
  Phrases phrases_;
  ir::Value loop_;
};

}  // namespace sublet::detail
