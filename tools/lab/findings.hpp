// All that one save produces, as plain data. The worker sends each finding to the watching process as it is
// made, so a crash loses none. That process keeps the history, and renders the text report and the page.
// No string holds markup or colours.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "text.hpp"

namespace sublet::tools {

/// A line of the user's C++. The number is 0 where none is known.
struct Place {
  std::string file{};
  std::uint32_t line = 0;

  auto operator<=>(const Place&) const = default;
  void serialize(auto& archive) { archive(file, line); }
};

/// "file.cpp:12"
std::string in_words(const Place& place);

struct SourceLine {
  Place place{};
  std::string text{};

  void serialize(auto& archive) { archive(place, text); }
};

/// Limits are measured when the worker starts. The interpreters have none.
struct DeviceFacts {
  std::string name{}, description{};
  std::optional<double> bytes_per_second{};
  /// Of `float` multiply-adds, outside any matrix units.
  std::optional<double> flops_per_second{};

  bool operator==(const DeviceFacts&) const = default;
  void serialize(auto& archive) { archive(name, description, bytes_per_second, flops_per_second); }
};

/// How a kernel's speed compares with that of the code that it replaces, when the two are timed in turns.
struct Verdict {
  enum class Kind : std::uint8_t {
    first,            ///< there is nothing to compare with
    same_code,        ///< neither the kernel nor its schedule has changed
    other_arguments,  ///< the old code cannot be timed on these arguments
    within_noise,
    faster,
    slower,
  };

  Kind kind = Kind::first;
  /// The old code's time over the new code's. Only the last three kinds have it, and `earlier`.
  double speedup = 1;
  Seconds earlier{};

  void serialize(auto& archive) { archive(kind, speedup, earlier); }
};

/// "1.52x faster", "the code has not changed" and so on. Empty for `first`.
std::string in_words(const Verdict& verdict);

/// One parallel loop of a kernel.
struct Loop {
  Place place{};
  /// If not, it is serial code between loops, which is listed only if it takes much of the time.
  bool is_parallel = true;
  /// Its part of the kernel's time, if that could be measured.
  std::optional<Seconds> time{};
  /// Its schedule, a sentence at a time.
  std::vector<std::string> schedule{};

  void serialize(auto& archive) { archive(place, is_parallel, time, schedule); }
};

struct Hint {
  enum class Kind : std::uint8_t { strided, check };

  Kind kind = Kind::strided;
  Place place{};
  std::string text{};

  void serialize(auto& archive) { archive(kind, place, text); }
};

/// What to do about all hints of a kind.
std::string_view cure_for(Hint::Kind kind);

/// What a run left in a `Mut` argument.
struct Output {
  std::string name{};
  /// In words, such as "changed in 3 of 8 elements, by at most 0.5". Empty on a first run.
  std::string change{};
  bool has_changed = false;
  /// In words, such as "holds 12 NaN, the first at y[3, 0]". Empty if all its numbers are finite.
  std::string not_finite{};

  void serialize(auto& archive) { archive(name, change, has_changed, not_finite); }
};

/// Which of the device's limits allows a kernel the least speed.
enum class Bound : std::uint8_t { unknown, memory, arithmetic };

/// One kernel of a `lab.run` or a `lab.compare`.
struct Run {
  /// The kernel's name, with a number if the save has used it before: "scale", then "scale #2".
  std::string name{};
  /// The same from save to save for one kernel and its edits, wherever it stands. No other run of the save
  /// has it.
  std::uint64_t identity = 0;
  Seconds time{};
  /// Whether other programs were taking the cores while it was timed.
  bool was_busy = false;
  Verdict verdict{};

  /// Of one launch. `flops` is missing where the data decides how often a loop runs.
  double bytes = 0;
  std::optional<double> flops{};
  Bound bound = Bound::unknown;
  /// The device's limit for its kind of arithmetic, which is lower for `double`.
  std::optional<double> peak_flops_per_second{};
  /// What holds it back, as a sentence. Empty if the device has no limits.
  std::string limit{};

  /// Empty unless it is fixed or tuned.
  std::string schedule{};
  /// GPUs only. `local_bytes` counts spills and private arrays.
  std::optional<std::uint32_t> registers{};
  std::uint32_t local_bytes = 0;
  std::vector<Loop> loops{};
  std::vector<Hint> hints{};
  std::vector<Output> outputs{};

  void serialize(auto& archive) {
    archive(name, identity, time, was_busy, verdict, bytes, flops, bound, peak_flops_per_second, limit,
            schedule, registers, local_bytes, loops, hints, outputs);
  }
};

/// How far results lie from a reference.
struct Deviation {
  /// The largest absolute difference. It is infinite where only one side is finite, or structs differ.
  double largest = 0;
  /// How many elements are beyond the tolerance. With none, the results agree.
  std::size_t wrong = 0;
  /// In words, such as "3 of 8 elements differ; the worst is y[2, 1], which is 0.5 and should be 0.25".
  /// Empty if the results agree.
  std::string worst{};

