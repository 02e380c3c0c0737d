#include "runtime/model.hpp"

#include <optional>
#include <random>

namespace test {
namespace {

class Model {
 public:
  explicit Model(const ModelOptions& options) : options_(options), random_(options.seed) {
    for (std::size_t k = 0; k < buffer_count; ++k) pairs_.push_back(std::make_shared<Pair>());
  }
  ~Model() {
    for (const Device& device : options_.devices) device.set_memory_budget(SIZE_MAX);
  }

  void step() {
    const std::size_t choice = below(100);
    if (choice < 40) return launch(random_launch());
    if (choice < 55) return host_write();
    if (choice < 72) return compare(random_piece(below(buffer_count), 1 + below(length)));
    if (choice < 79) return prefetch();
    if (choice < 81) return record();
    if (choice < 91) return replay();
    if (choice < 95) return replace_buffer();
    if (choice < 98) return set_budget();
    random_device().sync();
  }

  void compare_all() {
    for (const auto& pair : pairs_) compare({pair, 0, length});
  }

 private:
  static constexpr std::size_t buffer_count = 5, length = 96;

  struct Pair {
    Buffer<unsigned> buffer{length};
    std::vector<unsigned> expected = std::vector<unsigned>(length);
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
  };

  std::size_t below(std::size_t bound) { return random_() % bound; }
  const Device& random_device() { return options_.devices[below(options_.devices.size())]; }
  Piece random_piece(std::size_t buffer, std::size_t size) {
    return {pairs_[buffer], below(length - size + 1), size};
  }

  Launch random_launch() {
    const std::size_t size = below(4) == 0 ? length : 1 + below(length), from = below(buffer_count);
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
    const std::span y = launch.y.expected();
    std::ranges::transform(launch.x.expected(), y, y.begin(), launch.operation->element);
  }

  void launch(const Launch& launch) {
    options_.announce(*launch.operation, launch.y.size);
    submit(launch);
    predict(launch);
  }

  void record() {
    const Launch launch = random_launch();
    recorded_.emplace(launch, launch.device.record([&] { submit(launch); }));
  }

  void replay() {
    if (!recorded_) return;
    const auto& [launch, graph] = *recorded_;
    options_.announce(*launch.operation, launch.y.size);
    launch.device.launch(graph);
    predict(launch);
  }

  void host_write() {
    const Piece piece = random_piece(below(buffer_count), 1 + below(length));
    const auto view = piece.slice().write();
    for (std::size_t i = 0; i < piece.size; i += 1 + below(2)) {
      view[i] = piece.expected()[i] = static_cast<unsigned>(random_());
    }
  }

  void prefetch() { random_device().prefetch(random_piece(below(buffer_count), 1 + below(length)).slice()); }

  void replace_buffer() { pairs_[below(buffer_count)] = std::make_shared<Pair>(); }

  void set_budget() {
    random_device().set_memory_budget((2 + below(buffer_count)) * length * sizeof(unsigned));
  }

  static void compare(const Piece& piece) {
    const bool same = std::ranges::equal(piece.slice().read(), piece.expected());
    REQUIRE(same);
  }

  const ModelOptions& options_;
  std::mt19937 random_;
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

void run_model(const ModelOptions& options) {
  Model model(options);
  for (int step = 0; step < options.steps; ++step) {
    INFO("seed ", options.seed, ", step ", step);
    options.attempt([&] { model.step(); });
  }
  model.compare_all();
}

}  // namespace test
