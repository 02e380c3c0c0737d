#include "lab/relay.hpp"

#include <fcntl.h>
#include <pty.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <system_error>

namespace sublet::tools {

Relay::Relay() {
  open(STDOUT_FILENO, Stream::output);
  struct stat output{}, error{};
  fstat(STDOUT_FILENO, &output);
  fstat(STDERR_FILENO, &error);
  if (output.st_dev != error.st_dev || output.st_ino != error.st_ino) open(STDERR_FILENO, Stream::error);
}

Relay::~Relay() {
  for (const Line& line : lines_) {
    close(line.reading);
    close(line.writing);
  }
}

/// A terminal is stood in for by another, so that the tuner still shows its progress.
void Relay::open(int destination, Stream stream) {
  std::array<int, 2> ends{};
  termios raw{};
  const bool is_terminal = tcgetattr(destination, &raw) == 0;
  cfmakeraw(&raw);
  if ((is_terminal ? openpty(&ends[0], &ends[1], nullptr, &raw, nullptr) : pipe(ends.data())) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot start the lab's worker");
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  lines_.push_back({ends[0], ends[1], stream});
}

void Relay::redirect() const {
  dup2(lines_.front().writing, STDOUT_FILENO);
  dup2(lines_.back().writing, STDERR_FILENO);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  std::cout << std::unitbuf;
}

Printed Relay::Line::read() const {
  std::string text(1 << 16, '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(::read(reading, text.data(), text.size()), 0)));
  return {std::move(text), stream};
}

}  // namespace sublet::tools
