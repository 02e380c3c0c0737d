#include "jit/system.hpp"

#include <link.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

namespace sublet::detail::jit {

std::optional<Image> read_file(const std::filesystem::path& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  Image bytes(static_cast<std::size_t>(status.st_size));
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  return bytes;
}

Paths toolkit_roots(Architecture::Family family) {
  const bool cuda = family == Architecture::Family::nvidia;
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

std::filesystem::path SharedLibrary::path() const {
  const link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

}  // namespace sublet::detail::jit
