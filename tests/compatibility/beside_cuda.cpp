// Each cure for the two meanings of `half`, beside CUDA's headers. It needs no GPU.
#include <sublet/sublet.hpp>

using namespace sublet;

// After the directive, so that these headers meet Sublet's names.
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace app {

#ifndef CUDA_NO_HALF
using sublet::half;
#endif

bool is_right() {
  const Kernel kernel("scale", [](In<bfloat16> x, Mut<half> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = max(y[i], 1) * rsqrt(cast<half>(x[i])); });
  });
  Buffer<half> y(std::vector<half>{std::bit_cast<half>(__half_raw(__float2half(3)))});
  const std::vector<bfloat16> x{std::bit_cast<bfloat16>(__nv_bfloat16_raw(__float2bfloat16(4)))};
  const Device device = Device::open("check");
  device.launch(kernel, x, y);

  // What cublasHgemm would be given.
  const auto native = y.native(device, Access::read);
  return __half2float(*reinterpret_cast<const __half*>(native.data())) == 1.5F;
}

}  // namespace app

#ifdef CUDA_NO_HALF
static_assert(std::same_as<half, sublet::half>);
#endif

int main() { return app::is_right() && sublet::half(1.5) == 1.5F ? 0 : 1; }
