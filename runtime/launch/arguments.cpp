#include "runtime/launch/arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <sublet/error.hpp>

#include "runtime/data/parts.hpp"

namespace sublet::detail {
namespace {

Bits bits_of(const Argument& number) {
  if (number.kind == Argument::Kind::scalar) return number.bits;
  static_assert(std::endian::native == std::endian::little);
  Bits bits = 0;
  std::memcpy(&bits, number.host.data(), number.host.size());
  return wrap(number.element.type, bits);
}

std::string describe(const Argument& argument) {
  const std::string element = type_name(argument.element);
  switch (argument.kind) {
    case Argument::Kind::scalar:
    case Argument::Kind::reference:
      return fmt::format("a {} of type {}", argument.element.type == Type::none ? "struct" : "number",
                         element);
    case Argument::Kind::host_memory: return fmt::format("a vector or span of {}", element);
    case Argument::Kind::strided:
      return fmt::format("a strided array of {} with rank {}", element, argument.extents.size());
    case Argument::Kind::buffer: break;
  }
  return fmt::format("a buffer of {} with rank {}", element, argument.extents.size());
}

[[noreturn]] void refuse(const Signature& kernel, std::size_t index, std::string_view problem) {
  const Parameter& parameter = kernel.parameters[index];
  throw ArgumentError(fmt::format("{}parameter \"{}\" is {}, but {}", heading("ArgumentError", kernel),
                                  parameter.name, type_name(parameter), problem));
}

[[noreturn]] void refuse_type(const Signature& kernel, std::size_t index, const Argument& argument) {
  refuse(kernel, index, "it was given " + describe(argument));
}

[[noreturn]] void refuse_count(const Signature& kernel, std::size_t given) {
  constexpr std::size_t most_listed = 32;
  const std::size_t count = kernel.parameters.size();
  std::vector<std::string> parameters;
  for (const Parameter& parameter : std::span(kernel.parameters).first(std::min(count, most_listed))) {
    parameters.push_back(fmt::format("{} {}", type_name(parameter), parameter.name));
  }
  if (count > most_listed) parameters.emplace_back("...");
  throw ArgumentError(fmt::format("{}it takes {} argument{} ({}), but was given {}",
                                  heading("ArgumentError", kernel), count, count == 1 ? "" : "s",
                                  fmt::join(parameters, ", "), given));
}

[[noreturn]] void refuse_overlap(const Signature& kernel, const Binding& writer, const Binding& other,
                                 Overlap found = Overlap::certain) {
  throw BorrowError(fmt::format(
      "{}the argument for Mut parameter \"{}\" {} the one for parameter \"{}\"\n"
      "A Mut borrows its memory exclusively. Pass a clone(), or slices that do not overlap.",
      heading("BorrowError", kernel), kernel.parameters[writer.parameter].name,
      found == Overlap::certain ? "overlaps" : "may overlap", kernel.parameters[other.parameter].name));
}

void check_own_elements(const Signature& kernel, std::size_t index, const Lattice& lattice) {
  const Overlap found = find_overlap(lattice);
  if (found == Overlap::none) return;
  throw BorrowError(fmt::format(
      "{}the argument for Mut parameter \"{}\" {} itself: its extents are {}, and its strides {} bytes\n"
      "No two elements of a Mut may share memory. Pass it as an In, or write to an array that has a "
      "place for each.",
      heading("BorrowError", kernel), kernel.parameters[index].name,
      found == Overlap::certain ? "overlaps" : "may overlap",
      fmt::join(std::span(lattice.extents).first(lattice.rank), " x "),
      fmt::join(std::span(lattice.strides).first(lattice.rank), ", ")));
}

/// Orders all bytes. Storages of the application's memory may share them, so those go by their addresses.
using Position = std::pair<const Storage*, std::uintptr_t>;

Position position_of(const Binding& binding, std::size_t offset) {
  const std::uintptr_t origin = binding.storage->origin();
  return {origin == 0 ? binding.storage : nullptr, origin + offset};
}
Position start_of(const Binding* binding) { return position_of(*binding, binding->range.begin); }
Position end_of(const Binding* binding) { return position_of(*binding, binding->range.end); }

}  // namespace

std::uint64_t size_class(Arguments arguments) noexcept {
  std::uint64_t key = 0xcbf29ce484222325;  // FNV-1a
  const auto mix = [&](std::size_t byte) { key = (key ^ byte) * 0x100000001b3; };
  const auto add = [&](std::size_t extent) { mix(std::bit_width(extent)); };
  for (const Argument& argument : arguments) {
    if (argument.kind == Argument::Kind::host_memory) add(argument.host.size() / argument.element.size);
    for (const std::size_t extent : argument.extents) add(extent);
    if (argument.kind != Argument::Kind::strided) continue;
    if (const auto layout = layout_for(0, StridedPart::of(argument).lattice)) {
      for (const auto [axis, step] : layout->axes())
        mix(128 + 4 * std::size_t{axis} + static_cast<std::size_t>(step));
    }
  }
  return key;
}

void BoundArguments::bind(const Signature& kernel, Arguments arguments) {
  if (arguments.size() != kernel.parameters.size()) refuse_count(kernel, arguments.size());
  inputs_.resize(arguments.size());
  numbers_.resize(std::max(numbers_.size(), arguments.size()));
  key_.constants.clear();
  key_.layouts.clear();
  bindings_.clear();
  storages_.clear();
  passing_.clear();
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (kernel.parameters[index].is_buffer()) {
      bind_buffer(kernel, index, arguments[index]);
    } else if (kernel.parameters[index].element.type == Type::none) {
      bind_struct(kernel, index, arguments[index]);
    } else {
      bind_scalar(kernel, index, arguments[index]);
    }
  }
  std::ranges::sort(storages_);
  storages_.erase(std::ranges::unique(storages_).begin(), storages_.end());
  check_overlaps(kernel);
}

