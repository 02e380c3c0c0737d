#include "lab/command.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <thread>
#include <utility>

#include "lab/compiler.hpp"
#include "lab/crash.hpp"
#include "lab/cures.hpp"
#include "lab/page.hpp"
#include "lab/report.hpp"
#include "lab/watcher.hpp"
#include "lab/worker.hpp"
#include "text.hpp"

namespace sublet::tools {
namespace {

using Status = Findings::Status;
using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::string_view starting_file = R"(#include <sublet/lab.hpp>
using namespace sublet;

// The lab runs this again at each save. Buffers keep their contents, until you edit their fill.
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
  //   lab.expect(y, [](std::size_t i) { return 2 * (i % 7); });
  //   lab.compare({scale, scale.with({.items = {4}})}, x, y);
  //   lab.tune(scale, x, y);     a search for the best schedule
  //   lab.show(y.slice(0, 50));  a picture
}
)";

constexpr auto poll_interval = 20ms;
/// How long a run may keep a newer save waiting. It is more than a search for a schedule takes.
constexpr auto patience = 5s;

/// As it must be typed in a command.
std::string for_shell(const fs::path& file) {
  std::string name = file.string().starts_with('-') ? "." / file : file;
  if (name.find_first_of(" \t\n!\"#$&'()*;<>?[\\]^`{|}~") == std::string::npos) return name;
  std::string quoted = "'";
  for (const char c : name) c == '\'' ? quoted += R"('\'')" : quoted += c;
  return quoted + "'";
}

void prepare(const fs::path& file) {
  if (fs::is_directory(file)) throw Error(fmt::format("{} is a folder; name a C++ file", file.string()));
  if (!fs::exists(file)) {
    throw Error(fmt::format("there is no file {}\nTo start one: sublet lab --new {}", file.string(),
                            for_shell(file)));
  }
  // The compiler, the worker and this process all write to one stream, which may be a pipe.
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  catch_interrupts();
}

/// Compiles each save, has the worker run it, and keeps what is found.
class Session {
 public:
  explicit Session(const LabOptions& options) : options_(options) {}

  /// With a watcher, a run that keeps a newer save waiting is abandoned.
  const Findings& run_save(const Watcher* watcher);
  /// Takes what the worker makes after a result, and returns after about `wait` if there is nothing.
  void collect(std::chrono::milliseconds wait);
  bool is_collecting() const { return worker_ && !worker_->is_idle(); }

 private:
  Findings& begin_save();
  Status await(const fs::path& library, const Watcher* watcher);
  void take(Message message);
  void publish();

  const LabOptions& options_;
  /// It comes first, and so opens the device while the compiler starts.
  std::optional<Worker> worker_{std::in_place, options_};
  ExperimentCompiler compiler_{options_.flags};
  Source source_;
  History history_;
  TextReport report_;
  /// Each is said once.
  bool has_named_page_ = false, has_warned_of_page_ = false;
};

Findings& Session::begin_save() {
  Findings next{.number = 1, .saved_at = std::chrono::system_clock::now()};
  if (!history_.empty()) {
    next.number = history_.back().number + 1;
    next.device = history_.back().device;
  }
  return history_.emplace_back(std::move(next));
}

/// An experiment in a folder that cannot be written still has its report.
void Session::publish() {
  try {
    write_page(options_.file, history_);
    if (!std::exchange(has_named_page_, true))
      fmt::print("{}\n", styled(Style::faint, "The page is " + page_of(options_.file).string()));
  } catch (const std::system_error& error) {
    if (!std::exchange(has_warned_of_page_, true)) fmt::print(stderr, "There is no page: {}\n", error.what());
  }
}

void Session::take(Message message) {
  if (auto* failure = std::get_if<Failure>(&message)) failure->sources = source_.named_in(failure->message);
  record(message, history_.back());
  report_.print(message, history_.back());
}

