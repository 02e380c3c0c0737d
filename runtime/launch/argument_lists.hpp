// Answers a plan's questions about the index lists among a launch's arguments.
#pragma once

#include <vector>

#include "runtime/launch/arguments.hpp"

namespace sublet::detail {

/// How far a launch may rely on the present contents of its lists.
enum class ListPolicy : std::uint8_t {
  /// Lists are tested, and their extremes may settle checks.
  rely,
  /// For a replay, whose code must suit any contents: lists are checked, but give no extremes.
  test_only,
  /// For recording: the lists may not have been filled yet, so every check passes for now.
  defer,
};

/// The arguments' storages must be locked.
class ArgumentLists final : public Lists {
 public:
  /// `unready` are the parameters that an earlier step of the same graph fills.
  ArgumentLists(const Signature& kernel, const BoundArguments& arguments, ListPolicy policy,
                const DeviceState& device, std::span<const std::size_t> unready)
      : signature_(kernel), arguments_(arguments), policy_(policy), device_(device), unready_(unready) {}

  std::optional<Extremes> extremes(std::size_t parameter) override;
  bool needs_device(std::size_t parameter) override;
  std::optional<Offence> duplicate(const ListRange& range) override;
  std::optional<Offence> descent(const ListRange& range) override;

  /// The bytes of the target's storage that a scatter overwrites, which lie in `written`. Null if they are
  /// not known, or too many runs to be worth telling apart.
  Runs runs(const Binding& target, ByteRange written, Scatter scatter);

 private:
  using Findings = std::map<Sequence, std::optional<Offence>> ListFacts::*;
  using Search = std::optional<Offence> (*)(const std::byte*, const Sequence&);
  std::optional<Offence> look_for(const ListRange& range, Findings findings, Search search);
  /// Whether the launch may rely on the list's contents, and can see them without a download.
  bool is_at_hand(const Binding& list) const;

  /// Whether testing it on the host would take a download, or come too early.
  bool is_out_of_reach(std::size_t parameter) const;

  const Signature& signature_;
  const BoundArguments& arguments_;
  ListPolicy policy_;
  const DeviceState& device_;
  std::span<const std::size_t> unready_;
};

}  // namespace sublet::detail