void BoundArguments::bind_scalar(const Signature& kernel, std::size_t index, const Argument& argument) {
  const Parameter& parameter = kernel.parameters[index];
  if (!is_value(argument) || argument.element.type == Type::none) refuse_type(kernel, index, argument);
  Bits bits = bits_of(argument);
  if (argument.element.type != parameter.element.type) {
    const auto converted = convert_number({argument.element.type, bits}, parameter.element.type);
    if (!converted) {
      refuse(kernel, index,
             fmt::format("it cannot hold the {} {} that it was given", name_of(argument.element.type),
                         to_text(argument.element.type, bits)));
    }
    bits = *converted;
  }
  inputs_[index] = {.scalar = bits};
  if (parameter.kind == ParameterKind::constant) key_.constants.push_back(bits);
}

void BoundArguments::bind_struct(const Signature& kernel, std::size_t index, const Argument& argument) {
  if (!is_value(argument) || !kernel.parameters[index].holds(argument.element))
    refuse_type(kernel, index, argument);
  std::vector<std::size_t>& words = numbers_[index];
  words.clear();
  for (std::size_t at = 0; at < argument.host.size(); at += Parameter::word_size) {
    std::int32_t word = 0;
    std::memcpy(&word, &argument.host[at], std::min(Parameter::word_size, argument.host.size() - at));
    words.push_back(static_cast<std::size_t>(word));
  }
  inputs_[index] = {.extents = words};
}

