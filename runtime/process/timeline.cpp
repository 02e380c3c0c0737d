#include "runtime/process/timeline.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "runtime/process/process.hpp"
#include "support/warning.hpp"

namespace sublet::detail {
namespace {

using Clock = std::chrono::steady_clock;
using nlohmann::json;
using namespace std::chrono_literals;

/// For a FIFO, waits a while for a reader, but not for ever.
int open_for_writing(const std::string& path) {
  const Clock::time_point deadline = Clock::now() + 5s;
  while (true) {
    const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, 0666);
    if (descriptor >= 0) fcntl(descriptor, F_SETFL, 0);
    if (descriptor >= 0 || errno != ENXIO || Clock::now() > deadline) return descriptor;
    std::this_thread::sleep_for(10ms);
  }
}

/// Returns whether all was written. If the reader has gone, the application gets no SIGPIPE.
bool write_all(int descriptor, std::string_view text) {
  sigset_t broken_pipe, before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) break;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
  if (const timespec at_once{}; !text.empty() && errno == EPIPE)
    sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return text.empty();
}

/// One JSON document, whose list of events grows as they end. In a regular file, the document's ending
/// follows each event and is overwritten by the next, so it is whole however the process ends. A pipe gets
/// the ending at exit.
class TraceFile {
 public:
  explicit TraceFile(int descriptor) : descriptor_(descriptor) {
    struct stat status{};
    rewinds_ = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    const json title{{"ph", "M"}, {"name", "process_name"}, {"pid", owner_}, {"args", {{"name", "Sublet"}}}};
    const std::string document = json{{"traceEvents", json::array({title})}}.dump();
    const std::size_t end_of_list = document.rfind(']');
    ending_ = document.substr(end_of_list) + '\n';
    append(document.substr(0, end_of_list));
  }

  void add(const json& event) {
    if (getpid() != owner_) return;
    // A kernel's name need not be UTF-8.
    const std::string text = ",\n" + event.dump(-1, ' ', false, json::error_handler_t::replace);
    const std::scoped_lock lock(mutex_);
    if (descriptor_ >= 0) append(text);
  }

  void finish() {
    if (getpid() != owner_) return;
    const std::scoped_lock lock(mutex_);
    if (descriptor_ < 0) return;
    if (!rewinds_) write_all(descriptor_, ending_);
    close(std::exchange(descriptor_, -1));
  }

 private:
  void append(const std::string& text) {
    if (!write_all(descriptor_, rewinds_ ? text + ending_ : text)) {
      warn_once("trace", "the file that SUBLET_TRACE names can no longer be written, so the trace ends here");
      close(std::exchange(descriptor_, -1));
    } else if (rewinds_) {
      lseek(descriptor_, -static_cast<off_t>(ending_.size()), SEEK_CUR);
    }
  }

  std::mutex mutex_;
  /// A forked child leaves the file to its parent.
  pid_t owner_ = getpid();
  int descriptor_;
  bool rewinds_ = false;
  std::string ending_;
};

constinit std::atomic<TraceFile*> trace = nullptr;

/// Runs after the destructors of the application's globals, which may still launch.
[[gnu::destructor]] void finish_trace() {
  if (TraceFile* file = trace) file->finish();
}

double microseconds(Clock::duration duration) {
  return std::chrono::duration<double, std::micro>(duration).count();
}

}  // namespace

struct TimelineSpan::Event {
  json fields;
  Clock::time_point start = Clock::now();
};

bool TimelineSpan::open() {
  const char* setting = std::getenv("SUBLET_TRACE");
  if (setting == nullptr || *setting == '\0') return false;
  std::string path = setting;
  if (const auto at = path.find("%p"); at != std::string::npos) path.replace(at, 2, std::to_string(getpid()));
  const int descriptor = open_for_writing(path);
  if (descriptor < 0) {
    warn_once("trace", fmt::format("SUBLET_TRACE names \"{}\", which {}", path,
                                   errno == ENXIO ? "nobody reads" : "cannot be written"));
    return false;
  }
  trace = new TraceFile(descriptor);
  return true;
}

void TimelineSpan::begin(std::string_view category, std::string_view name, std::string_view device) {
  event_ = new Event{{{"ph", "X"}, {"cat", category}, {"name", name}, {"args", {{"device", device}}}}};
}

void TimelineSpan::note(std::string_view key, std::string_view text) {
  if (event_ != nullptr) event_->fields["args"][std::string(key)] = text;
}

void TimelineSpan::note(std::string_view key, std::size_t number) {
  if (event_ != nullptr) event_->fields["args"][std::string(key)] = number;
}

void TimelineSpan::end() noexcept {
  const std::unique_ptr<Event> event(event_);
  quietly([&] {
    event->fields.update({{"dur", microseconds(Clock::now() - event->start)},
                          {"ts", microseconds(event->start.time_since_epoch())},
                          {"pid", getpid()},
                          {"tid", gettid()}});
    trace.load()->add(event->fields);
  });
}

}  // namespace sublet::detail
