#include "engine/kernel/launch_fuser.hpp"

#include <algorithm>

#include "engine/kernel/compiled_kernel.hpp"
#include "ir/views.hpp"
#include "jit/lower/bind_constants.hpp"

namespace sublet::detail {
namespace {

/// Each buffer takes registers, and on a CPU a stream of the prefetcher's.
constexpr std::size_t most_launches = 32, most_buffers = 24;
/// For one recording. A trial takes about a millisecond, and a program a tenth of a second.
constexpr std::size_t most_trials = 1024, most_programs = 32;
/// Of a fused kernel's name, which profilers show.
constexpr std::size_t longest_name = 48;

Lattice lattice_of(const Argument& argument) {
  return argument.kind == Argument::Kind::strided ? StridedPart::of(argument).lattice
                                                  : Lattice{argument.part->size};
}

bool is_same_buffer(const Argument& a, const Argument& b) {
  const auto is_dense = [](const Argument& each) { return !layout_for(0, lattice_of(each)); };
  return range_of(*a.part) == range_of(*b.part) && std::ranges::equal(a.extents, b.extents) &&
         ((is_dense(a) && is_dense(b)) || lattice_of(a) == lattice_of(b));
}

bool overlaps(const Argument& a, const Argument& b) {
  if (is_value(a) || a.part->storage != b.part->storage || !overlap(range_of(*a.part), range_of(*b.part)))
    return false;
  if (b.part->offset < a.part->offset) return overlaps(b, a);
  return find_overlap(lattice_of(a), lattice_of(b), b.part->offset - a.part->offset) != Overlap::none;
}

}  // namespace

struct LaunchFuser::Group {
  std::size_t count = 0;
  Digest key{};
  const FusedKernel* kernel = nullptr;
  std::vector<Bits> range{};
  /// If a launch can fault, the kernel and its parameters bear that one's names, which are in the message.
  bool can_fault = false;

  Signature signature{};
  /// One of each for each parameter.
  std::vector<Argument> arguments{};
  std::vector<Stores> stores{};

  std::size_t add(const Parameter& parameter, const Argument& argument) {
    signature.parameters.push_back(parameter);
    arguments.push_back(argument);
    stores.push_back(Stores::needed);
    return arguments.size() - 1;
  }

  /// Equal buffers become one parameter. Any others that overlap must only be read.
  std::optional<std::size_t> place(const Parameter& parameter, const Argument& argument) {
    if (!parameter.is_buffer()) {
      Parameter value = parameter;
      value.kind = ParameterKind::value;
      return add(value, argument);
    }
    const auto is_same = [&](std::size_t k) {
      return overlaps(arguments[k], argument) && is_same_buffer(arguments[k], argument) &&
             signature.parameters[k].holds(argument.element);
    };
    std::size_t found = 0;
    while (found < arguments.size() && !is_same(found)) ++found;
    if (found == arguments.size()) add(parameter, argument);
    if (parameter.kind == ParameterKind::mut) {
      signature.parameters[found].kind = parameter.kind;
      arguments[found] = argument;
    }
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      const bool writes =
          signature.parameters[k].kind == ParameterKind::mut || parameter.kind == ParameterKind::mut;
      if (k != found && writes && overlaps(arguments[k], argument)) return std::nullopt;
    }
    return found;
  }
};

std::optional<Combiner::Combined> LaunchFuser::fuse(Combiner::Launches launches) {
  Group group;
  for (const RecordedLaunch* launch : launches.first(std::min(launches.size(), most_launches))) {
    std::optional<Group> longer = extend(group, *launch);
    if (!longer) break;
    group = std::move(*longer);
  }
  const bool drops_stores = std::ranges::count(group.stores, Stores::dead) != 0 && is_large(group);
  return group.count > 1 || drops_stores ? finish(group) : std::nullopt;
}

const LaunchFuser::Bound* LaunchFuser::bound_for(const RecordedLaunch& recorded) {
  const Launch& launch = recorded.launch();
  const auto* const kernel = dynamic_cast<const CompiledKernel*>(&recorded.kernel().state);
  // A schedule that was chosen for a kernel would be lost.
  if (kernel == nullptr || launch.schedule() != Schedule{}) return nullptr;
  const auto [entry, is_new] = bound_.try_emplace(&launch.deployment());
  if (is_new) {
    ir::Function function =
        bind_constants(kernel->program(), launch.arguments().key().constants, device_.target().kind);
    if (can_fuse_kernel(kernel->program(), function))
      entry->second = {&kernel->program(), std::move(function)};
  }
  return entry->second ? &*entry->second : nullptr;
}

