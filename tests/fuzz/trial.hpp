// Runs one random kernel on the interpreter and on a device, and compares them.
#pragma once

#include <cstdint>
#include <shared_mutex>
#include <stdexcept>
#include <sublet/device.hpp>

namespace fuzz {

enum class Verdict : std::uint8_t {
  agreed,         ///< accepted, free of races, and the same on the device
  out_of_bounds,  ///< accepted, and a `BoundsError` on both
  racy,           ///< refused, and the interpreter shows the race
  unproven,       ///< refused, but no race happens on this data
};

/// The library is wrong. The message holds what is needed to see why.
struct Mismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Any number of threads may judge at once.
class Judge {
 public:
  Judge(sublet::Device device, int schedules) : device_(device), schedules_(schedules) {}

  Verdict judge(std::uint64_t seed);

 private:
  sublet::Device oracle_ = sublet::Device::open("check");
  sublet::Device device_;
  int schedules_;
  // A device's fault goes to whichever thread waits first, so a run that may fault has its device to itself.
  std::shared_mutex oracle_turn_, device_turn_;
};

}  // namespace fuzz