Status Session::await(const fs::path& library, const Watcher* watcher) {
  std::optional<Clock::time_point> deadline;
  while (!interrupted() && !(deadline && Clock::now() > *deadline)) {
    if (!deadline && watcher != nullptr && watcher->differs()) {
      fmt::print("The last save is still running. It has {} s more to finish.\n", patience.count());
      deadline = Clock::now() + patience;
    }
    std::optional<Message> message = worker_->receive(poll_interval);
    if (!message) continue;
    if (const auto* end = std::get_if<End>(&*message)) {
      take(*end);
      return end->status;
    }
    if (const auto* death = std::get_if<Death>(&*message)) {
      if (interrupted()) break;
      if (const auto words = describe_death(*death, library)) take(Failure{*words});
      return Status::crashed;
    }
    take(std::move(*message));
  }
  return Status::abandoned;
}

const Findings& Session::run_save(const Watcher* watcher) {
  const Clock::time_point start = Clock::now();
  Findings& findings = begin_save();
  if (!worker_) worker_.emplace(options_);
  source_ = Source::read(options_.file);
  const auto [library, messages] = compiler_.compile(options_.file);
  findings.compiling = Clock::now() - start;

  if (library) {
    take(Printed{messages, Stream::error});
    worker_->start(*library, source_);
    findings.status = await(*library, watcher);
    fs::remove(*library);
    if (findings.status == Status::crashed || findings.status == Status::abandoned) worker_.reset();
  } else {
    const std::string digest = digest_of_errors(messages), plain = unstyled(digest);
    fmt::print(stderr, "{}", digest);
    findings.failure = {plain, source_.named_in(plain),
                        digest.starts_with(messages) ? "" : unstyled(messages)};
    findings.status = Status::does_not_compile;
  }
  findings.printed = unstyled(findings.printed);
  findings.took = Clock::now() - start;
  thin_out(history_);
  if (!interrupted()) publish();
  return history_.back();
}

void Session::collect(std::chrono::milliseconds wait) {
  if (!worker_) return std::this_thread::sleep_for(wait);
  // The watcher needs its pauses, also while messages keep coming.
  for (const auto end = Clock::now() + wait; Clock::now() < end && !interrupted();) {
    std::optional<Message> message = worker_->receive(wait);
    if (!message) return;
    if (std::holds_alternative<Death>(*message)) {
      if (!interrupted()) fmt::print("{}\n", styled(Style::bad, "The lab restarts, with new buffers."));
      return worker_.reset();
    }
    // After a save that does not compile, it would belong to the one before.
    if (history_.empty() || history_.back().status == Status::does_not_compile) continue;
    if (std::holds_alternative<Idle>(*message)) return history_.back().code.empty() ? void() : publish();
    take(std::move(*message));
  }
}

}  // namespace

void create_experiment(const fs::path& file) {
  if (fs::exists(fs::symlink_status(file))) {
    throw Error(fmt::format("{} exists already; choose another name, or leave out --new", file.string()));
  }
  write_file(file, starting_file);
  fmt::print("Wrote {}. Open it in an editor, and run: sublet lab {}\n", file.string(), for_shell(file));
}

Outcome run_once(const LabOptions& options) {
  prepare(options.file);
  Session session(options);
  const Status status = session.run_save(nullptr).status;
  while (session.is_collecting() && !interrupted()) session.collect(poll_interval);
  return status == Status::done ? Outcome::success : Outcome::failure;
}

void run_at_each_save(const LabOptions& options) {
  prepare(options.file);
  fmt::print("Watching {}. Save it to run it again; Ctrl-C ends the lab.\n", options.file.string());
  Session session(options);
  Watcher watcher(options.file);
  for (int run = 1; !interrupted(); session.collect(poll_interval)) {
    if (!watcher.take_save()) continue;
    const std::string heading = fmt::format("-- {}, run {} ", options.file.filename().string(), run++);
    fmt::print("\n{}\n", styled(Style::faint, fmt::format("{:-<72}", heading)));
    const Findings& findings = session.run_save(&watcher);
    if (!interrupted()) print_conclusion(findings);
  }
}

}  // namespace sublet::tools
