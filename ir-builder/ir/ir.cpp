#include "ir/ir.hpp"

#include "ir/names.hpp"

// An enumerator that is added without a name here does not compile.
#pragma GCC diagnostic error "-Wswitch"

namespace sublet::detail::ir {

// clang-format off
#define NAME(name) case name: return #name;
#define FUNCTION_NAME(name, arity) case MathFunction::name: return #name;

std::string_view name_of(Opcode code) {
  using enum Opcode;
  switch (code) {
    NAME(constant) NAME(parameter) NAME(extent) NAME(buffer) NAME(argument) NAME(block_id) NAME(thread_id)
    NAME(counter) NAME(add) NAME(sub) NAME(mul) NAME(div) NAME(rem) NAME(mul_high) NAME(neg) NAME(abs)
    NAME(min) NAME(max) NAME(bit_and) NAME(bit_or) NAME(bit_xor) NAME(bit_not) NAME(shl) NAME(shr)
    NAME(popcount) NAME(leading_zeros) NAME(trailing_zeros) NAME(eq) NAME(ne) NAME(lt) NAME(le)
    NAME(logical_and) NAME(logical_or) NAME(select) NAME(convert) NAME(bitcast) NAME(math) NAME(slice)
    NAME(reshape) NAME(transpose) NAME(split) NAME(through) NAME(segments) NAME(row) NAME(field)
    NAME(mirror) NAME(revised)
    NAME(unchecked) NAME(expect) NAME(read) NAME(read_or) NAME(contains) NAME(write) NAME(update)
    NAME(check) NAME(load) NAME(store) NAME(atomic) NAME(report) NAME(variable) NAME(get) NAME(set)
    NAME(array) NAME(accumulator) NAME(feed) NAME(total) NAME(prefix) NAME(print) NAME(branch) NAME(loop)
    NAME(repeat) NAME(parallel) NAME(barrier) NAME(fence) NAME(shuffle)
    case break_: return "break";
    case continue_: return "continue";
  }
  return "?";
}

std::string_view name_of(MathFunction function) {
  switch (function) { SUBLET_MATH_FUNCTIONS(FUNCTION_NAME) }
  return "?";
}

std::string_view name_of(AtomicOp value) {
  using enum AtomicOp;
  switch (value) {
    NAME(add) NAME(min) NAME(max) NAME(bit_and) NAME(bit_or) NAME(bit_xor) NAME(exchange)
    NAME(compare_exchange)
  }
  return "?";
}

std::string_view name_of(Reduction value) {
  using enum Reduction;
  switch (value) {
    NAME(sum) NAME(min) NAME(max) NAME(min_loc) NAME(max_loc)
  }
  return "?";
}

std::string_view name_of(Space value) {
  using enum Space;
  switch (value) {
    NAME(local) NAME(shared) NAME(per_item)
  }
  return "?";
}

std::string_view name_of(LoopKind value) {
  using enum LoopKind;
  switch (value) {
    NAME(items) NAME(scan) NAME(groups) NAME(phase) NAME(whole_phase)
  }
  return "?";
}

#undef FUNCTION_NAME
#undef NAME
// clang-format on

}  // namespace sublet::detail::ir
