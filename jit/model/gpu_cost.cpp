// A GPU is five pipes side by side: its memory, its L2 cache, and in each multiprocessor the L1 cache, the
// issue of instructions, and the threads that take turns to wait.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "jit/model/cost.hpp"
#include "jit/model/thread_code.hpp"

namespace sublet::detail {
namespace {

using Kind = LoopSchedule::Kind;
using Stream = Summary::Stream;

/// Those of an H200, which serve for all GPUs: only their ratios matter. docs/scheduling.md says where they
/// come from. Rates are for one multiprocessor and one cycle.
namespace card {
constexpr double sector = 32, line = 128, most_blocks = 32, most_registers = 232;
constexpr double memory_bytes = 18.5;
constexpr double cache_sectors = 1.3;
constexpr double instructions = 3.6;
/// Lines that the L1 cache looks up in a cycle.
constexpr double tags = 1.4;
/// Stores to a tile that is filled across its rows conflict once for so many rounds.
constexpr double transposing = 2;
/// What each separate piece of a block's data costs the memory, as so many more bytes.
constexpr double piece_bytes = 16;
/// Of the L1 and the L2 cache: what a loop can count on finding there again.
constexpr double near_bytes = 96 * 1024, far_bytes = 24e6;
/// Instructions that a multiprocessor keeps at hand.
constexpr double cached_code = 1000;
/// Cycles.
constexpr double hit = 40;
constexpr double far_hit = 400;
constexpr double miss = 650;
constexpr double dependent = 4, shuffle = 25, launch = 3000;
constexpr double barrier = 50;
/// The whole GPU starts about one block in each cycle.
constexpr double block_start = 1.1;
/// Cycles of the L2 cache for an atomic's sector, and of the L1 for an atomic in shared memory.
constexpr double atomic = 3, shared_atomic = 4;
/// The same for one that shared memory lacks, which is a loop of exchanges.
constexpr double shared_retries = 12;
/// Cycles of the L2 cache for a sector that a thread's struct fills piece by piece, for each piece.
constexpr double partial_store = 2;
/// The blocks that a launch gives each multiprocessor, if they stay and take one tile after another.
constexpr double staying_blocks = 8;
}  // namespace card

/// Instructions that a thread spends on finding its items, a loop on a trip, and a stream on its address.
constexpr double start_instructions = 22;
constexpr double axis_instructions = 6;
constexpr double trip_instructions = 3, address_instructions = 2;
/// For each word that passes through shared memory.
constexpr double exchange_instructions = 10;
/// The registers that any thread needs, and the share of its loads that it has on their way at once.
constexpr double base_registers = 24;
constexpr double in_flight = 0.7;

/// The longest row whose length a launch compiles in.
constexpr double compiled_stride = 128;

/// Losses, as shares of the whole time, that no pipe accounts for.
namespace loss {
/// For each instruction that is compiled, and for each register.
constexpr double code = 0.00005;
constexpr double registers = 0.001;
constexpr double tile_registers = 0.0009;
/// If a multiprocessor holds only one block, and so idles as that starts and ends.
constexpr double lone_block = 0.2;
/// If all blocks run in one wave, which then ends raggedly.
constexpr double last_wave = 0.15;
/// If a block is one subgroup, whose neighbours run elsewhere and share nothing with it.
constexpr double tiny_block = 0.045;
/// If a subgroup is folded over several rows, whose ends then waste more of the caches.
constexpr double folded = 0.03;
}  // namespace loss

class GpuModel {
 public:
  GpuModel(const Summary& summary, const LoopSchedule& schedule, const TileShape* tiles)
      : s(summary),
        schedule_(schedule),
        tiles_(tiles),
        target_(summary.nest.setting.target),
        rank_(schedule.order.size()),
        threads_(real(schedule.threads)),
        warps_(std::ceil(threads_ / target_.subgroup_width)),
        exchanges_(makes_exchanges(schedule, summary.exchanges)),
        code_(summary, schedule, lay_out()),
        missed_(summary.levels.size()),
        loaded_(summary.levels.size()) {}

