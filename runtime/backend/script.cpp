#include "runtime/backend/script.hpp"

#include <algorithm>
#include <stdexcept>
#include <tuple>

namespace sublet::detail {

void Script::clear(Sweeps start) {
  nodes_.clear();
  memories_.clear();
  slots_.clear();
  sweeps = start;
}

void Script::push(const Node& node) {
  if (nodes_.size() >= most_nodes_) throw std::length_error("the script is too long");
  nodes_.push_back(node);
}

void Script::add(const Code& code, const EntryLayout& layout, const Call& call) {
  if (call.blocks <= 0) return;
  push({Node::Kind::kernel, &code, &layout, call.entry, memories_.size(), slots_.size(), call.blocks});
  memories_.insert(memories_.end(), call.memories.begin(), call.memories.end());
  slots_.insert(slots_.end(), call.slots.begin(), call.slots.end());
}

void Script::append(const Script& other) {
  for (Node node : other.nodes_) {
    node.first_memory += memories_.size();
    node.first_slot += slots_.size();
    nodes_.push_back(node);
  }
  memories_.insert(memories_.end(), other.memories_.begin(), other.memories_.end());
  slots_.insert(slots_.end(), other.slots_.begin(), other.slots_.end());
  sweeps = other.sweeps;
}

std::size_t Script::end_of(std::size_t opening) const {
  std::size_t position = opening + 1;
  for (; nodes_[position].kind != Node::Kind::end; ++position) {
    if (nodes_[position].kind != Node::Kind::kernel) position = end_of(position);
  }
  return position;
}

bool Script::is_steered() const {
  return std::ranges::find(nodes_, Node::Kind::end, &Node::kind) != nodes_.end();
}

bool Script::has_shape_of(const Script& other) const {
  const auto shape = [](const Node& node) { return std::tie(node.kind, node.layout, node.flag); };
  return std::ranges::equal(nodes_, other.nodes_, {}, shape, shape);
}

}  // namespace sublet::detail
