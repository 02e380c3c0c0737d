// Members of nested structs count as different buffers wherever they share no byte.
#include "support/test.hpp"

TEST_SUITE_BEGIN("safety");

namespace {

struct Point {
  int x, y;
};
struct Edge {
  Point ends[2];
  int weight;
};
struct Face {
  Edge edges[2];
};

struct Triple {
  int a, b, c;
};
struct Either {
  union {
    Point points[3];
    Triple triples[2];
  };
};

}  // namespace

TEST_CASE("fields inside arrays of structs are owned apart") {
  Buffer<Face> faces(3);
  run(
      [](Mut<Face> f) {
        const auto edges = f.field(&Face::edges);
        const auto ends = edges.field(&Edge::ends);
        parallel_for(ends.shape(), [&](Index i, Index j, Index k) {
          ends.field (&Point::x)(i, j, k) = cast<int>(4 * i + 2 * j + k);
          ends.field (&Point::y)(i, j, k) = edges.field(&Edge::weight)(2 - i, 0) - 1;
        });
      },
      faces);
  int next = 0;
  for (const Face& face : faces.read()) {
    for (const Edge& edge : face.edges) {
      for (const Point& end : edge.ends) CHECK((end.x == next++ && end.y == -1));
    }
  }
  CHECK(next == 12);
}

TEST_CASE("one field of an array of structs still races with itself") {
  refused([](Mut<Edge> e) {
    const auto ends = e.field(&Edge::ends);
    parallel_for(e.size() - 1,
                 [&](Index i) { ends.field (&Point::x)(i, 0) = ends.field(&Point::x)(i + 1, 0); });
  }).mentions({"another item may write"});
}

TEST_CASE("arrays of a union whose elements do not line up are one buffer") {
  // The y of point 1 is the a of triple 1.
  refused([](Mut<Either> u) {
    const auto y = u.field(&Either::points).field(&Point::y);
    const auto a = u.field(&Either::triples).field(&Triple::a);
    parallel_for(u.size() - 1, [&](Index i) { y(i, 1) = a(i + 1, 1); });
  }).mentions({"another item may write"});
}

TEST_CASE("a whole struct and its members are one view") {
  std::vector<Edge> edges(6, {{{1, 2}, {3, 4}}, 5});
  run(
      [](Mut<Edge> e) {
        const auto ends = e.field(&Edge::ends);
        parallel_for(e.size() / 2, [&](Index i) {
          ends.field (&Point::y)(2 * i, 1) = cast<int>(i);
          e[2 * i + 1] = e[2 * i];
          ends(2 * i + 1, 0) = ends(2 * i, 1);
          e.field(&Edge::weight)[2 * i] = 0;
        });
      },
      edges);
  CHECK((edges[4].weight == 0 && edges[5].weight == 5 && edges[5].ends[0].x == 3 && edges[5].ends[0].y == 2));
}

TEST_CASE("only the members that are used count as read") {
  std::vector<Point> points{{1, 0}, {2, 0}, {3, 0}};
  run(
      [](Mut<Point> p) {
        parallel_for(p.size(), [&](Index i) {
          Var<Point> other = p[(i + 1) % 3];
          when(i == 1, [&] { other = select(i > 0, p[0], other); });
          p[i].field(&Point::y) = other.field(&Point::x);
        });
      },
      points);
  CHECK((points[0].y == 2 && points[1].y == 1 && points[2].y == 1));
}

TEST_CASE("a whole struct races with any member of another item's") {
  refused([](Mut<Point> p) {
    parallel_for(p.size() - 1, [&](Index i) { p[i] = p[i + 1]; });
  }).mentions({"another item may write"});
  refused([](Mut<Edge> e, Mut<int> out) {
    parallel_for(e.size() - 1, [&](Index i) {
      e[i] = Edge{};
      out[i] = e.field(&Edge::ends).field(&Point::y)(i + 1, 1);
    });
  }).mentions({"another item may write"});
  // Two items share each struct, and one of them writes what the other reads.
  refused([](Mut<Edge> e) {
    const auto ends = e.field(&Edge::ends);
    parallel_for(ends.shape(), [&](Index i, Index k) { ends(i, k) = e[i].field(&Edge::ends)[0]; });
  }).mentions({"another view"});
  refused([](Mut<Point> p) {
    Var<Point> shared;
    parallel_for(p.size(), [&](Index i) { shared.field(&Point::x) = p[i].field(&Point::x); });
  }).mentions({"a Var that is declared outside"});
}

TEST_CASE("equal views are one view, however they are spelled") {
  std::vector<Point> points{{1, 0}, {2, 0}, {3, 0}, {4, 0}};
  run(
      [](Val<int64_t> n, Mut<Point> p) {
        const auto x = p.field(&Point::x);
        parallel_for(2, [&](Index i) { x.slice(n + 1, 4)[i] += p.slice(1 + n, n + 3).field(&Point::x)[i]; });
        parallel_for(2, [&](Index i) { x.slice(0, n + 1)[i] -= x[i] / 2; });
      },
      1, points);
  CHECK((points[0].x == 1 && points[1].x == 1 && points[2].x == 6 && points[3].x == 8));
}

TEST_CASE("views that are nearly equal are not") {
  const auto apart = [](auto first, auto second) {
    refused([&](Val<int64_t> n, Mut<int, 2> m, In<int> list) {
      const auto a = first(m, n, list), b = second(m, n, list);
      parallel_for(a.shape(), [&](Index i, Index j) { a(i, j) = b(i, j); });
    }).mentions({"another view"});
  };
  using M = Mut<int, 2>;
  const auto whole = [](M m, Index, In<int>) { return m; };
  apart(whole, [](M m, Index n, In<int>) { return m.slice(n, 9); });
  apart(whole, [](M m, Index, In<int>) { return m.strided(2); });
  apart(whole, [](M m, Index, In<int>) { return m.transpose(); });
  apart(whole, [](M m, Index, In<int> list) { return m.through(list); });
  apart([](M m, Index, In<int>) { return m.slice({Range(1, 9), Range(9)}); },
        [](M m, Index, In<int>) { return m.slice({Range(9), Range(1, 9)}); });
  // The rows of the two slices have different lengths.
  apart([](M m, Index, In<int>) { return m.slice({Range(4), Range(2)}).reshape(2, -1); },
        [](M m, Index, In<int>) { return m.slice({Range(2), Range(4)}).reshape(2, -1); });
}