  Cost cost() {
    issued_ = start_instructions + axis_instructions * static_cast<double>(rank_ - 1);
    for (std::size_t level = 0; level < s.levels.size(); ++level) {
      const double overhead = code_[level].loops ? trip_instructions * turns_of(level) : 0;
      issued_ += code_[level].trips * (code_.instructions(level) + overhead);
      code_size_ += code_.instructions(level);
    }
    for (const Stream& stream : s.streams) add_stream(stream);
    if (exchanges_) shared_bytes_ += real(shared_bytes_for(s.exchanges, schedule_.threads));
    add_waits();
    if (schedule_.kind == Kind::teams) add_meetings();
    if (tiles_ != nullptr) add_tiles();
    return sum_up();
  }

 private:
  /// Fills in where the threads of a subgroup and of a block lie, and returns where one thread's items do.
  Spreads lay_out() {
    const double width = target_.subgroup_width;
    const double slots = threads_ / real(schedule_.team);
    double lanes_left = width, threads_left = slots;
    if (schedule_.kind == Kind::teams) {
      const bool adjacent = schedule_.layout == Layout::adjacent;
      members_ = adjacent ? std::min(real(schedule_.team), width) : std::max(width / slots, 1.0);
      lanes_left = width / members_;
    }
    Spreads items;
    for (std::size_t k = rank_; k-- > 0;) {
      const auto dim = static_cast<std::size_t>(schedule_.order[k]);
      const double each = real(schedule_.items[k]), count = s.axes[dim].typical,
                   tiles = std::ceil(count / each);
      const double across =
          schedule_.block.empty() ? std::min(threads_left, tiles) : real(schedule_.block[k]);
      // The lanes of a tile's warp form a square, as nearly as they can.
      const double lanes = std::min({lanes_left, across, tiles_ != nullptr && k + 1 == rank_ ? 8 : width});
      const bool strided =
          schedule_.kind == Kind::items && schedule_.layout == Layout::strided && k + 1 == rank_;
      const double run = tiles_ != nullptr ? std::min(each, 16.0 / s.widest) : strided ? 1 : each;
      const double spacing = strided && schedule_.block.empty() ? tiles : across;
      items.insert(items.end(), {{dim, run}, {dim, each / run, run * spacing}});
      warp_.push_back({dim, lanes, run});
      const Count& known = s.axes[dim];
      const bool divides =
          known.range.is_point() ? std::fmod(count, each) == 0 : std::fmod(real(known.multiple), each) == 0;
      if (tiles_ == nullptr && (!divides || (strided && each > 1 && !schedule_.block.empty())))
        overhang_ = std::min(overhang_ + (strided && !schedule_.block.empty() ? across : lanes) / tiles, 1.0);
      box_.push_back({dim, std::min(across * each, count)});
      blocks_ *= schedule_.block.empty() ? tiles : std::ceil(tiles / across);
      lanes_left /= lanes;
      threads_left /= across;
    }
    if (schedule_.block.empty()) blocks_ = std::ceil(blocks_ / slots);
    blocks_ *= real(schedule_.parts);
    return items;
  }

  bool is_last(std::size_t dim) const { return static_cast<std::int64_t>(dim) == schedule_.order.back(); }
  double turns_of(std::size_t level) const { return code_.turns(level, s.levels[level].diverges); }

  Spreads lanes_for(const Stream& stream) const {
    Spreads lanes = warp_;
    if (const std::size_t shared = code_[stream.level].shared) {
      const Summary::Level& level = s.levels[shared];
      lanes.push_back({level.dim, members_, real(std::min(s.team->run, level.count.multiple))});
    }
    return lanes;
  }

  /// The most elements that one instruction can move: all that moves its address must keep it aligned.
  std::int64_t vector_length(const Stream& stream, const Spreads& lanes) const {
    if (!s.nest.setting.known.aligned || stream.code == Opcode::atomic || s.has_reports) return 1;
    const Motion& motion = stream.motion;
    Spreads moves = lanes;
    // A compiler joins only those stores that it sees side by side, and knows no stride that is not compiled
    // in.
    for (const Spread& copy : code_[stream.level].copies) {
      const double slope = std::abs(motion.slope(copy.dim));
      if (copy.count == 1) continue;
      if (slope > compiled_stride) moves.push_back(copy);
      if (slope == 1 && s.nest.is_written(stream.memory) && copy.dim < rank_ && !is_last(copy.dim)) return 1;
    }
    for (std::size_t level = stream.level; level != 0; level = s.levels[level].parent) {
      double step = 1;
      for (const Spread& copy : code_[level].copies) step *= copy.dim == s.levels[level].dim ? copy.count : 1;
      if (code_[level].loops) moves.push_back({s.levels[level].dim, 2, step});
    }
    std::int64_t length = target_.vector_bytes / stream.size;
    for (const Spread& move : moves) {
      while (length > 1 && std::fmod(motion.slope(move.dim) * move.step, real(length)) != 0) length /= 2;
    }
    return motion.scattered == 0 && motion.bent == 0 ? length : 1;
  }

