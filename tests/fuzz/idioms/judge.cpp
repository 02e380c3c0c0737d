// An accepted kernel must not race on the interpreter, and must give the results of its twin, which waives
// the rules and runs its items backwards. That also catches stores that meet with different values.
#include "fuzz/idioms/judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace fuzz::idioms {
namespace {

using namespace sublet;

constexpr int side = 9, length = 40;

enum class Form : std::uint8_t { checked, waived, serial };

/// Records a random kernel. With equal dice all forms make the same choices.
class Recorder {
 public:
  Recorder(Dice dice, Form form, const In<int>& x, const Val<int>& c, const Mut<int>& a, const Mut<int>& b,
           const Mut<int>& y)
      : dice_(dice), form_(form), x_(x), c_(c), a_(a), b_(b), y_(form == Form::waived ? unchecked(y) : y) {}

  void sweep() {
    const auto u = y_.reshape(-1, side);
    const int p = dice_.between(0, 2), q = dice_.between(1, 3), modulus = dice_.between(2, 4),
              shape = dice_.between(0, 7);
    const auto guard = [&](const Index& i, const Index& j) -> Val<bool> {
      const Index sum = (p == 0 ? -1 : p) * i + q * j;
      if (shape == 0) return (sum & (modulus - 1)) == c_;
      if (shape == 1) return (sum + c_) % modulus != 0;
      if (shape == 2) return cast<std::uint8_t>(sum * 31) % modulus == c_;
      if (shape == 3) return ((i ^ j) & 1) == c_;
      return shape == 4 ? j + p <= i + 1 : sum % modulus == c_;
    };
    const int down = dice_.between(-2, 2), across = dice_.between(-1, 1);
    const bool negated = dice_.percent(15), clamps = dice_.percent(30);
    parallel_for({range(side), range(side)}, [&](Index i, Index j) {
      const auto update = [&] {
        if (shape == 4) {
          u(i, j) += u.get_or({j, i + across}, 1);
        } else {
          u(i, j) += clamps ? u(max(min(i + down, side - 1), 0), j) : u.get_or({i + down, j + across}, 1);
        }
      };
      negated ? when(guard(i, j), [] {}).otherwise(update) : static_cast<void>(when(guard(i, j), update));
    });
  }

  /// The slots go to the items in any order, so each is only counted.
  void append() {
    const int kind = dice_.between(0, 3), spare = dice_.percent(20) ? 1 : 0, spoiler = dice_.between(0, 7);
    parallel_for(range(length), [&](Index i) {
      const Val<int> slots = kind == 0   ? Val<int>(1)
                             : kind == 1 ? Val<int>(2)
                             : kind == 2 ? x_[i] & 1
                                         : x_[i] % 3;
      when(x_[i] != 2, [&] {
        const auto ticket = atomic_add(a_[spoiler == 0 ? i % 2 : Index(0)], slots);
        serial_for(slots + spare, [&](Index k) { y_[ticket + k] += 1000; });
      }).otherwise([&] {
        if (spoiler == 1) atomic_sub(a_[0], 1);
        if (spoiler == 2) atomic_min(a_[0], 3);
        if (spoiler == 3) atomic_sub(a_[1], 1);
      });
    });
  }

  void mark() {
    const auto draw = [&](const Index& i) -> Val<int> {
      const int kind = dice_.between(0, 9);
      return kind < 6 ? Val<int>(1) : kind < 8 ? c_ : kind == 8 ? x_[0] : cast<int>(i);
    };
    const auto item = [&](Index i) {
      y_[abs(x_[i])] = draw(i);
      const int offset = dice_.pick<int>({0, 1, length});
      if (dice_.percent(60)) y_[abs(x_[i]) % 4 + offset] = draw(i);
      if (dice_.percent(20)) a_[i] = y_[i];
    };
    form_ == Form::serial ? serial_for(range(length), item) : parallel_for(range(length), item);
  }

  void filter() {
    const auto term = [&](int kind, const Index& i) -> Val<int> {
      return kind == 0   ? cast<int>(x_[i] > c_)
             : kind == 1 ? select(x_[i] % 2 == 0, 1, 0)
             : kind == 2 ? x_[i] & 1
                         : x_[i] % 3;
    };
    const int kind = dice_.between(0, 3);
    const bool inclusive = dice_.percent(40), recomputes = dice_.percent(50),
               in_place = dice_.percent(recomputes ? 50 : 10);
    const Mut<int>& at = in_place ? a_ : b_;
    parallel_for(dice_.percent(85) ? length : length / 2, [&](Index i) { a_[i] = term(kind, i); });
    inclusive ? inclusive_scan(a_, at) : exclusive_scan(a_, at);
    if (dice_.percent(10)) (dice_.percent(50) ? a_ : at)[3] = 2;
    const int used = dice_.percent(85) ? kind : dice_.between(0, 3);
    const bool from_end = dice_.percent(90) == inclusive, loops = dice_.percent(40);
    parallel_for(range(length), [&](Index i) {
      const Val<int> own = recomputes ? term(used, i) : a_[i];
      const auto put = [&](const Index& k) { y_[from_end ? at[i] - 1 - k : at[i] + k] = cast<int>(i); };
      loops ? serial_for(own, put) : static_cast<void>(when(own != 0, [&] { put(0); }));
    });
  }

