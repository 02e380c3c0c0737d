#include "lab/messages.hpp"

#include <cereal/archives/binary.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

namespace sublet::tools {
namespace {

struct Recorder {
  void operator()(const DeviceFacts& device) const { findings.device = device; }
  void operator()(const Run& run) const { findings.runs.push_back(run); }
  void operator()(const Comparison& comparison) const { findings.comparisons.push_back(comparison); }
  void operator()(const Expectation& expectation) const { findings.expectations.push_back(expectation); }
  void operator()(const Shown& shown) const { findings.pictures.push_back(shown); }
  void operator()(const Sweep& sweep) const { findings.sweeps.push_back(sweep); }
  void operator()(const Code& code) const { findings.code.push_back(code); }
  void operator()(const Failure& failure) const { findings.failure = failure; }
  void operator()(const Change& change) const {
    Run& run = findings.runs.at(change.run);
    run.identity = change.identity;
    run.verdict = change.verdict;
    run.outputs = change.outputs;
  }
  void operator()(const Printed& printed) const {
    constexpr std::size_t most_kept = 1 << 16;
    std::string& text = findings.printed += printed.text;
    if (text.size() > 2 * most_kept) text.erase(0, text.size() - most_kept);
  }
  /// The rest steer the session.
  void operator()(const auto& /*message*/) const {}

  Findings& findings;
};

}  // namespace

std::string encode(const Message& message) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(message);
  return std::move(bytes).str();
}

Message decode(const std::string& bytes) {
  std::istringstream stream(bytes);
  Message message;
  cereal::BinaryInputArchive{stream}(message);
  return message;
}

void record(const Message& message, Findings& findings) { std::visit(Recorder{findings}, message); }

}  // namespace sublet::tools
