#include "jit/model/exchanges.hpp"

#include <algorithm>

#include "jit/model/tables.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// A smaller struct is worth it only in a loop that does little else, and that fills its buffer in order.
constexpr std::size_t least_bytes = 48, least_streamed_bytes = 24;
/// A longer struct is exchanged in several pieces.
constexpr std::size_t most_piece_bytes = 128;
/// Of all the stores, which wait in registers.
constexpr std::size_t most_held_bytes = 384;
constexpr std::int64_t most_shared_bytes = std::int64_t{40} * 1024;

/// An access, as a constant distance from a place that its neighbours share.
struct Access {
  struct Place {
    Opcode code{};
    unsigned size = 0;
    const ir::Block* block = nullptr;
    Value enabled = ir::no_value;
    /// Of its `address`, but for the last subscript; and the variable part of that.
    std::vector<Value> outer{};
    std::vector<Affine::Term> inner{};

    bool operator==(const Place&) const = default;
  };

  Value value = ir::no_value;
  Place place;
  Wide distance = 0;
  bool repeats = false;
};

class Finder {
 public:
  explicit Finder(const Nest& given) : nest(given) { collect(nest.loop().body(), false); }

  std::vector<Exchange> run() {
    for (const auto& [memory, accesses] : accesses_) {
      if (std::ranges::any_of(accesses, [&](const Access& each) { return may_meet_others(each); })) continue;
      std::vector<bool> seen(accesses.size());
      for (std::size_t first = 0; first < accesses.size(); ++first) {
        if (seen[first] || accesses[first].place.code != Opcode::store || accesses[first].repeats) continue;
        std::vector<const Access*> neighbours;
        for (std::size_t k = first; k < accesses.size(); ++k) {
          if (accesses[k].place != accesses[first].place) continue;
          seen[k] = true;
          neighbours.push_back(&accesses[k]);
        }
        add_runs(neighbours, accesses);
      }
    }
    return std::move(exchanges_);
  }

 private:
  void collect(const ir::Block& block, bool repeats) {
    has_loops_ |= repeats;
    for (const Value value : block.ops) {
      const ir::Op& op = nest[value];
      for (const ir::Block& inner : op.blocks) collect(inner, repeats || op.code != Opcode::branch);
      if (!ir::is_memory_access(op.code) || nest[op.memory()].code != Opcode::buffer) continue;
      std::vector<Value> outer{op.offset()};
      if (const ir::Op& address = nest[op.offset()]; address.code == Opcode::address)
        outer.assign(address.operands.begin(), address.operands.end());
      const Affine& last = nest.form(outer.back());
      outer.pop_back();
      const unsigned size = size_of(ir::accessed_type(nest.function, op));
      accesses_[op.memory()].push_back(
          {value, {op.code, size, &block, op.enabled(), outer, last.terms}, last.constant, repeats});
    }
  }

  bool may_meet_others(const Access& access) const {
    const ir::Op& op = nest[access.value];
    return op.code == Opcode::atomic || op.as<ir::Coherence>() == ir::Coherence::coherent;
  }

  /// The bytes in the last axis, if that has a fixed length and the access a fixed place in it.
  std::optional<Wide> struct_bytes(const Access& access) const {
    if (access.place.outer.empty() || !access.place.inner.empty()) return std::nullopt;
    const auto length = nest.function.constant(access.place.outer.back());
    if (!length || access.distance < 0 || access.distance >= *length) return std::nullopt;
    return Wide{*length} * access.place.size;
  }

  bool are_apart(const Access& a, const Access& b) const {
    if (a.place.size == b.place.size && a.place.outer == b.place.outer && a.place.inner == b.place.inner)
      return a.distance != b.distance;
    return struct_bytes(a) && struct_bytes(a) == struct_bytes(b) &&
           ((a.distance + 1) * a.place.size <= b.distance * b.place.size ||
            (b.distance + 1) * b.place.size <= a.distance * a.place.size);
  }

