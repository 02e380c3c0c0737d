#include <sublet/sublet.h>

#include <atomic>
#include <sublet/library.hpp>
#include <thread>

#include "support/test.hpp"

TEST_SUITE_BEGIN("library");

namespace {

struct Charge {
  float amount;
  int count;
};

std::string saved_for_c() {
  static const TemporaryFolder folder;
  static const std::string path = [] {
    const Kernel number("number", [](Val<int> base, Mut<int, 2> m) {
      parallel_for(m.shape(), [&](Index i, Index j) { m(i, j) += base + cast<int>(10 * i + j); });
    });
    const Kernel values("values", [](Val<bool> on, Val<uint64_t> large, Val<float> x, Mut<double> out) {
      parallel_for(1, [&](Index) { out[0] = select(on, cast<double>(large) + cast<double>(x), 0.0); });
    });
    const Kernel spread("spread", [](Val<Charge> charge, Mut<Charge> all) {
      parallel_for(all.size(), [&](Index i) { all[i] = charge; });
    });
    const Kernel look_up("look_up", [](In<int> at, Mut<int> out) {
      parallel_for(out.size(), [&](Index i) { out[i] = at[at[i]]; });
    });
    std::string file = folder.path() / "kernels.sublet";
    save_library(file, {number, values, spread, look_up}, {Target(on_gpu() ? "sm_80" : "x86-64")});
    return file;
  }();
  return path;
}

template <class Handle, void (*Free)(Handle*)>
struct Owned {
  Handle* handle = nullptr;

  Owned() = default;
  Owned(const Owned&) = delete;
  ~Owned() { Free(handle); }
  operator Handle*() const { return handle; }
};
using CBuffer = Owned<sublet_buffer, sublet_buffer_free>;

void succeeds(sublet_status status, Where where = Where::current()) {
  INFO("line ", where.line(), ": ", std::string(sublet_last_error()));
  REQUIRE(status == SUBLET_OK);
}

Message error_of(sublet_status expected, sublet_status status, Where where = Where::current()) {
  INFO("line ", where.line(), ": ", std::string(sublet_last_error()));
  CHECK(status == expected);
  return {sublet_last_error()};
}

Message misuse(sublet_status status, Where where = Where::current()) {
  return error_of(SUBLET_ERROR_ARGUMENT, status, where);
}

/// One kernel on the device under test. Its library is freed at once.
struct CKernel {
  Owned<sublet_device, sublet_device_free> on;
  Owned<sublet_kernel, sublet_kernel_free> kernel;

  explicit CKernel(const char* name) {
    Owned<sublet_library, sublet_library_free> library;
    succeeds(sublet_device_best(&on.handle));
    succeeds(sublet_library_open(saved_for_c().c_str(), &library.handle));
    succeeds(sublet_library_kernel(library, name, &kernel.handle));
  }
  sublet_status operator()(const std::vector<sublet_argument>& arguments) const {
    return sublet_launch(on, kernel, arguments.data(), arguments.size());
  }
};

sublet_layout two_by_three(std::ptrdiff_t row = 0, std::ptrdiff_t column = 0) {
  return {SUBLET_INT32, 2, {2, 3}, {row, column}, 0};
}

}  // namespace

TEST_CASE("C: a buffer of any layout is written, launched on and read in any other") {
  const CKernel number("number");
  const sublet_layout rows = two_by_three(), columns = two_by_three(4, 8), backwards = two_by_three(-12, -4);
  for (const sublet_layout& layout : {rows, columns, backwards, two_by_three(64, 4)}) {
    CBuffer m;
    std::vector<int> values(6, -1);
    succeeds(sublet_buffer_create(&layout, &m.handle));
    succeeds(sublet_buffer_read(m, values.data(), &rows));
    check_equal(values, std::vector<int>(6, 0));

    values = {100, 200, 300, 400, 500, 600};
    succeeds(sublet_buffer_write(m, values.data(), &rows));
    succeeds(number({sublet_arg_int(1), sublet_arg_buffer(m)}));
    succeeds(sublet_buffer_read(m, values.data(), &columns));
    check_equal(values, {101, 411, 202, 512, 303, 613});
    succeeds(sublet_buffer_read(m, &values.back(), &backwards));
    check_equal(values, {613, 512, 411, 303, 202, 101});
  }
}

