#include "jit/lower/fuse_kernels.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <sublet/error.hpp>

#include "analysis/validate.hpp"
#include "ir/append.hpp"
#include "ir/canonicalize.hpp"
#include "ir/foreign.hpp"
#include "ir/hash.hpp"
#include "ir/rewriter.hpp"
#include "ir/verifier.hpp"
#include "ir/views.hpp"
#include "jit/lower/fuse.hpp"

namespace sublet::detail {
namespace {

using ir::Value;
using Ops = std::span<const Value>;

bool is_parallel(const ir::Op& op) { return op.code == Opcode::parallel; }
bool is_write(const ir::Op& op) { return op.code == Opcode::write || op.code == Opcode::update; }
bool is_read(const ir::Op& op) {
  return op.code == Opcode::read || op.code == Opcode::read_or || op.code == Opcode::update;
}

/// A kernel's body, around its one parallel loop.
struct Parts {
  Parts(const ir::Function& function, const ir::Block& body) {
    const auto found =
        std::ranges::find_if(body.ops, [&](Value each) { return is_parallel(function[each]); });
    before = {body.ops.begin(), found};
    if (found == body.ops.end()) return;
    loop = *found;
    after = {found + 1, body.ops.end()};
  }

  Ops before, after;
  Value loop = ir::no_value;
};

std::shared_ptr<Program> program_for(const FusedKernel& fused) {
  auto program = std::make_shared<Program>();
  static_cast<Signature&>(*program) = fused;
  program->math = fused.math;
  program->sites = fused.sites;
  program->foreign = fused.foreign;
  return program;
}

/// Puts the second kernel's loop straight after the first's, and over the same bounds.
class Concatenator : public ir::Rewriter {
 public:
  Concatenator(const ir::Function& both, Value first_of_next, const NextKernel& next)
      : Rewriter(both), first_of_next_(first_of_next), next_(next) {}

  ir::Function concatenate(const Parts& first, const Parts& second) {
    // The first kernel's values need no hiding, if all later ones hide theirs.
    hides_ = first.loop != ir::no_value && next_.program.math != Math::fast;
    emit(first.before);
    emit(second.before);
    ir::Op loop = source[second.loop];
    if (first.loop != ir::no_value) {
      copy(source[first.loop]);
      loop.operands = source[first.loop].operands;
    }
    copy(loop);
    emit(second.after);
    return canonicalize(b.finish());
  }

 private:
  void emit(Ops ops) { rewrite_block({.ops = {ops.begin(), ops.end()}}); }

  Value rewrite(Value value, const ir::Op& op) override {
    if (value < first_of_next_) return copy(op);
    const auto is_known = [&](Value operand) { return known_.contains(operand); };
    if (op.code == Opcode::extent || op.code == Opcode::constant ||
        (ir::is_pure(op.code) && std::ranges::all_of(op.operands, is_known)))
      known_.insert(value);
    ir::Op moved = mapped(op);
    if (op.code == Opcode::extent) {
      moved.immediate = ir::pack(next_.places[ir::high_half(op.immediate)], ir::low_half(op.immediate));
    } else if (op.code == Opcode::parameter || op.code == Opcode::buffer) {
      moved.immediate = ir::pack(ir::high_half(op.immediate), next_.places[ir::low_half(op.immediate)]);
    } else {
      const bool converts = op.code == Opcode::convert || op.code == Opcode::bitcast;
      const bool enters =
          is_read(op) || (converts && is_floating(op.type) && !is_floating(source.input_type(op)));
      return hides_ && enters && !is_known(value) ? hidden(copy(op)) : copy(op);
    }
    return b.emit(std::move(moved));
  }

  /// The same value, of which no compiler knows where it comes from. So a product that one launch rounded
  /// and stored does not become part of a multiply-add in the next, and no function of a stored constant
  /// is worked out by the compiler, which might round it otherwise.
  Value hidden(Value value) {
    constexpr Type by_size[] = {Type::u16, Type::u32, Type::u64};
    const Type type = b.type(value), bits = is_floating(type) ? by_size[size_of(type) / 4] : type;
    const Value zero = b.convert(bits, b.emit({Opcode::parameter, Type::u32, {}, next_.zero}));
    if (type == bits) return b.apply(Opcode::bit_xor, value, zero);
    return b.bitcast(type, b.apply(Opcode::bit_xor, b.bitcast(bits, value), zero));
  }

