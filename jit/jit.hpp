// From a scheduled module to code that can be loaded. Nothing here knows of devices.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <sublet/detail/function_ref.hpp>
#include <vector>

#include "plan/module.hpp"

namespace sublet::detail::jit {

using Image = std::vector<std::byte>;

/// What to compile for.
struct Architecture {
  enum class Family : std::uint8_t { host, nvidia, amd };

  Family family = Family::host;
  /// "cpu", "sm_90" or "gfx942".
  std::string name = "cpu";
  Compiler compiler = Compiler::llvm;
  /// Of the driver or runtime that will load the code, as its API reports it; 0 if there is none.
  int driver_version = 0;
};

Machine machine_of(const Architecture& architecture);

/// Whether NVRTC or hiprtc is installed and can compile for a GPU. It loads the library to find out.
bool vendor_available(const Architecture& architecture);

/// Whether each entry begins by waiting for the kernel before it, so that it may be launched before that one
/// has ended. Only the loads of its inputs may come ahead of the wait.
bool awaits_predecessor(const Architecture& architecture);

/// Whether code for NVIDIA carries the user's C++ lines: under their profilers, or as SUBLET_LINE_INFO says.
/// Lines are then part of the cache's key. Read at each call.
bool wants_lines(Architecture::Family family);

/// Shared memory up to this size is declared in the code. An entry with more must be given all of it at
/// launch.
inline constexpr std::size_t static_shared_limit = std::size_t{48} * 1024;

/// Turns PTX, which ends in a NUL, into a cubin.
using Assembler = FunctionRef<Image(const Image& ptx)>;

struct Compiled {
  std::shared_ptr<const Image> image;
  /// Why it had to be compiled, in words; nothing if it came from the cache.
  std::optional<std::string> miss;
};

/// The loadable image of a module: from memory, else from disk, else compiled and stored in both. Threads
/// may compile different modules at once. `assemble` is called only for PTX.
Compiled compile_cached(const Module& module, const Architecture& architecture, Assembler assemble);

/// SUBLET_CACHE_DIR, else the XDG cache folder's "sublet"; nothing if there is no home. Read at each call.
std::optional<std::filesystem::path> cache_folder();

/// Host code in this process, until this object ends.
class HostLibrary {
 public:
  using EntryPoint = void (*)(const std::uint64_t* slots, std::int64_t block);

  explicit HostLibrary(const Image& object);
  ~HostLibrary();

  EntryPoint find(const std::string& symbol) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The processor's name and features, as they enter cache keys and tuning records.
std::string host_description();

}  // namespace sublet::detail::jit
