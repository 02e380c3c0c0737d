#include "runtime/process/background.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include "runtime/process/process.hpp"

namespace sublet::detail {
namespace {

/// One core is left to the application, unless that would leave no two tasks to run at once.
unsigned most_workers() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
  return static_cast<unsigned>(std::max(cores - 1, 2));
}

class Workers {
 public:
  /// Never destroyed, since the destructors of globals may start tasks.
  static Workers& instance() {
    static auto& workers = *new Workers;
    return workers;
  }

  /// Returns false if no thread will take it.
  bool add(const std::shared_ptr<Task>& task) {
    const std::scoped_lock lock(mutex_);
    if (stopped_) return false;
    if (working_ < most_) {
      try {
        std::thread(&Workers::work, this).detach();
        ++working_;
      } catch (const std::system_error&) {
        if (working_ == 0) return false;
      }
    }
    queue_.push_back(task);
    return true;
  }

  /// A compiler must not be running while its globals are destroyed.
  static void stop() {
    if (process_phase == Phase::forked || !is_used_ || is_worker_) return;
    Workers& workers = instance();
    std::unique_lock lock(workers.mutex_);
    workers.stopped_ = true;
    workers.idle_.wait(lock, [&] { return workers.working_ == 0; });
  }

 private:
  Workers() {
    is_used_ = true;
    std::atexit(stop);
  }

  void work() {
    is_worker_ = true;
    pthread_setname_np(pthread_self(), "sublet-prepare");
    // On Linux this concerns one thread. A frame's own threads come first.
    std::ignore = nice(5);
    std::unique_lock lock(mutex_);
    while (!queue_.empty() && !stopped_) {
      std::shared_ptr<Task> task = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      task->run();
      task.reset();
      lock.lock();
    }
    --working_;
    idle_.notify_all();
  }

  static inline constinit std::atomic<bool> is_used_ = false;
  static inline constinit thread_local bool is_worker_ = false;

  const unsigned most_ = most_workers();
  std::mutex mutex_;
  std::condition_variable idle_;
  std::deque<std::shared_ptr<Task>> queue_;
  unsigned working_ = 0;
  bool stopped_ = false;
};

/// A handler of `atexit` comes too late for the globals that a running compiler makes after it was
/// registered. The main thread's own objects end before any global does, and only when it exits.
bool stop_with_main_thread() {
  struct Stopper {
    ~Stopper() { Workers::stop(); }
  };
  if (gettid() != getpid()) return false;
  thread_local const Stopper stopper;
  return true;
}
[[maybe_unused]] const bool loaded_by_main_thread = stop_with_main_thread();

}  // namespace

std::shared_ptr<Task> Task::start(std::function<void()> work) {
  stop_with_main_thread();
  auto task = std::make_shared<Task>(std::move(work));
  if (!Workers::instance().add(task)) task->run();
  return task;
}

bool Task::is_done() const {
  if (!done_) refuse_forked_child();
  return done_;
}

void Task::wait() {
  if (!is_done()) run();
  done_.wait(false);
  if (failure_) std::rethrow_exception(failure_);
}

void Task::run() noexcept {
  if (begun_.exchange(true)) return;
  try {
    work_();
  } catch (...) {
    failure_ = std::current_exception();
  }
  work_ = nullptr;
  done_ = true;
  done_.notify_all();
}

}  // namespace sublet::detail
