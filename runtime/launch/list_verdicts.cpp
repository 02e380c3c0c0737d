#include "runtime/launch/list_verdicts.hpp"

#include <algorithm>

#include "runtime/data/parts.hpp"
#include "runtime/device/device_state.hpp"

namespace sublet::detail {

void ListVerdicts::reserve(const LaunchPlan& plan, DeviceState& device, std::size_t bytes) {
  // Enough for a kernel that is launched in turn on the colours of a mesh, or on the levels of a solver.
  constexpr std::size_t most_lasting = 256;
  // Allocating locks storages, which launches hold while they ask for the table.
  std::list<Loan> fresh;
  const auto allocate = [&](std::size_t size) {
    return std::span(fresh.emplace_back(allocate_scratch(size), Access::write, device.handle()).data(), size);
  };
  std::size_t tests = 0;
  for (const StageTests& stage : plan.tests) tests += stage.tests.size();
  std::span<std::byte> words;
  if (table(1).empty()) words = allocate((1 + most_lasting + tests) * sizeof(Bits));
  const std::span<std::byte> larger = allocate(bytes);

  const std::scoped_lock lock(mutex_);
  if (table_.size() >= bytes) return;
  if (words_.empty()) {
    words_ = words;
    for (std::size_t k = 0; k < most_lasting + tests; ++k)
      (k < most_lasting ? lasting_ : passing_).push_back({.word = passed + 1 + k});
  }
  table_ = larger;
  memory_.splice(memory_.end(), fresh);
}

std::span<std::byte> ListVerdicts::table(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  return table_.size() >= bytes ? table_ : std::span<std::byte>();
}

ListVerdicts::Verdict* ListVerdicts::find_or_replace(std::span<Verdict> verdicts,
                                                     const Subject& subject) const {
  auto found = std::ranges::find(verdicts, subject, &Verdict::subject);
  if (found == verdicts.end()) {
    found = std::ranges::min_element(
        verdicts, {}, [](const Verdict& each) { return std::pair(each.pinned, each.last_use); });
    if (found->pinned || found->last_use == clock_) return nullptr;
    found->subject = subject;
    found->version.reset();
  }
  found->last_use = clock_;
  return &*found;
}

ListVerdicts::Verdict* ListVerdicts::lasting(const Subject& subject) {
  return find_or_replace(lasting_, subject);
}

ListVerdicts::Verdict* ListVerdicts::pinned(const Subject& subject) {
  const auto found = std::ranges::find(lasting_, subject, &Verdict::subject);
  return found != lasting_.end() && found->pinned ? &*found : nullptr;
}

// There is one for each test of the plan, so a stage cannot use them up.
ListVerdicts::Verdict& ListVerdicts::passing(const Subject& subject) {
  return *find_or_replace(passing_, subject);
}

void ListVerdicts::forget(std::optional<std::size_t> list) {
  for (Verdict& verdict : passing_) {
    if (!list || (verdict.subject && verdict.subject->question.range.parameter == *list))
      verdict.version.reset();
  }
}

}  // namespace sublet::detail
