#include "runtime/host/shared_object.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <sublet/error.hpp>

#include "runtime/host/threads.hpp"

namespace sublet::detail {
namespace {

[[noreturn]] void fail(const Signature& kernel, std::string_view reason) {
  throw DeviceError(fmt::format("{}its code cannot be loaded into this process: {}",
                                heading("DeviceError", kernel), reason));
}

/// A path to an open file that no earlier call has given. The loader knows objects by their paths, and the
/// numbers of descriptors come round again.
std::string fresh_path(int descriptor) {
  static constinit std::atomic<std::uint64_t> count = 0;
  // A debugger opens the path too, and must not take "self" for itself.
  std::error_code error;
  std::string path = fmt::format("/proc/{}/fd/", std::filesystem::read_symlink("/proc/self", error).string());
  for (std::uint64_t bits = count++; bits != 0; bits /= 2) path += bits % 2 != 0 ? "./" : "/";
  return path + std::to_string(descriptor);
}

class SharedObject final : public Code {
 public:
  SharedObject(const Signature& kernel, const Variant& variant) {
    const Image& image = *variant.image;
    const int file = memfd_create("sublet", MFD_CLOEXEC);
    const bool is_written = file >= 0 && write(file, image.data(), image.size()) == std::ssize(image);
    const int cause = errno;
    if (is_written) handle_.reset(dlopen(fresh_path(file).c_str(), RTLD_NOW | RTLD_LOCAL));
    close(file);
    if (!handle_) fail(kernel, is_written ? dlerror() : std::strerror(cause));
    for (const EntryLayout& entry : variant.entries) {
      entries_.push_back(reinterpret_cast<HostEntry>(dlsym(handle_.get(), entry.symbol.c_str())));
      if (entries_.back() == nullptr) fail(kernel, dlerror());
    }
  }

  void launch(const Call& call) const override { run_blocks(entries_[call.entry], call.slots, call.blocks); }

 private:
  struct Close {
    void operator()(void* handle) const { dlclose(handle); }
  };
  std::unique_ptr<void, Close> handle_;
  std::vector<HostEntry> entries_;
};

}  // namespace

std::unique_ptr<Code> load_shared_object(const Signature& kernel, const Variant& variant) {
  return std::make_unique<SharedObject>(kernel, variant);
}

}  // namespace sublet::detail
