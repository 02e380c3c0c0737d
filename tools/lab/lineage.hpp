// Which run of the save before each run succeeds. They are matched by what they are, never by position: first
// those whose code and arguments are the same, and then, among those of one name, the most alike.
#pragma once

#include <memory>
#include <sublet/detail/probe.hpp>

#include "lab/elements.hpp"
#include "lab/messages.hpp"

namespace sublet::tools {

/// What is kept of a run for the next save.
struct Record {
  /// `arguments` tells the buffers' names and shapes.
  Record(detail::Version kernel, std::string arguments_in_words);

  detail::Version version;
  std::string arguments;
  /// Hashes of the lines of its IR, sorted.
  std::vector<std::size_t> features;
  std::uint64_t identity = 0;
  Seconds time{};

  struct Snapshot {
    std::shared_ptr<const Elements> elements;
    /// The span that the kernel may write.
    std::size_t written_bytes = 0;
  };
  /// What it left in its `Mut` arguments, by position.
  std::map<std::size_t, Snapshot> outputs;

  std::function<detail::Profile::Code()> list;
  /// What that has returned, once it has been needed.
  std::shared_ptr<const detail::Profile::Code> listing;
};
using SharedRecord = std::shared_ptr<Record>;

class Lineage {
 public:
  /// A save that has not been concluded is forgotten.
  void begin_save();

  /// Takes the old run with the same code and arguments, if one is still free.
  SharedRecord claim_twin(const Record& record);
  /// The free old runs that it is the most likely to succeed.
  std::vector<SharedRecord> candidates(const Record& record) const;

  /// What is to be said of a run, should it turn out to succeed that one.
  struct Prospect {
    SharedRecord predecessor;
    Change change;
  };
  /// Adds a run to this save. Unless it has an identity, it gets a new one.
  void add(SharedRecord record, std::vector<Prospect> prospects);
  /// In the order in which they were added.
  const std::vector<SharedRecord>& runs() const { return runs_; }

  /// Pairs up what is left, and makes this save the one before the next.
  std::vector<Change> conclude_save();

 private:
  std::vector<SharedRecord> earlier_, free_, runs_;
  std::vector<Prospect> prospects_;
};

}  // namespace sublet::tools
