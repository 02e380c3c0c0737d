#include "runtime/recorded_programs.hpp"

#include <random>

namespace test {
namespace {

using X = In<unsigned>;
using Y = Mut<unsigned>;
using A = Val<unsigned>;

constexpr std::size_t buffer_count = 6;

struct Piece {
  std::size_t buffer, begin, size;
};

struct Line {
  const Kernel* kernel;
  Piece x, y;
  /// Which of the scalars it takes, and whether by reference.
  std::size_t scalar;
  bool follows_scalar;
};

struct World {
  explicit World(std::size_t length) {
    for (std::size_t k = 0; k < buffer_count; ++k)
      buffers.push_back(k % 3 == 0 ? Buffer<unsigned>(length) : filled<unsigned>(length, noise));
  }
  Slice<unsigned> operator[](const Piece& piece) {
    return buffers[piece.buffer].slice(piece.begin, piece.begin + piece.size);
  }

  std::vector<Buffer<unsigned>> buffers;
};

/// The message of the fault that `work` leaves; or nothing.
std::string fault_of(const std::function<void()>& work) try {
  work();
  device().sync();
  return {};
} catch (const BoundsError& error) {
  return error.what();
}

class Comparison {
 public:
  explicit Comparison(const ProgramOptions& options) : options_(options), random_(options.seed) {
    // A kernel that waits throws a fault at once, which would end only one of the two runs.
    const bool steers = below(4) == 0;
    const std::vector<Kernel>& special = steers ? options.repertoire.steered : options.repertoire.faulting;
    const std::size_t usual_size = pick(options.sizes);
    for (std::size_t lines = 2 + below(12); lines > 0; --lines) {
      const std::size_t size = below(5) == 0 ? pick(options.sizes) : usual_size;
      Line line{&pick(!special.empty() && below(4) == 0 ? special : options.repertoire.plain), piece(size),
                piece(size), below(scalars_.size()), below(3) == 0};
      if (!program_.empty() && program_.back().y.size == size && below(2) == 0) line.x = program_.back().y;
      if (line.x.buffer == line.y.buffer && line.x.begin < line.y.begin + size &&
          line.y.begin < line.x.begin + size)
        line.y.buffer = (line.y.buffer + 1) % buffer_count;
      program_.push_back(line);
    }
  }
  ~Comparison() { device().set_memory_budget(SIZE_MAX); }

