// How fast a device can be, and which of its limits holds a kernel back.
#pragma once

#include <sublet/detail/probe.hpp>

#include "lab/messages.hpp"

namespace sublet::tools {

class Limits {
 public:
  /// Measures them, unless the device is an interpreter. It sends them now, and again if they change.
  Limits(const Device& device, Outbox& outbox);

  /// Fills the bound, the peak and the limit of a run that has its time.
  void explain(const detail::Profile& profile, Run& run);

 private:
  /// A limit that was measured on a busy machine is too low. So one that a run beats is measured again.
  void question(const Run& run, bool is_double);

  Device device_;
  Outbox& outbox_;
  DeviceFacts facts_;
  /// Measured when a kernel first needs it.
  std::optional<double> doubles_per_second_;
  std::chrono::steady_clock::time_point next_question_{};
};

}  // namespace sublet::tools
