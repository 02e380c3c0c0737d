#include "harness/bench.hpp"

#include <chrono>
#include <exception>
#include <map>

#include "harness/trials.hpp"

#ifdef SUBLET_BENCH_TWINS
#include "harness/cuda.hpp"
#endif

namespace sublet::bench::workloads {
namespace {

constexpr std::string_view cuda_prefix = "cuda:";

double microseconds_for(int repetitions, const Call& call, const Call& wait) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repetitions; ++i) call();
  wait();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

/// An empty schedule leaves every choice to the compiler, whatever has been tuned before.
std::vector<Launch> untuned(const Task& task) {
  std::vector<Launch> launches = task.launches;
  for (Launch& launch : launches) launch.kernel = launch.kernel.with({});
  return launches;
}

}  // namespace

Bench::Bench(std::string name, const Settings& settings, Result& result)
    : name_(std::move(name)), settings_(settings), result_(result), device_(Device::best()) {
#ifdef SUBLET_BENCH_TWINS
  if (device_.name().starts_with(cuda_prefix))
    check(cudaSetDevice(std::stoi(device_.name().substr(cuda_prefix.size()))));
#endif
}

Long Bench::extent(Long full) const {
  if (!small() || full <= 12) return full;
  return 3 + std::lround(std::pow(static_cast<double>(full), 0.4));
}

std::vector<Long> Bench::sample(Long size, Long count) const {
  std::vector<Long> positions;
  if (small() || size <= count) {
    for (Long i = 0; i < size; ++i) positions.push_back(i);
    return positions;
  }
  positions = {0, size - 1};
  for (Long i = 2; i < count; ++i) positions.push_back(key(i, size));
  std::ranges::sort(positions);
  return positions;
}

void Bench::measure(const Task& task) {
  result_.limit_us = task.limit_us;
  result_.untuned_us = check_and_time("the untuned kernel", task, untuned(task));
  measure_peer(task);
  for (const Peer& other : task.other_peers) {
    Task beside = task;
    beside.peer = other;
    measure_peer(beside);
  }
  if (settings_.tuning_seconds) result_.tuned_us = check_and_time("the tuned kernel", task, tune(task));
}

void Bench::measure_beside(const std::string& name, const Task& task) {
  if (const auto microseconds = check_and_time(name, task, untuned(task)))
    result_.peers.push_back({name, *microseconds});
}

std::optional<double> Bench::check_and_time(std::string_view who, const Task& task,
                                            const std::vector<Launch>& launches) {
  const auto launch_all = [&] {
    for (const Launch& launch : launches) device_.launch(launch.kernel, launch.arguments);
  };
  std::optional<Graph> graph;
  const Call call = [&] {
    if (task.is_recorded && !graph) graph = device_.record(launch_all);
    graph ? device_.launch(*graph) : launch_all();
    if (task.on_host) task.on_host();
  };
  const Call wait = [&] { device_.sync(); };
  task.reset();
  wait();
  const double first_us = microseconds_for(1, call, wait);
  if (!result_.first_call_ms) result_.first_call_ms = first_us / 1e3;
  microseconds_for(task.checked_repetitions - 1, call, wait);
  if (!task.right()) {
    result_.failures.push_back(std::string(who) + " gives a wrong result");
    return {};
  }
  if (small()) return {};
  return time(call, wait) / task.rounds;
}

bool Bench::run_peer(const Task& task) const {
  if (!task.peer) return false;
  if (!device_.name().starts_with(task.peer->needs == Peer::Needs::cuda ? cuda_prefix : "cpu")) return false;
  task.reset();
  Loans loans(device_);
  const Call call = task.peer->prepare(loans);
  if (!call) return false;
  device_.sync();
  microseconds_for(task.checked_repetitions, call, [&] { wait_for_peer(); });
  return true;
}

void Bench::measure_peer(const Task& task) {
  if (!run_peer(task)) return;
  if (!task.right()) {
    result_.failures.push_back(task.peer->name + " gives a wrong result");
  } else if (!small()) {
    Loans loans(device_);
    const double microseconds = time(task.peer->prepare(loans), [&] { wait_for_peer(); });
    result_.peers.push_back({task.peer->name, microseconds / task.rounds});
  }
}

void Bench::wait_for_peer() const {
#ifdef SUBLET_BENCH_TWINS
  if (!device_.name().starts_with(cuda_prefix)) return;
  check(cudaGetLastError());
  check(cudaStreamSynchronize(device_.cuda_stream()));
#endif
}

// The kernels of a task share the budget. They are tuned on what earlier repetitions have left, since a
// reset would give the later kernels inputs that they never see.
std::vector<Launch> Bench::tune(const Task& task) {
  std::map<std::string, const Launch*> kernels;
  for (const Launch& launch : task.launches) kernels.try_emplace(launch.kernel.name(), &launch);
  const std::chrono::duration<double> budget(*settings_.tuning_seconds / static_cast<double>(kernels.size()));

  std::map<std::string, Kernel> winners;
  for (const auto& [name, launch] : kernels) {
    // A stored winner may be one of an older build.
    const TuneReport report =
        device_.tune({.budget = budget, .stored = Stored::replace}, launch->kernel, launch->arguments);
    winners.emplace(name, report.kernel);
    const bool alone = kernels.size() == 1;
    result_.winner = alone ? to_string(report.best) : std::to_string(kernels.size()) + " kernels";
    if (settings_.trials_file)
      append_trials(*settings_.trials_file, alone ? name_ : name_ + "/" + name, report);
  }
  std::vector<Launch> tuned = task.launches;
  for (Launch& launch : tuned) launch.kernel = winners.at(launch.kernel.name());
  return tuned;
}

// The fastest of several passes, each of which waits once, at its end.
double Bench::time(const Call& call, const Call& wait) const {
  constexpr double pass_us = 10e3, most_repetitions = 500;
  // A CPU is shared with other programs, so it takes more passes to find an undisturbed one.
  const bool on_cpu = device_.name() == "cpu";
  const int most_passes = on_cpu ? 30 : 3;
  const double enough_us = on_cpu ? 1e6 : 150e3;

  double best = microseconds_for(1, call, wait), spent = best;
  for (int pass = 0; pass < most_passes && spent < enough_us; ++pass) {
    const auto repetitions = static_cast<int>(std::clamp(pass_us / best, 1.0, most_repetitions));
    const double taken = microseconds_for(repetitions, call, wait);
    best = std::min(best, taken / repetitions);
    spent += taken;
  }
  return best;
}

Buffer<int> random_keys(Long size, Long count) {
  Buffer<int> keys(size);
  if (keys.size() <= most_filled_by_host) {
    Long position = 0;
    for (int& element : keys.write()) element = key(position++, count);
    return keys;
  }
  const Kernel kernel("keys", [](Val<unsigned> n, Mut<int> out) {
    parallel_for(out.size(),
                 [&](Index i) { out[i] = cast<int>(scramble(cast<unsigned>(i), Val<unsigned>(0u)) % n); });
  });
  Device::best().launch(kernel, static_cast<unsigned>(count), keys);
  return keys;
}

std::string device_name() { return Device::best().name(); }

std::string device_description() { return Device::best().description(); }

Result measure(const Case& subject, const Settings& settings) {
  Result result;
  try {
    Bench bench(subject.name, settings, result);
    subject.body(bench);
  } catch (const std::exception& error) {
    result.failures.emplace_back(error.what());
  }
  return result;
}

}  // namespace sublet::bench::workloads
