// What a kernel library holds.
#pragma once

#include <optional>

#include "executable/executable.hpp"

namespace sublet::detail {

/// What choosing and loading a `Variant` takes, beyond the variant itself.
struct SavedVariant {
  Schedule schedule;
  /// Indices into `LibraryFile::images`: of a shared object, a cubin or an HSACO, and of PTX with a NUL.
  std::optional<std::size_t> image{}, ptx{};
  /// Whether its PTX also runs on later NVIDIA cards.
  bool is_portable = false;
};

/// A plan and its variants, from the most special to the most general.
struct SavedPlan {
  /// With none, the plan reads the `Const` parameters at each launch.
  std::optional<std::vector<Bits>> constants;
  Layouts layouts{};
  Fusion fusion{};
  /// A serialized `Executable`, with no images. It is read when a launch first needs it.
  std::string executable{};
  /// One for each of that executable's.
  std::vector<SavedVariant> variants{};
};

/// A tuning record.
struct SavedWinner {
  std::vector<Bits> constants;
  std::uint64_t size_class = 0;
  std::string device;
  Schedule schedule;
};

/// One kernel's code for one target.
struct SavedCode {
  /// Likewise from the most special.
  std::vector<SavedPlan> plans;
  std::vector<SavedWinner> winners;
};

struct SavedKernel {
  Signature signature;
  /// That of `Kernel::with`.
  std::optional<Schedule> schedule{};
  /// The packed `Program`, for a process that has the compiler.
  std::string program{};
  /// The launches that it was specialised for, in words.
  std::vector<std::string> typical{};
  /// One for each of the file's targets.
  std::vector<SavedCode> code{};
};

struct SavedTarget {
  /// Never "cpu", but a `CpuLevel`.
  std::string name;
  std::string features{};
};

struct LibraryFile {
  std::vector<SavedTarget> targets;
  std::vector<SavedKernel> kernels;
  /// Variants share them.
  std::vector<std::string> images;
};

Bytes serialize(const LibraryFile& library);
/// Throws a `FormatError`. The types, indices and schedules of the result have been checked, but what its
/// code does has not.
LibraryFile deserialize_library(std::span<const std::byte> bytes);

/// Its kernels, targets and variants, in words.
std::string explain(const LibraryFile& library);
/// "sm_90, x86-64"
std::string list_targets(const LibraryFile& library);
/// "radius = 3, taps = 7"
std::string list_constants(const Signature& kernel, std::span<const Bits> constants);

}  // namespace sublet::detail
