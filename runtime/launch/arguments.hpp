// Matching a call's arguments to a kernel's parameters, and the borrows that they take.
#pragma once

#include <vector>

#include "executable/lattice.hpp"
#include "executable/launch_plan.hpp"
#include "runtime/data/storage.hpp"

namespace sublet::detail {

/// A buffer argument.
struct Binding {
  std::size_t parameter = 0;
  Storage* storage = nullptr;
  ByteRange range;
  Access access = Access::read;
  /// Null if the argument is dense and row-major. Else the range may hold bytes that are not its own.
  const Lattice* lattice = nullptr;

  /// Whether a launch on that device writes a copy, of which the gaps must not go back with the elements.
  bool must_spare_gaps(const DeviceState& device) const {
    return lattice != nullptr && access != Access::read && storage->is_copied_back_from(device) &&
           has_gaps(*lattice);
  }
  /// Where bytes of the argument lie in the storage.
  ByteRange locate(ByteRange bytes) const {
    return intersection({range.begin + bytes.begin, range.begin + std::min(bytes.end, size_of(range))},
                        range);
  }
};

/// Covers the bit widths of the arguments' extents, and their layouts. It is the same in every process, and
/// allocates nothing.
std::uint64_t size_class(Arguments arguments) noexcept;

/// Whether it is a number or a struct, by value or by reference.
inline bool is_value(const Argument& argument) {
  return argument.kind == Argument::Kind::scalar || argument.kind == Argument::Kind::reference;
}

/// Whether it is the host's memory for one launch: a vector, a span, or such memory with strides.
inline bool is_passing(const Argument& argument) { return !is_value(argument) && argument.part == nullptr; }

/// Checked arguments. It borrows from them, and allocates nothing when it is bound again.
class BoundArguments {
 public:
  /// Throws an `ArgumentError` if they do not fit, and a `BorrowError` if a `Mut` overlaps another, or
  /// itself.
  void bind(const Signature& kernel, Arguments arguments);
  /// Throws a `BorrowError` if a live loan forbids the launch. The storages must be locked.
  void check_loans(const Signature& kernel) const;

  std::span<const Input> inputs() const { return inputs_; }
  const PlanKey& key() const { return key_; }
  std::span<const Binding> bindings() const { return bindings_; }
  const Binding& binding_of(std::size_t parameter) const;
  Held storages() const { return storages_; }

  /// Whether some are vectors or spans.
  bool borrows_host_memory() const { return !passing_.empty(); }
  /// Copies the results back to those.
  void return_host_memory();
  /// Lets go of them without.
  void drop_host_memory() noexcept { passing_.clear(); }

 private:
  void bind_scalar(const Signature& kernel, std::size_t index, const Argument& argument);
  void bind_struct(const Signature& kernel, std::size_t index, const Argument& argument);
  void bind_buffer(const Signature& kernel, std::size_t index, const Argument& argument);
  void check_overlaps(const Signature& kernel);
  /// The same, for bindings of which some have strides.
  void check_lattices(const Signature& kernel) const;

  std::vector<Input> inputs_;
  PlanKey key_;
  std::vector<Binding> bindings_;
  std::vector<const Binding*> by_position_;
  std::vector<Storage*> storages_;
  std::vector<Part> passing_;
  /// For each parameter: the one extent of a vector or a span, or the words of a struct.
  std::vector<std::vector<std::size_t>> numbers_;
};

}  // namespace sublet::detail
