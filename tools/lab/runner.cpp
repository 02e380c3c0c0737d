#include "lab/runner.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lab/differences.hpp"
#include "lab/timing.hpp"

namespace sublet::tools {
namespace {

using detail::Bench;
using detail::Profile;
using Kind = Verdict::Kind;

Place place_of(const detail::Line& line) { return {line.file, line.number}; }

std::string arguments_in_words(detail::Arguments arguments, const Names& names) {
  std::string text;
  for (std::size_t k = 0; k < arguments.size(); ++k)
    text += fmt::format("{} {} {};", names.buffers[k], fmt::join(arguments[k].extents, "x"),
                        arguments[k].host.size());
  return text;
}

std::string name_of(const Profile::Output& output, const Names& names) {
  const std::string& buffer = names.buffers[output.position];
  return buffer.empty() ? names.apply(output.name) : buffer;
}

std::vector<Hint> hints_of(const Profile& profile, const Names& names) {
  std::vector<Hint> hints;
  for (const auto& [line, subject] : profile.checks)
    hints.push_back({Hint::Kind::check, place_of(line), names.apply(subject)});
  for (const auto& [line, parameter, writes, loop] : profile.strides) {
    hints.push_back(
        {Hint::Kind::strided, place_of(line),
         fmt::format(
             "{} is {} far apart by {}", names.apply(parameter), writes ? "written" : "read",
             loop ? "successive rounds of the loop at " + in_words(place_of(*loop)) : "neighbouring items")});
  }
  return hints;
}

/// All but what concerns its outputs and its predecessor.
Run describe(const Entrant& entrant, const Record& record, const Profile& profile) {
  Run run{.name = entrant.label,
          .time = record.time,
          .bytes = static_cast<double>(profile.bytes),
          .hints = hints_of(profile, entrant.names)};
  if (profile.flops) run.flops = profile.flops->all;
  if (record.version.schedule != Schedule{}) run.schedule = to_string(record.version.schedule);
  if (profile.resources) {
    run.registers = profile.resources->registers;
    run.local_bytes = static_cast<std::uint32_t>(profile.resources->local_bytes);
  }
  for (const Profile::Stage& stage : profile.stages) {
    constexpr double worth_telling = 0.2;
    if (!stage.is_loop && stage.share < worth_telling) continue;
    Loop& loop = run.loops.emplace_back(Loop{place_of(stage.line), stage.is_loop, run.time * stage.share});
    for (const std::string& sentence : stage.schedule) loop.schedule.push_back(entrant.names.apply(sentence));
    if (!stage.is_loop) loop.schedule = {"one thread runs it, since it is in no parallel_for"};
  }
  return run;
}

/// One call of `run_kernels`. On the bench, the entrants come first and the old kernels after them.
class Meeting {
 public:
  Meeting(const Device& device, std::span<const Entrant> entrants, detail::Arguments arguments,
          const Lab::Tolerance& tolerance, Lineage& lineage)
      : device_(device),
        entrants_(entrants),
        arguments_(arguments),
        tolerance_(tolerance),
        lineage_(lineage) {
    for (const Entrant& entrant : entrants) {
      versions_.push_back(detail::version_of(device, entrant.kernel, arguments));
      entries_.push_back(
          {std::make_shared<Record>(versions_.back(), arguments_in_words(arguments, entrant.names))});
    }
    for (Entry& entry : entries_) entry.twin = lineage.claim_twin(*entry.record);
    for (Entry& entry : entries_) {
      if (!entry.twin) invite_rivals(entry);
    }
    bench_.emplace(device, versions_, arguments);
  }

  Comparison hold(Limits& limits, Outbox& outbox) {
    // Scratch copies come first, so a kernel that faults has not touched the buffers.
    for (std::size_t k = 0; k < entries_.size(); ++k) entries_[k].profile = bench_->profile(k);
    take_times();
    const std::vector<Deviation> deviations = check_results();
    for (const Profile::Output& output : outputs())
      members_[output.position] = bench_->members(output.position);
    bench_.reset();
    detail::launch_and_wait(device_, entrants_[0].kernel, arguments_);
    take_snapshots();

    Comparison comparison;
    for (std::size_t k = 0; k < entries_.size(); ++k) {
      const bool repeats_first = versions_[k].digest == versions_[0].digest;
      comparison.rows.push_back({lineage_.runs().size(),
                                 k == 0          ? Verdict{}
                                 : repeats_first ? Verdict{Kind::same_code}
                                                 : judge(samples_[0], samples_[k]),
                                 deviations[k]});
      Run run = finish(k);
      limits.explain(entries_[k].profile, run);
      outbox.send(run);
    }
    return comparison;
  }

 private:
  struct Entry {
    SharedRecord record;
    SharedRecord twin{};
    std::vector<SharedRecord> candidates{};
    Profile profile{};
  };
  /// An old kernel that is to be timed again.
  struct Rival {
    /// Its place on the bench, and among the samples if it is timed in turns.
    std::size_t version = 0;
    std::optional<std::size_t> contender{};
    /// In place of samples, if it is too slow to be worth running again.
    std::optional<Seconds> remembered{};
  };