  /// The instructions that accesses at these offsets from `first` take.
  static double count_vectors(const std::vector<std::int64_t>& offsets, Bits first, std::int64_t longest) {
    double instructions = 0;
    for (std::size_t k = 0; k < offsets.size(); ++instructions) {
      auto length = static_cast<std::size_t>(longest);
      while (length > 1 && ((first + offsets[k]) % length != 0 || k + length > offsets.size() ||
                            offsets[k + length - 1] - offsets[k] != static_cast<std::int64_t>(length) - 1))
        length /= 2;
      k += length;
    }
    return instructions;
  }

  /// The L1 cache hands over a line's worth in each pass, or less if the lanes' accesses share its banks.
  static double passes_of(const Stream& access, const Spreads& lanes) {
    double passes = std::max(access.width * access.size / 8, 1.0);
    for (const Spread& spread : lanes) {
      const double apart =
          std::min(std::abs(access.motion.slope(spread.dim)) * spread.step * access.size, 0x1p40);
      if (apart == 0) continue;
      const auto period = std::gcd(static_cast<std::int64_t>(apart), static_cast<std::int64_t>(card::line));
      passes = std::max(passes, spread.count * real(period) / card::line);
    }
    return passes;
  }

  /// Whether an earlier shared loop has loaded the same row, which is then still in registers.
  bool is_in_registers(const Stream& stream) const {
    return stream.code == Opcode::load && code_[stream.level].is_held && !s.nest.is_written(stream.memory) &&
           is_repeated(stream);
  }
  bool is_repeated(const Stream& stream) const {
    return std::any_of(s.streams.data(), &stream, [&](const Stream& earlier) {
      return earlier.memory == stream.memory && earlier.code == stream.code &&
             earlier.level != stream.level && earlier.motion.slopes == stream.motion.slopes;
    });
  }

  void add_stream(const Stream& stream) {
    if (is_in_registers(stream) && schedule_.parts == 1) return;
    const bool in_table = s.has_table_for(stream.memory);
    if (!stream.follows && !in_table) add_traffic(stream);
    if (is_staged(s, stream, schedule_, tiles_)) return;
    if (exchanges_ && can_be_exchanged(stream)) return add_exchange(stream);

    const Spreads lanes = lanes_for(stream);
    const auto [offsets, repeats, trips] = code_.accesses(stream);
    const double vectors = count_vectors(offsets, stream.motion.sample, vector_length(stream, lanes));
    const double elements = static_cast<double>(offsets.size());
    issued_ += trips * repeats * (vectors + address_instructions);
    code_size_ += repeats * elements;
    if (in_table) {
      const Type type = std::ranges::find(s.tables, stream.memory, &Table::memory)->type;
      const bool is_native = is_integer(type) && size_of(type) == 4;
      const double each = copies_in_block(s.tables, schedule_.threads) == schedule_.threads
                              ? stream.size / 2.0
                          : is_native ? card::shared_atomic
                                      : card::shared_retries;
      wavefronts_ += trips * repeats * vectors * each;
      return;
    }

    const Stream one{.size = stream.size,
                     .motion = stream.motion,
                     .width = std::ceil(elements / vectors),
                     .buffer_bytes = stream.buffer_bytes};
    const Reach request = reach_of(one, lanes);
    const double requests = trips * repeats * vectors;
    wavefronts_ += requests * std::max(request.granules(card::line) / card::tags, passes_of(one, lanes));
    if (stream.code == Opcode::load) {
      loaded_[stream.level] += repeats * elements * std::max(stream.size / 4.0, 1.0) / turns_of(stream.level);
    } else {
      // The L1 cache passes each store on as it is. Lanes with one item each merge atomics that meet.
      const bool merges = stream.offsets.size() > 1 && volume(schedule_.items) == 1;
      const double each = can_be_exchanged(stream)        ? card::partial_store
                          : stream.code != Opcode::atomic ? 1
                          : merges                        ? card::atomic / 2
                                                          : card::atomic;
      sectors_ += warps_ * requests * request.granules(card::sector) * each;
    }
  }

