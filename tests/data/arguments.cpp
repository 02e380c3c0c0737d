#include "support/test.hpp"

TEST_SUITE_BEGIN("data");

namespace {

Kernel axpy() {
  return Kernel("axpy", {.names = {"a", "x", "y"}}, [](Val<int16_t> a, In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { y[i] += a * x[i]; });
  });
}

}  // namespace

TEST_CASE("wrong arguments are refused by name") {
  const Kernel kernel = axpy();
  Buffer<int> x(3), y(3);
  fails<ArgumentError>(kernel, 1, x).mentions({"axpy", "3", "2"});
  fails<ArgumentError>(kernel, 1, x, y, 1).mentions({"3", "4"});
  fails<ArgumentError>(kernel, 1, Buffer<float>(3), y).mentions({"\"x\"", "float"});
  fails<ArgumentError>(kernel, 1, Buffer<uint32_t>(3), y).mentions({"\"x\""});
  fails<ArgumentError>(kernel, 1, Buffer<int, 2>({3, 1}), y).mentions({"\"x\"", "rank"});
  fails<ArgumentError>(kernel, x, x, y).mentions({"\"a\""});
  fails<ArgumentError>(kernel, 1, 1, y).mentions({"\"x\""});
  fails<ArgumentError>(kernel, 1, x, std::as_const(y)).mentions({"\"y\"", "const"});
  fails<ArgumentError>(kernel, 1, x, std::as_const(y).slice(0, 3));
  fails<ArgumentError>(kernel, 1.0, x, y).mentions({"\"a\""});
  fails<ArgumentError>(kernel, 40000, x, y).mentions({"\"a\"", "40000"});
  fails<ArgumentError>(kernel, ~uint64_t{0}, x, y);
  fails<ArgumentError>(kernel, Args().add(1));

  const Buffer<int> taken = std::move(x);
  fails<ArgumentError>(kernel, 1, x, y).mentions({"\"x\"", "moved"});  // NOLINT(bugprone-use-after-move)
}

TEST_CASE_TEMPLATE("a scalar of any type arrives whole", T, bool, INTEGER_TYPES, FLOATING_TYPES) {
  const T value = convert<T>(-0x123456789abcdefLL / (sizeof(T) == 2 ? 0x10000000001LL : 1));
  Buffer<T> out(2);
  // The byte before it would expose a wrong alignment.
  run(
      [](Val<int8_t> at, Val<T> passed, Const<T> compiled, Mut<T> y) {
        y[at] = passed;
        y[1] = compiled;
      },
      0, value, value, out);
  check_equal(out, {value, value});
}

TEST_CASE("host numbers convert to a floating parameter") {
  const Kernel set("set", [](Index at, Val<float> x, Mut<float> y) { y[at] = x; });
  Buffer<float> y(3);
  device().launch(set, 0U, 0.1, y);
  device().launch(set, int8_t{1}, -3, y);
  device().launch(set, std::size_t{2}, half(0.5), y);
  check_equal(y, {0.1f, -3, 0.5});
}

TEST_CASE("vectors and spans are copied in and out") {
  const std::vector<int> x{1, 2, 3};
  std::vector<int> y{10, 20, 30, 40};
  device().launch(axpy(), 2, x, std::span(y).last(3));
  check_equal(y, {10, 22, 34, 46});
  y[3] = 0;
  device().launch(axpy(), 1, counting(4), y);
  check_equal(y, {10, 23, 36, 3});
  fails<ArgumentError>(axpy(), 1, y, x).mentions({"const"});
}

TEST_CASE("a slice at any offset is right after an aligned launch") {
  const Kernel kernel = axpy().with({.items = {4}});
  const auto x = counting(1100);
  for (const int offset : {0, 1, 2, 3, 4}) {
    const auto begin = static_cast<std::size_t>(offset);
    Buffer<int> y(1100);
    device().launch(kernel, 1, x.slice(begin, begin + 1024), y.slice(0, 1024));
    device().launch(kernel, 1000, x.slice(0, 1024), y.slice(begin, begin + 1024));
    check_each(y, [&](int i) {
      return (i < 1024 ? i + offset : 0) + (i >= offset && i < offset + 1024 ? 1000 * (i - offset) : 0);
    });
  }
}

TEST_CASE("devices are found by name") {
  CHECK(device().name() == device_name());
  CHECK(!device().description().empty());
  CHECK(Device::best() == device());
  CHECK(Device::all().back() == Device::open("cpu"));
  CHECK(Device::open("cpu").cuda_stream() == nullptr);
  for (const std::string name : {"abacus", "cuda:999", "cuda:-1", "cuda:0x"}) {
    throws<DeviceError>([&] { Device::open(name); }).mentions({name});
  }
}
