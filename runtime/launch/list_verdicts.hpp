// The memory in which one device tests a plan's index lists, and what its verdicts there are about.
#pragma once

#include <list>
#include <mutex>
#include <sublet/detail/storage.hpp>

#include "executable/list_tests.hpp"

namespace sublet::detail {

class DeviceState;

/// A verdict is a word on the device, which the host never reads. It only knows the question.
class ListVerdicts {
 public:
  /// The word of this number is always 0, which stands for a good list.
  static constexpr std::size_t passed = 0;

  struct Subject {
    ListQuestion question;
    /// For a lasting verdict: the list's storage, and the argument's first byte in it.
    std::uint64_t storage = 0;
    std::size_t origin = 0;

    bool operator==(const Subject&) const = default;
  };
  struct Verdict {
    std::size_t word = 0;
    std::optional<Subject> subject{};
    /// Of the contents that the word is about.
    std::optional<std::uint64_t> version{};
    /// Whether a graph reads the word, so that it keeps its subject.
    bool pinned = false;
    std::uint64_t last_use = 0;
  };

  /// Makes sure that there is a table of this size. No storage may be locked.
  void reserve(const LaunchPlan& plan, DeviceState& device, std::size_t bytes);
  /// Empty if none is so large. It lives as long as this object, since a graph may point to it.
  std::span<std::byte> table(std::size_t bytes);

  // The rest needs a table, and the device's lock.

  std::span<std::byte> words() const { return words_; }
  /// The verdicts that are handed out between two calls of this keep their subjects until the second.
  void begin_stage() { ++clock_; }
  /// One that serves later launches too; or null, if there is no room for another.
  Verdict* lasting(const Subject& subject);
  /// The same, but only if a graph reads it.
  Verdict* pinned(const Subject& subject);
  /// One that serves only the present launch.
  Verdict& passing(const Subject& subject);
  /// Drops the passing verdicts on one of the plan's memories, or on all.
  void forget(std::optional<std::size_t> list = std::nullopt);

 private:
  Verdict* find_or_replace(std::span<Verdict> verdicts, const Subject& subject) const;

  std::mutex mutex_;
  /// The words, and then ever larger tables.
  std::list<Loan> memory_;
  std::span<std::byte> words_, table_;
  /// They have words apart, since a graph's replay overwrites its passing ones unseen.
  std::vector<Verdict> lasting_, passing_;
  std::uint64_t clock_ = 0;
};

}  // namespace sublet::detail
