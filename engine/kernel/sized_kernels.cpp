#include "engine/kernel/sized_kernels.hpp"

#include <algorithm>
#include <numeric>

#include "ir/views.hpp"
#include "jit/lower/equal_extents.hpp"
#include "runtime/launch/launch.hpp"

namespace sublet::detail {

SizedKernels::SizedKernels(const Program& program)
    : program_(program), extents_(extents_of_iterated_loops(program.function)) {}

std::optional<Kernel> SizedKernels::find(DeviceState& device, const KernelRef& kernel, Arguments arguments,
                                         Occasion occasion) {
  // Each must be compiled.
  constexpr std::size_t most_kernels = 8;
  if (extents_.size() < 2 || device.target().is_interpreter()) return std::nullopt;
  const LaunchLease lease(kernel.state);
  lease->bind(device, kernel, arguments, occasion);
  if (lease->schedule() != Schedule{}) return std::nullopt;

  const auto extents_of = [&](Bits extent) {
    return lease->arguments().inputs()[ir::high_half(extent)].extents;
  };
  const auto size = [&](Bits extent) { return extents_of(extent)[ir::low_half(extent)]; };
  // A larger loop outlasts the latency of its stage, and is better off with a layout of its own.
  constexpr std::size_t most_elements = std::size_t{1} << 17;
  for (const Bits extent : extents_) {
    const auto all = extents_of(extent);
    if (std::reduce(all.begin(), all.end(), std::size_t{1}, std::multiplies()) > most_elements)
      return std::nullopt;
  }
  std::vector<Bits> equals;
  for (const Bits extent : extents_) equals.push_back(*std::ranges::find(extents_, size(extent), size));
  if (equals == extents_) return std::nullopt;

  if (!kernels_.has_room_for(equals, most_kernels)) return std::nullopt;
  return kernels_.get(equals, [&](auto& made) {
    const std::shared_ptr<const Program> sized = assume_equal_extents(program_, extents_, equals);
    made.emplace(sized ? std::optional(Program::as_kernel(sized).with({})) : std::nullopt);
  });
}

}  // namespace sublet::detail
