#include "jit/model/summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/addresses.hpp"

#include "ir/foreign.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// Accesses this many items apart, and then this many elements, still count as one stencil.
constexpr double widest_halo = 8, widest_struct = 32;

/// Counted in the code that ptxas makes for sm_90, where `double` issues at half the rate.
double instructions_for(const Nest& nest, Value value, const ir::Op& op) {
  const double rate = op.type == Type::f64 ? 2 : 1;
  switch (op.code) {
    using enum Opcode;
    case div:
    case rem: return is_floating(op.type) ? 10 * rate * rate : size_of(op.type) == 8 ? 10 : 4;
    case math: return op.as<MathFunction>() == MathFunction::fma ? rate : 12 * rate * rate;
    case rsqrt: return 4 * rate * rate;
    // Its code is unknown here, so it counts as two functions of <cmath>, once for each call.
    case foreign: return ir::ForeignCall::of(op).word == 0 ? 24 * rate * rate : 0;
    case report: return 3;
    case branch:
    case feed: return 2;
    case load:
    case store:
    case atomic: return 2;
    // It becomes part of a multiply-add.
    case mul:
      if (is_floating(op.type) && nest.uses(value) == 1) return rate / 8;
      break;
    default: break;
  }
  if (!ir::is_arithmetic(op.code)) return 0;
  // Sums of indices end up in the constant parts of addresses.
  const bool in_address = op.type == Type::i64 && nest.form(value) != Affine::of(value);
  return in_address || (op.code == Opcode::convert && is_integer(op.type)) ? 0 : rate;
}

class Summarizer {
 public:
  explicit Summarizer(Summary& summary) : nest(summary.nest), s(summary), chains_(nest.function.size()) {}

  void visit(const ir::Block& block, std::size_t level, Dims diverges) {
    for (const Value value : block.ops) {
      const ir::Op& op = nest[value];
      note(value, op, level);
      if (ir::is_memory_access(op.code) && nest[op.memory()].code == Opcode::buffer) {
        add_access(op, level, diverges);
      } else {
        add_work(value, op, level, diverges);
      }

      const Dims inside = diverges | (nest.inputs_of(op) & nest.axes());
      if (ir::is_loop(op.code)) {
        visit_loop(value, op, level, inside);
      } else if (op.code == Opcode::branch) {
        s.skips_work |= inside != 0 && ir::any_of(nest.function, op.blocks[0], ir::is_costly) &&
                        ir::any_of(nest.function, op.blocks[0],
                                   [](const ir::Op& each) { return each.code == Opcode::load; });
        for (const ir::Block& side : op.blocks) visit(side, level, inside);
      }
    }
  }

  void find_halos() {
    std::vector<std::size_t> by_slope(s.axes.size());
    std::iota(by_slope.begin(), by_slope.end(), 0);
    for (auto first = s.streams.begin(); first != s.streams.end(); ++first) {
      if (first->follows) continue;
      const Motion& motion = first->motion;
      std::ranges::sort(by_slope, std::greater(),
                        [&](std::size_t axis) { return std::abs(motion.slope(axis)); });
      std::vector<double> lowest(s.axes.size() + 1), highest = lowest;
      for (auto other = first; other != s.streams.end(); ++other) {
        if (other->follows || other->memory != first->memory || other->code != first->code ||
            other->level != first->level || other->motion.slopes != motion.slopes)
          continue;
        for (const std::int64_t offset : other->offsets) {
          const auto distance = static_cast<std::int64_t>(other->motion.sample - motion.sample) + offset;
          const auto steps = in_steps(static_cast<double>(distance), motion, by_slope);
          if (!steps) continue;
          other->follows = other != first;
          for (std::size_t k = 0; k < steps->size(); ++k) {
            lowest[k] = std::min(lowest[k], (*steps)[k]);
            highest[k] = std::max(highest[k], (*steps)[k]);
          }
        }
      }
      for (std::size_t axis = 0; axis < s.axes.size(); ++axis)
        first->halo.push_back(highest[axis] - lowest[axis]);
      first->width = highest.back() - lowest.back() + 1;
    }
  }

 private:
  /// A distance as a few items along each axis, and then some elements; if it is that small.
  static std::optional<std::vector<double>> in_steps(double distance, const Motion& motion,
                                                     const std::vector<std::size_t>& by_slope) {
    std::vector<double> steps(by_slope.size() + 1);
    for (const std::size_t axis : by_slope) {
      const double slope = motion.slope(axis);
      const double items = slope == 0                        ? 0
                           : std::abs(slope) > widest_struct ? std::round(distance / slope)
                                                             : 0;
      if (std::abs(items) > widest_halo) return std::nullopt;
      steps[axis] = items;
      distance -= items * slope;
    }
    steps.back() = distance;
    return std::abs(distance) <= 2 * widest_struct ? std::optional(steps) : std::nullopt;
  }

