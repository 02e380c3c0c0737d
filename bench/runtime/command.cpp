#include "runtime/command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <optional>
#include <sublet/sublet.hpp>
#include <vector>

#include "rajaperf/benchmark.hpp"
#include "runtime/raw_cuda.hpp"

namespace sublet::bench {
namespace {

/// Small enough that a launch costs more than its work.
constexpr std::size_t triad_size = 256;
constexpr std::size_t transfer_bytes = std::size_t{256} << 20;

using Sampler = std::function<double()>;

double microseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

/// Each salt gives other code, which no cache has seen.
Kernel triad_kernel(int salt) {
  return Kernel("triad", [salt](Val<double> scale, Mut<double> a, In<double> b, In<double> c) {
    parallel_for(a.size(), [&](Index i) { a[i] = b[i] + scale * c[i] + static_cast<double>(salt); });
  });
}

/// Three buffers that are on the device already.
struct Triad {
  explicit Triad(const Device& on) : device(on) {
    for (const Buffer<double>* buffer : {&a, &b, &c}) device.prefetch(*buffer);
    device.sync();
  }
  void launch(const Kernel& kernel) { device.launch(kernel, 3.0, a, b, c); }

  /// From tracing until the launch has been queued.
  double first_launch(int salt) {
    std::optional<Kernel> kernel;
    return microseconds([&] { launch(kernel.emplace(triad_kernel(salt))); });
  }

  Device device;
  Buffer<double> a{triad_size}, b{triad_size}, c{triad_size};
};

/// A cache of its own for this process and its children.
class EmptyCache {
 public:
  EmptyCache() : path_(std::filesystem::temp_directory_path() / "sublet-bench-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
    setenv("SUBLET_CACHE_DIR", path_.c_str(), 1);
    setenv("CUDA_CACHE_DISABLE", "1", 1);
  }
  ~EmptyCache() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

 private:
  std::string path_;
};

class Session {
 public:
  void run() {
    fmt::print("{} ({})\n\n{:<42}{:>11}{:>11}{:>8}  target\n", device_.name(), device_.description(), "",
               "Sublet", "raw", "ratio");
    if (raw_) raw_->in_context([&] { return microseconds([&] { raw_->reserve(transfer_bytes); }); });
    compiles();
    launches();
    if (device_.cuda_stream() != nullptr || device_.hip_stream() != nullptr) transfers();
    applications();
  }

 private:
  /// The two sides take turns, so that a drift in the machine's speed hits both.
  void compare(std::string_view what, std::string_view target, int rounds, const Sampler& ours,
               const Sampler& baseline = {}) {
    const bool has_baseline = raw_ && baseline;
    std::vector<double> our_samples, raw_samples;
    for (int round = 0; round < rounds; ++round) {
      our_samples.push_back(ours());
      if (has_baseline) raw_samples.push_back(raw_->in_context(baseline));
    }
    const double value = median(our_samples);
    const std::string beside =
        has_baseline ? fmt::format("{:>11.2f}{:>8.2f}", median(raw_samples), value / median(raw_samples))
                     : fmt::format("{:>11}{:>8}", "-", "-");
    fmt::print("{:<42}{:>11.2f}{}  {}\n", what, value, beside, target);
    std::fflush(stdout);
  }

  void compiles() {
    int salt = 0;
    const Sampler ours = [&] { return triad_.first_launch(++salt) / 1e3; };
    const Sampler nvrtc = [&] { return microseconds([&] { raw_->compile_triad(salt); }) / 1e3; };
    compare("triad, cold, first in the process, ms", "", 1, ours, nvrtc);
    compare("triad, cold, ms", "ratio at most 0.45", 7, ours, nvrtc);
    compare("triad, from disk in a new process, ms", "under 1", 3, [] { return ask_new_process() / 1e3; });
  }

  static double ask_new_process() {
    const std::string command = fmt::format("/proc/{}/exe runtime --cached-triad", getpid());
    std::FILE* output = popen(command.c_str(), "r");
    double result = 0;
    const bool answered = output != nullptr && std::fscanf(output, "%lf", &result) == 1;
    if (output == nullptr || pclose(output) != 0 || !answered)
      throw std::runtime_error("the new process failed");
    return result;
  }

