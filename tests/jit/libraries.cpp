#include <doctest/doctest.h>

#include <random>
#include <sublet/library.hpp>
#include <sublet/sublet.hpp>

#include "executable/library_file.hpp"
#include "support.hpp"
#include "support/seal.hpp"

using namespace sublet;
using namespace sublet::detail;

TEST_CASE("cache: a library's reader takes any bytes, even under a right checksum") {
  const Kernel kernel("k", [](Const<int> n, In<float, 2> x, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = x(i, n); });
  });
  const test::TemporaryFolder folder;
  const std::string path = folder.path() / "k.sublet";
  save_library(path, {LibraryEntry(kernel.with({.loops = {{.block = {8}}}})).constants(1)},
               {Target("x86-64")});
  // The reader only copies these, so mutations are better spent on the rest.
  LibraryFile small = deserialize_library(*read_file(path));
  for (std::string& image : small.images) image = "image";
  small.kernels[0].program = "program";
  for (SavedPlan& plan : small.kernels[0].code[0].plans) plan.executable = "executable";
  small.kernels[0].code[0].winners.push_back({{1}, 2, "device", {.items = {2}}});

  const FileFormat format{"SubletL\n", "kernel library", 1};
  const Bytes whole = serialize(small);
  const std::span<const std::byte> body = unseal(format, whole);
  std::mt19937 random(1);
  int accepted = 0, refused = 0;
  for (int round = 0; round < 20'000; ++round) {
    Bytes bytes(body.begin(), body.end());
    for (auto edits = 1 + random() % 3; edits > 0 && !bytes.empty(); --edits) {
      const auto place = bytes.begin() + static_cast<std::ptrdiff_t>(random() % bytes.size());
      switch (random() % 8) {
        case 0: bytes.erase(place, bytes.end()); break;
        case 1: bytes.erase(place); break;
        case 2: bytes.insert(place, std::byte(random())); break;
        case 3: *place = std::byte(random()); break;
        default: *place = std::byte(random() % 4);
      }
    }
    try {
      accepted += explain(deserialize_library(seal(format, bytes))).starts_with("targets\n");
    } catch (const FormatError& error) {
      refused += std::string_view(error.what()).starts_with("is damaged: ");
    }
  }
  CHECK(accepted + refused == 20'000);
  CHECK(std::min(accepted, refused) > 1000);
}

TEST_CASE("cache: code covers a launch only if it assumes no more") {
  const Specialization launch{{false, true}, {12, -2}, {16, 1024}, 8, true, false, false};
  const auto with = [&](auto field, auto value) {
    Specialization code = launch;
    code.*field = value;
    return covers(code, launch);
  };
  using Numbers = std::vector<std::int64_t>;
  CHECK(covers({}, launch));
  CHECK(with(&Specialization::kept_checks, std::vector{true, true}));
  CHECK_FALSE(with(&Specialization::kept_checks, std::vector{true, false}));
  CHECK(with(&Specialization::extents, Numbers{-4, -1}));
  CHECK_FALSE(with(&Specialization::extents, Numbers{-8, -2}));
  CHECK_FALSE(with(&Specialization::extents, Numbers{12, -4}));
  CHECK_FALSE(with(&Specialization::extents, Numbers{12, 2}));
  CHECK_FALSE(with(&Specialization::sizes, Numbers{16, 2048}));
  CHECK(with(&Specialization::narrow, false));
  CHECK_FALSE(with(&Specialization::aligned, true));
  CHECK_FALSE(with(&Specialization::tests_lists, true));
  CHECK_FALSE(covers(launch, {}));
}