  void note(Value value, const ir::Op& op, std::size_t level) {
    Summary::Level& here = s.levels[level];
    ++s.operations;
    s.feeds |= op.code == Opcode::feed;
    s.has_atomics |= op.code == Opcode::atomic && !s.has_table_for(op.memory());
    s.has_reports |= op.code == Opcode::report;
    if (is_floating(op.type)) s.widest = std::max(s.widest, size_of(op.type));
    if (op.code == Opcode::variable) here.words += size_of(op.type) == 8 ? 2 : 1;
    here.accumulates |= op.code == Opcode::set && is_floating(nest[op.variable()].type);

    for (const Value operand : op.operands) {
      if (level == 0 || nest.is_inside(operand, here.loop))
        chains_[value] = std::max(chains_[value], chains_[operand]);
    }
    if (op.code == Opcode::load && nest[op.memory()].code == Opcode::buffer) ++chains_[value];
    here.chain = std::max(here.chain, chains_[value]);
  }

  void add_work(Value value, const ir::Op& op, std::size_t level, Dims diverges) {
    const double instructions = instructions_for(nest, value, op);
    if (instructions == 0) return;
    const Dims depends = op.type == Type::none ? ~Dims{0} : nest.motion(value).depends;
    std::vector<Summary::Work>& work = s.levels[level].work;
    auto same = std::ranges::find_if(
        work, [&](const auto& each) { return each.depends == depends && each.diverges == diverges; });
    if (same == work.end()) same = work.insert(same, {depends, diverges});
    same->instructions += instructions;
  }

  void add_access(const ir::Op& op, std::size_t level, Dims diverges) {
    const unsigned size = size_of(ir::accessed_type(nest.function, op));
    s.widest = std::max(s.widest, size);
    std::vector<std::vector<Affine::Term>> subscripts;
    for (const ir::Axis& axis : ir::axes_of(nest.function, op))
      subscripts.push_back(nest.form(axis.subscript).terms);
    const auto [place, added] = numbers_.try_emplace(
        {op.memory(), op.code, size, level, diverges, std::move(subscripts)}, s.streams.size());
    const Motion& motion = nest.motion(op.offset());
    if (added) {
      s.streams.push_back({.memory = op.memory(),
                           .code = op.code,
                           .size = size,
                           .level = level,
                           .diverges = diverges,
                           .motion = motion,
                           .buffer_bytes = nest.setting.typical_bytes(nest[op.memory()].immediate)});
    }
    Summary::Stream& stream = s.streams[place->second];
    const auto offset = static_cast<std::int32_t>(motion.sample - stream.motion.sample);
    if (std::ranges::count(stream.offsets, offset) == 0) stream.offsets.push_back(offset);
  }

  void visit_loop(Value value, const ir::Op& op, std::size_t parent, Dims diverges) {
    const bool counted = op.code == Opcode::loop, jumps = !counted || ir::jumps_out(nest.function, op.body());
    const auto is_constant = [&](Value bound) { return nest[bound].code == Opcode::constant; };
    const double rounds =
        op.body().ops.empty() ? 1 : nest.typical_runs(op.body().ops.front()) / nest.typical_runs(value);
    s.levels.push_back({.loop = value,
                        .parent = parent,
                        .dim = nest.dim_of(value),
                        .count = counted ? nest.count(value) : Count{.range = {}, .typical = rounds},
                        .diverges = jumps ? nest.axes() : diverges,
                        .is_fixed = counted && std::ranges::all_of(op.operands, is_constant),
                        .jumps = jumps,
                        .is_independent = independent_rounds(nest, value).has_value()});
    visit(op.body(), s.levels.size() - 1, s.levels.back().diverges);
  }

  const Nest& nest;
  Summary& s;
  std::vector<double> chains_;
  std::map<std::tuple<Value, Opcode, unsigned, std::size_t, Dims, std::vector<std::vector<Affine::Term>>>,
           std::size_t>
      numbers_;
};

}  // namespace

Summary::Summary(const Nest& described)
    : nest(described), levels(1), tables(find_tables(described)), exchanges(find_exchanges(described)) {
  for (std::size_t axis = 0; axis < nest.loop().rank(); ++axis) axes.push_back(nest.count(nest.root, axis));
  if (nest.setting.target.is_gpu() && nest.function.has(Opcode::loop)) team = find_team_shape(nest);
  Summarizer summarizer(*this);
  summarizer.visit(nest.loop().body(), 0, 0);
  summarizer.find_halos();
}

}  // namespace sublet::detail