  bool can_be_exchanged(const Stream& stream) const {
    return stream.code == Opcode::store && stream.level == 0 &&
           std::ranges::any_of(s.exchanges, [&](const Exchange& each) {
             return each.memory == stream.memory && each.size == stream.size &&
                    each.words() <= std::ssize(stream.offsets);
           });
  }

  /// Each word passes through shared memory, and each line is asked for once.
  void add_exchange(const Stream& stream) {
    const auto elements = static_cast<double>(stream.offsets.size()), words = elements * stream.size / 4;
    const Stream whole{
        .size = stream.size, .motion = stream.motion, .width = elements, .buffer_bytes = stream.buffer_bytes};
    const Reach reach = reach_of(whole, warp_);
    issued_ += elements * exchange_instructions;
    code_size_ += elements;
    wavefronts_ += elements + 2 * words + reach.granules(card::line) / card::tags;
    waits_ += 2 * (card::barrier + card::hit);
    sectors_ += warps_ * reach.granules(card::sector);
  }

  void add_traffic(const Stream& stream) {
    Spreads box = code_.rounds_around(stream.level), all = box;
    const std::size_t shared = code_[stream.level].shared;
    for (Spread& rounds : box) {
      if (shared != 0 && rounds.dim == s.levels[shared].dim)
        rounds.count = std::ceil(rounds.count / real(schedule_.parts));
    }
    box.insert(box.end(), box_.begin(), box_.end());
    for (std::size_t axis = 0; axis < rank_; ++axis) all.push_back({axis, s.axes[axis].typical});
    const Reach own = reach_of(stream, box), whole = reach_of(stream, all);
    const double own_bytes = own.granules(card::sector) * card::sector;
    const double whole_bytes = std::min(whole.granules(card::sector) * card::sector, stream.buffer_bytes);

    // A second pass finds its rows in whichever cache holds those of all the blocks that run at once.
    const bool again = is_repeated(stream);
    const double at_once =
        own_bytes * std::min(target_.resident_threads / threads_, std::ceil(blocks_ / cores()));
    const bool near =
        whole_bytes <= card::near_bytes / 2 || (again && at_once <= card::near_bytes && schedule_.parts == 1);
    const bool far = again && (schedule_.parts == 1 ? std::min(at_once * cores(), whole_bytes)
                                                    : whole_bytes) <= card::far_bytes;
    if (stream.code == Opcode::load && !near) {
      sectors_ += own.granules(card::sector) + own.granules(card::line);
      missed_[stream.level] += own.granules(card::sector);
    }
    if (!far) memory_bytes_ += whole_bytes * (1 + card::piece_bytes / piece_of(stream));
  }

  /// The bytes in a row that the memory is asked for at about one time: by one trip of neighbouring blocks.
  double piece_of(const Stream& stream) const {
    Spreads together = box_;
    together.front().count = s.axes[together.front().dim].typical;
    for (std::size_t level = stream.level; level != 0; level = s.levels[level].parent) {
      const std::size_t dim = s.levels[level].dim;
      double rounds = code_[level].shared == level ? real(schedule_.team) : 1;
      for (const Spread& copy : code_[level].copies) rounds *= copy.dim == dim ? copy.count : 1;
      together.push_back({dim, std::min(rounds, s.levels[level].count.typical)});
    }
    return std::max(reach_of(stream, together).bytes, card::sector);
  }

  double rounds_in_item(std::size_t level) const {
    double rounds = 1;
    for (const Spread& around : code_.rounds_around(level)) rounds *= around.count;
    return rounds;
  }