TEST_CASE("C: the gaps in wrapped memory are left alone") {
  const CKernel number("number");
  const sublet_layout pitched = two_by_three(16, 4), rows = two_by_three();
  const std::vector<int> zeros(6), expected{0, 1, 2, -1, 10, 11, 12, -1};

  std::vector<int> host(8, -1);
  CBuffer on_host;
  succeeds(sublet_buffer_wrap_host(host.data(), &pitched, &on_host.handle));
  succeeds(sublet_buffer_write(on_host, zeros.data(), &rows));
  succeeds(number({sublet_arg_int(0), sublet_arg_buffer(on_host)}));
  check_equal(host, expected);

  Buffer<int> memory(std::vector<int>(8, -1));
  {
    const auto view = memory.native(device(), Access::write);
    CBuffer on_device;
    succeeds(sublet_buffer_wrap_device(number.on, view.data(), &pitched, &on_device.handle));
    succeeds(sublet_buffer_write(on_device, zeros.data(), &rows));
    succeeds(number({sublet_arg_int(0), sublet_arg_buffer(on_device)}));
    succeeds(sublet_device_sync(number.on));
  }
  check_equal(memory, expected);
}

TEST_CASE("C: a wrapped array can be read into itself") {
  std::vector<int> values{0, 1, 2, 3, 4, 5};
  const sublet_layout rows = two_by_three(), columns = two_by_three(4, 8);
  CBuffer m;
  succeeds(sublet_buffer_wrap_host(values.data(), &rows, &m.handle));
  succeeds(sublet_buffer_read(m, values.data(), &columns));
  check_equal(values, {0, 3, 1, 4, 2, 5});
}

TEST_CASE("C: numbers are converted if they fit") {
  const CKernel values("values");
  double result = 0;
  const sublet_layout one{SUBLET_DOUBLE, 1, {1}, {}, 0};
  CBuffer out;
  succeeds(sublet_buffer_wrap_host(&result, &one, &out.handle));
  const sublet_argument yes = sublet_arg_bool(true), to = sublet_arg_buffer(out);
  succeeds(values({yes, sublet_arg_uint(uint64_t{1} << 63), sublet_arg_int(4096), to}));
  CHECK(result == 0x1p63 + 4096);
  succeeds(values({yes, sublet_arg_int(2), sublet_arg_real(0.5), to}));
  CHECK(result == 2.5);
  misuse(values({yes, sublet_arg_int(-1), sublet_arg_real(0), to})).mentions({"cannot hold", "-1"});
  misuse(values({yes, sublet_arg_int(1), sublet_arg_real(1e300), to})).mentions({"cannot hold"});
}

TEST_CASE("C: a struct is known by its size") {
  const CKernel spread("spread");
  const Charge charge{1.5f, 7};
  Charge all[3] = {};
  const sublet_layout layout{SUBLET_STRUCT, 1, {3}, {}, sizeof(Charge)};
  CBuffer buffer;
  succeeds(sublet_buffer_create(&layout, &buffer.handle));
  succeeds(spread({sublet_arg_struct(&charge, sizeof charge), sublet_arg_buffer(buffer)}));
  succeeds(sublet_buffer_read(buffer, all, &layout));
  CHECK((all[2].amount == 1.5f && all[2].count == 7));
  misuse(spread({sublet_arg_struct(&charge, 4), sublet_arg_buffer(buffer)}))
      .mentions({"Charge", "8 bytes", "4"});
}

