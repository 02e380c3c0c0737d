// Carries what the worker prints to the watching process, which shows it and keeps it for the page.
#pragma once

#include <array>
#include <vector>

#include "lab/messages.hpp"

namespace sublet::tools {

class Relay {
 public:
  /// Before the fork.
  Relay();
  ~Relay();
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  /// In the worker: sends its standard output and error here, unbuffered, so that a crash loses nothing.
  void redirect() const;

  /// Streams that go to one place share a line, which keeps their order.
  struct Line {
    int reading = -1, writing = -1;
    Stream stream{};

    /// The descriptor must be ready.
    Printed read() const;
  };
  const std::vector<Line>& lines() const { return lines_; }

 private:
  void open(int destination, Stream stream);

  std::vector<Line> lines_;
};

}  // namespace sublet::tools
