#include "runtime/gpu/context.hpp"

#include <fmt/format.h>

#include <list>
#include <mutex>

#include "runtime/gpu/memory_pool.hpp"
#include "runtime/gpu/thread_stacks.hpp"

namespace sublet::detail {
namespace {

constinit std::mutex contexts_mutex;

std::list<GpuContext>& contexts() {
  static auto& all = *new std::list<GpuContext>;
  return all;
}

/// Other errors, such as the lasting one after an illegal access, are left for the next call to report.
bool means_destroyed(driver::Result result) {
  return result == driver::invalid_value || result == driver::invalid_context ||
         result == driver::context_destroyed;
}

/// The device that the CUDA runtime would start on a thread with no live context: the one it has reset, or 0.
driver::Ordinal device_to_start(driver::Context current) {
  const std::scoped_lock lock(contexts_mutex);
  for (const GpuContext& known : contexts()) {
    if (current != nullptr && known.handle == current) return known.ordinal;
  }
  return 0;
}

}  // namespace

GpuContext::GpuContext(const Driver& owner, driver::Ordinal device, driver::Context context)
    : driver(owner), ordinal(device), handle(context) {
  const OnGpu api(*this);
  pool_ = std::make_unique<MemoryPool>(*this);
  stacks_ = std::make_unique<ThreadStacks>(*this);
  api->allocate(&witness_, 1);
  api->pointer_attribute(&witness_id_, driver::allocation_id, witness_);
  if (api->context_id) api->context_id(handle, &id_.emplace());
}

GpuContext::~GpuContext() = default;

GpuContext& GpuContext::find_or_add(const Driver& driver, driver::Ordinal ordinal, driver::Context handle) {
  for (GpuContext& known : contexts()) {
    if (&known.driver == &driver && known.ordinal == ordinal && known.handle == handle &&
        !known.is_destroyed())
      return known;
  }
  return contexts().emplace_back(driver, ordinal, handle);
}

const GpuContext& GpuContext::primary(const Driver& driver, int index) {
  const std::scoped_lock lock(contexts_mutex);
  for (const GpuContext& known : contexts()) {
    if (&known.driver == &driver && known.ordinal == index && known.retained_ && !known.is_destroyed())
      return known;
  }
  driver::Ordinal ordinal = 0;
  driver->device_get(&ordinal, index);
  driver::Context handle = nullptr;
  if (driver.vendor() == Vendor::nvidia) driver->context_retain(&handle, ordinal);
  GpuContext& context = find_or_add(driver, ordinal, handle);
  context.retained_ = true;
  return context;
}

const GpuContext& GpuContext::owning(const Driver& driver, driver::Stream stream) {
  driver::Ordinal ordinal = 0;
  driver::Context handle = nullptr;
  if (driver.vendor() == Vendor::amd) {
    if (driver::is_implicit(stream)) {
      driver->current_device(&ordinal);
    } else if (ordinal = driver->stream_device.value(stream); ordinal < 0) {
      driver->stream_device.check(driver::invalid_device);
    }
  } else if (driver::is_implicit(stream)) {
    driver->context_current(&handle);
    if (handle == nullptr || driver->current_device.attempt(&ordinal) != driver::success)
      return primary(driver, device_to_start(handle));
  } else {
    driver->stream_context(stream, &handle);
    driver->context_push(handle);
    const driver::Result result = driver->current_device.attempt(&ordinal);
    driver::Context popped = nullptr;
    driver->context_pop(&popped);
    driver->current_device.check(result);
  }
  const std::scoped_lock lock(contexts_mutex);
  return find_or_add(driver, ordinal, handle);
}

bool GpuContext::witness_is_gone() const {
  if (witness_ == nullptr || !drivers_usable()) return false;
  std::uint64_t id = 0;
  const driver::Result result = driver->pointer_attribute.attempt(&id, driver::allocation_id, witness_);
  if (result == driver::success ? id == witness_id_ : !means_destroyed(result)) return false;
  destroyed_ = true;
  return true;
}

void GpuContext::refuse() const {
  if (!drivers_usable()) throw_unusable();
  throw DeviceError(fmt::format(
      "DeviceError: the application has reset {}:{} or destroyed its context, and with it the data "
      "that was only there\nRead results before that. Afterwards, open or wrap the device again.",
      prefix_of(driver.vendor()), ordinal));
}

void GpuContext::wait_for_all_streams() const {
  const OnGpu api(*this);
  // Freeing memory waits for every stream. So does synchronizing the context, but that ruins any capture that
  // the application has under way, and can crash the driver.
  std::byte* block = nullptr;
  if (api->allocate.attempt(&block, 1) == driver::success) {
    api->free(block);
  } else {
    api->device_synchronize();
  }
}

}  // namespace sublet::detail
