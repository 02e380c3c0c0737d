#include "jit/codegen/system.hpp"

#include <link.h>

#include <cstring>
#include <fstream>
#include <sublet/error.hpp>

namespace sublet::detail::jit {

Paths toolkit_roots(TargetInfo::Family family) {
  const bool cuda = family == TargetInfo::Family::nvidia;
  Paths roots;
  for (const char* variable : {cuda ? "CUDA_HOME" : "ROCM_PATH", cuda ? "CUDA_PATH" : "HIP_PATH"}) {
    if (const auto root = environment(variable)) roots.emplace_back(*root);
  }
  roots.emplace_back(cuda ? "/usr/local/cuda" : "/opt/rocm");
  if (cuda) roots.emplace_back("/opt/cuda");
  if (const auto root = environment("CONDA_PREFIX")) roots.emplace_back(*root);
  return roots;
}

std::string list_paths(const Paths& paths) {
  std::string text;
  for (const auto& path : paths) text += "  " + path.string() + "\n";
  return text;
}

WorkFolder::WorkFolder() {
  std::string name = environment("TMPDIR").value_or("/tmp") + "/sublet-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw CompileError("CompileError: no temporary folder for the compiler: " +
                       std::string(std::strerror(errno)) + "\nSet TMPDIR to one.");
  }
  path_ = name;
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string WorkFolder::write(std::string_view name, std::string_view contents) const {
  std::ofstream(file(name), std::ios::binary) << contents;
  return file(name);
}

std::filesystem::path SharedLibrary::path() const {
  const link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

}  // namespace sublet::detail::jit
