#include "lab/worker.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstring>
#include <iostream>
#include <system_error>
#include <utility>

#include "lab/report.hpp"
#include "lab/workbench.hpp"
#include "text.hpp"

namespace sublet::tools {
namespace {

/// The library is never unloaded: kept buffers and kernels point to its code and its type information.
Experiment& load(const char* library) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    throw Error(
        fmt::format("The experiment cannot be loaded: {}\nDefine what is missing, or link it with "
                    "--flag=-lNAME.",
                    dlerror()));
  }
  auto* const function = reinterpret_cast<Experiment*>(dlsym(handle, "experiment"));
  if (function == nullptr) throw Error("The file defines no function `void experiment(sublet::Lab& lab)`.");
  return *function;
}

Outcome attempt(const LabOptions& options, detail::FunctionRef<void()> step) {
  try {
    step();
    return Outcome::success;
  } catch (const Error& error) {
    print_error(error.what(), options.file);
  } catch (const std::exception& error) {
    print_error(fmt::format("The experiment threw an exception: {}", error.what()), options.file);
  } catch (...) {
    print_error("The experiment threw something that is no std::exception.", options.file);
  }
  return Outcome::failure;
}

/// Some failures of a GPU last as long as the process. A launch's fault is only drained.
bool is_usable(const Device& device) {
  try {
    device.sync();
    return true;
  } catch (const DeviceError&) {
    return false;
  } catch (const Error&) {
    return true;
  }
}

/// Returns when the lab has gone, or the device is lost.
void serve(int socket, const LabOptions& options) {
  std::optional<Workbench> workbench;
  std::exception_ptr no_device;
  try {
    workbench.emplace(options);
  } catch (const Error&) {
    // It is told as the result of a run, and not in the middle of the compiler's output.
    no_device = std::current_exception();
  }

  for (std::array<char, PATH_MAX> library{}; recv(socket, library.data(), library.size() - 1, 0) > 0;
       library = {}) {
    const Outcome outcome = attempt(options, [&] {
      if (no_device) std::rethrow_exception(no_device);
      workbench->conduct(load(library.data()));
    });
    const bool usable = workbench && is_usable(workbench->device());
    std::cout.flush();
    std::fflush(nullptr);
    if (!usable) return;
    send(socket, &outcome, sizeof outcome, MSG_NOSIGNAL);
  }
}

/// How a worker ends when it has said why already.
constexpr int gave_up = 113;

void print_death(int status) {
  if (WIFSIGNALED(status)) {
    fmt::print(stderr, "The experiment crashed: {} (signal {}).\n", strsignal(WTERMSIG(status)),
               WTERMSIG(status));
  } else if (WEXITSTATUS(status) != gave_up) {
    fmt::print(stderr, "The experiment called exit({}). Return from it instead.\n", WEXITSTATUS(status));
  }
}

}  // namespace

Worker::Worker(const LabOptions& options) {
  std::array<int, 2> ends{};
  std::fflush(nullptr);
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0 || (process_ = fork()) < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start the lab's worker");
  }
  if (process_ == 0) {
    // An experiment that hangs must not outlive the lab, with the GPU in its hands.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    release_interrupts();
    close(ends[0]);
    // Nothing may unwind into the parent's frames, whose destructors would remove its files.
    [&]() noexcept { serve(ends[1], options); }();
    _exit(gave_up);
  }
  close(ends[1]);
  socket_ = ends[0];
}

Worker::~Worker() {
  close(socket_);
  if (!is_alive()) return;
  kill(process_, SIGKILL);
  wait_for(process_);
}

void Worker::start(const std::filesystem::path& library) const {
  // If the worker has died, `poll` finds out.
  send(socket_, library.c_str(), library.native().size(), MSG_NOSIGNAL);
}

std::optional<Outcome> Worker::poll(std::chrono::milliseconds wait) {
  pollfd readable{.fd = socket_, .events = POLLIN, .revents = 0};
  if (::poll(&readable, 1, static_cast<int>(wait.count())) <= 0) return std::nullopt;
  if (Outcome outcome{}; recv(socket_, &outcome, sizeof outcome, 0) > 0) return outcome;

  const int status = wait_for(std::exchange(process_, 0));
  if (!interrupted()) print_death(status);
  return Outcome::failure;
}

}  // namespace sublet::tools