  const std::vector<Profile::Output>& outputs() const { return entries_[0].profile.outputs; }

  void invite_rivals(Entry& entry) {
    entry.candidates = lineage_.candidates(*entry.record);
    for (const SharedRecord& old : entry.candidates) {
      if (rivals_.contains(old) || old->version.digest == entry.record->version.digest ||
          !Bench::accepts(device_, old->version, arguments_))
        continue;
      rivals_[old] = {versions_.size()};
      versions_.push_back(old->version);
    }
  }

  void take_times() {
    Contest contest;
    std::vector<std::size_t> places;
    for (std::size_t k = 0; k < entries_.size(); ++k) {
      places.push_back(k);
      contest.first_times.push_back(entries_[k].profile.time);
      if (versions_[k].digest != versions_[0].digest) contest.pairs.emplace_back(0, k);
    }
    const Seconds slowest = std::ranges::max(contest.first_times);
    for (auto& [old, rival] : rivals_) {
      // No drift of the machine explains such a gap.
      if (old->arguments == entries_[0].record->arguments &&
          old->time > std::max(Seconds(0.3), 10 * slowest)) {
        rival.remembered = old->time;
        continue;
      }
      try {
        if (bench_->dependence(rival.version) != Bench::Dependence::none) bench_->restore();
        contest.first_times.push_back(bench_->launch(rival.version));
      } catch (const BoundsError&) {
        continue;
      } catch (const BorrowError&) {
        continue;
      }
      rival.contender = places.size();
      places.push_back(rival.version);
    }
    for (std::size_t k = 0; k < entries_.size(); ++k) {
      if (entries_[k].candidates.empty()) continue;
      const auto rival = rivals_.find(entries_[k].candidates.front());
      if (rival != rivals_.end() && rival->second.contender)
        contest.pairs.emplace_back(*rival->second.contender, k);
    }
    const LoadMeter load;
    samples_ = time_in_turns(
        contest, [&](std::size_t k, Seconds expected) { return bench_->sample(places[k], expected); });
    was_busy_ = device_.name() == "cpu" && load.is_busy();
  }

  enum class Start : std::uint8_t { as_given, poisoned };

  /// The outputs that count: a `Mut` that the reference never writes is the others' scratch.
  std::vector<Profile::Output> results() const {
    std::vector<Profile::Output> written = outputs();
    std::erase_if(written, [](const Profile::Output& output) { return output.bytes == 0; });
    return written.empty() ? outputs() : written;
  }

  void launch(std::size_t version, Start start) {
    bench_->restore();
    if (start == Start::poisoned) {
      for (const Profile::Output& output : results()) poison(bench_->copy(output.position));
    }
    bench_->launch(version);
  }

  /// A kernel may fault on poison that it reads, or never end.
  bool try_poisoned(std::size_t version) {
    if (bench_->dependence(version) == Bench::Dependence::iterates) return false;
    try {
      launch(version, Start::poisoned);
      return true;
    } catch (const BoundsError&) {
      return false;
    } catch (const BorrowError&) {
      return false;
    }
  }

  std::vector<Elements> copy_results() const {
    std::vector<Elements> copies;
    for (const Profile::Output& output : results())
      copies.push_back(Elements(bench_->copy(output.position)).copy());
    return copies;
  }

  Deviation deviation_from(const std::vector<Elements>& reference) const {
    Deviation all;
    auto expected = reference.begin();
    for (const Profile::Output& output : results()) {
      const Deviation one =
          find_deviation(name_of(output, entrants_[0].names), Elements(bench_->copy(output.position)),
                         *expected++, bench_->members(output.position), tolerance_);
      all.largest = std::max(all.largest, one.largest);
      all.wrong += one.wrong;
      if (one.wrong != 0) all.worst += (all.worst.empty() ? "" : ". ") + one.worst;
    }
    return all;
  }

  /// Whether the launch on poison that was made last would have given other results without it.
  bool has_used_poison(std::size_t version) {
    if (bench_->dependence(version) == Bench::Dependence::none) return false;
    const std::vector<Elements> on_poison = copy_results();
    launch(version, Start::as_given);
    return deviation_from(on_poison).wrong != 0;
  }

  /// The outputs still hold the last save's right answer, with which a kernel that wrote nothing would pass.
  /// So all start from poison, unless the reference's result depends on what the outputs held.
  std::vector<Deviation> check_results() {
    std::vector<Deviation> deviations(entries_.size());
    if (entries_.size() == 1) return deviations;
    std::optional<std::vector<Elements>> as_given, poisoned;
    const auto reference_as_given = [&] {
      launch(0, Start::as_given);
      as_given = copy_results();
    };
    if (bench_->dependence(0) != Bench::Dependence::none) reference_as_given();
    if (try_poisoned(0) && (!as_given || deviation_from(*as_given).wrong == 0)) poisoned = copy_results();

    for (std::size_t k = 1; k < entries_.size(); ++k) {
      if (poisoned && try_poisoned(k)) {
        deviations[k] = deviation_from(*poisoned);
        if (deviations[k].wrong != 0 && has_used_poison(k))
          deviations[k].worst +=
              ". Its result depends on what its output held before: set each element before it is read";
        continue;
      }
      if (!as_given) reference_as_given();
      launch(k, Start::as_given);
      deviations[k] = deviation_from(*as_given);
    }
    return deviations;
  }

