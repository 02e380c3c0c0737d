// Finding, reading and loading what is installed on this machine.
#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jit/codegen/backend.hpp"
#include "support/system.hpp"

namespace sublet::detail::jit {

using Paths = std::vector<std::filesystem::path>;

/// The folders under which CUDA or ROCm may be installed, the user's choices first.
Paths toolkit_roots(TargetInfo::Family family);

/// One indented line for each path.
std::string list_paths(const Paths& paths);

/// For the tools that read and write only files. It goes, with all in it, when this object ends.
class WorkFolder {
 public:
  /// Throws a `CompileError`.
  WorkFolder();
  ~WorkFolder();
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;

  std::string file(std::string_view name) const { return path_ / name; }
  /// Returns the new file's path.
  std::string write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

/// A shared library. It is never unloaded, since compiled code and exit handlers may point into it.
class SharedLibrary {
 public:
  static std::optional<SharedLibrary> open(const std::filesystem::path& path) {
    void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    return handle ? std::optional(SharedLibrary(handle)) : std::nullopt;
  }

  /// Null if neither the library nor one that it needs has the function.
  template <class Signature = void()>
  Signature* find(const std::string& name) const {
    return reinterpret_cast<Signature*>(dlsym(handle_, name.c_str()));
  }

  std::filesystem::path path() const;

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* handle_;
};

}  // namespace sublet::detail::jit