  /// A thread issues all the loads of a trip that it can, and then waits for them together.
  void add_waits() {
    for (std::size_t k = 0; k < s.levels.size(); ++k) {
      const Summary::Level& level = s.levels[k];
      std::size_t looping = k;
      while (looping != 0 && !code_[looping].loops) looping = s.levels[looping].parent;
      const double trips = code_[looping].trips * turns_of(k);
      if (tiles_ == nullptr || level.loop != tiles_->loop) {
        const double misses = std::min(missed_[k] / warps_ / trips, 1.0);
        waits_ += loaded_[k] == 0 ? 0 : trips * level.chain * (card::hit + misses * card::miss);
      }

      double items = 1, rounds = 1;
      for (const Spread& copy : code_[k].copies) (copy.dim < rank_ ? items : rounds) *= copy.count;
      if (level.accumulates && code_[k].shared != k)
        waits_ += code_[k].trips * rounds * card::dependent / items;
      live_words_ += level.words * items * (code_[k].shared == k ? rounds : 1) / turns_of(k);
      // Such a tile's items run one by one, with nothing unrolled.
      const double alone = overhang_ * real(volume(schedule_.items)) * rounds_in_item(k);
      waits_ += alone * level.chain * card::far_hit;
      issued_ += alone * (code_.instructions(k) / items / rounds + 4 * trip_instructions);
    }
    registers_ = base_registers + live_words_ +
                 std::min(std::ranges::max(loaded_), 24 + std::ranges::max(loaded_) * in_flight);
  }

  void add_meetings() {
    const double steps = std::log2(members_), across_warps = real(schedule_.team) / members_;
    double meetings = 0;
    for (std::size_t k = 1; k < s.levels.size(); ++k) {
      if (code_[k].shared != k) continue;
      const ir::Value loop = s.levels[k].loop, parent = s.levels[s.levels[k].parent].loop;
      const bool deferred = parent != ir::no_value && !s.team->carried.at(parent).empty() &&
                            s.team->carried.at(parent).size() >= s.team->carried.at(loop).size();
      const double totals = static_cast<double>(s.team->carried.at(loop).size()) + (s.has_reports ? 1 : 0);
      meetings += totals * (deferred ? 1 : code_[s.levels[k].parent].trips);
      issued_ += code_[s.levels[k].parent].trips * 2 * axis_instructions;
    }
    const double gathered = across_warps == 1 ? 0 : std::ceil(across_warps / members_);
    issued_ += meetings * (2 * steps + (across_warps == 1 ? 2 : 10 + 2 * gathered + 2 * steps));
    wavefronts_ += meetings * (steps + gathered);
    waits_ += meetings * (steps * card::shuffle +
                          (across_warps == 1 ? 0 : steps * card::shuffle + 2 * (card::barrier + 4 * warps_)));
    if (schedule_.parts == 1) return;
    // Each entry starts the item again, and gathers the totals of all before it.
    const auto earlier = static_cast<double>(s.team->meetings->size());
    const double gathers =
        earlier * (earlier + 1) / 2 * std::ceil(real(schedule_.parts) / real(schedule_.team));
    entries_ += earlier;
    waits_ += gathers * card::far_hit;
    issued_ += earlier * start_instructions + gathers * 4 * trip_instructions;
    sectors_ += gathers * threads_ * 8 / card::sector;
  }

  void add_tiles() {
    const auto level = static_cast<std::size_t>(
        std::ranges::find(s.levels, tiles_->loop, &Summary::Level::loop) - s.levels.begin());
    const double rounds = s.levels[level].count.typical, chunks = std::ceil(rounds / real(schedule_.depth));
    double fetched = 0, words = 0;
    for (const TileShape::Operand& operand : tiles_->operands) {
      const double size = size_of(s.nest[operand.value].type);
      const std::size_t k = rank_ - 2 + operand.side.value_or(0);
      const double items = operand.side ? real(schedule_.items[k]) : 1;
      const double each =
          std::ceil((operand.side ? items * real(schedule_.block[k]) : 1) * real(schedule_.depth) / threads_);
      const double reads = rounds * std::ceil(items * size / 16);
      issued_ += reads + chunks * (8 + 1.5 * each);
      wavefronts_ += reads * std::clamp(items * size / 8, 1.0, 2.0) +
                     chunks * each * (2 + real(schedule_.depth) / card::transposing);
      fetched += each * size / 4;
      words += 2 * items * size / 4;
    }
    registers_ += fetched + words + 8;
    shared_bytes_ += real(tile_bytes(s.nest, schedule_, *tiles_));
    // The next tile arrives while this one is used.
    waits_ +=
        card::miss + chunks * (card::barrier + card::hit + std::max(card::miss - issued_ / chunks, 0.0));
  }

