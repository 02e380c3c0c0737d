// The process that holds the device and the buffers, and runs each version of the experiment.
#pragma once

#include <chrono>
#include <optional>

#include "lab/child.hpp"
#include "lab/options.hpp"

namespace sublet::tools {

class Worker {
 public:
  /// Forks, so the caller must have no other thread and no open device.
  explicit Worker(const LabOptions& options);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// Has it load a compiled experiment and run that.
  void start(const std::filesystem::path& library) const;
  /// How the run ended, if it does within `wait`. A crash is a failure, and is reported here.
  std::optional<Outcome> poll(std::chrono::milliseconds wait);
  bool is_alive() const { return process_ != 0; }

 private:
  pid_t process_ = 0;
  /// Carries a path to the worker, and an `Outcome` back.
  int socket_ = -1;
};

}  // namespace sublet::tools
