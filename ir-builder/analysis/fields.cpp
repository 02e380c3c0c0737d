#include "analysis/fields.hpp"

#include <ranges>

#include "ir/views.hpp"

namespace sublet::detail {

Field::Field(const ir::Function& function, ir::Value view) {
  std::vector<const ir::Op*> members;
  for (; ir::is_view(function[view].code); view = function[view].parent()) {
    if (function[view].code == Opcode::field) members.push_back(&function[view]);
  }
  for (const ir::Op* member : std::views::reverse(members)) {
    const std::size_t size = ir::high_half(member->immediate);
    const std::size_t begin = levels_.back().begin + ir::low_half(member->immediate);
    if (!member->has(ir::Role::count)) {
      levels_.back() = {begin, begin + size};
    } else {
      levels_.back() = {begin, begin + size * function[member->count()].immediate, size};
      levels_.push_back({0, size});
    }
  }
}

bool Field::overlaps(const Field& other) const {
  for (std::size_t k = 0;; ++k) {
    const Level &a = levels_[k], &b = other.levels_[k];
    if (a.end <= b.begin || b.end <= a.begin) return false;
    if (a.stride == 0 || a.stride != b.stride || a.begin != b.begin) return true;
  }
}

}  // namespace sublet::detail