bool LaunchFuser::is_large(const Group& group) const {
  double items = 1;
  for (std::size_t k = 0; k < group.range.size(); k += 3) {
    const auto at = [&](std::size_t offset) {
      return static_cast<double>(static_cast<std::int64_t>(group.range[k + offset]));
    };
    items *= (at(1) - at(0)) / at(2);
  }
  // About what a GPU runs at once.
  constexpr double many_items = 1 << 18;
  return items > many_items;
}

// On a GPU, small launches that share nothing are quicker side by side.
bool LaunchFuser::gains(const Group& group, const RecordedLaunch& launch) const {
  const auto is_shared = [&](const Binding& binding) {
    return std::ranges::any_of(group.arguments, [&](const Argument& argument) {
      return overlaps(argument, launch.arguments()[binding.parameter]);
    });
  };
  return !device_.target().is_gpu() || is_large(group) || std::ranges::any_of(launch.bindings(), is_shared);
}

std::optional<LaunchFuser::Group> LaunchFuser::extend(const Group& group, const RecordedLaunch& launch) {
  const Bound* const bound = bound_for(launch);
  if (bound == nullptr) return std::nullopt;
  const Program& program = *bound->program;
  const auto range = range_of_loop(bound->function, [&](const ir::Op& leaf) -> Bits {
    const auto inputs = launch.launch().arguments().inputs();
    const std::size_t high = ir::high_half(leaf.immediate), low = ir::low_half(leaf.immediate);
    if (leaf.code == Opcode::extent) return inputs[high].extents[low];
    return inputs[low].extents.empty() ? inputs[low].scalar : inputs[low].extents[high];
  });
  // The faults of two launches in one loop would come in the order of the items.
  const bool can_fault = launch.can_fault();
  if (!range || (group.count != 0 && (*range != group.range || program.math != group.kernel->math ||
                                      (can_fault && group.can_fault) || !gains(group, launch))))
    return std::nullopt;

  Group next = group;
  ++next.count;
  next.range = *range;
  next.can_fault |= can_fault;
  if (can_fault || group.count == 0) {
    next.signature.name = program.name;
  } else if (!next.can_fault && next.signature.name.size() < longest_name) {
    next.signature.name += "+" + program.name;
  }

  Hasher key;
  key.add(group.key).add(reinterpret_cast<std::uintptr_t>(bound)).add(can_fault);
  std::vector<std::size_t> places;
  for (std::size_t k = 0; k < program.parameters.size(); ++k) {
    const Parameter& parameter = program.parameters[k];
    const std::optional<std::size_t> place = next.place(parameter, launch.arguments()[k]);
    if (!place || (can_fault && std::ranges::count(places, *place) != 0)) return std::nullopt;
    key.add(places.emplace_back(*place));
    if (can_fault) next.signature.parameters[*place].name = parameter.name;
    Stores& stores = next.stores[*place];
    if (can_fault && parameter.kind == ParameterKind::mut) stores = Stores::fallible;
    if (stores == Stores::fallible || next.signature.parameters[*place].kind != ParameterKind::mut) continue;
    stores = launch.is_overwritten[k] ? Stores::dead : Stores::needed;
  }
  if (std::cmp_greater(std::ranges::count_if(next.signature.parameters, &Parameter::is_buffer), most_buffers))
    return std::nullopt;
  constexpr ElementType word{Type::u32, sizeof(std::uint32_t)};
  const std::size_t zero = next.add({"zero", ParameterKind::value, word}, {.element = word});

  next.key = key.finish();
  if (!trials_.contains(next.key)) {
    if (trials_.size() == most_trials) return std::nullopt;
    trials_[next.key] = fuse_kernels(group.count != 0 ? *group.kernel : FusedKernel{},
                                     {program, bound->function, places, zero}, next.signature);
  }
  const std::optional<FusedKernel>& fused = trials_[next.key];
  if (!fused) return std::nullopt;
  next.kernel = &*fused;
  return next;
}

std::optional<Combiner::Combined> LaunchFuser::finish(const Group& group) {
  Hasher hasher;
  hasher.add(group.key);
  for (const Stores stores : group.stores) hasher.add(stores);
  const Digest key = hasher.finish();
  if (!programs_.contains(key)) {
    if (programs_.size() == most_programs) return std::nullopt;
    programs_[key] = finish_fusion(*group.kernel, group.stores);
  }
  return Combiner::Combined{group.count, CompiledKernel::of(programs_[key]).share(), group.arguments};
}

}  // namespace sublet::detail
