// The process that holds the device and the buffers, and runs each version of the experiment.
#pragma once

#include <chrono>
#include <optional>

#include "lab/child.hpp"
#include "lab/crash.hpp"
#include "lab/options.hpp"
#include "lab/relay.hpp"
#include "lab/source.hpp"

namespace sublet::tools {

class Worker {
 public:
  /// Forks, so the caller must have no other thread and no open device.
  explicit Worker(const LabOptions& options);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// Has it load a compiled experiment and run that. What it has still to say of the last one is dropped.
  void start(const std::filesystem::path& library, const Source& source);
  /// Its next message or piece of text, if one comes within `wait`. Until the experiment ends, the worker
  /// waits after each finding for the next call, so that the report and its own text keep their order.
  /// Nothing may follow a `Death`.
  std::optional<Message> receive(std::chrono::milliseconds wait);
  bool is_idle() const { return unfinished_ == 0; }

 private:
  Relay relay_;
  CrashRecord crash_;
  pid_t process_ = 0;
  int socket_ = -1;
  /// The experiments whose `Idle` has not come.
  int unfinished_ = 0;
  bool owes_reply_ = false;
};

}  // namespace sublet::tools
