#include "runtime/gpu/tensor_parameters.hpp"

#include <bit>
#include <sublet/error.hpp>

namespace sublet::detail {
namespace {

namespace cuda = driver::cuda;

void encode(const OnGpu& api, const TensorMap& tensor, std::span<const Bits> slots, cuda::TensorMap& map) {
  constexpr std::size_t most_axes = 5;
  constexpr Bits alignment = 16, largest_stride = (Bits{1} << 40) - alignment;
  std::array<std::uint64_t, most_axes> extents{}, strides{};
  std::array<unsigned, most_axes> box{}, steps{};
  // The driver refuses an empty tensor. The kernel reads nothing from one, so any other will do in its place.
  for (std::size_t k = 0; k < tensor.axes.size(); ++k) {
    extents[k] =
        std::clamp<std::int64_t>(static_cast<std::int64_t>(slots[tensor.axes[k].extent]), 1, INT32_MAX);
    strides[k] = std::clamp(slots[tensor.axes[k].stride], alignment, largest_stride);
    box[k] = tensor.axes[k].box;
    steps[k] = 1;
  }
  constexpr int types[] = {cuda::tensor_u8, cuda::tensor_u16, cuda::tensor_u32, cuda::tensor_u64};
  const int type = tensor.rounds ? cuda::tensor_tf32 : types[std::countr_zero(tensor.element_bytes)];
  // The swizzles are numbered from none, for 16 bytes, to 3, for 128.
  const int swizzle = std::countr_zero(box[0] * tensor.element_bytes / alignment);
  api->encode_tensor(&map, type, static_cast<unsigned>(tensor.axes.size()),
                     std::bit_cast<std::byte*>(std::max(slots[tensor.memory], alignment)), extents.data(),
                     &strides[1], box.data(), steps.data(), cuda::not_interleaved, swizzle,
                     cuda::promoted_to_128_bytes, cuda::filled_with_zeros);
}

}  // namespace

TensorParameters::TensorParameters(const GpuContext& gpu, std::span<const TensorMap> tensors,
                                   const Call& call)
    : maps_(tensors.size()),
      addresses_(call.slot_addresses.begin(), call.slot_addresses.begin() + std::ssize(call.slots)) {
  const OnGpu api(gpu);
  if (!tensors.empty() && !api->encode_tensor) {
    throw DeviceError(
        "DeviceError: the kernel fetches tiles by the copy engine, and this driver has no "
        "cuTensorMapEncodeTiled\n"
        "Update to a driver for CUDA 12 or later.");
  }
  for (std::size_t k = 0; k < tensors.size(); ++k) {
    encode(api, tensors[k], call.slots, maps_[k]);
    addresses_.push_back(maps_[k].words.data());
  }
}

}  // namespace sublet::detail
