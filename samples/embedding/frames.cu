// An existing CUDA program, which draws, blurs and inverts frames. Its blur has moved to Sublet. It keeps its
// own stream and its pitched memory, and links only Sublet's runtime.
//
//   frames frames.sublet
#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <sublet/library.hpp>
#include <sublet/strided.hpp>
#include <vector>

constexpr int width = 301, height = 200, frames = 3;
constexpr int exit_skipped = 77;

struct Image {
  uint8_t* pixels;
  size_t pitch;
};

__host__ __device__ uint8_t pattern(int x, int y, int frame) { return (x * x + 7 * y + 31 * frame) % 251; }

__global__ void draw(Image image, int frame) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  if (x < width) image.pixels[y * image.pitch + x] = pattern(x, y, frame);
}

__global__ void invert(Image image) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  if (x < width) image.pixels[y * image.pitch + x] ^= 255;
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

Image allocate() {
  Image image;
  check(cudaMallocPitch(&image.pixels, &image.pitch, width, height));
  return image;
}

int count_wrong_pixels(const std::vector<uint8_t>& result, int frame) {
  int wrong = 0;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      int sum = 0;
      for (int v = y - 1; v <= y + 1; ++v) {
        for (int u = x - 1; u <= x + 1; ++u)
          sum += u >= 0 && u < width && v >= 0 && v < height ? pattern(u, v, frame) : 0;
      }
      wrong += result[y * width + x] != 255 - sum / 9;
    }
  }
  return wrong;
}

int main(int count, char** words) try {
  if (count != 2) throw std::runtime_error("usage: frames frames.sublet");
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
    std::puts("This sample needs an NVIDIA GPU.");
    return exit_skipped;
  }

  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const Image drawn = allocate(), blurred = allocate();
  const dim3 blocks((width + 127) / 128, height);

  const sublet::Kernel blur = sublet::Library(words[1]).kernel("blur");
  const sublet::Device device = sublet::Device::wrap(stream);
  const auto wrap = [&](Image image) {
    return sublet::Strided<uint8_t, 2>::wrap(device, image.pixels, {height, width},
                                             sublet::Pitch{image.pitch});
  };
  const auto source = wrap(drawn), target = wrap(blurred);

  int wrong = 0;
  std::vector<uint8_t> result(width * height);
  for (int frame = 0; frame < frames; ++frame) {
    draw<<<blocks, 128, 0, stream>>>(drawn, frame);
    device.launch(blur, source, target);
    invert<<<blocks, 128, 0, stream>>>(blurred);
    check(cudaGetLastError());

    check(cudaMemcpy2DAsync(result.data(), width, blurred.pixels, blurred.pitch, width, height,
                            cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    device.check();
    wrong += count_wrong_pixels(result, frame);
  }

  const sublet::Stats stats = device.stats();
  const int copies = static_cast<int>(stats.uploads + stats.downloads);
  std::printf("%d frames with a pitch of %zu bytes: %d wrong pixels, %d copies by Sublet\n", frames,
              drawn.pitch, wrong, copies);
  check(cudaFree(drawn.pixels));
  check(cudaFree(blurred.pixels));
  check(cudaStreamDestroy(stream));
  return wrong == 0 && copies == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
