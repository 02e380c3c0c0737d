#include "lab/lineage.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <sstream>

namespace sublet::tools {
namespace {

const std::string& name_of(const SharedRecord& record) { return record->version.kernel.name(); }

/// An edit renumbers all values after it, so their numbers are left out.
std::vector<std::size_t> features_of(const Kernel& kernel) {
  std::vector<std::size_t> features;
  std::istringstream lines(kernel.ir());
  for (std::string line; std::getline(lines, line);) {
    std::string kept;
    for (const char c : line) {
      if (!kept.ends_with('%') || std::isdigit(static_cast<unsigned char>(c)) == 0) kept += c;
    }
    features.push_back(std::hash<std::string>()(kept));
  }
  std::ranges::sort(features);
  return features;
}

/// The share of their lines that they have in common, and a little for each other thing that they share.
double likeness(const Record& a, const Record& b) {
  std::vector<std::size_t> common;
  std::ranges::set_intersection(a.features, b.features, std::back_inserter(common));
  const bool same_constants =
      std::ranges::equal(a.version.constants, b.version.constants,
                         [](auto& x, auto& y) { return x.second.bits == y.second.bits; });
  return 2 * static_cast<double>(common.size()) / static_cast<double>(a.features.size() + b.features.size()) +
         (a.arguments == b.arguments ? 0.5 : 0) + (a.version.schedule == b.version.schedule ? 0.1 : 0) +
         (same_constants ? 0.1 : 0);
}

}  // namespace

Record::Record(detail::Version kernel, std::string arguments_in_words)
    : version(std::move(kernel)),
      arguments(std::move(arguments_in_words)),
      features(features_of(version.kernel)) {}

void Lineage::begin_save() {
  free_ = earlier_;
  runs_.clear();
  prospects_.clear();
}

SharedRecord Lineage::claim_twin(const Record& record) {
  const auto found = std::ranges::find_if(free_, [&](const SharedRecord& old) {
    return old->version.digest == record.version.digest && old->arguments == record.arguments;
  });
  if (found == free_.end()) return nullptr;
  SharedRecord twin = *found;
  free_.erase(found);
  return twin;
}

std::vector<SharedRecord> Lineage::candidates(const Record& record) const {
  // Each must be timed again.
  constexpr std::size_t most = 2;
  std::multimap<double, SharedRecord, std::greater<>> ranking;
  for (const SharedRecord& old : free_) {
    if (name_of(old) != record.version.kernel.name()) continue;
    // Among equals, as when one kernel is run many times, those that nobody has asked for come first.
    const auto suitors = std::ranges::count(prospects_, old, &Prospect::predecessor);
    ranking.emplace(likeness(*old, record) - 1e-6 * static_cast<double>(suitors), old);
  }
  std::vector<SharedRecord> result;
  for (auto entry = ranking.begin(); entry != ranking.end() && result.size() < most; ++entry)
    result.push_back(entry->second);
  return result;
}

void Lineage::add(SharedRecord record, std::vector<Prospect> prospects) {
  // Counting up from the name's hash gives a kernel its old identity after a restart too.
  if (record->identity == 0) {
    const auto is_taken = [&](const std::vector<SharedRecord>& records) {
      return std::ranges::count(records, record->identity, &Record::identity) != 0;
    };
    record->identity = std::hash<std::string>()(name_of(record));
    while (is_taken(earlier_) || is_taken(runs_)) ++record->identity;
  }
  for (Prospect& prospect : prospects) {
    prospect.change.run = runs_.size();
    prospect.change.identity = prospect.predecessor->identity;
    prospects_.push_back(std::move(prospect));
  }
  runs_.push_back(std::move(record));
}

std::vector<Change> Lineage::conclude_save() {
  std::multimap<double, const Prospect*, std::greater<>> ranking;
  for (const Prospect& prospect : prospects_)
    ranking.emplace(likeness(*prospect.predecessor, *runs_[prospect.change.run]), &prospect);
  std::map<std::size_t, Change> by_run;
  for (const auto& [score, prospect] : ranking) {
    const Change& change = prospect->change;
    if (by_run.contains(change.run) || std::erase(free_, prospect->predecessor) == 0) continue;
    by_run[change.run] = change;
    runs_[change.run]->identity = change.identity;
  }
  prospects_.clear();

  // A kernel that is left out for a while is still known when it comes back.
  std::set<std::string> names;
  for (const SharedRecord& record : runs_) names.insert(name_of(record));
  std::erase_if(free_, [&](const SharedRecord& old) { return names.contains(name_of(old)); });
  earlier_ = runs_;
  earlier_.insert(earlier_.end(), free_.begin(), free_.end());

  std::vector<Change> changes;
  for (auto& [run, change] : by_run) changes.push_back(std::move(change));
  return changes;
}

}  // namespace sublet::tools
