// How a team of threads can run one item.
//
// The item's *spine* is its own statements, and those of the loops and branches that lead to a shared loop.
// All threads of a block walk the spine together, so it may hold barriers and shuffles.
#pragma once

#include <set>

#include "jit/model/independence.hpp"

namespace sublet::detail {

struct TeamShape {
  /// Who runs a statement of the spine.
  enum class Role : std::uint8_t {
    all,      ///< each thread, for itself
    leader,   ///< one thread: it has an effect, or only an effect needs it
    shared,   ///< a loop whose rounds are dealt to the threads
    control,  ///< a loop or a branch whose blocks belong to the spine
  };

  std::map<ir::Value, Role> roles;
  /// For each loop on the spine, the variables of which each thread keeps a part until the loop ends.
  std::map<ir::Value, std::vector<Carried>> carried;
  /// The statements that must wait for what other threads have done to memory.
  std::set<ir::Value> barriers;
  /// Neighbouring rounds that one thread takes, so that its accesses are wide.
  std::int64_t run = 1;
  /// A shared loop whose length differs from item to item, and can be found before the item starts.
  ir::Value ragged = ir::no_value;
  /// The shared loops after which the blocks of an item would have to meet, if it can be spread over several.
  std::optional<std::vector<ir::Value>> meetings;

  bool is_shared(ir::Value loop) const { return roles.contains(loop) && roles.at(loop) == Role::shared; }
};

/// Nothing, if the item has no loop that can be shared.
std::optional<TeamShape> find_team_shape(const Nest& nest);

/// How many neighbouring rounds of a loop fill the widest access, if it walks along a buffer; else 1.
std::int64_t run_along(const Nest& nest, ir::Value loop);

/// Whether a loop or a branch goes one way in all threads.
inline bool is_uniform(const Nest& nest, const ir::Op& op) {
  return (nest.inputs_of(op) & (nest.axes() | data_dim)) == 0;
}

}  // namespace sublet::detail
