// All that a launch does on the host, as plain data.
//
// A kernel is split into stages, each a parallel loop or a run of serial code, and the host runs the control
// flow between them. One launch goes: `load`, `assess`, `run`.
#pragma once

#include <sublet/detail/function_ref.hpp>

#include "executable/byte_range.hpp"
#include "executable/layouts.hpp"
#include "executable/range_program.hpp"
#include "support/signature.hpp"
#include "support/site.hpp"

namespace sublet::detail {

/// One way in which a kernel can fault.
struct Fault {
  enum class Kind : std::uint8_t {
    plain,       ///< a subscript is out of range, or the site's text tells all
    item_limit,  ///< a parallel loop goes past `limit::items`
    duplicate,   ///< a list holds the record's index again, at the position that its extent gives
    descent,     ///< or falls to it there
    stray,       ///< or holds it, and it is out of range
    ticket,      ///< a counter of tickets would fall or wrap around
    short_scan,  ///< a loop has more items than the scan that places their writes
    long_scan,   ///< such a scan has more terms than its type can count
    bad_scan,    ///< or it has a negative term, or has wrapped around
  };

  std::uint32_t site = 0;
  /// What a subscript indexes, such as `axis 0 of parameter "x"`; empty if the site's text tells all.
  std::string subject{};
  Kind kind = Kind::plain;

  /// Whether items would have raced, so that it is thrown as a `BorrowError`.
  bool is_race() const { return kind == Kind::duplicate || kind == Kind::descent || kind == Kind::bad_scan; }
};

/// One instruction of the host's program.
struct Step {
  enum class Kind : std::uint8_t {
    compute,
    launch,       ///< the stage `index`
    test,         ///< the tests `index`
    fetch,        ///< the scratch at `index`, into the instruction's result
    fail_if,      ///< the fault `index`; the instruction's operands are those of its `report`
    jump,         ///< to the step `index`
    jump_unless,  ///< the instruction's first operand holds
    // The device steers these two. Their body runs up to the step `index`, and changes no register that is
    // read outside it. Their flag is a `bool` in the scratch, at the instruction's constant.
    run_if,
    repeat_while,
  };

  Kind kind{};
  std::size_t index = 0;
  Instruction instruction{};
  /// Whether it serves only to refuse a launch, so that it need not run again once `assess` has run it.
  bool only_checks = false;
};

/// What must hold before a parallel loop may start.
struct LaunchTest {
  enum class Kind : std::uint8_t {
    apart,      ///< the probes come in pairs of sets, and the sets of one pair must share no value
    distinct,   ///< the probes are positions in a list, whose entries must differ
    ascending,  ///< and here must not fall
    sums,       ///< and here, being a scan's, must neither fall nor be negative
  };
  struct Probe {
    Slot values = 0, reach = 0;
  };

  /// What the device needs to test a list. Its verdict is a word that the loop's stage reads: 0 for a good
  /// list, and anything else keeps the loop from writing through it.
  struct OnDevice {
    /// The host fills these registers, counted from `registers`.
    enum Input : Register { first, stride, count, lowest, highest, table_size, verdict, inputs };

    Register registers = 0;
    /// This stage clears the verdict and the table, and the next one goes through the list.
    std::size_t stage = 0;
    /// The fault of a list that fails the test. The next is that of an entry out of range.
    std::size_t fault = 0;
    /// Of the axis that the entries subscript, if an entry beyond it is sure to be a fault.
    std::optional<Slot> extent{};
    /// The parameter that is written through the list, if it is one.
    std::optional<std::size_t> target{};
    /// The stages that change the list.
    std::vector<std::size_t> writers{};
    /// Which of the plan's arrays the list is, if it is no parameter.
    std::size_t array = 0;
  };

  Kind kind{};
  std::vector<Probe> probes{};
  /// The sizes of the two sets in each pair.
  std::array<std::size_t, 2> sides{};
  /// Of a list. Past the kernel's parameters, it is scratch memory.
  std::size_t parameter = 0;
  Type type = Type::none;
  /// The whole message, or for a list its beginning.
  std::string message{};
  OnDevice on_device{};
};

/// The launch tests of one parallel loop.
struct StageTests {
  RangeProgram ranges;
  std::vector<LaunchTest> tests;
  std::size_t stage = 0;
};

/// The questions that `assess` puts to the intervals of one launch.
struct LaunchQueries {
  /// A check that is needless if its `outcome` is `harmless`, or a report.
  struct Decision {
    Slot outcome = 0, reach = 0;
    std::uint8_t harmless = 0;
  };
  /// A report that may be certain to fire: if `failed` is 1, or the report is `of_check` and the index
  /// reaches outside the extent.
  struct EarlyFault {
    std::size_t fault = 0;
    Slot failed = 0, index = 0, extent = 0, reach = 0;
    bool of_check = false;
  };
  struct Access {
    enum class Kind : std::uint8_t { load, store, atomic };