TEST_CASE("C: each kind of error has its status and its message") {
  const CKernel look_up("look_up");
  int at[2] = {0, 9}, out[2] = {};
  const sublet_layout pair{SUBLET_INT32, 1, {2}, {}, 0};
  CBuffer a, b;
  succeeds(sublet_buffer_wrap_host(at, &pair, &a.handle));
  succeeds(sublet_buffer_wrap_host(out, &pair, &b.handle));
  error_of(SUBLET_ERROR_BOUNDS, look_up({sublet_arg_buffer(a), sublet_arg_buffer(b)}))
      .mentions({"look_up", "9"});
  error_of(SUBLET_ERROR_BORROW, look_up({sublet_arg_buffer(a), sublet_arg_buffer(a)})).mentions({"overlaps"});
  misuse(look_up({sublet_arg_buffer(a)})).mentions({"takes 2 arguments"});
  misuse(look_up({sublet_arg_int(1), sublet_arg_buffer(b)})).mentions({"In<int", "a number"});

  sublet_device* missing = look_up.on;
  error_of(SUBLET_ERROR_DEVICE, sublet_device_open("cuda:999", &missing)).mentions({"cuda:999"});
  CHECK(missing == nullptr);
  Owned<sublet_library, sublet_library_free> library;
  error_of(SUBLET_ERROR_LIBRARY, sublet_library_open("no/such.sublet", &library.handle))
      .mentions({"no/such.sublet"});
  succeeds(sublet_library_open(saved_for_c().c_str(), &library.handle));
  sublet_kernel* kernel = nullptr;
  error_of(SUBLET_ERROR_LIBRARY, sublet_library_kernel(library, "blur", &kernel))
      .mentions({"blur", "spread"});
  error_of(SUBLET_ERROR_DEVICE, sublet_device_open(std::string(20000, 'x').c_str(), &missing))
      .mentions({"no device is called"});
}

TEST_CASE("C: threads share handles, and each has its own errors") {
  const CKernel number("number");
  const sublet_layout rows = two_by_three();
  constexpr int thread_count = 4, rounds = 25;
  CBuffer m;
  succeeds(sublet_buffer_create(&rows, &m.handle));
  misuse(sublet_device_sync(nullptr));

  std::atomic<int> surprises = 0;
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < thread_count; ++thread) {
    threads.emplace_back([&, thread] {
      surprises += *sublet_last_error() != '\0';
      const std::string name = "device of " + std::to_string(thread);
      for (int round = 0; round < rounds; ++round) {
        sublet_device* none = nullptr;
        surprises += sublet_device_open(name.c_str(), &none) != SUBLET_ERROR_DEVICE;
        surprises += number({sublet_arg_int(1), sublet_arg_buffer(m)}) != SUBLET_OK;
        surprises += std::string_view(sublet_last_error()).find(name) == std::string_view::npos;
      }
    });
  }
  threads.clear();
  CHECK(surprises == 0);
  Message{sublet_last_error()}.mentions({"sublet_device_sync"});
  std::vector<int> values(6);
  succeeds(sublet_buffer_read(m, values.data(), &rows));
  check_equal(values, {100, 200, 300, 1100, 1200, 1300});
}

TEST_CASE("C: arrays of no axes and of no elements") {
  const sublet_layout single{SUBLET_INT32, 0, {}, {}, 0}, empty{SUBLET_INT32, 2, {0, 3}, {4, 0}, 0};
  CBuffer one, none;
  int written = 7, read = 0;
  succeeds(sublet_buffer_create(&single, &one.handle));
  succeeds(sublet_buffer_write(one, &written, &single));
  succeeds(sublet_buffer_read(one, &read, &single));
  CHECK(read == 7);
  succeeds(sublet_buffer_create(&empty, &none.handle));
  succeeds(CKernel("number")({sublet_arg_int(1), sublet_arg_buffer(none)}));
  succeeds(sublet_buffer_read(none, nullptr, &empty));
}

