#include "lab/limits.hpp"

#include <fmt/format.h>

#include <sublet/lab.hpp>
#include <thread>

#include "lab/timing.hpp"

namespace sublet::tools {
namespace {

/// Only a `Lab` may describe arguments.
struct Lister : Lab {
  using Lab::list;
};

struct Rates {
  double bytes = 0, flops = 0;
};

Rates measure(const Device& device, const Kernel& kernel, detail::Arguments arguments) {
  // A stored winner or SUBLET_TUNE must not change what all else is held against.
  const detail::Version version = detail::version_of(device, kernel.with({}), arguments);
  detail::Bench bench(device, {&version, 1}, arguments);
  const detail::Profile profile = bench.profile(0);
  const auto sample = [&](std::size_t, Seconds expected) { return bench.sample(0, expected); };
  const double time = time_of(time_in_turns({{profile.time}}, sample)[0]).count();
  return {static_cast<double>(profile.bytes) / time, profile.flops.value().all / time};
}

/// Of a copy between two buffers that are too large for the caches.
double measure_bandwidth(const Device& device) {
  const Kernel fill("lab_fill",
                    [](Mut<float> x) { parallel_for(x.size(), [&](Index i) { x[i] = cast<float>(i); }); });
  const Kernel copy("lab_copy",
                    [](In<float> x, Mut<float> y) { parallel_for(y.size(), [&](Index i) { y[i] = x[i]; }); });
  const std::size_t count = std::size_t{1} << (device.name() == "cpu" ? 25 : 27);
  Buffer<float> x(count), y(count);
  // Pages that have never been written all map to one page of zeros, which is read at a cache's speed.
  device.launch(fill.with({}), x);
  return measure(device, copy, Lister::list(x, y)).bytes;
}

/// Of multiply-adds in enough separate chains to hide their latency.
template <class T>
double measure_peak(const Device& device) {
  const Kernel chains("lab_peak", [](Val<T> factor, Val<T> term, Mut<T> y) {
    parallel_for(y.size(), [&](Index i) {
      constexpr int count = 12, rounds = 512;
      std::vector<std::unique_ptr<Var<T>>> sums;
      for (int k = 0; k < count; ++k) sums.push_back(std::make_unique<Var<T>>(cast<T>(i) + T(k)));
      serial_for(rounds, [&](Index) {
        for (const auto& sum : sums) *sum = *sum * factor + term;
      });
      Var<T> total = T(0);
      for (const auto& sum : sums) total += *sum;
      y[i] = total;
    });
  });
  // About a millisecond, so that some launches escape the interruptions of a busy machine.
  Buffer<T> y(device.name() == "cpu" ? 4096 * std::max(std::thread::hardware_concurrency(), 1U) : 1 << 22);
  T factor = 0.5, term = 1;
  return measure(device, chains, Lister::list(factor, term, y)).flops;
}

/// Measuring is not exact, so a share has to pass this before it is said to beat a limit.
constexpr double beyond = 1.1;

/// `share` is that of the limit which binds.
std::string limit_in_words(const detail::Profile& profile, const Run& run, double share) {
  constexpr double near = 0.6;
  constexpr Seconds launch_time{10e-6};
  const bool is_memory = run.bound == Bound::memory;
  const std::string_view name = is_memory ? "memory" : "arithmetic";
  if (run.bound == Bound::unknown) {
    return profile.flops ? "unknown: it uses the matrix units, whose limit is not measured"
                         : "unknown: it is not memory, and the data decides how much arithmetic there is";
  }
  if (share > beyond) {
    return is_memory ? "memory, but it beats the bandwidth: its data fits a cache, or the machine was busy "
                       "when that was measured"
                     : "arithmetic, but it beats the peak: the machine was busy when that was measured, or "
                       "branches skip some of the work";
  }
  if (share > near) {
    return fmt::format("{}, and it is close: to gain much, {}", name,
                       is_memory ? "move fewer bytes" : "do fewer operations");
  }
  if (run.time < launch_time) return "the launch itself: the arguments are too small to show more";

  std::string text =
      fmt::format("neither is close: the tighter, {}, would allow {}", name, in_words(run.time * share));
  constexpr double cost_of_slow_one = 20, worth_telling = 0.1;
  if (profile.flops && run.peak_flops_per_second &&
      cost_of_slow_one * profile.flops->costly / *run.peak_flops_per_second >
          worth_telling * run.time.count()) {
    text += fmt::format("; {:.0f}% of its FLOP are slow ones, such as exp or /",
                        100 * profile.flops->costly / profile.flops->all);
  }
  return text;
}

}  // namespace

Limits::Limits(const Device& device, Outbox& outbox)
    : device_(device), outbox_(outbox), facts_{device.name(), device.description()} {
  if (device.name() != "check" && !device.name().starts_with("simulator")) {
    try {
      facts_.flops_per_second = measure_peak<float>(device);
      facts_.bytes_per_second = measure_bandwidth(device);
    } catch (const DeviceError& error) {
      facts_.description += fmt::format("; its limits cannot be measured ({})", error.what());
    }
  }
  outbox_.send(facts_);
}

void Limits::question(const Run& run, bool is_double) {
  constexpr double more_than_caches = 128e6;
  constexpr std::chrono::seconds pause{20};
  double& peak = is_double ? *doubles_per_second_ : *facts_.flops_per_second;
  double& bandwidth = *facts_.bytes_per_second;
  const double time = run.time.count();
  const bool beats_peak = run.flops > beyond * peak * time;
  const bool beats_bandwidth = run.bytes > std::max(beyond * bandwidth * time, more_than_caches);
  const auto now = std::chrono::steady_clock::now();
  if ((!beats_peak && !beats_bandwidth) || now < next_question_) return;

  next_question_ = now + pause;
  const DeviceFacts before = facts_;
  try {
    if (beats_peak) peak = std::max(peak, (is_double ? measure_peak<double> : measure_peak<float>)(device_));
    if (beats_bandwidth) bandwidth = std::max(bandwidth, measure_bandwidth(device_));
  } catch (const DeviceError&) {
    // The experiment's buffers may have left no room.
    next_question_ = std::chrono::steady_clock::time_point::max();
  }
  if (facts_ != before) outbox_.send(facts_);
}

void Limits::explain(const detail::Profile& profile, Run& run) {
  if (!facts_.bytes_per_second) return;
  if (!profile.uses_matrix_units) {
    const bool is_double = profile.flops && profile.flops->doubles > profile.flops->all / 2;
    if (is_double && !doubles_per_second_) doubles_per_second_ = measure_peak<double>(device_);
    question(run, is_double);
    run.peak_flops_per_second = is_double ? doubles_per_second_ : facts_.flops_per_second;
  }

  const double time = run.time.count();
  const double memory = run.bytes / *facts_.bytes_per_second / time;
  double share = memory;
  if (run.flops && run.peak_flops_per_second) {
    share = std::max(memory, *run.flops / *run.peak_flops_per_second / time);
    run.bound = share > memory ? Bound::arithmetic : Bound::memory;
  } else if (memory > 0.5) {
    run.bound = Bound::memory;
  }
  run.limit = limit_in_words(profile, run, share);
}

}  // namespace sublet::tools
