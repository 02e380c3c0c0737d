// What pytorch.py calls: Sublet on DLPack tensors, behind C functions. Each returns an error's text, or null.
#include <string>
#include <sublet/dlpack.hpp>
#include <sublet/sublet.hpp>

using namespace sublet;

namespace {

const char* attempt(const auto& work) {
  thread_local std::string message;
  try {
    work();
    return nullptr;
  } catch (const Error& error) {
    message = error.what();
    return message.c_str();
  }
}

Device device_for(const char* name, CUstream_st* stream) {
  return std::string_view(name) == "cuda" ? Device::wrap(stream) : Device::open(name);
}

}  // namespace

/// `y += 2 * x`, in the stream. It takes over both tensors.
extern "C" const char* add_twice(const char* name, CUstream_st* stream, DLManagedTensor* x,
                                 DLManagedTensor* y) {
  return attempt([&] {
    static const Kernel kernel("add_twice", {.names = {"x", "y"}}, [](In<float, 2> a, Mut<float, 2> b) {
      parallel_for(b.shape(), [&](Index i, Index j) { b(i, j) += 2 * a(i, j); });
    });
    const Device device = device_for(name, stream);
    device.launch(kernel, from_dlpack<const float, 2>(device, x), from_dlpack<float, 2>(device, y));
  });
}

/// A column-major matrix of Sublet's own, which holds `100 * row + column`.
extern "C" const char* make_table(const char* name, CUstream_st* stream, int rows, int columns,
                                  DLManagedTensor** table) {
  return attempt([&] {
    const Kernel kernel("table", [](Mut<float, 2> m) {
      parallel_for(m.shape(), [&](Index i, Index j) { m(i, j) = cast<float>(100 * i + j); });
    });
    const Device device = device_for(name, stream);
    const Strided<float, 2> matrix(Buffer<float>(rows * columns), {rows, columns}, column_major);
    device.launch(kernel, matrix);
    *table = to_dlpack(device, matrix);
  });
}
