// What the simulator does with small entries of the device level, sound ones and ones with a planted fault.
#include <doctest/doctest.h>

#include <numeric>
#include <sublet/device.hpp>
#include <sublet/error.hpp>

#include "engine/simulator/backend.hpp"
#include "ir/parser.hpp"
#include "ir/verifier.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::test {
namespace {

using namespace detail;
using Words = std::vector<std::uint32_t>;

struct Shape {
  unsigned threads = 64;
  std::int64_t blocks = 1;
  std::string_view target = "sm_90";
};

/// The body sees `y`, 128 words that start as zeros, `%s`, 64 words of shared memory, and its thread as `%t`.
ir::Parsed kernel_of(const std::string& body) {
  ir::Parsed parsed = ir::parse(R"(device kernel "k"(Mut<uint32> y)
    %s: uint32 = allocate[shared] 64
    %t: int64 = convert thread_id
    )" + body);
  ir::verify(parsed.kernel->function, parsed.level);
  return parsed;
}

/// Runs all the entries on `y`, each with `argument` for all of its arguments.
void launch(const Program& program, const Module& module, Shape shape, Words& y, Bits argument = 0) {
  const auto code = make_simulator_backend(shape.target)->load(program, module);
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(y));
  for (std::size_t k = 0; k < module.entries.size(); ++k) {
    const std::vector<std::uint64_t> slots(module.entries[k].slots(), argument);
    code->launch({k, shape.blocks, std::span(&bytes, module.entries[k].memories.size()), slots, {}});
  }
}

Module module_of(const Program& program, Shape shape) {
  Module module;
  Entry& entry = module.entries.emplace_back();
  entry.function = program.function;
  entry.memories.resize(1);
  entry.threads = shape.threads;
  entry.shared_bytes = 256;
  return module;
}

Words run(const std::string& body, Shape shape = {}) {
  const ir::Parsed parsed = kernel_of(body);
  Words y(128);
  launch(*parsed.kernel, module_of(*parsed.kernel, shape), shape, y);
  return y;
}

/// Each thread puts its number in shared memory, and takes its neighbour's.
const std::string put = "store %s, %t, true, thread_id\n", barrier = "barrier\n", take = R"(
    %n: int64 = bit_xor %t, 1
    %x: uint32 = load %s, %n, true
    store y, %t, true, %x
    )";

}  // namespace

#define CHECK_REPORTS(run, E, message) CHECK_THROWS_WITH_AS(run, doctest::Contains(message), E)

TEST_CASE("simulator: a barrier orders a block's accesses to shared memory") {
  const Words y = run(put + barrier + take);
  for (unsigned k = 0; k < 64; ++k) CHECK(y[k] == (k ^ 1));
}

TEST_CASE("simulator: without one they race, though lock step would give the right result") {
  CHECK_REPORTS(run(put + take), BorrowError,
                "in kernel \"k\": threads race on shared memory, with no barrier between them\n"
                "  thread 1 of block 0 writes byte 4\n"
                "  thread 0 of block 0 reads byte 4\n");
  CHECK_REPORTS(run(take + put), BorrowError,
                "thread 1 of block 0 reads byte 0\n  thread 0 of block 0 writes byte 0");
  CHECK_REPORTS(
      run("store y, 5, true, thread_id"), BorrowError,
      "race on parameter \"y\", with no barrier between them\n  thread 0 of block 0 writes element 5");
}

TEST_CASE("simulator: a write races with other threads' reads, whichever thread read last") {
  for (const std::string writer : {"0", "1", "2"}) {
    CHECK_REPORTS(
        run("%x: uint32 = load %s, 0, true\n %w: bool = eq %t, " + writer + "\n store %s, 0, %w, %x",
            {.threads = 3}),
        BorrowError, ("thread " + writer + " of block 0 writes byte 0").c_str());
  }
}

TEST_CASE("simulator: shared arrays that overlap race") {
  CHECK_REPORTS(run("%b: uint8 = allocate[shared, at 16] 64\n" + put + "%x: uint8 = load %b, %t, true"),
                BorrowError, "thread 4 of block 0 writes byte 16\n  thread 0 of block 0 reads byte 16");
}

TEST_CASE("simulator: shared memory starts poisoned in every block") {
  const Words y = run(R"(
    %b: int64 = convert block_id
    %x: uint32 = load %s, 0, true
    store y, %b, true, %x
    store %s, 0, true, uint32(7))",
                      {.threads = 1, .blocks = 3});
  CHECK(Words(y.begin(), y.begin() + 4) == Words{~0U, ~0U, ~0U, 0});
}

TEST_CASE("simulator: each block runs once, and not in order") {
  for (std::int64_t blocks = 2; blocks <= 40; ++blocks) {
    const Words y = run(R"(
      %turn: uint32 = atomic[add] y, 127, true, 1, 1
      %at: int64 = convert %turn
      store y, %at, true, block_id)",
                        {.threads = 1, .blocks = blocks});
    Words ascending(static_cast<std::size_t>(blocks));
    std::iota(ascending.begin(), ascending.end(), 0);
    CHECK(std::is_permutation(ascending.begin(), ascending.end(), y.begin()));
    CHECK(!std::equal(ascending.begin(), ascending.end(), y.begin()));
  }
}