  void run() {
    const Graph graph = device().record(options_.graph, [&] { launch_all(replayed_); });
    INFO("seed ", options_.seed, "\n", graph.explain());
    for (int round = 0; round < 8; ++round) {
      for (std::size_t changes = below(4); changes > 0; --changes) change();
      const std::size_t repeats = 1 + below(2);
      const auto repeat = [&](const std::function<void()>& once) {
        return fault_of([&] {
          for (std::size_t k = 0; k < repeats; ++k) once();
        });
      };
      const std::string expected = repeat([&] { launch_all(launched_); });
      REQUIRE(repeat([&] { device().launch(graph); }) == expected);
      compare(program_.back().y);
      compare(piece(1 + below(length_)));
    }
    for (std::size_t buffer = 0; buffer < buffer_count; ++buffer) compare({buffer, 0, length_});
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  template <class T>
  const T& pick(const std::vector<T>& all) {
    return all[below(all.size())];
  }
  /// Mostly at one of two places, so that pieces are often equal.
  Piece piece(std::size_t size) {
    const std::size_t begin = below(6) == 0 ? below(length_ - size + 1) : below(3) == 0 ? length_ - size : 0;
    return {below(buffer_count), begin / 4 * 4, size};
  }

  void launch_all(World& world) const {
    for (const auto& [kernel, x, y, scalar, follows_scalar] : program_) {
      if (follows_scalar) {
        device().launch(*kernel, world[x], world[y], std::cref(scalars_.at(scalar)));
      } else {
        device().launch(*kernel, world[x], world[y], static_cast<unsigned>(scalar));
      }
    }
  }

  void change() {
    const std::size_t choice = below(10);
    if (choice < 4) {
      scalars_.at(below(scalars_.size())) = static_cast<unsigned>(below(1000));
    } else if (choice < 9) {
      const Piece target = pick(program_).x;
      const std::size_t place = below(target.size);
      const unsigned value = choice < 7 ? poison : static_cast<unsigned>(random_());
      for (World* world : {&launched_, &replayed_}) (*world)[target].write()[place] = value;
    } else {
      device().set_memory_budget((2 + below(2 * buffer_count)) * length_ * sizeof(unsigned));
    }
  }

  void compare(const Piece& piece) {
    const bool same = replayed_[piece].to_vector() == launched_[piece].to_vector();
    REQUIRE(same);
  }

  const ProgramOptions& options_;
  std::mt19937 random_;
  const std::size_t length_ = 2 * std::ranges::max(options_.sizes);
  World launched_{length_}, replayed_{length_};
  std::array<unsigned, 3> scalars_{5, 6, 7};
  std::vector<Line> program_;
};

Kernel each(std::string_view name, void (*item)(X, Y, A, Index)) {
  return Kernel(name, [&](X x, Y y, A a) { parallel_for(y.size(), [&](Index i) { item(x, y, a, i); }); });
}

/// Beyond the end, for the poison alone.
Index place_for(Val<unsigned> value, Index size) {
  return select(value == poison, size, cast<std::int64_t>(value) % size);
}

}  // namespace

const Repertoire& full_repertoire() {
  static const Repertoire repertoire{
      .plain = {each("update", [](X x, Y y, A a, Index i) { y[i] += x[i] + a; }),
                each("overwrite", [](X x, Y y, A a, Index i) { y[i] = 3U * x[i] + a; }),
                each("copy", [](X x, Y y, A, Index i) { y[i] = x[i]; }),
                each("fill", [](X, Y y, A a, Index i) { y[i] = a + cast<unsigned>(i); }),
                each("some", [](X x, Y y, A a, Index i) { when(x[i] % 2U == 1U, [&] { y[i] = x[i] ^ a; }); }),
                each("reverse", [](X x, Y y, A a, Index i) { y[i] = x[y.size() - 1 - i] + a; }),
                each("by the first", [](X x, Y y, A, Index i) { y[i] += x[0] * x[i]; }),
                each("count", [](X x, Y y, A, Index i) { atomic_add(y[cast<std::int64_t>(x[i] % 8U)], 1U); }),
                Kernel("scale",
                       [](X x, Y y, A a) {
                         const A factor = x[1] + a;
                         parallel_for(y.size(), [&](Index i) { y[i] *= factor; });
                       }),
                Kernel("prefix",
                       [](X x, Y y, A a) {
                         parallel_for(cast<std::int64_t>(a) % y.size(), [&](Index i) { y[i] = x[i] + 1U; });
                       }),
                Kernel("total",
                       [](X x, Y y, A a) {
                         Sum<unsigned> sum;
                         parallel_for(x.size(), [&](Index i) { sum += x[i] ^ a; });
                         y[1] = sum.value();
                       }),
                Kernel("pairs",
                       [](X x, Y y, A a) {
                         const Index half = y.size() / 2;
                         parallel_for(half, [&](Index i) { y[2 * i + 1] = x[i] + y[2 * i] + a; });
                       }),
                Kernel("twice",
                       [](X x, Y y, A a) {
                         Local<unsigned> between(y.size());
                         parallel_for(y.size(), [&](Index i) { between[i] = x[i] + a; });
                         parallel_for(y.size(), [&](Index i) { y[i] = between[y.size() - 1 - i]; });
                       }),
                each("or else", [](X x, Y y, A a, Index i) { y[i] = x.get_or({i + 1}, a); }),
                Kernel("scan", [](X x, Y y, A) { inclusive_scan(x, y); })},
      .faulting = {each("gather", [](X x, Y y, A a, Index i) { y[i] = x[place_for(x[i], x.size())] + a; }),
                   each("insist",
                        [](X x, Y y, A, Index i) {
                          require(x[i] != poison, "poison");
                          y[i] ^= x[i];
                        })},
      .steered = {Kernel("climb",
                         [](X x, Y y, A a) {
                           while_loop([&] { return y[0] % 8U != a % 8U; },
                                      [&] {
                                        parallel_for(y.size(), [&](Index i) {
                                          y[i] += 2U * x[i] * cast<unsigned>(i) + 1U;
                                        });
                                      });
                         }),
                  Kernel("if odd", [](X x, Y y, A a) {
                    when(x[2] % 2U == 1U, [&] { parallel_for(y.size(), [&](Index i) { y[i] = x[i] + a; }); });
                  })}};
  return repertoire;
}

void compare_recorded_program(const ProgramOptions& options) { Comparison(options).run(); }

}  // namespace test
