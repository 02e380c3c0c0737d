#include "ir/builder.hpp"

#include <algorithm>
#include <utility>

#include "ir/simplify.hpp"

namespace sublet::detail::ir {

std::size_t Builder::KeyHash::operator()(const Key& key) const {
  constexpr std::size_t odd = 0x9e3779b97f4a7c15;
  std::size_t hash =
      (key.immediate * odd) ^ (static_cast<std::size_t>(key.code) << 8) ^ static_cast<std::size_t>(key.type);
  for (const Value operand : key.operands) hash = (hash ^ (hash >> 29) ^ operand) * odd;
  return hash;
}

Function Builder::finish() {
  function_.body = std::move(scopes_.front().block);
  return std::move(function_);
}

void Builder::reserve(std::size_t operations) {
  function_.ops.reserve(operations);
  depths_.reserve(operations);
  known_.reserve(operations);
  scopes_.front().block.ops.reserve(operations);
}

bool Builder::is_reusable(const Op& op) const {
  if (op.code == Opcode::load) return std::ranges::find(read_only_, op.memory()) != read_only_.end();
  // Only the first fault is kept, so a report that repeats an earlier one adds nothing.
  return is_leaf(op.code) || is_arithmetic(op.code) || op.code == Opcode::address ||
         op.code == Opcode::report;
}

Value Builder::emit_at(std::size_t depth, Op op) {
  if (is_leaf(op.code)) depth = 0;
  if (const std::optional<Value> simpler = simplify(*this, op)) return *simpler;

  if (hoisting_ && (is_arithmetic(op.code) || op.code == Opcode::address) && !is_floating(op.type)) {
    depth = outermost_depth(op);
  }

  const Value value = function_.size();
  if (is_reusable(op)) {
    Key key{op.code, op.type, op.code == Opcode::report ? op.immediate & 3 : op.immediate, {}};
    // A leaf is told by its immediate alone.
    if (op.code == Opcode::address) {
      key.immediate = addresses_.try_emplace(op.operands, addresses_.size()).first->second;
    } else if (!is_leaf(op.code)) {
      std::ranges::copy(op.operands, key.operands.begin());
    }
    if (sharing_ || is_leaf(op.code) || known_.contains(key)) {
      const auto [entry, added] = known_.try_emplace(key, Known{value, depth});
      if (!added && entry->second.depth <= depth) return entry->second.value;
      if (added && depth != 0) scopes_[depth].keys.push_back(key);
    }
  }
  function_.ops.push_back(std::move(op));
  depths_.push_back(static_cast<unsigned>(depth));
  scopes_[depth].block.ops.push_back(value);
  return value;
}

std::size_t Builder::outermost_depth(const Op& op) const {
  std::size_t depth = 0;
  for (const Value operand : op.operands) depth = std::max<std::size_t>(depth, depths_[operand]);
  return depth;
}

Value Builder::emit_outermost(Op op) {
  const std::size_t depth = outermost_depth(op);
  return emit_at(depth, std::move(op));
}

Value Builder::unshared(FunctionRef<Value()> body) {
  const bool before = std::exchange(sharing_, false);
  const Value result = body();
  sharing_ = before;
  return result;
}

void Builder::open(std::size_t expected_operations) {
  Scope& scope = scopes_.emplace_back();
  scope.block.ops.reserve(expected_operations);
  scope.keys.reserve(expected_operations);
}

Value Builder::counter(Type type) {
  std::vector<Value>& counters = scopes_.back().block.counters;
  function_.ops.push_back({Opcode::counter, type, {}, counters.size()});
  depths_.push_back(static_cast<unsigned>(depth()));
  return counters.emplace_back(function_.size() - 1);
}

Block Builder::close() {
  for (const Key& key : scopes_.back().keys) known_.erase(key);
  Block block = std::move(scopes_.back().block);
  scopes_.pop_back();
  return block;
}

Block Builder::block(FunctionRef<void()> body) {
  open();
  body();
  return close();
}

Op Builder::retract() {
  Op op = std::exchange(function_.ops[last()], Op{Opcode::constant, Type::boolean});
  scopes_.back().block.ops.pop_back();
  return op;
}

void Builder::move_behind(Value anchor, std::size_t count) {
  std::vector<Value>& from = scopes_.back().block.ops;
  const std::vector<Value> moved(from.end() - static_cast<std::ptrdiff_t>(count), from.end());
  from.resize(from.size() - count);
  std::vector<Value>& to = scopes_[depths_[anchor]].block.ops;
  to.insert(std::find(to.rbegin(), to.rend(), anchor).base(), moved.begin(), moved.end());
  for (const Value value : moved) depths_[value] = depths_[anchor];
}

Value Builder::constant(Type type, std::int64_t bits) {
  return emit({Opcode::constant, type, {}, wrap(type, static_cast<Bits>(bits))});
}

Value Builder::apply(Opcode code, Value a, Value b) {
  return emit({code, is_comparison(code) ? Type::boolean : type(a), {a, b}});
}

Value Builder::trip_count(Value begin, Value end, Value step) {
  if (const auto constant_step = constant_of(step); constant_step < 0 && constant_step) {
    return trip_count(end, begin, constant(type(step), -std::max(*constant_step, -INT64_MAX)));
  }
  const Value zero = constant(type(begin), 0);
  const Value last = div(sub(sub(end, begin), Imm{1}), step);
  if (begin == zero && constant_of(step) == 1) return max(end, zero);
  return select(lt(begin, end), add(last, Imm{1}), zero);
}

Value Builder::any_trip_count(Value begin, Value end, Value step) {
  if (constant_of(begin) == 0 && constant_of(step) == 1) return max(end, begin);
  const Value descends = lt(step, Imm{0});
  const Value low = select(descends, end, begin), high = select(descends, begin, end);
  // No distance between two int64 values overflows uint64.
  const Value distance = convert(Type::u64, sub(sub(high, low), Imm{1}));
  const Value last = min(div(distance, convert(Type::u64, apply(Opcode::abs, step))), Imm{INT64_MAX - 1});
  return select(lt(low, high), add(convert(Type::i64, last), Imm{1}), index(0));
}

Value Builder::load(Type type, Value memory, Value offset, Coherence coherence) {
  const Value at = convert(Type::i64, offset);
  return emit({Opcode::load, type, {memory, at, boolean(true)}, static_cast<Bits>(coherence)});
}

void Builder::store(Value memory, Value offset, Value value) {
  const Value at = convert(Type::i64, offset);
  emit({Opcode::store, Type::none, {memory, at, boolean(true), value}});
}

void Builder::when(Value condition, FunctionRef<void()> then) {
  when(condition, then, [] {});
}

void Builder::when(Value condition, FunctionRef<void()> then, FunctionRef<void()> otherwise) {
  if (const auto known = constant_of(condition)) return *known != 0 ? then() : otherwise();
  Op op{Opcode::branch, Type::none, {condition}};
  op.blocks.push_back(block(then));
  op.blocks.push_back(block(otherwise));
  emit(std::move(op));
}

void Builder::loop(Value begin, Value end, Value step, FunctionRef<void(Value)> body, Rounds rounds) {
  if (begin == end) return;
  Op op{Opcode::loop, Type::none, {begin, end, step}, static_cast<Bits>(rounds)};
  op.blocks.push_back(block([&] { body(counter(type(begin))); }));
  emit(std::move(op));
}

void Builder::loop(Value count, FunctionRef<void(Value)> body, Rounds rounds) {
  const Value zero = constant(type(count), 0);
  loop(zero, count, constant(type(count), 1), body, rounds);
}

}  // namespace sublet::detail::ir