  /// Guards and bounds may leave one item to update an element whose subscript lacks an index.
  void elect() {
    const int nesting = dice_.between(0, 2), choice = dice_.between(0, 4), slack = dice_.percent(25) ? 1 : 0;
    const bool by_row = dice_.percent(75), loops = dice_.percent(50);
    const auto item = [&](const Index& i, const Index& j) {
      const Val<bool> chosen = choice == 0   ? j <= slack
                               : choice == 1 ? j == c_ || j == side - slack
                               : choice == 2 ? j / (1 + slack) == abs(x_[i])
                               : choice == 3 ? i + j == 4 && i <= slack
                                             : (j + c_) % (side - slack) == 0;
      const auto update = [&](const Index& k) { y_[by_row ? i : Index(0)] += cast<int>(i + j + k); };
      loops ? serial_for(select(chosen, 5, 0), update) : static_cast<void>(when(chosen, [&] { update(1); }));
    };
    if (nesting == 0) parallel_for({range(side), range(side)}, item);
    if (nesting == 1) {
      parallel_for(range(side), [&](Index i) {
        parallel_for(range(side), [&](Index j) { item(i, j); });
        if (by_row) y_[i] *= 3;
      });
    }
    if (nesting == 2) {
      parallel_groups(side, side, [&](Group group, Index i) {
        group.each([&](Index j) { item(i, j); });
        if (by_row) group.each(4, [&](Index j) { y_[side + 4 * i + j] = y_[i]; });
      });
    }
  }

  void scatter() {
    const int step = dice_.between(1, 7),
              modulus = dice_.pick<int>({length, length + 1, 2 * length - 1, 3 * length});
    const bool rows = dice_.percent(40);
    parallel_for(length, [&](Index i) { a_[i] = rows ? x_[i] % 3 : cast<int>(i * step % modulus); });
    if (rows) exclusive_scan(a_, a_);
    parallel_for(range(length - 1), [&](Index i) {
      if (!rows) y_.through(a_)[i] = cast<int>(i);
      if (rows) serial_for(a_[i + 1] - a_[i], [&](Index k) { y_.segments(a_)(i, k) = cast<int>(i); });
    });
  }

 private:
  Range range(int count) const { return form_ == Form::checked ? Range(0, count) : Range(count - 1, -1, -1); }

  Dice dice_;
  Form form_;
  In<int> x_;
  Val<int> c_;
  Mut<int> a_, b_, y_;
};

Run run(const Device& device, const Kernel& kernel, const std::vector<int>& x, int c, std::size_t rows) {
  std::vector<int> start(rows * side);
  std::iota(start.begin(), start.end(), 0);
  Buffer<int> a(length), b(length), y(start);
  const auto failure = failure_of_launch(device, [&] { device.launch(kernel, Buffer<int>(x), c, a, b, y); });
  return failure.value_or(Run{.outputs = {{"y", y.to_vector()}}});
}

}  // namespace

Verdict judge(Devices& devices, std::uint64_t seed, int schedules) {
  Dice dice(seed);
  const auto family = dice.pick<void (Recorder::*)()>({&Recorder::sweep, &Recorder::sweep, &Recorder::append,
                                                       &Recorder::mark, &Recorder::filter, &Recorder::filter,
                                                       &Recorder::elect, &Recorder::scatter});
  const int lowest = dice.percent(25) ? -2 : 0, c = dice.between(0, 2);
  const std::size_t rows = dice.percent(15) ? 2 : side;
  std::vector<int> x(length);
  for (int& each : x) each = dice.between(lowest, 9);
  const auto record = [&](Form form) {
    return Kernel("idiom", {.names = {"x", "c", "a", "b", "y"}},
                  [&](In<int> given, Val<int> number, Mut<int> a, Mut<int> b, Mut<int> y) {
                    (Recorder(Dice(~seed), form, given, number, a, b, y).*family)();
                  });
  };
  const auto interpret = [&](const Kernel& kernel) {
    return devices.interpret([&](const Device& device) { return run(device, kernel, x, c, rows); });
  };

  std::optional<Kernel> kernel;
  const Run twin = interpret(record(Form::waived));
  const Verdict if_refused = twin.ending == Ending::raced ? Verdict::racy : Verdict::unproven;
  if (failure_of([&] { kernel = record(Form::checked); })) return if_refused;
  const auto fail = [&](const std::string& why) {
    throw Mismatch(fmt::format("{}\nc = {}\n{}", why, c, kernel->ir()));
  };
  const Run expected = interpret(*kernel);
  if (expected.ending == Ending::raced) fail(expected.message);
  if (expected.ending == Ending::finished) {
    // Stores of one value do meet, so their twin takes its items in turn.
    const Run other = family == &Recorder::mark ? interpret(record(Form::serial)) : twin;
    if (other.ending != Ending::finished) fail(other.message);
    if (const auto wrong = difference(other.outputs, expected.outputs)) fail(*wrong);
  }

  for (int round = 0; round < schedules; ++round) {
    const Schedule schedule = random_schedule(dice);
    const Run actual =
        devices.execute([&](const Device& device) { return run(device, kernel->with(schedule), x, c, rows); },
                        expected.ending == Ending::finished ? Ending::finished : Ending::out_of_bounds);
    if (actual.ending != expected.ending) fail(to_string(schedule) + ": " + actual.message);
    if (const auto wrong = difference(expected.outputs, actual.outputs))
      fail(to_string(schedule) + ": " + *wrong);
  }
  return expected.ending == Ending::finished  ? Verdict::agreed
         : expected.ending == Ending::refused ? if_refused
                                              : Verdict::out_of_bounds;
}

}  // namespace fuzz::idioms
