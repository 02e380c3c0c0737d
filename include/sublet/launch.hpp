// Devices, graphs and buffers: all that a file needs to launch kernels that are built elsewhere. It leaves
// out the kernel language, and so compiles quickly.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <sublet/args.hpp>
#include <sublet/detail/function_ref.hpp>
#include <sublet/detail/kernel.hpp>
#include <vector>

// What cudaStream_t, CUstream and hipStream_t point to.
struct CUstream_st;
struct ihipStream_t;

namespace sublet {

struct TuneOptions;
struct TuneReport;

namespace detail {
class DeviceState;
class Recording;
class Task;
struct Revision1;
}  // namespace detail

/// Counts since the device was first opened in this process.
struct Stats {
  std::uint64_t launches = 0;    ///< of kernels, however many loops each has
  std::uint64_t compiles = 0;    ///< binaries built: one for each variant of a kernel
  std::uint64_t cache_hits = 0;  ///< binaries found in the cache instead
  std::uint64_t uploads = 0;
  std::uint64_t downloads = 0;
  std::uint64_t bytes_uploaded = 0;
  std::uint64_t bytes_downloaded = 0;
  std::uint64_t tuning_trials = 0;
};

/// Recorded launches. It fixes their scalars, but for those passed as `std::cref(x)`, and keeps their buffers
/// alive. Each replay sees current data.
class Graph {
 public:
  struct Options {
    /// Whether launches may be fused, dropped or run side by side. Buffers and faults are the same either
    /// way.
    bool optimize = true;
  };

  /// What a replay runs, step by step, and what has become of each launch.
  SUBLET_API std::string explain() const;

 private:
  friend class Device;
  explicit Graph(std::shared_ptr<detail::Recording> recording) : recording_(std::move(recording)) {}
  std::shared_ptr<detail::Recording> recording_;
};

/// A handle to a device. Copies, and later opens of the same name, share it. Any thread may call it.
class SUBLET_API Device {
 public:
  /// The device that SUBLET_DEVICE names, else the first GPU, else the CPU.
  static Device best();
  /// "cpu", "cuda:N", "hip:N", or "check" for the race-detecting interpreter.
  static Device open(std::string_view name);
  /// The GPUs, then the CPU.
  static std::vector<Device> all();
  /// The GPU that owns an application's stream, with all work going into that stream.
  static Device wrap(CUstream_st* stream);
  static Device wrap(ihipStream_t* stream);

  const std::string& name() const;
  /// The product's name, such as "NVIDIA H200".
  const std::string& description() const;
  /// The stream that launches go into, or null on another kind of device.
  CUstream_st* cuda_stream() const;
  ihipStream_t* hip_stream() const;
  bool operator==(const Device&) const = default;

  /// Queues the kernel. An argument is a number, a struct, a `Buffer` or a slice of one, a vector or a span;
  /// or there is one `Args`. With a vector or a span, the data is copied in and out and the launch waits.
  template <class... X>
  void launch(const Kernel& kernel, X&&... arguments) const {
    launch_list(kernel, Args::list(arguments...));
  }
  void launch(const Graph& graph) const;

  /// What `prepare` is doing. It goes on if the handle is dropped.
  class SUBLET_API Preparation {
   public:
    /// Whether it has ended, well or not. It does not wait.
    bool is_ready() const;
    /// Waits for that, and throws what compiling threw.
    void wait() const;

   private:
    friend class Device;
    explicit Preparation(std::shared_ptr<detail::Task> task) : task_(std::move(task)) {}
    std::shared_ptr<detail::Task> task_;
  };

  /// Compiles and loads, on other threads, the code that a launch with such arguments needs. It runs nothing
  /// and moves no data. Neither the kernel nor the arguments need outlive the call.
  template <class... X>
  Preparation prepare(const Kernel& kernel, X&&... arguments) const {
    return prepare_list(kernel, Args::list(arguments...));
  }

  /// Waits for all launches, and throws the first fault among them.
  void sync() const;
  /// Throws a fault that has happened so far. It does not wait.
  void check() const;

  /// Starts the upload of a buffer early.
  template <class T, std::size_t Rank>
  void prefetch(const Slice<T, Rank>& buffer) const {
    prefetch_part(buffer.part_);
  }
  /// Caps the memory for buffers. Past the cap, the least recently used ones move to the host.
  void set_memory_budget(std::size_t bytes) const;

  /// Records the launches that `body` makes on this device and thread. It runs none of them.
  template <class Body>
  Graph record(Body&& body) const {
    return record_body([&] { body(); });
  }
  template <class Body>
  Graph record(const Graph::Options& options, Body&& body) const {
    return record_body(options, [&] { body(); });
  }

  // Tuning needs <sublet/device.hpp>, and the compiler.

  /// Searches schedules on scratch copies of the arguments. Later launches and processes use the winner.
  template <class... X>
  TuneReport tune(const Kernel& kernel, X&&... arguments) const;
  template <class... X>
  TuneReport tune(const TuneOptions& options, const Kernel& kernel, X&&... arguments) const;
  /// Tunes kernels that compute the same thing, and returns the fastest in `TuneReport::kernel`.
  template <class... X>
  TuneReport choose(const std::vector<Kernel>& kernels, X&&... arguments) const;
  template <class... X>
  TuneReport choose(const TuneOptions& options, const std::vector<Kernel>& kernels, X&&... arguments) const;

  /// As `Kernel::explain`, with the layout that a launch with these arguments would have. Nothing runs.
  template <class... X>
  std::string explain(const Kernel& kernel, X&&... arguments) const {
    return explain_list(kernel, Args::list(arguments...));
  }

  Stats stats() const;

 private:
  friend class detail::DeviceState;
  friend struct detail::Revision1;
  explicit Device(detail::DeviceState& state) : state_(&state) {}

  void launch_list(const Kernel& kernel, detail::Arguments arguments) const;
  std::string explain_list(const Kernel& kernel, detail::Arguments arguments) const;
  Preparation prepare_list(const Kernel& kernel, detail::Arguments arguments) const;
  void prefetch_part(const detail::Part& part) const;
  Graph record_body(detail::FunctionRef<void()> body) const;
  Graph record_body(const Graph::Options& options, detail::FunctionRef<void()> body) const;
  SUBLET_REVISION_2 TuneReport search(const TuneOptions& options, std::span<const Kernel> kernels,
                                      detail::Arguments arguments) const;

  detail::DeviceState* state_;
};

}  // namespace sublet
