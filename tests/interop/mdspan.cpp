// With Kokkos's mdspan, which is the reference for C++23's.
#include <experimental/mdspan>
#include <sublet/strided.hpp>

#include "support/test.hpp"

TEST_SUITE_BEGIN("mdspan");

namespace {

namespace md = std::experimental;
using Extents = md::dextents<int, 2>;

Kernel adding() {
  return Kernel("add", {.names = {"factor", "a", "b"}}, [](Val<int> factor, In<int, 2> a, Mut<int, 2> b) {
    parallel_for(b.shape(), [&](Index i, Index j) { b(i, j) += factor * a(i, j); });
  });
}

}  // namespace

TEST_CASE("an mdspan of any standard layout goes straight into a launch") {
  const Kernel add = adding();
  const std::vector<int> from{1, 2, 3, 4, 5, 6};
  std::vector<int> to(12);
  const md::mdspan<const int, md::extents<std::size_t, 2, 3>> right(from.data());
  const md::mdspan<const int, Extents, md::layout_left> left(from.data(), 2, 3);
  const md::mdspan<int, Extents> whole(to.data(), 3, 4);
  const auto corner = md::submdspan(whole, std::pair(1, 3), std::pair(1, 4));

  device().launch(add, 1, right, corner);
  device().launch(add, Args().add(10).add(left).add(corner));
  check_equal(to, {0, 0, 0, 0, 0, 11, 32, 53, 0, 24, 45, 66});

  fails<ArgumentError>(add, 1, corner, left).mentions({"\"b\"", "const"});
  fails<BorrowError>(add, 1, whole, corner).mentions({"\"b\" overlaps"});
  Message{device().explain(add, 1, left, corner)}.mentions({"\"a\" is column-major"});
}

TEST_CASE("an mdspan may point to a device's memory") {
  Buffer<int> memory(6);
  {
    const auto pointer = memory.native(device(), Access::write);
    const md::mdspan<int, Extents, md::layout_left> columns(pointer.data(), 2, 3);
    device().launch(adding(), 1, counting<int, 2>({2, 3}), strided(device(), columns));
  }
  check_equal(memory, {0, 3, 1, 4, 2, 5});
}

TEST_CASE("an mdspan of rank 0 is one element") {
  int answer = 0;
  run([](Mut<int, 0> out) { out() = 42; }, md::mdspan<int, md::extents<int>>(&answer));
  CHECK(answer == 42);
}
