#include "lab/command.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <thread>

#include "lab/compiler.hpp"
#include "lab/watcher.hpp"
#include "lab/worker.hpp"
#include "text.hpp"

namespace sublet::tools {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::string_view starting_file = R"(#include <sublet/lab.hpp>
using namespace sublet;

// The lab runs this again at each save. Buffers are filled once, and keep their contents.
void experiment(Lab& lab) {
  auto& x = lab.buffer<float>("x", 1 << 24, [](std::size_t i) { return float(i % 7); });
  auto& y = lab.buffer<float>("y", 1 << 24);

  Kernel scale("scale", {.names = {"x", "y"}}, [](In<float> x, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = 2 * x[i]; });
  });
  lab.run(scale, x, y);

  // Things to try:
  //   y[i] = 3 * x[i];           the lab reports how the output changed
  //   y[i] = y[i + 1];           a race, which is refused
  //   lab.tune(scale, x, y);     a search for the best schedule
  //   lab.show(y.slice(0, 50));  a picture
}
)";

constexpr auto poll_interval = 20ms;
/// How long a run may keep a newer save waiting. It is more than a search for a schedule takes.
constexpr auto patience = 5s;

void prepare(const fs::path& file) {
  if (fs::is_directory(file)) throw Error(fmt::format("{} is a folder; name a C++ file", file.string()));
  if (!fs::exists(file)) {
    throw Error(fmt::format("there is no file {0}\nTo start one: sublet lab --new {0}", file.string()));
  }
  // The compiler, the worker and this process all write to one stream, which may be a pipe.
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  catch_interrupts();
}

/// Nothing, if the run had to be abandoned.
std::optional<Outcome> await(Worker& worker, const Watcher* watcher) {
  std::optional<Clock::time_point> deadline;
  while (!interrupted()) {
    if (const auto outcome = worker.poll(poll_interval)) return outcome;
    if (!deadline && watcher != nullptr && watcher->differs()) {
      fmt::print("The last save is still running. It has {} s more to finish.\n", patience.count());
      deadline = Clock::now() + patience;
    }
    if (deadline && Clock::now() > *deadline) break;
  }
  return std::nullopt;
}

void run_save(ExperimentCompiler& compiler, std::optional<Worker>& worker, const LabOptions& options,
              const Watcher& watcher) {
  const Clock::time_point start = Clock::now();
  if (!worker) worker.emplace(options);
  const std::optional<fs::path> library = compiler.compile(options.file);
  const Seconds compiling = Clock::now() - start;
  if (interrupted()) return;
  if (!library) {
    fmt::print("{}\n", styled(Style::bad, "It does not compile. The buffers are as they were."));
    return;
  }

  worker->start(*library);
  const std::optional<Outcome> outcome = await(*worker, &watcher);
  fs::remove(*library);
  if (interrupted()) return;
  if (!outcome || !worker->is_alive()) {
    worker.reset();
    fmt::print("{}\n", styled(Style::bad, "The lab restarts, with new buffers."));
  } else if (outcome == Outcome::failure) {
    fmt::print("{}\n", styled(Style::bad, "It failed. The buffers are kept."));
  } else {
    fmt::print("{}\n",
               styled(Style::faint, fmt::format("Done in {}, of which {} compiling C++.",
                                                in_words(Clock::now() - start), in_words(compiling))));
  }
}

}  // namespace

void create_experiment(const fs::path& file) {
  if (fs::exists(fs::symlink_status(file))) {
    throw Error(fmt::format("{} exists already; choose another name, or leave out --new", file.string()));
  }
  write_file(file, starting_file);
  const std::string name = file.string();
  const std::string_view quote = name.find(' ') != std::string::npos ? "\"" : "";
  fmt::print("Wrote {0}. Open it in an editor, and run: sublet lab {1}{0}{1}\n", name, quote);
}

Outcome run_once(const LabOptions& options) {
  prepare(options.file);
  // The worker opens the device while the compiler runs.
  Worker worker(options);
  ExperimentCompiler compiler(options.flags);
  const std::optional<fs::path> library = compiler.compile(options.file);
  if (!library) return Outcome::failure;
  worker.start(*library);
  return await(worker, nullptr).value_or(Outcome::failure);
}

void run_at_each_save(const LabOptions& options) {
  prepare(options.file);
  fmt::print("Watching {}. Save it to run it again; Ctrl-C ends the lab.\n", options.file.string());
  std::optional<Worker> worker;
  ExperimentCompiler compiler(options.flags);
  Watcher watcher(options.file);
  for (int run = 1; !interrupted(); std::this_thread::sleep_for(poll_interval)) {
    if (!watcher.take_save()) continue;
    const std::string heading = fmt::format("-- {}, run {} ", options.file.filename().string(), run++);
    fmt::print("\n{}\n", styled(Style::faint, fmt::format("{:-<72}", heading)));
    run_save(compiler, worker, options, watcher);
  }
}

}  // namespace sublet::tools