void BoundArguments::bind_buffer(const Signature& kernel, std::size_t index, const Argument& argument) {
  const Parameter& parameter = kernel.parameters[index];
  const bool is_span = argument.kind == Argument::Kind::host_memory;
  if (is_value(argument) || !parameter.holds(argument.element) ||
      parameter.rank != (is_span ? 1 : argument.extents.size())) {
    refuse_type(kernel, index, argument);
  }
  const Access access = parameter.kind == ParameterKind::mut ? Access::write : Access::read;
  if (access == Access::write && !argument.writable) refuse(kernel, index, "its argument is const");

  const Part& part =
      is_passing(argument) ? passing_.emplace_back(pass_through(argument.host)) : *argument.part;
  Storage* const storage = part.storage.get();
  if (storage == nullptr) refuse(kernel, index, "its buffer has been moved from");
  if (is_span) numbers_[index] = {argument.host.size() / argument.element.size};
  inputs_[index] = {.extents = is_span ? std::span(numbers_[index]) : argument.extents};
  bindings_.push_back({index, storage, range_of(part), access});
  storages_.push_back(storage);
  if (argument.kind != Argument::Kind::strided) return;

  const Lattice& lattice = StridedPart::of(argument).lattice;
  const std::optional<ArgumentLayout> layout = layout_for(index, lattice);
  if (!layout) return;
  if (access != Access::read) check_own_elements(kernel, index, lattice);
  key_.layouts.push_back(*layout);
  inputs_[index].lattice = bindings_.back().lattice = &lattice;
}

void BoundArguments::check_overlaps(const Signature& kernel) {
  const auto is_foreign = [](const Storage* storage) { return storage->origin() != 0; };
  if (storages_.size() == bindings_.size() && std::ranges::none_of(storages_, is_foreign)) return;

  by_position_.clear();
  for (const Binding& binding : bindings_) {
    if (!binding.range.empty()) by_position_.push_back(&binding);
  }
  std::ranges::sort(by_position_, {}, [](const Binding* each) { return std::pair(start_of(each), each); });
  if (!key_.layouts.empty()) return check_lattices(kernel);
  // Until a conflict is met, only readers overlap. So whatever overlaps an earlier argument conflicts with it
  // just if it conflicts with the one that reaches furthest.
  const Binding* furthest = nullptr;
  for (const Binding* binding : by_position_) {
    if (furthest != nullptr && start_of(binding) < end_of(furthest)) {
      if (furthest->access != Access::read) refuse_overlap(kernel, *furthest, *binding);
      if (binding->access != Access::read) refuse_overlap(kernel, *binding, *furthest);
    }
    if (furthest == nullptr || end_of(furthest) < end_of(binding)) furthest = binding;
  }
}

void BoundArguments::check_lattices(const Signature& kernel) const {
  const auto lattice_of = [](const Binding* binding) {
    return binding->lattice != nullptr ? *binding->lattice : Lattice{size_of(binding->range)};
  };
  for (auto low = by_position_.begin(); low != by_position_.end(); ++low) {
    for (auto high = low + 1; high != by_position_.end() && start_of(*high) < end_of(*low); ++high) {
      const bool low_writes = (*low)->access != Access::read;
      if (!low_writes && (*high)->access == Access::read) continue;
      const Overlap found =
          find_overlap(lattice_of(*low), lattice_of(*high), start_of(*high).second - start_of(*low).second);
      if (found != Overlap::none)
        refuse_overlap(kernel, low_writes ? **low : **high, low_writes ? **high : **low, found);
    }
  }
}

void BoundArguments::check_loans(const Signature& kernel) const {
  for (const Binding& binding : bindings_) {
    const std::string& name = kernel.parameters[binding.parameter].name;
    if (binding.storage->handed_back()) {
      throw BorrowError(fmt::format("{}the resident memory for parameter \"{}\" has been handed back",
                                    heading("BorrowError", kernel), name));
    }
    if (const LoanRecord* loan = binding.storage->loans().conflict(binding.range, binding.access)) {
      throw BorrowError(
          fmt::format("{}the buffer for parameter \"{}\" is still borrowed: {}\n"
                      "End that borrow before the launch.",
                      heading("BorrowError", kernel), name, describe(*loan)));
    }
  }
}

const Binding& BoundArguments::binding_of(std::size_t parameter) const {
  return *std::ranges::lower_bound(bindings_, parameter, {}, &Binding::parameter);
}

void BoundArguments::return_host_memory() {
  for (const Part& part : passing_) {
    const std::scoped_lock lock(part.storage->mutex());
    part.storage->hand_back();
  }
  passing_.clear();
}

}  // namespace sublet::detail
