// Every value is a small whole number, in int, float or double, so that sums are exact in any grouping: an
// operand is at most 12, a term about its square, and a total has fewer than 100,000 terms.
#include "fuzz/nests/generator.hpp"

#include <algorithm>
#include <memory>
#include <numeric>

namespace fuzz::nests {
namespace {

/// The product of a nest's extents. The simulator sets the limit.
constexpr int nest_volume = 16'000, contraction_volume = 80'000;

Axes joined(Axes first, const Axes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool has(const Axes& axes, const Axis* axis) { return std::ranges::count(axes, axis) != 0; }

template <class Entry>
void truncate(std::vector<Entry>& list, std::size_t size) {
  while (list.size() > size) list.pop_back();
}

template <class T>
class Generator {
 public:
  Generator(Parameters& parameters, Dice& dice, Math math)
      : parameters_(parameters),
        dice_(dice),
        math_(math),
        is_plain_(dice.percent(50)),
        may_fault_(dice.percent(30)) {}

  std::vector<LoopShape> run() {
    for (int loops = dice_.pick<int>({1, 1, 1, 2, 2, 3}); loops > 0; --loops) {
      constexpr std::array forms{&Generator::rows,        &Generator::rows,   &Generator::rows,
                                 &Generator::contraction, &Generator::window, &Generator::ragged_rows,
                                 &Generator::histogram,   &Generator::groups, &Generator::contraction,
                                 &Generator::rows};
      const auto form = forms[dice_.below(forms.size())];
      with_totals(dice_.percent(25) ? dice_.between(1, 2) : 0, Order::any, [&] { (this->*form)(); });
    }
    return loops_;
  }

 private:
  enum class Order : std::uint8_t { any, serial };
  using Body = std::function<void()>;

  struct Counter {
    Axis* axis;
    Index index;
    Order order;
  };
  /// A reducer, or something else that takes terms. If its order is `serial`, no parallel loop may feed it.
  struct Total {
    Order order;
    std::function<void(const Val<T>&)> feed;
    std::function<std::vector<Val<T>>()> results;
    /// The counters that were open at its declaration.
    std::size_t depth = 0;
  };
  /// What an inner loop over its last axis has written.
  using Row = Array<Element<T>>;

  // The forms of an outermost loop.

  void rows() {
    // Two loops over the same axes may be fused.
    if (outer_.empty() || dice_.percent(50)) {
      const int outer = dice_.pick<int>({1, 1, 1, 2, 2, 3, 4});
      const int inner = dice_.percent(12) ? 0
                                          : std::min(dice_.pick<int>({1, 1, 1, 2, 2, 3}),
                                                     static_cast<int>(highest_rank) - outer);
      const Axes axes = parameters_.random_axes(outer + inner, nest_volume);
      outer_.assign(axes.begin(), axes.begin() + outer);
      inner_.assign(axes.begin() + outer, axes.end());
      inputs_.push_back(parameters_.input<T>(axes));
    }
    outer_loop(outer_, inner_, [&] { item(); });
  }

  void contraction() {
    const int batch = dice_.pick<int>({0, 0, 0, 1, 1, 2}), summed = batch == 2 || dice_.percent(80) ? 1 : 2;
    Axes batches;
    for (int k = 0; k < batch; ++k) batches.push_back(parameters_.plain_axis(dice_.between(1, 3)));
    const Axes axes = parameters_.random_axes(2 + summed, contraction_volume / (1 + 2 * batch * batch));
    const Axes inner(axes.begin() + 2, axes.end());
    const auto left = parameters_.input<T>(joined(joined(batches, {axes[0]}), inner));
    const auto right = parameters_.input<T>(joined(joined(some_of(batches), inner), {axes[1]}));
    Axes outer = joined(batches, {axes[0], axes[1]});
    if (dice_.percent(30)) dice_.shuffle(outer);
    outer_loop(outer, inner, [&] {
      sum_over(inner, [&] {
        const Val<T> x = element_function(at(left));
        return x * element_function(at(right));
      });
    });
    loops_.back().shares_loads = true;
  }

  void window() {
    const int rank = dice_.between(1, 2), stride = dice_.pick<int>({1, 1, 1, 2});
    Axes taps, source;
    int volume = contraction_volume / 2;
    for (int k = 0; k < rank; ++k) {
      taps.push_back(parameters_.plain_axis(dice_.between(1, rank == 1 ? 40 : 5)));
      volume /= taps.back()->extent;
    }
    const Axes outer = parameters_.random_axes(rank + dice_.between(0, 1), volume);
    const Axes sliding(outer.end() - rank, outer.end());
    // A window that is not padded stays within the image.
    const bool padded = dice_.percent(40), clamps = dice_.percent(50);
    for (int k = 0; k < rank; ++k)
      source.push_back(parameters_.plain_axis(sliding[k]->extent * stride + (padded ? 0 : taps[k]->extent)));
    const auto image = parameters_.input<T>(source);
    const auto weights = parameters_.input<T>(joined({outer.begin(), outer.end() - rank}, taps));
    outer_loop(outer, taps, [&] {
      sum_over(taps, [&] {
        Indices place;
        std::vector<Val<bool>> inside{true};
        for (int k = 0; k < rank; ++k) {
          const Index i =
              index_of(sliding[k]) * stride + index_of(taps[k]) - (padded ? taps[k]->extent / 2 : 0);
          const Index extent = source[k]->extents.front();
          place.push_back(padded && clamps ? max(min(i, extent - 1), 0) : i);
          if (padded && !clamps) inside.push_back(inside.back() && i >= 0 && i < extent);
        }
        const Val<T> pixel = select(inside.back(), image.at(place), T{0});
        return pixel * at(weights);
      });
    });
    loops_.back().shares_loads = true;
  }

  void ragged_rows() {
    const int count = dice_.between(1, dice_.percent(30) ? 6 : 400);
    std::vector<int> offsets(count + 1);
    const int longest = dice_.pick<int>({3, 12, 40});
    for (int& length : offsets) length = dice_.between(0, longest);
    for (int k = dice_.between(0, 3); k > 0; --k) {
      const std::size_t row = 1 + dice_.below(count);
      offsets[row] = dice_.between(1000, 4000);
    }
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    const auto starts =
        parameters_.flat_input<int>(count + 1, [&](const auto& at) { return offsets[at[0]]; });
    const auto values = parameters_.flat_input<T>(offsets.back());
    const std::size_t row_at_fault = dice_.below(count);
    const bool faults = may_fault_ && !std::exchange(has_faulted_, true);
    const auto columns = parameters_.flat_input<int>(offsets.back(), [&](const auto& at) {
      const bool in_row = at[0] >= offsets[row_at_fault] && at[0] < offsets[row_at_fault + 1];
      return faults && in_row && dice_.percent(30) ? dice_.between(77, 999) : dice_.between(0, 76);
    });
    const auto vector = parameters_.flat_input<T>(77);

    Axis *row = parameters_.plain_axis(count), *entry = parameters_.plain_axis(0);
    outer_loop({row}, {entry}, [&] {
      const Index r = index_of(row);
      const bool by_segments = dice_.percent(65), gathers = faults || dice_.percent(50);
      const auto read = [&](const auto& list) {
        return by_segments ? list.segments(starts)(r, index_of(entry)) : list[index_of(entry)];
      };
      const Range range =
          by_segments ? Range(values.segments(starts)[r].size()) : Range(starts[r], starts[r + 1]);
      const Order order = random_order();
      const int totals = dice_.between(1, 2);
      values_.push_back(operand());
      with_totals(totals, order, [&] {
        loop({entry}, {range}, order, [&] {
          const Val<T> x = read(values);
          feed_latest(totals, [&] { return gathers ? x * vector[read(columns)] : x; });
        });
      });
      feed_outer_totals();
      if (!by_segments || dice_.percent(50)) return;
      const auto written = parameters_.flat_output<T>(offsets.back()).segments(starts);
      loop({entry}, {range}, random_order(),
           [&] { written(r, index_of(entry)) = read(values) - values_.back(); });
    });
  }

  void histogram() {
    const Axes axes = parameters_.random_axes(dice_.pick<int>({1, 1, 2, 2, 3}), nest_volume);
    const auto last = axes.end() - (axes.size() > 1 && dice_.percent(35) ? 1 : 0);
    const Axes outer(axes.begin(), last), inner(last, axes.end());
    inputs_.push_back(parameters_.input<T>(axes));
    outer_loop(outer, inner, [&] {
      loop(inner, random_order(), [&] {
        for (int k = dice_.pick<int>({1, 1, 2}); k > 0; --k) update_atomically();
        feed_outer_totals();
      });
    });
  }

  void groups() {
    const Axes axes = parameters_.random_axes(dice_.between(2, 3), nest_volume / 2);
    Axis *block = axes[0], *lane = axes[1];
    outer_.clear();
    inner_.assign(axes.begin() + 2, axes.end());
    inputs_.push_back(parameters_.input<T>(axes));
    loops_.push_back({.axes = 1});
    const Range blocks = parameters_.range(*block);
    parallel_groups(blocks, dice_.pick<int>({1, 8, 32, 48, 64, 128}), [&](Group group, Index g) {
      const auto phase = [&](const Body& body) {
        item_rank_ = 2;
        group.each(parameters_.range(*lane), [&](Index t) { with_counters({lane}, {t}, Order::any, body); });
      };
      with_counters({block}, {g}, Order::any, [&] {
        Shared<T> shared(std::max(lane->extent, 1));
        const Total total = totals_.emplace_back(reducer());
        phase([&] {
          shared[index_of(lane)] = operand();
          feed_latest(1, [&] { return term(); });
          if (dice_.percent(40)) item();
        });
        totals_.pop_back();
        const std::vector<Val<T>> results = total.results();
        phase([&] {
          publish(results);
          values_.push_back(shared[lane->extent - 1 - index_of(lane)]);
          store(values_.back() + operand());
          if (dice_.percent(40)) item();
        });
      });
    });
    inner_.clear();
  }

  // Statements.

  void item() {
    if (dice_.percent(30)) values_.push_back(operand());
    const int loops = inner_.empty() ? 0 : dice_.pick<int>({1, 1, 2, 2, 3});
    for (int k = 0; k < loops; ++k) {
      inner_loop();
      if (adds_extra(25)) touch_own_element();
    }
    if (loops == 0 || dice_.percent(30)) store(term());
    if (adds_extra(8)) update_atomically();
    feed_outer_totals();
  }

  void inner_loop() {
    Axes free = inner_;
    std::erase_if(free, [&](const Axis* axis) { return has(open_axes(), axis); });
    if (free.empty()) return;
    dice_.shuffle(free);
    const Order order = random_order();
    const Axes axes(free.begin(), free.begin() + (free.size() > 1 && dice_.percent(20) ? 2 : 1));
    const int totals = dice_.pick<int>({0, 1, 1, 1, 2, 3});

    // While parallel items rewrite a row, none of them may read it elsewhere.
    const Axes all = joined(open_axes(), axes);
    const auto earlier = std::ranges::find(rows_, all, &Row::axes);
    std::optional<Row> row;
    const bool rewrites = earlier != rows_.end() && axes.size() == 1 && dice_.percent(50);
    const std::vector<Row> readable = rows_;
    if (rewrites) {
      row = *earlier;
      if (order == Order::any) rows_.erase(earlier);
    } else if (totals == 0 || dice_.percent(25)) {
      row = parameters_.output<T>(all);
    }

    const auto round = [&] {
      if (order == Order::serial && adds_extra(5)) jump();
      if (dice_.percent(45)) inner_loop();
      if (row) {
        const Val<T> x = term();
        at(*row) = clamp(rewrites ? x - at(*row) : x, T{-largest_element}, T{largest_element});
        if (dice_.percent(30)) values_.push_back(at(*row));
      }
      sometimes(12, [&] { feed_latest(totals, [&] { return term(); }); });
      if (adds_extra(5)) update_atomically();
      if (may_fault_ && order == Order::serial && adds_extra(8)) scatter_in_own_row();
      feed_outer_totals(totals);
    };
    with_totals(totals, order, [&] { sometimes(12, [&] { loop(axes, order, round); }); });
    rows_ = readable;
    if (row && !rewrites && axes.size() == 1) rows_.push_back(*row);
  }

  /// The heart of a contraction or a window, in each of its spellings.
  void sum_over(const Axes& axes, const std::function<Val<T>()>& product) {
    const int spelling = dice_.between(0, 9);
    const Total total = spelling < 5   ? reducer_of<Sum<T>>()
                        : spelling < 7 ? variable<T>(
                                             0, [](auto sum, auto x) { return sum + x; })
                        : spelling < 9 ? element()
                                       : reducer();
    const Order order = total.order == Order::any ? random_order() : Order::serial;
    loop(axes, order, [&] {
      const Val<T> x = product();
      total.feed(may_fault_ && dice_.percent(40) ? x + gathered() : x);
    });
    for (const Val<T>& result : total.results()) {
      values_.push_back(reduced(result));
      const bool plain = spelling == 9 || dice_.percent(50);
      store(plain ? result : max(result, T{-20}) + operand());
    }
    feed_outer_totals();
  }

  void touch_own_element() {
    if (rows_.empty() || dice_.percent(50)) {
      const Row own = parameters_.output<T>(open_axes());
      values_.push_back(at(own));
      at(own) = term();
    } else if (const Row& row = rows_.back(); row.axes.back()->extent > 0) {
      values_.push_back(at(row));
      at(row) = operand();
    }
  }

  void jump() {
    const Val<bool> leaves = operand() > T{5};
    when(leaves, [&] { dice_.percent(50) ? break_loop() : continue_loop(); });
  }

  void update_atomically() {
    const Val<T> x = dice_.percent(30) ? Val<T>(T{1}) : term();
    const auto update = [&](Element<T>&& target) {
      const int operation = dice_.between(0, 9);
      if constexpr (std::is_integral_v<T>) {
        if (operation == 0) return atomic_xor(std::move(target), x);
      }
      if (operation == 1) return atomic_min(std::move(target), x);
      return operation == 2 ? atomic_max(std::move(target), x) : atomic_add(std::move(target), x);
    };
    const int target = dice_.between(0, 9);
    // Updates that never meet, and those whose target ignores some axes.
    if (const Axes axes = target < 2 ? open_axes() : some_of(open_axes()); target < 4 && !axes.empty()) {
      update(at(parameters_.output<T>(axes)));
      return;
    }
    const int size = dice_.percent(50) ? dice_.between(3, 40) : dice_.between(41, 5000);
    const int crowded = dice_.pick<int>({0, 0, 50, 95});
    const auto keys = parameters_.input<int>(open_axes(), [&](const auto&) {
      return dice_.percent(crowded) ? size / 2 : dice_.between(0, size - 1);
    });
    const Mut<T> table = parameters_.flat_output<T>(size);
    const Index key = cast<std::int64_t>(at(keys));
    sometimes(15, [&] { update(table[dice_.percent(25) ? (key * 7 + position()) % table.size() : key]); });
  }

  /// A faulting store does not stop its item.
  void scatter_in_own_row() {
    Axes owner = open_axes();
    while (counters_[owner.size() - 1].order == Order::serial) owner.pop_back();
    const Row row = parameters_.output<T>(joined(owner, {parameters_.plain_axis(10)}));
    Indices subscripts;
    for (const Axis* axis : owner) subscripts.push_back(index_of(axis));
    subscripts.push_back(risky_subscript());
    const Val<T> x = operand();
    row.at(subscripts) = x;
  }

  void store(const Val<T>& value) {
    if (counters_.empty()) return parameters_.flat_output<T>(1)[0] = value;
    at(parameters_.output<T>(open_axes())) = value;
  }

  /// Each result is an output, and may be an operand of what follows.
  void publish(const std::vector<Val<T>>& results) {
    for (const Val<T>& result : results) {
      if (&result == &results.back() || dice_.percent(80)) store(result);
      values_.push_back(reduced(result));
    }
  }

  /// One awkward statement can rule out a step of a schedule, so half of all kernels have few of them.
  bool adds_extra(int chance) { return dice_.percent(is_plain_ ? chance / 5 : chance); }

  void sometimes(int chance, const Body& body) {
    if (!adds_extra(chance)) return body();
    const Val<bool> holds = dice_.percent(50) ? operand() > T{-2} : position() % 3 != 1;
    when(holds, [&] { scoped(body); });
  }

  // Loops.

  Order random_order() { return dice_.percent(45) ? Order::any : Order::serial; }

  void outer_loop(const Axes& axes, const Axes& inner, const Body& body) {
    loops_.push_back({static_cast<int>(axes.size()), static_cast<int>(inner.size())});
    item_rank_ = axes.size();
    loop(axes, Order::any, body);
  }

  void loop(const Axes& axes, Order order, const Body& body) {
    std::vector<Range> ranges;
    for (Axis* axis : axes) ranges.push_back(parameters_.range(*axis));
    loop(axes, ranges, order, body);
  }

  void loop(const Axes& axes, const std::vector<Range>& r, Order order, const Body& body) {
    if (axes.empty()) return body();
    if (order == Order::serial) {
      return serial_for(r[0], [&](Index i) {
        with_counters({axes[0]}, {i}, order,
                      [&] { loop({axes.begin() + 1, axes.end()}, {r.begin() + 1, r.end()}, order, body); });
      });
    }
    const auto enter = [&](auto... indices) { with_counters(axes, {indices...}, order, body); };
    switch (axes.size()) {
      case 1: return parallel_for(r[0], enter);
      case 2: return parallel_for({r[0], r[1]}, enter);
      case 3: return parallel_for({r[0], r[1], r[2]}, enter);
      default: return parallel_for({r[0], r[1], r[2], r[3]}, enter);
    }
  }

  void with_counters(const Axes& axes, const Indices& indices, Order order, const Body& body) {
    for (std::size_t k = 0; k < axes.size(); ++k) counters_.push_back({axes[k], indices[k], order});
    scoped(body);
    truncate(counters_, counters_.size() - axes.size());
  }

  void scoped(const Body& body) {
    const std::size_t values = values_.size();
    const std::vector<Row> rows = rows_;
    body();
    truncate(values_, values);
    rows_ = rows;
  }

  bool in_inner_loop() const { return counters_.size() > item_rank_; }
  Axes open_axes() const {
    Axes axes;
    for (const Counter& counter : counters_) axes.push_back(counter.axis);
    return axes;
  }
  Axes some_of(Axes axes) {
    std::erase_if(axes, [&](const Axis*) { return dice_.percent(35); });
    return axes;
  }
  /// 0 if no loop over it is open.
  Index index_of(const Axis* axis) const {
    const auto counter = std::ranges::find(counters_, axis, &Counter::axis);
    return counter == counters_.end() ? Index(0) : counter->index;
  }
  /// Never negative, and different for most of the rounds and items that are open.
  Index position() const {
    Indices sums{0};
    for (const Counter& counter : counters_) sums.push_back(sums.back() * 5 + counter.index);
    return sums.back();
  }
  template <class Element>
  Element at(const Array<Element>& array) const {
    Indices subscripts;
    for (const Axis* axis : array.axes) subscripts.push_back(index_of(axis));
    return array.at(subscripts);
  }

  // Totals.

  /// Declares some totals that suit a loop of this order, and publishes them after `body`.
  void with_totals(int count, Order order, const Body& body) {
    for (int k = 0; k < count; ++k) {
      totals_.push_back(order == Order::serial && adds_extra(40) ? serial_total() : reducer());
      totals_.back().depth = counters_.size();
    }
    body();
    for (int k = 0; k < count; ++k) {
      publish(totals_.back().results());
      totals_.pop_back();
    }
  }

  void feed_latest(int count, const std::function<Val<T>()>& make_term) {
    for (int k = 1; k <= count; ++k) totals_[totals_.size() - k].feed(make_term());
  }

  /// Those before the `latest`.
  void feed_outer_totals(int latest = 0) {
    for (const Total& total : std::span(totals_).first(totals_.size() - latest)) {
      const bool crosses_items =
          std::ranges::count(std::span(counters_).subspan(total.depth), Order::any, &Counter::order) != 0;
      if (crosses_items && total.order == Order::serial) continue;
      if (dice_.percent(in_inner_loop() ? 25 : 90)) total.feed(term());
    }
  }

  Total reducer() {
    switch (dice_.between(0, 7)) {
      case 0: return reducer_of<Min<T>>();
      case 1: return reducer_of<Max<T>>();
      case 2: return located_reducer<MinLoc<T>>();
      case 3: return located_reducer<MaxLoc<T>>();
      default: return reducer_of<Sum<T>>();
    }
  }

  template <class Reducer>
  Total reducer_of() {
    const auto reducer = std::make_shared<Reducer>();
    return {Order::any, [=](const Val<T>& x) { reducer->add(x); },
            [=] { return std::vector{reducer->value()}; }};
  }

  template <class Reducer>
  Total located_reducer() {
    const auto reducer = std::make_shared<Reducer>();
    // An index that falls as the loop goes on shows who wins a tie.
    const int kind = dice_.between(0, 3);
    const auto feed = [=, this](const Val<T>& x) {
      reducer->add(x, kind == 0   ? 1'000'000 - position() % 1'000'000
                      : kind == 1 ? position()
                                  : counters_.back().index);
    };
    return {Order::any, feed, [=] { return std::vector{reducer->value(), cast<T>(reducer->index())}; }};
  }

  Total serial_total() {
    switch (dice_.between(0, 11)) {
      case 0: return variable<int>(3, [](auto v, auto x) { return v + x; });
      case 1: return variable<int>(50, [](auto v, auto x) { return min(v, x); });
      case 2: return variable<int>(-50, [](auto v, auto x) { return max(v, x); });
      case 3: return variable<int>(1, [](auto v, auto x) { return v ^ x; });
      case 4:
      case 5: return variable<int>(0, [](auto v, auto x) { return 3 * v + x; });
      case 6: return variable<T>(0, [](auto v, auto x) { return x - v; });
      case 7:
        // Each product is exact, so that fusing it changes nothing, but the sums round.
        if (math_ != Math::fast) return variable<float>(0, [](auto v, auto x) { return v + x * 65537.0F; });
        return variable<T>(2, [](auto v, auto x) { return v + x; });
      case 8: return local_array();
      case 9: return running_sum();
      default: return element();
    }
  }

  template <class Held, class Step>
  Total variable(Held initial, Step step) {
    const auto held = std::make_shared<Var<Held>>(initial);
    // All of an int's bits must show in a float.
    return {Order::serial, [=](const Val<T>& x) { *held = step(Val<Held>(*held), cast<Held>(x)); },
            [=] {
              return std::vector{std::is_same_v<Held, int> ? cast<T>(cast<int>(*held) % 1'000'003)
                                                           : cast<T>(*held)};
            }};
  }

  Total element() {
    const Row own = parameters_.output<T>(open_axes());
    if (dice_.percent(30)) at(own) = T{0};
    return {Order::serial, [=, this](const Val<T>& x) { at(own) += x; },
            [=, this, read = dice_.percent(30)] {
              return read ? std::vector<Val<T>>{at(own)} : std::vector<Val<T>>{};
            }};
  }

  Total local_array() {
    const int size = dice_.between(1, 9);
    const auto cells = std::make_shared<Local<T>>(size);
    return {Order::serial, [=, this](const Val<T>& x) { (*cells)[position() % size] += x; },
            [=, this] {
              return std::vector<Val<T>>{(*cells)[position() % size] - (*cells)[0] + (*cells)[size - 1]};
            }};
  }

  /// A reducer that is read in its loop.
  Total running_sum() {
    const auto sum = std::make_shared<Sum<T>>();
    const auto feed = [=, this](const Val<T>& x) {
      *sum += x;
      // A ragged axis has no extent for an output to take.
      if (counters_.back().axis->extent > 0) store(sum->value());
    };
    return {Order::serial, feed, [=] { return std::vector{sum->value()}; }};
  }

  // Values.

  template <class Number>
  static Val<T> reduced(const Val<Number>& x) {
    return cast<T>(cast<int>(x) % (largest_element + 1));
  }

  Val<T> element_function(const Val<T>& x) {
    switch (dice_.between(0, 9)) {
      case 0: return abs(x);
      case 1: return max(x, T{0});
      case 2: return T{1} - x;
      default: return x;
    }
  }

  Val<T> term() {
    const Val<T> x = operand();
    if (dice_.percent(40)) return x;
    const Val<T> y = !values_.empty() && dice_.percent(50) ? values_.back() : operand();
    switch (dice_.between(0, 5)) {
      case 0: return x - y;
      case 1: return select(x > y, x, y - T{1});
      case 2: return x * x + y;
      default: return x * y;
    }
  }

  Val<T> operand() {
    if (may_fault_ && dice_.percent(has_faulted_ ? 4 : in_inner_loop() ? 40 : 5)) return gathered();
    if (!values_.empty() && dice_.percent(12)) return dice_.pick(values_);
    if (!rows_.empty() && dice_.percent(50)) {
      const Row& row = dice_.pick(rows_);
      Indices subscripts;
      for (const Axis* axis : row.axes) {
        const bool mirrors = axis == row.axes.back() && dice_.percent(40);
        subscripts.push_back(mirrors ? axis->extent - 1 - index_of(axis) : index_of(axis));
      }
      if (row.axes.back()->extent > 0) return row.at(subscripts);
    }
    if (adds_extra(10)) {
      const int type = dice_.between(0, 3);
      return type == 0 ? quotient<std::int64_t>() : type == 1 ? quotient<std::uint32_t>() : quotient<int>();
    }
    if (dice_.percent(3)) return reduced(position());
    return at(random_input());
  }

  /// One whose axes are all open. The innermost is usually among them.
  const Array<Val<T>>& random_input() {
    const Axes open = open_axes();
    std::vector<std::size_t> usable;
    for (std::size_t k = 0; k < inputs_.size(); ++k) {
      const Axes& axes = inputs_[k].axes;
      if (has(axes, open.back()) &&
          std::ranges::all_of(axes, [&](const Axis* axis) { return has(open, axis); }))
        usable.push_back(k);
    }
    if (!usable.empty() && dice_.percent(70)) return inputs_[dice_.pick(usable)];
    const Axes axes = dice_.percent(50) ? open : some_of(open);
    return inputs_.emplace_back(parameters_.input<T>(axes.empty() ? open : axes));
  }

  /// A division or a remainder by a parameter.
  template <class Integer>
  Val<T> quotient() {
    using Limits = std::numeric_limits<Integer>;
    const auto divisor = static_cast<Integer>(
        dice_.pick<std::int64_t>({1, -1, 2, 3, -3, 7, -8, 10, 64, 129, 641, -1'000'003, Limits::max(),
                                  Limits::max() / 2 + 1, std::is_signed_v<Integer> ? Limits::min() : 5}));
    const auto scale = static_cast<Integer>(dice_.pick<std::int64_t>({1, 1, -1, 37, 0x1e3779b97f4a7c15}));
    const Val<Integer> x = cast<Integer>(position()) * scale, by = parameters_.scalar(divisor);
    return reduced(dice_.percent(50) ? x / by : x % by);
  }

  Val<T> gathered() {
    const In<T> table = parameters_.flat_input<T>(10);
    return table[risky_subscript()];
  }

  /// A subscript for an axis of 10, which no launch can vouch for. The first one of a kernel may be out of
  /// range in some rounds of a single item, each time by another amount.
  Index risky_subscript() {
    const Axes axes = open_axes();
    std::vector<std::vector<int>> faults;
    const bool runs = std::ranges::none_of(axes, [](const Axis* axis) { return axis->visited().empty(); });
    if (runs && !std::exchange(has_faulted_, true)) {
      for (int k = dice_.pick<int>({1, 2, 5, 40}); k > 0; --k) {
        std::vector<int> place;
        for (const Axis* axis : axes) {
          const bool settled = !faults.empty() && place.size() < item_rank_;
          place.push_back(settled ? faults.front()[place.size()] : dice_.pick(axis->visited()));
        }
        faults.push_back(place);
      }
    }
    const auto roots = parameters_.input<T>(axes, [&](const std::vector<int>& place) {
      const auto fault = std::ranges::find(faults, place);
      return fault == faults.end() ? dice_.between(-3, 3) : 4 + static_cast<int>(fault - faults.begin());
    });
    const Index root = cast<std::int64_t>(at(roots));
    return root * root;
  }

  Parameters& parameters_;
  Dice& dice_;
  Math math_;
  bool is_plain_, may_fault_, has_faulted_ = false;
  std::vector<LoopShape> loops_;
  /// The axes of the latest rows; and how many counters make an item of the outermost loop, or of a phase.
  Axes outer_, inner_;
  std::size_t item_rank_ = 0;
  std::vector<Array<Val<T>>> inputs_;

  // What is in scope.
  std::vector<Counter> counters_;
  std::vector<Total> totals_;
  std::vector<Val<T>> values_;
  std::vector<Row> rows_;
};

}  // namespace

Problem random_problem(Dice& dice) {
  const Math math =
      dice.pick<Math>({Math::standard, Math::standard, Math::standard, Math::strict, Math::fast});
  KernelBuilder builder("nests", {.math = math});
  Parameters parameters(builder, dice);
  const int type = dice.between(0, 3);
  std::vector<LoopShape> loops = type == 0   ? Generator<int>(parameters, dice, math).run()
                                 : type == 1 ? Generator<double>(parameters, dice, math).run()
                                             : Generator<float>(parameters, dice, math).run();
  return {builder.finish(), std::move(parameters.arguments), std::move(parameters.description),
          std::move(loops)};
}

}  // namespace fuzz::nests