  Value first_of_next_;
  const NextKernel& next_;
  bool hides_ = false;
  /// What follows from extents alone. A variant of the launch itself may have worked it out, and so must
  /// ours.
  std::set<Value> known_;
};

std::optional<std::size_t> parameter_under(const ir::Function& function, Value view) {
  const ir::Op& root = function[ir::root_of(function, view)];
  return root.code == Opcode::buffer ? std::optional<std::size_t>(root.immediate) : std::nullopt;
}

/// The borrow check compares the accesses in a loop. It takes index lists, and what is read ahead of the
/// loop, to be beyond the loop's reach.
bool reads_unseen_what_is_written(const FusedKernel& fused, const NextKernel& next,
                                  const Signature& signature) {
  std::set<std::size_t> written;
  for (const ir::Op& op : fused.function.ops) {
    if (const auto parameter = is_write(op) ? parameter_under(fused.function, op.view()) : std::nullopt)
      written.insert(*parameter);
  }
  const auto is_list = [](const ir::Op& op) {
    return op.code == Opcode::through || op.code == Opcode::segments;
  };
  const auto is_changing = [&](std::size_t place) {
    return signature.parameters[place].kind == ParameterKind::mut;
  };
  for (const ir::Op& op : fused.function.ops) {
    const auto list = is_list(op) ? parameter_under(fused.function, op.list()) : std::nullopt;
    if (list && is_changing(*list)) return true;
  }
  for (const ir::Op& op : next.function.ops) {
    const auto list = is_list(op) ? parameter_under(next.function, op.list()) : std::nullopt;
    if (list && is_changing(next.places[*list])) return true;
  }
  return std::ranges::any_of(Parts(next.function, next.function.body).before, [&](Value value) {
    const ir::Op& op = next.function[value];
    return is_read(op) && written.contains(next.places[parameter_under(next.function, op.view()).value()]);
  });
}

/// Follows the statements of the loop's own body, which every item runs.
class Forwarder : public ir::Rewriter {
 public:
  Forwarder(const Symbols& symbols, std::span<const Stores> stores) : Rewriter(symbols.function()) {
    const Value loop = Parts(source, source.body).loop;
    const auto element_of = [&](const ir::Op& access) {
      std::vector<Value> element{symbols.number(access.view())};
      for (const Value subscript : access.repeated()) element.push_back(symbols.number(subscript));
      return element;
    };
    struct Latest {
      Value write;
      bool is_read = false;
    };
    std::map<std::size_t, Latest> latest;
    std::set<std::size_t> read;
    ir::walk(source, source.body, [&](Value value, const ir::Op& op) {
      const auto parameter = is_read(op) || is_write(op) ? parameter_under(source, op.view()) : std::nullopt;
      if (!parameter || stores[*parameter] == Stores::fallible) return;
      const auto found = latest.find(*parameter);
      const bool same = found != latest.end() && symbols.parallel_around(value) == loop &&
                        element_of(source[found->second.write]) == element_of(op);
      // What follows from the arguments alone may be left to the host, which rounds in its own way.
      if (same && op.code == Opcode::read &&
          symbols.origin(source[found->second.write].value()) > Origin::arguments) {
        forwarded_[value] = source[found->second.write].value();
      } else if (op.code == Opcode::write && symbols.place(value).owner == loop) {
        if (same && !found->second.is_read) dropped_.insert(found->second.write);
        latest[*parameter] = {value};
      } else if (found != latest.end() && is_write(op)) {
        latest.erase(found);
      } else if (found != latest.end()) {
        found->second.is_read = true;
      }
      if (is_read(op) && !forwarded_.contains(value)) read.insert(*parameter);
    });
    ir::walk(source, source.body, [&](Value value, const ir::Op& op) {
      const auto parameter = op.code == Opcode::write ? parameter_under(source, op.view()) : std::nullopt;
      if (parameter && stores[*parameter] == Stores::dead && !read.contains(*parameter))
        dropped_.insert(value);
    });
  }

 private:
  Value rewrite(Value value, const ir::Op& op) override {
    if (const auto found = forwarded_.find(value); found != forwarded_.end()) return map[found->second];
    return dropped_.contains(value) ? ir::no_value : copy(op);
  }