  void launches() {
    constexpr int count = 2000, rounds = 15, graph_size = 100;
    const Kernel kernel = triad_kernel(1);
    triad_.launch(kernel);
    const auto each = [](int total, const auto& step, const auto& finish) -> Sampler {
      return [=] {
        return microseconds([&] {
                 for (int k = 0; k < total; ++k) step();
                 finish();
               }) /
               count;
      };
    };
    const auto launch = [&] { triad_.launch(kernel); };
    const auto sync = [&] { device_.sync(); };
    const auto raw_launch = [&] { raw_->launch(1, triad_size); };
    const auto raw_sync = [&] { raw_->sync(); };

    compare("warm launch, us", "ratio at most 1.1", rounds, each(count, launch, sync),
            each(count, raw_launch, raw_sync));
    {
      std::vector<Buffer<double>> crowd;
      for (int k = 0; k < 10'000; ++k) device_.prefetch(crowd.emplace_back(triad_size));
      device_.sync();
      compare("warm launch, 10,000 live buffers, us", "ratio at most 1.1", rounds, each(count, launch, sync),
              each(count, raw_launch, raw_sync));
    }
    compare(
        "launch and wait, us", "ratio at most 1.1", rounds,
        each(count, [&] { launch(), sync(); }, [] {}), each(count, [&] { raw_launch(), raw_sync(); }, [] {}));

    const Graph graph = device_.record({.optimize = false}, [&] {
      for (int k = 0; k < graph_size; ++k) launch();
    });
    if (raw_)
      raw_->in_context([&] { return microseconds([&] { raw_->record_graph(graph_size, triad_size); }); });
    compare("launch in a graph of 100, us", "under 1", rounds,
            each(
                count / graph_size, [&] { device_.launch(graph); }, sync),
            each(count / graph_size, [&] { raw_->replay(); }, raw_sync));
  }

  void transfers() {
    const auto rate = [](const auto& copy) {
      return static_cast<double>(transfer_bytes) / microseconds(copy) / 1e3;
    };
    Buffer<char> buffer(transfer_bytes);
    std::ranges::fill(buffer.write(), 1);
    const Sampler upload = [&] {
      buffer.write()[0] = 2;
      return rate([&] {
        buffer.native(device_, Access::read);
        device_.sync();
      });
    };
    const Sampler download = [&] {
      buffer.native(device_, Access::write);
      device_.sync();
      return rate([&] { buffer.read(); });
    };
    compare("first upload of 256 MiB, pinning it, GB/s", "", 1, upload);
    compare("upload of 256 MiB, GB/s", "ratio at least 0.9", 7, upload,
            [&] { return rate([&] { raw_->upload(); }); });
    compare("download of 256 MiB, GB/s", "ratio at least 0.9", 7, download,
            [&] { return rate([&] { raw_->download(); }); });
  }

  void applications() {
    const int launches = device_.name().find(':') != std::string::npos ? 100 : 3;
    fmt::print(
        "\n{} launches from data on the host. \"Again\" counts uploads after the first launch. \"Gain\" is\n"
        "over uploading at every launch, which is taken to cost what the first launch does.\n\n"
        "{:<26}{:>8}{:>9}{:>7}{:>11}{:>9}{:>10}{:>9}{:>8}\n",
        launches, "kernel", "uploads", "MB", "again", "downloads", "MB", "first ms", "all ms", "gain");
    for (const Benchmark& benchmark : application_benchmarks()) {
      const Kernel kernel = benchmark.kernel();
      const auto problem = benchmark.problem(Dataset::standard);
      problem->with_kernel(device_, kernel)->repeat(1);  // compiles it

      const auto run = problem->with_kernel(device_, kernel);
      const Stats before = device_.stats();
      const double first = microseconds([&] { run->repeat(1); });
      const Stats between = device_.stats();
      const double all = first + microseconds([&] { run->repeat(launches - 1); });
      run->checksum();
      const Stats after = device_.stats();
      const auto megabytes = [&](std::uint64_t Stats::* bytes) {
        return static_cast<double>(after.*bytes - before.*bytes) / 1e6;
      };
      fmt::print("{:<26}{:>8}{:>9.1f}{:>7}{:>11}{:>9.1f}{:>10.2f}{:>9.2f}{:>7.1f}x\n", benchmark.name,
                 after.uploads - before.uploads, megabytes(&Stats::bytes_uploaded),
                 after.uploads - between.uploads, after.downloads - before.downloads,
                 megabytes(&Stats::bytes_downloaded), first / 1e3, all / 1e3, launches * first / all);
    }
  }

  EmptyCache cache_;
  Device device_ = Device::best();
  std::optional<RawCuda> raw_ = RawCuda::beside(device_);
  Triad triad_{device_};
};

void time_cached_triad() {
  Triad triad(Device::best());
  const double elapsed = triad.first_launch(1);
  if (triad.device.stats().compiles != 0) throw std::runtime_error("the triad was not in the cache");
  fmt::print("{}\n", elapsed);
}

}  // namespace

void add_runtime_command(CLI::App& app) {
  CLI::App* command =
      app.add_subcommand("runtime", "Time launches, transfers and compiles beside the raw driver");
  const CLI::Option* as_child = command->add_flag("--cached-triad")->group("");
  command->callback([as_child] {
    if (as_child->count() != 0) {
      time_cached_triad();
    } else {
      Session().run();
    }
  });
}

}  // namespace sublet::bench