  /// Whether the rest of the item cannot tell. `all` are the accesses to the store's buffer, in order.
  bool can_wait(const Access& store, std::span<const Access> all) const {
    return std::ranges::all_of(all.subspan(static_cast<std::size_t>(&store - all.data()) + 1),
                               [&](const Access& later) { return are_apart(store, later); });
  }

  bool is_worth_it(const Access& first, std::size_t words) const {
    const std::vector<double>& slopes = nest.motion(nest[first.value].offset()).slopes;
    const bool streams = !has_loops_ && std::ranges::count(slopes, static_cast<double>(words)) != 0;
    return words * first.place.size >= (streams ? least_streamed_bytes : least_bytes);
  }

  void add_runs(std::vector<const Access*> neighbours, std::span<const Access> all) {
    const unsigned size = neighbours.front()->place.size;
    if (size < 4 || neighbours.size() * size > most_held_bytes) return;
    std::erase_if(neighbours, [&](const Access* each) { return !can_wait(*each, all); });
    std::ranges::sort(neighbours, {}, &Access::distance);
    for (auto begin = neighbours.begin(); begin != neighbours.end();) {
      auto end = std::next(begin);
      while (end != neighbours.end() && (*end)->distance == end[-1]->distance + 1) ++end;
      add_run({begin, end});
      begin = end;
    }
  }

  void add_run(std::span<const Access* const> run) {
    const Access& first = *run.front();
    const std::size_t bytes = run.size() * first.place.size;
    if (!is_worth_it(first, run.size()) || held_bytes_ + bytes > most_held_bytes) return;
    held_bytes_ += bytes;
    const std::size_t pieces = (bytes + most_piece_bytes - 1) / most_piece_bytes;
    // Pieces of whole sectors leave none to be written twice.
    const std::size_t length = ((bytes + pieces - 1) / pieces + 31) / 32 * 32 / first.place.size;
    for (std::size_t k = 0; k < run.size(); ++k) {
      if (k % length == 0) exchanges_.push_back({nest[first.value].memory(), first.place.size});
      exchanges_.back().stores.push_back(run[k]->value);
    }
  }

  const Nest& nest;
  /// By buffer, in the order in which an item makes them.
  std::map<Value, std::vector<Access>> accesses_;
  bool has_loops_ = false;
  std::size_t held_bytes_ = 0;
  std::vector<Exchange> exchanges_;
};

}  // namespace

std::vector<Exchange> find_exchanges(const Nest& nest) {
  // The search compares accesses in pairs.
  constexpr std::size_t most_operations = 20'000;
  const ir::Op& loop = nest.loop();
  if (!nest.setting.target.is_gpu() || loop.is_marked(ir::mark::unchecked) ||
      nest.function.size() > most_operations || ir::jumps_out(nest.function, loop.body()) ||
      !find_tables(nest).empty())
    return {};
  return Finder(nest).run();
}

std::map<unsigned, std::int64_t> pitches_of(std::span<const Exchange> exchanges) {
  std::map<unsigned, std::int64_t> pitches;
  // An odd length spreads the rows over all banks.
  for (const Exchange& each : exchanges) pitches[each.size] = std::max(pitches[each.size], each.words() | 1);
  return pitches;
}

std::int64_t shared_bytes_for(std::span<const Exchange> exchanges, std::int64_t threads) {
  std::int64_t bytes = sizeof(std::int64_t);  // Where the thread's struct starts.
  for (const auto& [size, pitch] : pitches_of(exchanges)) bytes += size * pitch;
  return bytes * threads;
}

bool makes_exchanges(const LoopSchedule& schedule, std::span<const Exchange> exchanges) {
  return !exchanges.empty() && schedule.kind == LoopSchedule::Kind::items && volume(schedule.items) == 1 &&
         !schedule.stages_arrays && shared_bytes_for(exchanges, schedule.threads) <= most_shared_bytes;
}

}  // namespace sublet::detail
