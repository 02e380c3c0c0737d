#include "runtime/model.hpp"

#include <optional>
#include <random>

namespace test {
namespace {

class Model {
 public:
  explicit Model(const ModelOptions& options) : options_(options), random_(options.seed) {
    for (std::size_t k = 0; k < buffer_count; ++k) pairs_.push_back(std::make_shared<Pair>(length_));
    for (auto& list : lists_) list = random_list();
  }
  ~Model() {
    for (const Device& device : options_.devices) device.set_memory_budget(SIZE_MAX);
  }

  void step() {
    const std::size_t choice = below(100);
    if (choice < 25) return launch(random_launch());
    if (choice < 38) return scatter();
    if (choice < 40) return replace_list();
    if (choice < 55) return host_write(random_piece(below(buffer_count), 1 + below(length_)));
    if (choice < 72) return compare(random_piece(below(buffer_count), 1 + below(length_)));
    if (choice < 79) return prefetch();
    if (choice < 81) return record();
    if (choice < 91) return replay();
    if (choice < 95) return replace_buffer();
    if (choice < 98) return set_budget();
    random_device().sync();
  }

  void compare_all() {
    for (const auto& pair : pairs_) compare({pair, 0, length_});
  }

 private:
  static constexpr std::size_t buffer_count = 5;

  struct Pair {
    explicit Pair(std::size_t size) : buffer(size), expected(size) {}

    Buffer<unsigned> buffer;
    std::vector<unsigned> expected;
  };
  struct Piece {
    std::shared_ptr<Pair> pair;
    std::size_t begin, size;

    Slice<unsigned> slice() const { return pair->buffer.slice(begin, begin + size); }
    std::span<unsigned> expected() const { return std::span(pair->expected).subspan(begin, size); }
  };
  struct Launch {
    Device device;
    const Elementwise* operation;
    Piece x, y;

    Effect effect() const { return effect_of(*operation, y.size); }
  };

  std::size_t below(std::size_t bound) { return random_() % bound; }
  const Device& random_device() { return options_.devices[below(options_.devices.size())]; }
  Piece random_piece(std::size_t buffer, std::size_t size) {
    return {pairs_[buffer], below(length_ - size + 1), size};
  }

  Launch random_launch() {
    const std::size_t size = below(4) == 0 ? length_ : 1 + below(length_), from = below(buffer_count);
    Launch launch{random_device(), &elementwise_kernels().at(below(3)), random_piece(from, size),
                  random_piece(below(buffer_count), size)};
    const bool overlap = launch.x.begin < launch.y.begin + size && launch.y.begin < launch.x.begin + size;
    if (launch.x.pair == launch.y.pair && overlap) launch.y.pair = pairs_[(from + 1) % buffer_count];
    return launch;
  }

  static void submit(const Launch& launch) {
    launch.device.launch(launch.operation->kernel, launch.x.slice(), launch.y.slice());
  }
  static void predict(const Launch& launch) {
    launch.effect()(launch.x.expected().data(), launch.y.expected().data());
  }

  void launch(const Launch& launch) {
    options_.announce(launch.operation->kernel, launch.effect());
    submit(launch);
    predict(launch);
  }

  /// Planes of rows with gaps between them, within half a buffer.
  std::shared_ptr<Pair> random_list() {
    const std::size_t planes = 1 + below(4), rows = 2 + below(8), pitch = length_ / 2 / planes / (rows + 1);
    const std::size_t width = 1 + below(pitch);
    auto list = std::make_shared<Pair>(planes * rows * width);
    for (std::size_t i = 0; i < list->expected.size(); ++i) {
      const std::size_t row = i / width;
      list->expected[i] = static_cast<unsigned>((row + row / rows) * pitch + i % width);
    }
    if (below(4) == 0) std::ranges::shuffle(list->expected, random_);
    list->buffer = Buffer<unsigned>(list->expected);
    return list;
  }

  void replace_list() { lists_.at(below(lists_.size())) = random_list(); }

