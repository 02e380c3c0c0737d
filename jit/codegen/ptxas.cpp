#include "jit/codegen/ptxas.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "jit/codegen/system.hpp"
#include "support/warning.hpp"

namespace sublet::detail::jit {

std::optional<Image> run_ptxas(std::string_view ptx, const std::string& architecture) {
  Paths programs = toolkit_roots(TargetInfo::Family::nvidia);
  programs.emplace_back("/usr");
  for (std::filesystem::path& root : programs) root /= "bin/ptxas";
  const auto program =
      std::ranges::find_if(programs, [](const auto& path) { return access(path.c_str(), X_OK) == 0; });
  if (program == programs.end()) return std::nullopt;

  const WorkFolder folder;
  const std::string input = folder.write("kernel.ptx", ptx), output = folder.file("kernel.cubin"),
                    log = folder.file("log");
  const char* const words[] = {"ptxas",        "-arch", architecture.c_str(), input.c_str(), "-o",
                               output.c_str(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  int status =
      posix_spawn(&child, program->c_str(), &actions, nullptr, const_cast<char* const*>(words), environ);
  posix_spawn_file_actions_destroy(&actions);
  while (child != 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;

  std::optional<Image> cubin = status == 0 ? read_file(output) : std::nullopt;
  if (!cubin) {
    warn_once("ptxas " + architecture,
              fmt::format("{} made no code for {}, so the library holds PTX in its place: {}",
                          program->string(), architecture, as_text(read_file(log).value_or(Bytes{}))));
  }
  return cubin;
}

}  // namespace sublet::detail::jit
