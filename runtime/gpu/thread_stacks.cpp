#include "runtime/gpu/thread_stacks.hpp"

#include <utility>

namespace sublet::detail {

void ThreadStacks::grow(std::size_t bytes) {
  const OnGpu api(gpu_);
  const std::scoped_lock lock(mutex_);
  std::size_t size = 0;
  api->limit_get(&size, driver::cuda::stack_size);
  if (size != granted_) {
    application_size_ = size;
    asked_ = granted_ = 0;
  }
  if (size < bytes) {
    known_size_ = asked_ = granted_ = 0;
    const driver::Result result = api->limit_set.attempt(driver::cuda::stack_size, bytes);
    // The driver has freed the old stacks even if it finds no room for the new.
    if (result != driver::success) api->limit_set.attempt(driver::cuda::stack_size, application_size_);
    api->limit_set.check(result);
    api->limit_get(&size, driver::cuda::stack_size);
    asked_ = bytes;
    granted_ = size;
  }
  known_size_ = size;
}

bool ThreadStacks::shrink(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (asked_ == 0 || bytes < asked_) return false;
  const OnGpu api(gpu_);
  std::size_t size = 0;
  api->limit_get(&size, driver::cuda::stack_size);
  known_size_ = asked_ = 0;
  if (size != std::exchange(granted_, 0)) return false;  // the application has set its own since
  api->limit_set(driver::cuda::stack_size, application_size_);
  return true;
}

}  // namespace sublet::detail