  double cores() const { return s.nest.setting.cores(); }

  Cost sum_up() {
    double table_elements = 0;
    for (const Table& table : s.tables) {
      shared_bytes_ += real(table.bytes() * copies_in_block(s.tables, schedule_.threads));
      table_elements += real(table.elements);
    }
    // What does not fit in registers is stored and loaded again all the time.
    const double allowed =
        std::min(card::most_registers, target_.registers / (warps_ * target_.subgroup_width));
    const double spills = std::max(registers_ / allowed, 1.0);
    const double held = std::ceil(std::min(registers_, allowed) / 8) * 8 * warps_ * target_.subgroup_width;
    const bool stays = s.feeds || !s.tables.empty();
    const double resident =
        std::max(std::floor(std::min({stays ? card::staying_blocks : card::most_blocks,
                                      target_.resident_threads / (warps_ * target_.subgroup_width),
                                      target_.registers / held,
                                      static_cast<double>(target_.shared_bytes) / (shared_bytes_ + 1024)})),
                 1.0);

    // The busiest multiprocessor sets the time.
    const double blocks = std::max(blocks_ / cores() + 0.5, 1.0), waves = std::max(blocks / resident, 1.0);
    const double at_once = std::min(blocks, resident);
    Cost cost{.memory = memory_bytes_ / cores() / card::memory_bytes,
              .cache = blocks * sectors_ / card::cache_sectors,
              .accesses = blocks * warps_ * wavefronts_,
              .instructions = std::max(blocks * warps_ * issued_ * spills * spills / card::instructions,
                                       stays ? 0 : blocks_ * entries_ * card::block_start),
              .latency = waves * (waits_ + (tiles_ == nullptr ? 1.5 : 1) * issued_),
              .registers = registers_,
              .shared_bytes = shared_bytes_};
    // A tile's loop is made to run from many registers, with few threads to take turns.
    double lost =
        loss::tiny_block / warps_ + (tiles_ == nullptr ? loss::registers : loss::tile_registers) * registers_;
    if (tiles_ == nullptr) lost += loss::code * code_size_ * (1 + code_size_ / card::cached_code);
    if (tiles_ == nullptr && !schedule_.block.empty() && schedule_.block.back() < target_.subgroup_width)
      lost += loss::folded;
    if (tiles_ != nullptr && schedule_.block.back() < schedule_.block[rank_ - 2]) lost += loss::folded / 2;
    if (!stays) lost += loss::lone_block / (resident * resident) + loss::last_wave / waves;
    cost.fixed = cost.total() * lost + entries_ * card::launch + table_elements * at_once * card::atomic / 8;
    if (s.feeds) cost.fixed += card::miss * (2 + at_once * cores() / threads_ / 4);
    return cost;
  }

  const Summary& s;
  const LoopSchedule& schedule_;
  const TileShape* tiles_;
  const TargetInfo& target_;
  std::size_t rank_;
  double threads_, warps_;
  bool exchanges_;
  /// Of a team, within one subgroup.
  double members_ = 1;
  /// The items of a subgroup's lanes, and those of a block.
  Spreads warp_, box_;
  double blocks_ = 1;
  /// The share of the warps in which some thread has a tile that reaches past the end of an axis.
  double overhang_ = 0;
  ThreadCode code_;

  /// For each level: the sectors that a block fetches, and the words that a thread has on their way at once.
  std::vector<double> missed_, loaded_;
  /// For a warp.
  double issued_ = 0, wavefronts_ = 0, waits_ = 0;
  /// For a thread.
  double code_size_ = 0, live_words_ = 0, registers_ = 0;
  /// For a block.
  double sectors_ = 0, shared_bytes_ = 0;
  double memory_bytes_ = 0, entries_ = 1;
};

}  // namespace

Cost cost_on_gpu(const Summary& summary, const LoopSchedule& schedule, const TileShape* tiles) {
  return GpuModel(summary, schedule, tiles).cost();
}

}  // namespace sublet::detail
