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

/// Waits for a child, and returns its status as `waitpid` gives it.
int wait_for(pid_t child);

/// Runs a program from the PATH to its end, with its standard output in `output` if that is given. Throws a
/// `std::system_error` if it cannot be started.
Outcome run_program(std::vector<std::string> command,
                    const std::optional<std::filesystem::path>& output = {});

}  // namespace sublet::tools
