// What the worker tells the watching process.
#pragma once

#include <variant>

#include "lab/findings.hpp"

namespace sublet::tools {

/// What has become of a run since the save before. Unless the code is the same, that is known only at the
/// end of the save, since a later run may turn out to be the old kernel's true successor.
struct Change {
  /// Its position in `Findings::runs`.
  std::size_t run = 0;
  std::uint64_t identity = 0;
  Verdict verdict{};
  std::vector<Output> outputs{};

  void serialize(auto& archive) { archive(run, identity, verdict, outputs); }
};

/// The experiment has returned or thrown. Its `Code` follows, and then `Idle`.
struct End {
  Findings::Status status{};

  void serialize(auto& archive) { archive(status); }
};
struct Idle {
  void serialize(auto& /*archive*/) {}
};

enum class Stream : std::uint8_t { output, error };

struct Printed {
  std::string text{};
  Stream stream{};

  void serialize(auto& archive) { archive(text, stream); }
};

struct Death {
  /// As `waitpid` gives it.
  int status = 0;
  /// The calls that led there, the innermost first, as offsets from the start of the experiment's library.
  std::vector<std::uint64_t> frames{};
  /// A sentence, or nothing.
  std::string cause{};

  void serialize(auto& archive) { archive(status, frames, cause); }
};

using Message = std::variant<DeviceFacts, Run, Change, Comparison, Expectation, Shown, Sweep, Code, Failure,
                             End, Idle, Printed, Death>;

std::string encode(const Message& message);
Message decode(const std::string& bytes);

/// Adds what a message says to the findings of its save.
void record(const Message& message, Findings& findings);

/// Where the worker's parts leave their findings.
class Outbox {
 public:
  virtual void send(const Message& message) = 0;

 protected:
  ~Outbox() = default;
};

}  // namespace sublet::tools