  /// Often to values that the host has just written, and often again, after a look or a write elsewhere.
  void scatter() {
    const auto list = lists_.at(below(lists_.size()));
    const Piece y{pairs_[below(buffer_count)], below(3) * (length_ / 4), length_ / 2};
    const Device& usual = random_device();
    if (below(2) == 0) host_write(y);
    for (std::size_t rounds = 1 + below(4); rounds > 0; --rounds) {
      const auto first = static_cast<unsigned>(random_());
      const Effect effect = numbering_effect(list->expected.size(), first);
      options_.announce(numbering_kernel(), effect);
      (below(4) == 0 ? random_device() : usual).launch(numbering_kernel(), list->buffer, y.slice(), first);
      effect(list->expected.data(), y.expected().data());
      if (below(4) == 0) compare(y);
    }
  }

  void record() {
    const Launch launch = random_launch();
    recorded_.emplace(launch, launch.device.record([&] { submit(launch); }));
  }

  void replay() {
    if (!recorded_) return;
    const auto& [launch, graph] = *recorded_;
    options_.announce(launch.operation->kernel, launch.effect());
    launch.device.launch(graph);
    predict(launch);
  }

  void host_write(const Piece& piece) {
    const auto view = piece.slice().write();
    for (std::size_t i = 0; i < piece.size; i += 1 + below(length_ / 48)) {
      view[i] = piece.expected()[i] = static_cast<unsigned>(random_());
    }
  }

  void prefetch() { random_device().prefetch(random_piece(below(buffer_count), 1 + below(length_)).slice()); }

  void replace_buffer() { pairs_[below(buffer_count)] = std::make_shared<Pair>(length_); }

  void set_budget() {
    random_device().set_memory_budget((2 + below(buffer_count)) * length_ * sizeof(unsigned));
  }

  static void compare(const Piece& piece) {
    const bool same = std::ranges::equal(piece.slice().read(), piece.expected());
    REQUIRE(same);
  }

  const ModelOptions& options_;
  const std::size_t length_ = options_.length;
  std::mt19937 random_;
  std::array<std::shared_ptr<Pair>, 2> lists_;
  std::vector<std::shared_ptr<Pair>> pairs_;
  std::optional<std::pair<Launch, Graph>> recorded_;
};

}  // namespace

const std::array<Elementwise, 3>& elementwise_kernels() {
  using X = In<unsigned>;
  using Y = Mut<unsigned>;
  static const std::array<Elementwise, 3> kernels{{
      {Kernel("update", [](X x, Y y) { parallel_for(y.size(), [&](Index i) { y[i] += x[i] + 1U; }); }),
       [](unsigned x, unsigned y) { return y + x + 1; }},
      {Kernel("overwrite", [](X x, Y y) { parallel_for(y.size(), [&](Index i) { y[i] = 3U * x[i] + 2U; }); }),
       [](unsigned x, unsigned) { return 3 * x + 2; }},
      {Kernel("some",
              [](X x, Y y) {
                parallel_for(y.size(), [&](Index i) { when(x[i] % 2U == 1U, [&] { y[i] = x[i]; }); });
              }),
       [](unsigned x, unsigned y) { return x % 2 == 1 ? x : y; }},
  }};
  return kernels;
}

Effect effect_of(const Elementwise& operation, std::size_t size) {
  return [element = operation.element, size](const unsigned* x, unsigned* y) {
    std::transform(x, x + size, y, y, element);
  };
}

const Kernel& numbering_kernel() {
  static const Kernel kernel("number", [](In<unsigned> list, Mut<unsigned> y, Val<unsigned> first) {
    parallel_for(list.size(), [&](Index i) { y.through(list)[i] = first + cast<unsigned>(i); });
  });
  return kernel;
}

Effect numbering_effect(std::size_t size, unsigned first) {
  return [size, first](const unsigned* list, unsigned* y) {
    for (unsigned i = 0; i < size; ++i) y[list[i]] = first + i;
  };
}

void run_model(const ModelOptions& options) {
  Model model(options);
  for (int step = 0; step < options.steps; ++step) {
    INFO("seed ", options.seed, ", step ", step);
    options.attempt([&] { model.step(); });
  }
  model.compare_all();
}

}  // namespace test