  std::map<Value, Value> forwarded_;
  std::set<Value> dropped_;
};

}  // namespace

bool can_fuse_kernel(const Program& program, const ir::Function& function) {
  const Parts parts(function, function.body);
  if (parts.loop == ir::no_value || function[parts.loop].as<LoopKind>() != LoopKind::items) return false;
  const auto is_inert = [&](Value value) {
    return !ir::is_statement(function[value].code) && function[value].code != Opcode::array;
  };
  return std::ranges::count_if(function.ops, is_parallel) == 1 &&
         std::ranges::all_of(parts.before, is_inert) &&
         std::ranges::none_of(function.ops, [&](const ir::Op& op) {
           const bool rounds_by_schedule = op.code == Opcode::accumulator && is_floating(op.type) &&
                                           op.as<Reduction>() == Reduction::sum && program.math != Math::fast;
           return ir::is_loop(op.code) || rounds_by_schedule;
         });
}

std::optional<std::vector<Bits>> range_of_loop(const ir::Function& function,
                                               FunctionRef<Bits(const ir::Op&)> input) {
  const Parts parts(function, function.body);
  std::map<Value, Bits> known;
  for (const Value value : parts.before) {
    const ir::Op& op = function[value];
    if (op.code == Opcode::constant) known[value] = op.immediate;
    if (op.code == Opcode::parameter || op.code == Opcode::extent) known[value] = input(op);
    if (op.code == Opcode::expect && known.contains(op.value())) known[value] = known[op.value()];
    if (!ir::is_arithmetic(op.code) || is_floating(op.type)) continue;
    if (!std::ranges::all_of(op.operands, [&](Value operand) { return known.contains(operand); })) continue;
    std::array<Bits, 3> x{};
    std::ranges::transform(op.operands, x.begin(), [&](Value operand) { return known[operand]; });
    known[value] = evaluate(ir::arithmetic_of(function, op), x[0], x[1], x[2]);
  }
  std::vector<Bits> bounds;
  for (const Value bound : function[parts.loop].operands) {
    if (!known.contains(bound)) return std::nullopt;
    bounds.push_back(known[bound]);
  }
  return bounds;
}

std::optional<FusedKernel> fuse_kernels(const FusedKernel& fused, const NextKernel& next,
                                        Signature signature) {
  if (!Parts(fused.function, fused.function.body).after.empty() ||
      reads_unseen_what_is_written(fused, next, signature))
    return std::nullopt;

  FusedKernel result{std::move(signature), next.program.math, fused.sites, {}, fused.foreign};
  ir::Function both = fused.function;
  const ir::Block second = ir::append(both, next.function);
  for (ir::Op& op : std::span(both.ops).subspan(fused.function.size())) {
    if (op.site != 0) op.site += static_cast<ir::SiteId>(fused.sites.size());
  }
  ir::move_calls(std::span(both.ops).subspan(fused.function.size()), next.program.foreign, result.foreign);
  result.sites.insert(result.sites.end(), next.program.sites.begin(), next.program.sites.end());
  result.function =
      Concatenator(both, fused.function.size(), next).concatenate({both, both.body}, {both, second});
  if (fused.function.size() == 0) return result;

  const std::shared_ptr<const Program> program = program_for(result);
  try {
    const auto joined = fuse_loops(*program, result.function, validate(*program, result.function));
    if (!joined) return std::nullopt;
    result.function = *joined;
  } catch (const Error&) {
    // A proof that rested on an `In` staying as it is, or on the loop's own bounds, no longer holds.
    return std::nullopt;
  }
  return result;
}

std::shared_ptr<const Program> finish_fusion(const FusedKernel& fused, std::span<const Stores> stores) {
  const std::shared_ptr<Program> program = program_for(fused);
  program->function = canonicalize(Forwarder(Symbols(*program, fused.function), stores).run());
  ir::verify(program->function, ir::Level::traced);

  Hasher hasher;
  hasher.add(program->name).add(program->math);
  for (const Parameter& parameter : program->parameters)
    hasher.add(parameter.kind).add(parameter.element.type).add(parameter.element.size).add(parameter.rank);
  ir::add_to(hasher, program->function);
  add_to(hasher, program->foreign);
  program->digest = hasher.finish();
  return program;
}

}  // namespace sublet::detail