TEST_CASE("C: null is refused by name") {
  const CKernel number("number");
  const sublet_layout rows = two_by_three();
  int values[6] = {};
  CBuffer m;
  succeeds(sublet_buffer_create(&rows, &m.handle));
  sublet_library* library = nullptr;
  sublet_kernel* kernel = nullptr;
  sublet_device* other = nullptr;
  sublet_buffer* buffer = nullptr;
  const char* name = nullptr;
  misuse(sublet_library_open(nullptr, &library)).mentions({"sublet_library_open", "`path` is null"});
  misuse(sublet_library_open("x", nullptr)).mentions({"new handle is null"});
  misuse(sublet_library_kernel(nullptr, "x", &kernel)).mentions({"`library` is null"});
  misuse(sublet_device_open(nullptr, &other)).mentions({"`name` is null"});
  misuse(sublet_device_name(nullptr, &name)).mentions({"`device` is null"});
  misuse(sublet_device_name(number.on, nullptr)).mentions({"`name` is null"});
  misuse(sublet_device_sync(nullptr)).mentions({"`device` is null"});
  misuse(sublet_buffer_create(nullptr, &buffer)).mentions({"`layout` is null"});
  misuse(sublet_buffer_wrap_host(nullptr, &rows, &buffer)).mentions({"null pointer"});
  misuse(sublet_buffer_wrap_device(nullptr, values, &rows, &buffer)).mentions({"`device` is null"});
  misuse(sublet_buffer_read(nullptr, values, &rows)).mentions({"`buffer` is null"});
  misuse(sublet_buffer_read(m, nullptr, &rows)).mentions({"null pointer"});
  misuse(sublet_buffer_write(m, values, nullptr)).mentions({"`layout` is null"});
  misuse(sublet_launch(nullptr, number.kernel, nullptr, 0)).mentions({"`device` is null"});
  misuse(sublet_launch(number.on, nullptr, nullptr, 0)).mentions({"`kernel` is null"});
  misuse(sublet_launch(number.on, number.kernel, nullptr, 2)).mentions({"`arguments` is null"});
  misuse(number({sublet_arg_int(0), sublet_arg_buffer(nullptr)})).mentions({"buffer of argument 1 is null"});
  misuse(number({sublet_arg_struct(nullptr, 4), sublet_arg_buffer(m)}))
      .mentions({"struct of argument 0 is null"});
  misuse(number({sublet_argument{}, sublet_arg_buffer(m)})).mentions({"argument 0", "sublet_arg"});
  misuse(sublet_launch(number.on, number.kernel, nullptr, SIZE_MAX)).mentions({"takes 2 arguments"});
}

TEST_CASE("C: a wrong layout is refused") {
  const auto refusal = [](const sublet_layout& layout) {
    CBuffer buffer;
    return misuse(sublet_buffer_create(&layout, &buffer.handle));
  };
  refusal({}).mentions({"type is 0"});
  refusal({SUBLET_STRUCT, 0, {}, {}, 0}).mentions({"struct_size"});
  refusal({SUBLET_FLOAT, 9, {}, {}, 0}).mentions({"rank is 9"});
  refusal({SUBLET_FLOAT, -1, {}, {}, 0}).mentions({"rank is -1"});
  refusal({SUBLET_FLOAT, 0, {5}, {}, 0}).mentions({"rank is 0", "axis 0"});
  refusal({SUBLET_FLOAT, 1, {SIZE_MAX}, {}, 0}).mentions({"extent is -1"});
  refusal({SUBLET_FLOAT, 2, {1u << 30, 1u << 30}, {}, 0}).mentions({"2^48"});
  refusal(two_by_three(3, 1)).mentions({"in bytes"});
  refusal(two_by_three(14, 4)).mentions({"multiple of 4"});
  refusal(two_by_three(PTRDIFF_MIN, 4)).mentions({"2^48"});

  int values[6] = {};
  const sublet_layout rows = two_by_three(), turned{SUBLET_INT32, 2, {3, 2}, {}, 0},
                      folded = two_by_three(4, 4);
  CBuffer m;
  succeeds(sublet_buffer_create(&rows, &m.handle));
  misuse(sublet_buffer_read(m, values, &turned)).mentions({"[2, 3]", "[3, 2]"});
  misuse(sublet_buffer_read(m, values, &folded)).mentions({"overlap"});
}