TEST_CASE("simulator: blocks hand values over with fences and a coherent load") {
  const auto handover = [](const std::string& release, const std::string& acquire, const std::string& load) {
    return run("%b: int64 = convert block_id\n store y, %b, true, uint32(5)\n" + release + R"(
      %ticket: uint32 = atomic[add] y, 2, true, 1, 1
      %last: bool = eq %ticket, 1
      branch %last {
        %other: int64 = sub 1, %b
        )" + acquire +
                   "\n %x: uint32 = " + load + " y, %other, true\n store y, 3, true, %x\n }",
               {.threads = 1, .blocks = 2});
  };
  CHECK(handover("fence", "fence", "load[coherent]")[3] == 5);
  const char* const race =
      "between their blocks\n  thread 0 of block 1 writes element 1\n  thread 0 of block 0 reads";
  CHECK_REPORTS(handover("", "fence", "load[coherent]"), BorrowError, race);
  CHECK_REPORTS(handover("fence", "fence", "load"), BorrowError, race);
}

TEST_CASE("simulator: a barrier that some threads miss is reported") {
  CHECK_REPORTS(run("%c: bool = lt %t, 48\n branch %c {\n barrier\n } else {\n barrier\n }"), Error,
                "a divergent barrier: only 48 of 64 threads reach it, and thread 48 of block 0 does not");
  CHECK_REPORTS(run("loop %t, 100, 64 -> %i {\n barrier\n }"), Error, "only 36 of 64 threads");
}

TEST_CASE("simulator: a shuffle needs 32 neighbouring threads, and the one that it reads") {
  const auto lower_half = [](const std::string& lane) {
    return "%c: bool = lt %t, 32\n branch %c {\n %x: uint32 = shuffle thread_id, " + lane +
           "\n store y, %t, true, %x\n }";
  };
  CHECK(run(lower_half("31"))[0] == 31);
  CHECK(run(lower_half("31"), {.target = "gfx942"})[0] == 31);
  CHECK_REPORTS(run(lower_half("40"), {.target = "gfx942"}), Error,
                "a divergent shuffle: thread 40 of block 0 does not reach it");
  const auto from_lane = [](const std::string& lane) {
    return "%x: uint32 = shuffle thread_id, " + lane + "\n store y, %t, true, %x";
  };
  CHECK(run(from_lane("1"))[40] == 33);
  CHECK(run(from_lane("1"), {.target = "gfx942"})[40] == 1);
  CHECK_REPORTS(run(from_lane("1"), {.threads = 40}), Error, "only 8 of 32 threads");
  CHECK_REPORTS(run(from_lane("32")), Error, "shuffles with lane 32 of a subgroup of 32");
}

TEST_CASE("simulator: a ballot gives each lane the votes of its whole subgroup") {
  const std::string first_34 = R"(
    %c: bool = lt %t, 34
    %votes: int64 = ballot %c
    %count: int64 = popcount %votes
    %x: uint32 = convert %count
    store y, %t, true, %x)";
  CHECK(run(first_34)[0] == 32);
  CHECK(run(first_34)[40] == 2);
  CHECK(run(first_34, {.target = "gfx942"})[40] == 34);
  CHECK_REPORTS(run(first_34, {.threads = 40}), Error, "a divergent ballot: only 8 of 32 threads");
}

TEST_CASE("simulator: an access outside its memory is reported, unless it is disabled") {
  CHECK_REPORTS(run("store y, %t, true, thread_id", {.threads = 129}), Error,
                "a store of uint32 number 128 by thread 128 of block 0 lies outside the 512 bytes of "
                "parameter \"y\"");
  CHECK_REPORTS(
      run("%x: uint32 = atomic[add] %s, -1, true, 1, 1"), Error,
      "an atomic of uint32 number -1 by thread 0 of block 0 lies outside the 256 bytes of a shared array");
  CHECK_REPORTS(run("%a: float = allocate[local] 4\n %x: float = load %a, %t, true"), Error,
                "number 4 by thread 4 of block 0 lies outside the 16 bytes of a thread's array");
  CHECK_REPORTS(run("%a: float = allocate[shared, at 256] 1"), Error,
                "ends at byte 260, and the block has 256");
  CHECK(run("%x: uint32 = load %s, 999, false\n %z: uint32 = add %x, 1\n store y, %t, true, %z")[0] == 1);
}

TEST_CASE("simulator: a loop's counter must rise") {
  CHECK_REPORTS(run("loop int32(2147483640), 2147483647, 4 -> %i {\n }"), Error,
                "int32 counter cannot rise from 2147483644 by 4");
  CHECK_REPORTS(run("loop 0, 1, 0 -> %i {\n }"), Error, "cannot rise from 0 by 0");
}

TEST_CASE("simulator: slots past the direct ones must have been put in the table") {
  const ir::Parsed parsed = kernel_of("store y, %t, true, uint32(argument999)");
  Module module = module_of(*parsed.kernel, {});
  module.entries[0].arguments.resize(1000);
  Words y(64);
  CHECK_REPORTS(launch(*parsed.kernel, module, {}, y, 7), Error, "no entry has put slot 480 in the table");
  add_table_fillers(module);
  launch(*parsed.kernel, module, {}, y, 7);
  CHECK(y == Words(64, 7));
}

TEST_CASE("simulator: it opens by a GPU's name, and is not among all devices") {
  const Device device = Device::open("simulator:gfx1100");
  CHECK(device.name() == "simulator:gfx1100");
  CHECK(std::ranges::count(Device::all(), device) == 0);
  CHECK_REPORTS(Device::open("simulator:cpu"), DeviceError, "cannot simulate \"cpu\"");
  CHECK_REPORTS(Device::open("simulator:"), DeviceError, "such as simulator:sm_90");
  CHECK_REPORTS(Device::open("simulator"), DeviceError, "simulator:TARGET");
}

}  // namespace sublet::test
