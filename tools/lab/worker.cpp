#include "lab/worker.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>
#include <system_error>
#include <utility>

#include "files.hpp"
#include "lab/workbench.hpp"

namespace sublet::tools {
namespace {

using Status = Findings::Status;

// A packet is its length and then its bytes. If the other side has gone, the next read finds out.

void write_packet(int socket, std::string_view bytes) {
  const std::size_t size = bytes.size();
  std::string packet(reinterpret_cast<const char*>(&size), sizeof size);
  packet += bytes;
  for (std::string_view rest = packet; !rest.empty();) {
    const ssize_t sent = send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
  }
}

bool read_all(int socket, std::span<std::byte> rest) {
  while (!rest.empty()) {
    const ssize_t got = recv(socket, rest.data(), rest.size(), 0);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    if (got > 0) rest = rest.subspan(static_cast<std::size_t>(got));
  }
  return true;
}

std::optional<std::string> read_packet(int socket) {
  std::size_t size = 0;
  if (!read_all(socket, std::as_writable_bytes(std::span(&size, 1)))) return std::nullopt;
  std::string bytes(size, '\0');
  if (!read_all(socket, std::as_writable_bytes(std::span(bytes)))) return std::nullopt;
  return bytes;
}

/// The others come after the experiment's end, when the watching process may be busy with the next save.
bool wants_reply(const Message& message) {
  return !std::holds_alternative<End>(message) && !std::holds_alternative<Code>(message) &&
         !std::holds_alternative<Idle>(message);
}

/// The text that a library was compiled from. The user's file may have changed again since.
fs::path source_beside(const fs::path& library) { return library.string() + ".source"; }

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

/// The worker's own side.
class Server final : Outbox {
 public:
  Server(int socket, const LabOptions& options, const CrashRecord& crash)
      : socket_(socket), options_(options), crash_(crash) {
    try {
      workbench_.emplace(options, static_cast<Outbox&>(*this));
    } catch (const Error&) {
      // It is told as the result of a run, and not in the middle of the compiler's output.
      no_device_ = std::current_exception();
    }
  }

  /// Returns when the lab has gone, or the device is lost.
  void serve() {
    while (const std::optional<std::string> library = read_packet(socket_)) {
      const Status status = attempt(*library);
      if (!workbench_ || !is_usable(workbench_->device())) return;
      send(End{status});
      for (pollfd request{socket_, POLLIN, 0}; poll(&request, 1, 0) == 0 && workbench_->list_next_code();)
        continue;
      send(Idle{});
    }
  }

 private:
  void send(const Message& message) override {
    std::cout.flush();
    std::fflush(nullptr);
    write_packet(socket_, encode(message));
    if (wants_reply(message)) read_packet(socket_);
  }

  /// The library is never unloaded: kept buffers and kernels point to its code and its type information.
  Experiment& load(const fs::path& library) const {
    void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) {
      throw Error(
          fmt::format("The experiment cannot be loaded: {}\nDefine what is missing, or link it with "
                      "--flag=-lNAME.",
                      dlerror()));
    }
    crash_.watch(handle);
    auto* const function = reinterpret_cast<Experiment*>(dlsym(handle, "experiment"));
    if (function == nullptr) throw Error("The file defines no function `void experiment(sublet::Lab& lab)`.");
    return *function;
  }

  Status attempt(const fs::path& library) {
    std::string message;
    try {
      if (no_device_) std::rethrow_exception(no_device_);
      workbench_->begin(Source(options_.file, read_file(source_beside(library))));
      fs::remove(source_beside(library));
      return workbench_->conduct(load(library));
    } catch (const Error& error) {
      message = workbench_ ? workbench_->with_names(error.what()) : error.what();
    } catch (const std::exception& error) {
      message = fmt::format("The experiment threw an exception: {}", error.what());
    } catch (...) {
      message = "The experiment threw something that is no std::exception.";
    }
    send(Failure{message});
    return Status::failed;
  }

  int socket_;
  const LabOptions& options_;
  const CrashRecord& crash_;
  std::optional<Workbench> workbench_;
  std::exception_ptr no_device_;
};

}  // namespace

Worker::Worker(const LabOptions& options) {
  std::array<int, 2> ends{};
  std::fflush(nullptr);
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0 || (process_ = fork()) < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start the lab's worker");
  }
  if (process_ == 0) {
    // An experiment that hangs must not outlive the lab, with the GPU in its hands.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    release_interrupts();
    close(ends[0]);
    relay_.redirect();
    // Nothing may unwind into the parent's frames, whose destructors would remove its files.
    [&]() noexcept { Server(ends[1], options, crash_).serve(); }();
    _exit(gave_up);
  }
  close(ends[1]);
  socket_ = ends[0];
}

Worker::~Worker() {
  close(socket_);
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  wait_for(process_);
}

void Worker::start(const fs::path& library, const Source& source) {
  write_file(source_beside(library), source.text());
  write_packet(socket_, library.native());
  ++unfinished_;
}

std::optional<Message> Worker::receive(std::chrono::milliseconds wait) {
  if (std::exchange(owes_reply_, false)) write_packet(socket_, {});
  // The socket is looked at first, so all that was printed before its message shows up beside it.
  std::vector<pollfd> ready{{socket_, POLLIN, 0}};
  for (const Relay::Line& line : relay_.lines()) ready.push_back({line.reading, POLLIN, 0});
  if (poll(ready.data(), ready.size(), static_cast<int>(wait.count())) <= 0) return std::nullopt;
  for (std::size_t k = 1; k < ready.size(); ++k) {
    if ((ready[k].revents & POLLIN) != 0) return relay_.lines()[k - 1].read();
  }

  const std::optional<std::string> packet = read_packet(socket_);
  if (!packet)
    return Death{wait_for(std::exchange(process_, 0)), crash_.frames(), std::string(crash_.cause())};
  Message message = decode(*packet);
  owes_reply_ = wants_reply(message);
  const bool is_stale = unfinished_ > 1;
  if (std::holds_alternative<Idle>(message)) --unfinished_;
  if (is_stale) return std::nullopt;
  return message;
}

}  // namespace sublet::tools
