// The launch plan: all that the runtime needs to know about a kernel.
//
// A kernel is split into stages, each a parallel loop or a run of serial code, and the host runs the
// control flow between them. One launch goes: `load`, `assess`, `schedule` (once for each variant), `run`.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "plan/module.hpp"
#include "program.hpp"

namespace sublet::detail {

/// One argument of a launch, whose type and rank have been checked.
struct Input {
  ir::Bits scalar = 0;
  std::span<const std::size_t> extents{};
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
  /// Two elements that are equal.
  virtual std::optional<Offence> duplicate(const ListRange& range) = 0;
  /// Two neighbours, of which the second is the lower.
  virtual std::optional<Offence> descent(const ListRange& range) = 0;

 protected:
  ~Lists() = default;
};

/// Bytes of an argument, counted from its start.
struct ByteRange {
  std::size_t begin = 0, end = 0;

  bool empty() const { return begin >= end; }
  bool operator==(const ByteRange&) const = default;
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
  /// For each extent that gains from it: its value if it is small, else minus the largest of 1, 2 and 4
  /// that divides it. Empty assumes nothing.
  std::vector<std::int64_t> extents;
  /// Whether every offset and loop bound fits in 32 bits.
  bool narrow = false;
  /// Whether the loops have too few items to fill a GPU with large blocks.
  bool few_items = false;
  /// Set by the runtime: whether every buffer starts on a multiple of 16 bytes.
  bool aligned = false;

  bool operator==(const Specialization&) const = default;
};

/// The same with no extent compiled in and every check kept, if any is: for kernels that have had many
/// variants already.
void generalize(Specialization& specialization);

struct Assessment {
  Specialization specialization;
  /// One of each for each parameter.
  std::vector<Footprint> footprints;
  std::vector<std::optional<Scatter>> scatters;
};

/// What `Plan::run` drives.
class Executor {
 public:
  /// Launches the entries of a stage.
  virtual void launch(std::size_t stage) = 0;
  /// Waits, throws the device's fault if it has one, and returns the 8 bytes at `offset` in the scratch.
  virtual ir::Bits fetch(std::size_t offset) = 0;

 protected:
  ~Executor() = default;
};

/// Immutable, and safe to share among threads. `load`, `assess` and `run` allocate nothing for a
/// kernel of ordinary size, once their `Assessment` has been used before.
class Plan {
 public:
  /// `constants` are the values of the `Const` parameters, in order. The program must outlive the plan.
  /// Throws a `BorrowError` or a `BuildError` if the kernel is wrong for them.
  Plan(const Program& program, std::span<const ir::Bits> constants, Fusion fusion);
  ~Plan();

  const Program& program() const;
  std::size_t register_count() const;
  /// Memory on the device that the plan needs for itself, aligned to 256 and zeroed once. Launches that
  /// share it must not overlap.
  std::size_t scratch_bytes() const;
  /// Whether `run` may call `fetch`. Such a kernel cannot be recorded.
  bool waits() const;

  /// Fills the registers from the arguments, one for each parameter. The fixed registers are the caller's.
  void load(std::span<const Input> inputs, Registers registers) const;

  /// Decides all that can be decided before anything runs, and throws the `BoundsError` or `BorrowError`
  /// of a launch that must fail. The result depends only on the `deciding()` registers and the `lists()`.
  void assess(Registers registers, Lists& lists, Assessment& assessment) const;
  std::span<const Register> deciding() const;
  /// The parameters that `Lists` may be asked about.
  std::span<const std::size_t> lists() const;

  /// Throws a `BuildError` if the schedule cannot be met.
  Module schedule(const Specialization& specialization, const Schedule& schedule,
                  const Machine& machine) const;

  /// Runs the host's part of a launch that has been assessed. If the plan `waits()`, it may still throw.
  void run(Registers registers, Lists& lists, Executor& executor) const;

  /// What a tuner may vary.
  struct Traits {
    /// For each axis of the parallel loop of highest rank: its trip count, or 0 if that is not known.
    std::vector<std::int64_t> counts;
    bool has_inner_loops = false;
    /// Whether `Schedule::block` and `Schedule::items` have any effect.
    bool has_items = false;
    /// Whether `Schedule::fusion` has any effect.
    bool can_fuse = false;
    /// Whether `Schedule::staging` has any effect.
    bool can_stage = false;
    /// Whether results may depend on the order of atomics, beyond rounding.
    bool order_dependent = false;
    /// What an empty schedule comes to, for that loop.
    Schedule defaults;
  };
  Traits traits(Registers registers, const Specialization& specialization, const Machine& machine) const;

  struct Parts;
  const Parts& parts() const { return *parts_; }

 private:
  std::unique_ptr<const Parts> parts_;
};

}  // namespace sublet::detail
