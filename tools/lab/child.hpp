// Other processes, and the signals that end the lab. No command passes through a shell.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lab/options.hpp"

namespace sublet::tools {

/// Turns SIGINT, SIGTERM, SIGHUP and SIGPIPE into `interrupted()`, so that temporary files get removed.
void catch_interrupts();
/// Undoes that, in a forked child.
void release_interrupts();
bool interrupted();

/// OpenMP's threads wait for one another by spinning for milliseconds. When other programs want the cores
/// too, that makes every launch take a whole time slice. OpenMP reads its settings before `main`, so this
/// starts the command again with a shorter spin, unless the environment has chosen one.
void shorten_spinning(char** command_line);

/// Waits for a child, and returns its status as `waitpid` gives it.
int wait_for(pid_t child);

/// Runs a program from the PATH to its end, with all that it prints in `output` if that is given. Throws a
/// `std::system_error` if it cannot be started.
Outcome run_program(std::vector<std::string> command,
                    const std::optional<std::filesystem::path>& output = {});

}  // namespace sublet::tools
