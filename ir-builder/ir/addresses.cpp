#include "ir/addresses.hpp"

#include "ir/rewriter.hpp"

namespace sublet::detail::ir {
namespace {

class Flattener : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Value rewrite(Value /*value*/, const Op& op) override {
    if (op.code != Opcode::address) return copy_keeping_branches(op);
    // The offset of a row stands outside the loops that walk along it.
    b.set_hoisting(true);
    const Value offset = flat_offset(b, mapped(op).operands);
    b.set_hoisting(false);
    return offset;
  }
};

}  // namespace

std::vector<Axis> axes_of(const Function& function, const Op& access) {
  const Op& address = function[access.offset()];
  if (address.code != Opcode::address) return {{access.offset(), 1}};
  std::vector<Axis> axes(address.operands.size() / 2 + 1);
  std::optional<std::int64_t> stride = 1;
  for (std::size_t axis = axes.size(); axis-- > 0;) {
    axes[axis] = {address.operands[2 * axis], stride};
    const auto extent = axis > 0 ? function.constant(address.operands[2 * axis - 1]) : std::nullopt;
    if (!stride || !extent || __builtin_mul_overflow(*stride, *extent, &*stride)) stride.reset();
  }
  return axes;
}

Value flat_offset(Builder& b, std::span<const Value> operands) {
  Value offset = operands.front();
  for (std::size_t k = 1; k < operands.size(); k += 2)
    offset = b.add(b.mul(offset, operands[k]), operands[k + 1]);
  return offset;
}

Function flatten_addresses(Function function) {
  return function.has(Opcode::address) ? Flattener(function).run() : std::move(function);
}

}  // namespace sublet::detail::ir
