#include "runtime/host/threads.hpp"

#include <omp.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <sublet/detail/function_ref.hpp>
#include <thread>

#include "runtime/process/process.hpp"
#include "support/floating_environment.hpp"

namespace sublet::detail {
namespace {

/// A thread that works for one other, which waits meanwhile. It is never destroyed.
class Deputy {
 public:
  Deputy() { std::thread(&Deputy::serve, this).detach(); }

  void run(const FunctionRef<void()>& work) {
    std::unique_lock lock(mutex_);
    work_ = &work;
    changed_.notify_one();
    changed_.wait(lock, [&] { return work_ == nullptr; });
  }

 private:
  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return work_ != nullptr; });
      (*work_)();
      work_ = nullptr;
      changed_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  const FunctionRef<void()>* work_ = nullptr;
};

/// GNU OpenMP keeps workers for each thread that has led a region. The thread that comes through a fork
/// would wait for ever for those that it had in the parent; a new thread gets new ones.
bool may_have_lost_workers() {
  // A process that forks after this has been asked has opened a device, so its child launches nothing.
  thread_local const bool came_through_fork = gettid() == getpid() && is_forked();
  return came_through_fork && omp_in_parallel() == 0;
}

}  // namespace

unsigned host_threads() { return static_cast<unsigned>(omp_get_max_threads()); }

void run_blocks(HostEntry entry, std::span<const std::uint64_t> slots, std::int64_t blocks) {
  if (blocks == 1) entry(slots.data(), 0);
  if (blocks <= 1) return;

  const int threads = omp_get_max_threads();
  const auto region = [&] {
#pragma omp parallel num_threads(threads)
    {
      // The workers are the application's too.
      const DefaultFloatingEnvironment environment;
      // A static split gives each thread the same part of a buffer in every launch, and so a warm cache.
#pragma omp for schedule(static) nowait
      for (std::int64_t block = 0; block < blocks; ++block) entry(slots.data(), block);
    }
  };
  if (threads == 1 || !may_have_lost_workers()) return region();
  static auto& deputy = *new Deputy;
  deputy.run(region);
}

}  // namespace sublet::detail
