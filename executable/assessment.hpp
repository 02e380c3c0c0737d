// What a launch finds out from its arguments, before anything runs.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "executable/byte_range.hpp"
#include "support/scalar.hpp"
#include "support/signature.hpp"

namespace sublet::detail {

struct Lattice;

/// One argument of a launch, whose type and rank have been checked.
struct Input {
  Bits scalar = 0;
  /// Of a buffer. For a struct, its words take their place.
  std::span<const std::size_t> extents{};
  /// Of a buffer that is not dense and row-major.
  const Lattice* lattice = nullptr;
};

/// The elements `first`, `first + stride`, ... up to `last` of an integer `In` argument.
struct ListRange {
  std::size_t parameter = 0;
  Type type = Type::none;
  std::size_t first = 0, last = 0, stride = 1;

  auto operator<=>(const ListRange&) const = default;
};

/// Facts about the contents of index lists. The runtime computes them, and keeps them while they hold.
class Lists {
 public:
  struct Extremes {
    std::int64_t lowest = 0, highest = 0;
  };
  /// Two positions in the argument, and the value at the second.
  struct Offence {
    std::size_t first = 0, second = 0;
    std::int64_t value = 0;
  };

  /// Of the whole argument, as int64; or nothing, if it is empty or finding out would need a download.
  virtual std::optional<Extremes> extremes(std::size_t parameter) = 0;
  /// Whether the launch leaves the tests of this list to the device. The two searches then find nothing.
  virtual bool needs_device(std::size_t parameter) = 0;
  /// Two elements that are equal.
  virtual std::optional<Offence> duplicate(const ListRange& range) = 0;
  /// Two neighbours, of which the second is the lower.
  virtual std::optional<Offence> descent(const ListRange& range) = 0;

 protected:
  ~Lists() = default;
};

struct Footprint {
  /// Must be current on the device before the launch.
  ByteRange needed;
  /// May be changed by the launch. Each byte of it is in `needed` or is certain to be overwritten.
  ByteRange written;
  /// If not, bytes are needed only because the launch may leave them as they are.
  bool reads = false;
};

/// For an argument that is only written, through an index list: exactly what is overwritten. For each of the
/// `entries`, that is `width` bytes from `origin + entry * pitch`, modulo 2^64. All lie in `written`.
struct Scatter {
  ListRange entries;
  std::size_t origin = 0, pitch = 0, width = 0;

  auto operator<=>(const Scatter&) const = default;
};

/// What may be compiled into a variant. Equal specializations give equal code.
struct Specialization {
  /// For each check that a launch can decide: whether it stays in the kernel. Empty keeps them all.
  std::vector<bool> kept_checks;
  /// For each extent or integer parameter that gains from it: its value if it is small, else minus the
  /// largest power of two that divides it, up to `widest_multiple`. Empty assumes nothing.
  std::vector<std::int64_t> extents;
  /// For each that a schedule depends on: its `size_bound`. Empty takes all to be large.
  std::vector<std::int64_t> sizes;
  /// `fixed_register::width`, if there are sizes.
  std::int64_t width = 0;
  /// Whether every offset fits in 32 bits, and every loop bound is within `narrow_bound` of 0.
  bool narrow = false;
  /// Set by the runtime: whether every buffer starts on a multiple of 16 bytes.
  bool aligned = false;
  /// Whether the device tests the launch's lists.
  bool tests_lists = false;

  bool operator==(const Specialization&) const = default;
};

/// Leaves room in 32 bits for a constant displacement, and for threads past the end of a loop.
inline constexpr std::int64_t narrow_bound = 1 << 29;

/// A size, rounded up to some significant bits: with two, 3,000 becomes 3,072 and 3,100 becomes 4,096. It is
/// -1 for a number that no size could be.
std::int64_t size_bound(std::int64_t size, int bits = 2);
/// No size that has this bound is less.
std::int64_t least_size_under(std::int64_t bound);

/// Enough to tell whether the rows of a kernel's narrowest matrices start on 16 bytes: from 4 to 16.
std::int64_t widest_multiple(const Signature& kernel);

/// Whether code that was compiled for the one is right for a launch that has the other.
bool covers(const Specialization& code, const Specialization& launch);

// For kernels that have had many variants already.
/// Compiles in no value, and keeps every check if it keeps any.
void forget_values(Specialization& specialization, const Signature& kernel);
/// Also takes no account of sizes.
void forget_sizes(Specialization& specialization, const Signature& kernel);

struct Assessment {
  Specialization specialization;
  /// One of each for each parameter.
  std::vector<Footprint> footprints;
  std::vector<std::optional<Scatter>> scatters;
  /// Of the table in which the device looks for duplicates.
  std::size_t list_table_bytes = 0;
};

}  // namespace sublet::detail
