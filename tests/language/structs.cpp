#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

namespace {

struct Padded {
  uint8_t tag;
  double weight;
  int16_t count;
  bool active;
};

struct alignas(16) Point {
  float x, y, z;
};

struct Particle {
  int id;
  Point at;
  half spin[3];
};

}  // namespace

TEST_CASE("fields follow the host's padding, and leave their neighbours alone") {
  Buffer<Padded> records(std::vector<Padded>(33, {7, 1.5, -2, false}));
  run(
      [](Mut<Padded> r) {
        parallel_for(r.size(), [&](Index i) {
          r.field(&Padded::weight)[i] *= cast<double>(r.field(&Padded::count)[i] * i);
          r.field(&Padded::active)[i] = i % 2 == 1;
        });
      },
      records);
  const auto result = records.read();
  for (int i = 0; i < 33; ++i) {
    CHECK(result[i].tag == 7);
    CHECK(result[i].weight == -3.0 * i);
    CHECK(result[i].count == -2);
    CHECK(result[i].active == (i % 2 == 1));
  }
}

TEST_CASE("fields may be aligned structs and arrays, and compose with other views") {
  Buffer<Particle> particles(std::vector<Particle>(10, {4, {1, 2, 3}, {0.5, 1.5, 2.5}}));
  run(
      [](Mut<Particle> p) {
        const auto spin = p.field(&Particle::spin);
        parallel_for(spin.shape(), [&](Index i, Index k) { spin(i, k) += cast<half>(i); });
        const auto z = p.strided(2).field(&Particle::at).field(&Point::z).slice(1, 5);
        parallel_for(z.size(), [&](Index i) { z[i] = cast<float>(i); });
      },
      particles);
  const auto result = particles.read();
  CHECK(reinterpret_cast<std::uintptr_t>(result.data()) % alignof(Particle) == 0);
  for (int i = 0; i < 10; ++i) {
    CHECK(result[i].id == 4);
    CHECK(result[i].at.y == 2);
    CHECK(result[i].at.z == static_cast<float>(i >= 2 && i % 2 == 0 ? i / 2 - 1 : 3));
    CHECK(float(result[i].spin[2]) == 2.5 + i);
  }
}

TEST_CASE("each field has its own borrow state") {
  Buffer<Point> points(std::vector<Point>{{1, 0, 0}, {2, 0, 0}, {3, 0, 0}});
  run(
      [](Mut<Point> p) {
        parallel_for(p.size(),
                     [&](Index i) { p.field(&Point::y)[i] = p.field(&Point::x)[(i + 1) % p.size()]; });
      },
      points);
  CHECK(points.read()[0].y == 2);
  CHECK(points.read()[2].y == 1);
  refused([](Mut<Point> p) {
    parallel_for(p.size() - 1, [&](Index i) { p.field(&Point::x)[i] = p.field(&Point::x)[i + 1]; });
  });
}

TEST_CASE("another struct of the same size is the wrong argument") {
  struct Twin {
    double a, b;
  };
  const Kernel kernel("clear", {.names = {"points"}}, [](Mut<Point> p) { p.field(&Point::x)[0] = 0; });
  fails<ArgumentError>(kernel, Buffer<Twin>(1)).mentions({"\"points\""});
}
