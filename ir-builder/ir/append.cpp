#include "ir/append.hpp"

namespace sublet::detail::ir {

Block append(Function& to, const Function& from) {
  const auto renumber = [first = to.size()](std::vector<Value>& values) {
    for (Value& value : values) value += first;
  };
  for (Op op : from.ops) {
    renumber(op.operands);
    for (Block& block : op.blocks) {
      renumber(block.counters);
      renumber(block.ops);
    }
    to.ops.push_back(std::move(op));
  }
  Block body = from.body;
  renumber(body.ops);
  return body;
}

}  // namespace sublet::detail::ir
