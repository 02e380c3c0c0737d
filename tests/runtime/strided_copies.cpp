// What is copied for strided arguments, seen through the stand-in. Only CUDA's runs kernels.
#include <sublet/strided.hpp>

#include "runtime/watched.hpp"

namespace {

struct Interpreted : Watched {
  Interpreted() { stand_in::set_behaviour({.interprets = true}); }

  const Kernel cross{"cross", [](Mut<unsigned, 2> x, Mut<unsigned, 2> y) {
                       parallel_for(x.shape(), [&](Index i, Index j) {
                         const Val<unsigned> before = x(i, j);
                         x(i, j) = y(i, j) + 100;
                         y(i, j) = before + 200;
                       });
                     }};
};

using Matrix = Strided<unsigned, 2>;

/// What `cross` leaves of 0, 1, 2 and so on, if `x` and `y` are the first two of each three strips.
unsigned crossed(unsigned position, unsigned width) {
  const unsigned strip = position / width % 3;
  return strip == 0 ? position + width + 100 : strip == 1 ? position - width + 200 : position;
}

}  // namespace

TEST_CASE_FIXTURE(Interpreted, "interleaved arguments come back without each other's old elements" *
                                   doctest::skip(on_hip())) {
  constexpr unsigned rows = 5;
  // Short rows and long ones are downloaded in different ways.
  for (const unsigned width : {1U, 600U}) {
    const Shape<2> shape{rows, width};
    const Pitch pitch{3 * sizeof(unsigned) * width};
    const std::vector<unsigned> start = tabulate<unsigned>(std::size_t{3} * rows * width, std::identity());
    const auto expected = tabulate<unsigned>(start.size(), [&](unsigned i) { return crossed(i, width); });
    const auto launch_on_wrapped = [&](const Device& on, const Device& home, unsigned* first) {
      on.launch(cross, Matrix::wrap(home, first, shape, pitch),
                Matrix::wrap(home, first + width, shape, pitch));
    };

    std::vector<unsigned> host = start;
    const Counters since;
    device().launch(cross, Matrix(host.data(), shape, pitch), Matrix(&host[width], shape, pitch));
    check_equal(host, expected);
    CHECK(since().bytes_downloaded == 2 * sizeof(unsigned) * rows * width);

    host = start;
    launch_on_wrapped(device(), Device::open("cpu"), host.data());
    check_equal(host, expected);

    host = start;
    const Graph graph =
        device().record([&] { launch_on_wrapped(device(), Device::open("cpu"), host.data()); });
    device().launch(graph);
    check_equal(host, expected);

    for (const Device& on : {device(), second_device(), Device::open("cpu")}) {
      Buffer<unsigned> memory(start);
      launch_on_wrapped(on, device(), memory.native(device(), Access::write).data());
      check_equal(memory, expected);
    }

    Buffer<unsigned, 2> buffer(start, {rows, 3 * width});
    device().launch(cross, strided(buffer).block({0, 0}, shape), strided(buffer).block({0, width}, shape));
    check_equal(buffer, expected);
  }
}

TEST_CASE_FIXTURE(Interpreted, "a graph sees its own writes through another wrapper of the same memory" *
                                   doctest::skip(on_hip())) {
  std::vector<unsigned> host{1, 2, 3, 4};
  const auto row = [&](std::size_t first) {
    return Matrix::wrap(Device::open("cpu"), &host[first], {1, 2}, row_major);
  };
  const Graph graph = device().record([&] {
    for (int round = 0; round < 2; ++round) device().launch(cross, row(0), row(2));
  });
  device().launch(graph);
  check_equal(host, {301, 302, 303, 304});
}

TEST_CASE_FIXTURE(Interpreted, "wrapped host memory may change as soon as a launch has returned" *
                                   doctest::skip(on_hip())) {
  const Kernel add(
      "add", [](In<unsigned> x, Mut<unsigned> y) { parallel_for(y.size(), [&](Index i) { y[i] += x[i]; }); });
  unsigned number = 0;
  const auto wrapped = Strided<const unsigned>::wrap(Device::open("cpu"), &number, 2, 0);
  Buffer<unsigned> sums(2);
  for (number = 1; number <= 20; ++number) device().launch(add, wrapped, sums);
  check_equal(sums, {210, 210});
}

TEST_CASE_FIXTURE(Watched, "wrapped memory is given back to its owner only after its launches") {
  bool has_run = false, had_run = false;
  stand_in::set_behaviour({.run = [&](const std::vector<std::byte*>&) { has_run = true; }});
  const Kernel clear("clear", [](Mut<unsigned> x) { parallel_for(x.size(), [&](Index i) { x[i] = 0; }); });
  Buffer<unsigned> memory(8);
  const auto pointer = memory.native(device(), Access::write);
  for (int round = 0; round < 10; ++round) {
    has_run = had_run = false;
    const auto lattice =
        detail::strided_lattice(Shape<1>(4), std::array{std::ptrdiff_t{2}}, sizeof(unsigned));
    device().launch(clear, detail::StridedAccess::make<unsigned, 1>(detail::strided_wrap(
                               device(), reinterpret_cast<std::byte*>(pointer.data()), lattice, 4,
                               std::shared_ptr<bool>(&had_run, [&](bool* seen) { *seen = has_run; }))));
    CHECK(had_run);
  }
}
