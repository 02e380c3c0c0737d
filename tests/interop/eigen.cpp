#include <Eigen/Core>
#include <sublet/strided.hpp>

#include "support/test.hpp"

TEST_SUITE_BEGIN("eigen");

namespace {

Eigen::MatrixXi noisy(int rows, int columns) {
  return Eigen::MatrixXi::NullaryExpr(rows, columns, [=](Eigen::Index i, Eigen::Index j) {
    return noise(static_cast<int>(i * columns + j));
  });
}

}  // namespace

TEST_CASE("Eigen's matrices, blocks and transposes multiply as Eigen multiplies them") {
  const Kernel product("product", [](In<int, 2> a, In<int, 2> b, Mut<int, 2> c) {
    parallel_for(c.shape(), [&](Index i, Index j) {
      Sum<int> dot;
      serial_for(a.extent(1), [&](Index k) { dot += a(i, k) * b(k, j); });
      c(i, j) = dot.value();
    });
  });
  const Eigen::MatrixXi a = noisy(7, 5), b = noisy(9, 6);
  Eigen::MatrixXi c = noisy(10, 12), expected = c;
  expected.block(2, 1, 7, 9) = a.lazyProduct(b.leftCols(5).transpose());
  device().launch(product, strided(a), strided(b.leftCols(5).transpose()), strided(c.block(2, 1, 7, 9)));
  CHECK((c == expected));
}

TEST_CASE("Eigen's rows, columns and diagonals are vectors") {
  const Kernel add("add",
                   [](In<int> x, Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] += x[i]; }); });
  Eigen::MatrixXi m = noisy(4, 5), expected = m;
  expected.row(1) += expected.row(2);
  expected.col(4) += expected.diagonal();
  device().launch(add, strided(m.row(2)), strided(m.row(1)));
  device().launch(add, strided(m.diagonal()), strided(m.col(4)));
  CHECK((m == expected));
  fails<BorrowError>(add, strided(m.diagonal()), strided(m.col(2))).mentions({"overlaps"});
}