  void take_snapshots() {
    const Entry& first = entries_[0];
    for (const Profile::Output& output : outputs()) {
      const Elements now(arguments_[output.position]);
      std::shared_ptr<const Elements> kept;
      if (first.twin && first.twin->outputs.contains(output.position))
        kept = first.twin->outputs[output.position].elements;
      if (!kept || !same_type(kept->element(), now.element()) || as_text(*kept) != as_text(now))
        kept = std::make_shared<Elements>(now.copy());
      first.record->outputs[output.position] = {kept, output.bytes};
    }
  }
  /// Characters are compared by `memcmp`, and `std::byte` one at a time.
  static std::string_view as_text(const Elements& elements) {
    return {reinterpret_cast<const char*>(elements.bytes().data()), elements.bytes().size()};
  }

  /// The outputs of a run, with how they differ from those of an old one.
  std::vector<Output> changed_since(const Record& old, std::vector<Output> described) const {
    for (std::size_t k = 0; k < described.size(); ++k) {
      const std::size_t position = outputs()[k].position;
      if (!old.outputs.contains(position)) continue;
      const Record::Snapshot &before = old.outputs.at(position),
                             &now = entries_[0].record->outputs.at(position);
      const auto change = before.elements == now.elements
                              ? std::nullopt
                              : describe_change(*before.elements, *now.elements, members_.at(position));
      described[k].has_changed = change.has_value();
      described[k].change = change.value_or("is unchanged");
      // The rest keeps the old kernel's answer, which would hide a loop that has become too short.
      if (now.written_bytes < before.written_bytes && now.elements->size() == before.elements->size()) {
        described[k].has_changed = true;
        described[k].change += fmt::format("; but at most {} of its {} are written now",
                                           now.written_bytes / now.elements->element().size,
                                           counted(now.elements->size(), "element"));
      }
    }
    return described;
  }

  Verdict verdict_against(const SharedRecord& old, std::size_t k) const {
    if (old->version.digest == versions_[k].digest) return {Kind::same_code};
    const auto found = rivals_.find(old);
    if (found == rivals_.end()) return {Kind::other_arguments};
    const Rival& rival = found->second;
    if (rival.remembered) return judge({*rival.remembered}, {time_of(samples_[k])});
    return rival.contender ? judge(samples_[*rival.contender], samples_[k]) : Verdict{Kind::other_arguments};
  }

  Run finish(std::size_t k) {
    const auto& [record, twin, candidates, profile] = entries_[k];
    record->time = time_of(samples_[k]);
    record->list = profile.list;
    Run run = describe(entrants_[k], *record, profile);
    run.was_busy = was_busy_;
    for (const auto& [position, snapshot] : record->outputs) {
      const std::string name =
          name_of(*std::ranges::find(outputs(), position, &Profile::Output::position), entrants_[k].names);
      run.outputs.push_back(
          {.name = name, .not_finite = describe_not_finite(name, *snapshot.elements, members_.at(position))});
    }

    std::vector<Lineage::Prospect> prospects;
    for (const SharedRecord& old : candidates)
      prospects.push_back(
          {old, {.verdict = verdict_against(old, k), .outputs = changed_since(*old, run.outputs)}});
    if (twin) {
      record->identity = twin->identity;
      if (twin->version.lines == record->version.lines) record->listing = twin->listing;
      run.verdict = {Kind::same_code};
      run.outputs = changed_since(*twin, run.outputs);
    }
    lineage_.add(record, std::move(prospects));
    run.identity = record->identity;
    return run;
  }

  const Device& device_;
  std::span<const Entrant> entrants_;
  detail::Arguments arguments_;
  const Lab::Tolerance& tolerance_;
  Lineage& lineage_;

  std::vector<Entry> entries_;
  std::map<SharedRecord, Rival> rivals_;
  std::vector<detail::Version> versions_;
  std::optional<Bench> bench_;
  std::vector<Samples> samples_;
  bool was_busy_ = false;
  std::map<std::size_t, std::vector<detail::Member>> members_;
};

}  // namespace

Comparison run_kernels(const Device& device, std::span<const Entrant> entrants, detail::Arguments arguments,
                       const Lab::Tolerance& tolerance, Limits& limits, Lineage& lineage, Outbox& outbox) {
  return Meeting(device, entrants, arguments, tolerance, lineage).hold(limits, outbox);
}

}  // namespace sublet::tools
