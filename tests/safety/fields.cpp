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
  }).mentions({"another view"});
}
