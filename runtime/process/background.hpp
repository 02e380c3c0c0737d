// Work for threads of Sublet's own, which exist only while there is some.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>

namespace sublet::detail {

class Task {
 public:
  /// Queues `work`. Tasks start in this order, on all cores but one, and those that are still queued when the
  /// process exits never do.
  static std::shared_ptr<Task> start(std::function<void()> work);
  explicit Task(std::function<void()> work) : work_(std::move(work)) {}

  /// Whether it has ended, well or not. Both throw in a forked child, where an unfinished task never would.
  bool is_done() const;
  /// Does the work on this thread, unless another has begun it. Throws what the work threw.
  void wait();

  /// Does nothing if some thread has begun it.
  void run() noexcept;

 private:
  std::function<void()> work_;
  std::exception_ptr failure_;
  std::atomic<bool> begun_ = false, done_ = false;
};

}  // namespace sublet::detail