  void serialize(auto& archive) { archive(largest, wrong, worst); }
};

/// A `lab.compare`. Its first row is the reference of the others.
struct Comparison {
  struct Row {
    /// Its position in `Findings::runs`.
    std::size_t run = 0;
    /// Against the first row: `first` for that row, and `same_code` for a repeat of it.
    Verdict verdict{};
    Deviation deviation{};

    void serialize(auto& archive) { archive(run, verdict, deviation); }
  };

  std::vector<Row> rows{};

  void serialize(auto& archive) { archive(rows); }
};

/// A `lab.expect`.
struct Expectation {
  std::string buffer{};
  Place place{};
  Deviation deviation{};
  /// Why agreement may mean little, such as "has no elements".
  std::string caveat{};

  void serialize(auto& archive) { archive(buffer, place, deviation, caveat); }
};

/// A `lab.show`.
struct Shown {
  /// The elements under one column of a line's pixels.
  struct Column {
    double low = 0, high = 0;
    bool is_finite = true;

    void serialize(auto& archive) { archive(low, high, is_finite); }
  };

  std::string name{};
  /// Where the PNG is. Empty if there were no elements to draw, or it could not be written.
  std::string file{};
  std::vector<std::size_t> extents{};
  /// The least and the greatest finite value. `low` is above `high` if there is none.
  double low = 0, high = 0;
  std::size_t not_finite = 0;
  /// Of a line.
  std::vector<Column> outline{};
  /// Of a heat map or an image.
  std::size_t rows = 0, columns = 0;
  /// Of an image: the value that is drawn as full brightness.
  double white = 0;

  void serialize(auto& archive) {
    archive(name, file, extents, low, high, not_finite, outline, rows, columns, white);
  }
};

/// A `lab.tune`.
struct Sweep {
  std::string kernel{};
  /// As `TuneReport` prints it.
  std::string table{};
  /// Both are empty if nothing was searched.
  std::string svg{}, file{};

  void serialize(auto& archive) { archive(kernel, table, svg, file); }
};

/// The code that was generated for a run. It is made after the save's result is shown, and so comes late.
struct Code {
  /// The run's.
  std::uint64_t identity = 0;
  /// Such as "x86-64 assembly" or "PTX".
  std::string language{};
  /// The generated lines, each with the place in the C++ that it came from.
  std::vector<SourceLine> lines{};
  /// Those C++ lines and the few between them, in order.
  std::vector<SourceLine> sources{};

  void serialize(auto& archive) { archive(identity, language, lines, sources); }
};

/// The compiler's errors, an exception or a crash.
struct Failure {
  std::string message{};
  /// The C++ lines that the message names.
  std::vector<SourceLine> sources{};
  /// All that the compiler has said, if the message is only a part of that.
  std::string details{};

  void serialize(auto& archive) { archive(message, sources, details); }
};

struct Findings {
  enum class Status : std::uint8_t {
    done,
    differs,  ///< it ran to its end, but a comparison or an expectation found a difference
    does_not_compile,
    failed,     ///< it threw
    crashed,    ///< or called `exit`, or lost the device
    abandoned,  ///< it was still running long after the next save
  };

  /// From 1.
  int number = 0;
  std::chrono::system_clock::time_point saved_at{};
  /// From the save to the result, and the C++ compiler's part of that.
  Seconds took{}, compiling{};
  Status status = Status::done;
  std::optional<Failure> failure{};
  /// What the experiment printed, the compiler's warnings and the lab's remarks. Only the end of a long text.
  std::string printed{};

  /// Of the latest worker that opened one, which may be an earlier save's.
  std::optional<DeviceFacts> device{};
  std::vector<Run> runs{};
  std::vector<Comparison> comparisons{};
  std::vector<Expectation> expectations{};
  std::vector<Shown> pictures{};
  std::vector<Sweep> sweeps{};
  std::vector<Code> code{};

  bool has_ended() const { return status == Status::done || status == Status::differs; }
  bool has_results() const {
    return !(runs.empty() && expectations.empty() && pictures.empty() && sweeps.empty());
  }
};

/// The saves so far, the latest last.
using History = std::vector<Findings>;

/// The save whose results are on show: the latest, unless that has failed before it had any.
const Findings& on_show(const History& history);
/// Drops the oldest saves, and the bulky parts of those that are not on show, so that a long day's work slows
/// neither the lab nor the browser.
void thin_out(History& history);

}  // namespace sublet::tools
