// A suite of workloads, as its command sees it: cases, and what comes of measuring one.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sublet::bench::workloads {

class Bench;

/// Makes a case's data and kernels, and hands them to `Bench::measure`.
using Body = std::function<void(Bench&)>;

/// When a case runs without being named. A small run takes those for either kind of device.
enum class When : std::uint8_t { on_gpu, on_cpu, never };

struct Case {
  std::string name;
  std::string group;
  Body body;
  When when = When::on_gpu;
};

struct Suite {
  std::vector<Case> cases;
  /// Lines of `case,best_known_us,limit_us`, for an H200.
  std::string_view reference{};
  /// A Python program that takes a device's name and names of cases, and prints `case,peer,microseconds`.
  std::string_view script{};
};

Suite arrays();
Suite applications();
Suite layouts();
Suite steps();

struct Settings {
  /// Tiny sizes, and nothing is timed.
  bool small = false;
  std::optional<double> tuning_seconds;
  std::optional<std::string> trials_file;
};

struct PeerTime {
  std::string name;
  double microseconds = 0;
};

struct Result {
  /// One sentence for each wrong result or exception.
  std::vector<std::string> failures;
  /// With compiling, or loading from the cache.
  std::optional<double> first_call_ms;
  std::optional<double> untuned_us, tuned_us, best_known_us, limit_us;
  std::string winner;
  std::vector<PeerTime> peers;
};

/// Of the device that the suites run on.
std::string device_name();
std::string device_description();

/// An exception ends the measurement and becomes one of its failures.
Result measure(const Case& subject, const Settings& settings);

}  // namespace sublet::bench::workloads