    std::size_t parameter = 0, unit = 0;
    Kind kind{};
    Slot offset = 0, enabled = 0, reach = 0;
    bool in_serial_loop = false;
    /// Which statement of the kernel's own body it belongs to.
    std::size_t statement = 0;
    /// The offset again, for a store through an index list.
    std::optional<Listed> listed{};
  };
  struct Loop {
    /// For each axis: begin, end, step and the counter.
    std::vector<std::array<Slot, 4>> axes{};
  };

  RangeProgram ranges;
  std::vector<Decision> decisions;
  std::vector<EarlyFault> early_faults;
  std::vector<Access> accesses;
  /// Those that a narrow variant counts in 32 bits.
  std::vector<Loop> loops;
  /// In the order of `Specialization::extents` and `Specialization::sizes`, which is ascending.
  std::vector<Register> extents, sizes;
};

/// An array that lies outside all parallel loops. It holds nothing from one launch to the next.
struct ScratchArray {
  Register count = 0;
  std::size_t element_size = 0;
};

/// What `LaunchPlan::run` drives.
class Executor {
 public:
  /// Launches the entries of a stage.
  virtual void launch(std::size_t stage) = 0;
  /// Waits, throws the device's fault if it has one, and returns the 8 bytes at `offset` in the scratch.
  virtual Bits fetch(std::size_t offset) = 0;
  /// Sees to it that the body of a `run_if` or a `repeat_while` runs as often as its flag says.
  virtual void steer(const Step& step, FunctionRef<void()> body) = 0;

 protected:
  ~Executor() = default;
};

/// Safe to share among threads. `load`, `assess` and `run` allocate nothing for a kernel of ordinary size,
/// once their `Assessment` has been used before.
struct LaunchPlan {
  Signature signature;
  std::vector<Site> sites{};
  std::vector<Fault> faults{};
  /// The site of each `print`.
  std::vector<std::uint32_t> prints{};

  /// It runs the launches that these serve. Each has registers after its parameter's extents.
  Layouts layouts{};
  /// For each parameter, the register of its value or of its first extent.
  std::vector<Register> inputs{};
  std::size_t register_count = 0;
  /// Memory on the device that the plan needs for itself, aligned to 256 and zeroed once. Launches that
  /// share it must not overlap.
  std::size_t scratch_bytes = 0;
  /// These lie in memory of their own, since their sizes follow from a launch's arguments. `load` evaluates
  /// the formula for their counts.
  std::vector<ScratchArray> arrays{};
  Formula array_counts{};

  /// The host's program.
  std::vector<Step> steps{};
  std::vector<StageTests> tests{};
  /// Whether the control flow depends on the device's data, so that `run` may call `fetch` or `steer`.
  bool waits = false;

  LaunchQueries queries{};
  /// The registers and the list parameters that an assessment depends on.
  std::vector<Register> deciding{};
  std::vector<std::size_t> lists{};

  /// Fills the registers from the arguments, one for each parameter. The fixed registers are the caller's.
  void load(std::span<const Input> arguments, Registers registers) const;
  /// Decides all that can be decided before anything runs, and throws the error of a launch that must fail.
  void assess(Registers registers, Lists& contents, Assessment& assessment) const;
  /// Runs the host's part of a launch that has been assessed. If the plan `waits`, it may still throw.
  void run(Registers registers, Lists& contents, Executor& executor) const;

  /// Where an array lies in their memory, and how much they take together.
  ByteRange place_of_array(std::size_t array, Registers registers) const;
  std::size_t array_bytes(Registers registers) const {
    return arrays.empty() ? 0 : place_of_array(arrays.size() - 1, registers).end;
  }

  /// From the argument's lowest byte to its highest.
  std::size_t bytes_of(std::size_t parameter, Registers registers) const {
    if (const ArgumentLayout* layout = find_layout(layouts, parameter))
      return registers[inputs[parameter] + layout->span()] *
             stride_unit(signature.parameters[parameter].element);
    std::size_t size = signature.parameters[parameter].element.size;
    for (std::size_t axis = 0; axis < signature.parameters[parameter].rank; ++axis)
      size *= registers[inputs[parameter] + axis];
    return size;
  }
};

/// The message of a `BoundsError`.
std::string describe(const LaunchPlan& plan, std::size_t fault, std::int64_t index, std::int64_t extent);

}  // namespace sublet::detail
