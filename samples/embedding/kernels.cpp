// The kernel that has moved from CUDA to Sublet. The build runs this file, and saves the result in a library.
#include <sublet/library.hpp>
#include <sublet/sublet.hpp>

using namespace sublet;

std::vector<LibraryEntry> sublet_kernels() {
  const Kernel blur("blur", {.names = {"image", "blurred"}},
                    [](In<uint8_t, 2> image, Mut<uint8_t, 2> blurred) {
                      parallel_for(blurred.shape(), [&](Index y, Index x) {
                        Var<int> sum = 0;
                        for (int dy = -1; dy <= 1; ++dy) {
                          for (int dx = -1; dx <= 1; ++dx)
                            sum += cast<int>(image.get_or({y + dy, x + dx}, 0));
                        }
                        blurred(y, x) = cast<uint8_t>(sum / 9);
                      });
                    });
  return {blur};
}
