#include "lab/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sublet::tools {

std::string in_words(const Place& place) {
  if (place.line == 0) return "(no line)";
  return fmt::format("{}:{}", place.file.substr(place.file.find_last_of('/') + 1), place.line);
}

std::string in_words(const Verdict& verdict) {
  const double factor = std::max(verdict.speedup, 1 / verdict.speedup);
  switch (verdict.kind) {
    using enum Verdict::Kind;
    case first: break;
    case same_code: return "the code has not changed";
    case other_arguments: return "no verdict: the old code does not run on these arguments";
    case within_noise: return factor < 1.1 ? "no difference" : "too noisy to tell";
    case faster: return fmt::format("{:.2f}x faster", factor);
    case slower: return fmt::format("{:.2f}x slower", factor);
  }
  return {};
}

std::string_view cure_for(Hint::Kind kind) {
  if (kind == Hint::Kind::check) return "Clamping a subscript with min and max can settle its check.";
  return "That wastes cache lines. Walk along the last axis, sum a row with Sum and not Var, or transpose.";
}

const Findings& on_show(const History& history) {
  const auto found = std::find_if(history.rbegin(), history.rend(), [](const Findings& save) {
    return save.has_ended() || save.has_results();
  });
  return found != history.rend() ? *found : history.back();
}

void thin_out(History& history) {
  constexpr std::size_t most_saves = 200;
  if (history.size() > most_saves) history.erase(history.begin());
  const Findings* const shown = &on_show(history);
  for (Findings& save : history) {
    if (&save == shown || &save == &history.back()) continue;
    Findings outline{.number = save.number,
                     .saved_at = save.saved_at,
                     .status = save.status,
                     .comparisons = std::move(save.comparisons)};
    for (const Run& run : save.runs) {
      outline.runs.push_back({.name = run.name,
                              .identity = run.identity,
                              .time = run.time,
                              .verdict = run.verdict,
                              .bytes = run.bytes,
                              .flops = run.flops});
    }
    save = std::move(outline);
  }
}

}  // namespace sublet::tools
