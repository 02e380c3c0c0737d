#include <cstring>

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

enum class Colour : uint8_t { red = 1, blue = 200 };

/// It has one of everything that cannot be told from outside.
class Awkward {
 public:
  Awkward() = default;
  explicit Awkward(int seed) : colour(seed % 2 == 0 ? Colour::red : Colour::blue), as_float(float(seed)) {
    three = unsigned(seed) & 7U;
  }

  Colour colour{};
  unsigned three : 3 = 0;
  const char* name = "awkward";
  union {
    float as_float = 0;
    uint32_t as_bits;
  };
};

struct Table {
  int16_t cells[2][3];
  double weights[4];
};

std::vector<Padded> some_records(int count) {
  std::vector<Padded> records;
  for (int i = 0; i < count; ++i) records.push_back({uint8_t(i), 0.5 * noise(i), int16_t(-i), i % 3 == 0});
  return records;
}

bool operator==(const Padded& a, const Padded& b) {
  return a.tag == b.tag && a.weight == b.weight && a.count == b.count && a.active == b.active;
}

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

TEST_CASE("structs are swapped whole, and a named element keeps its value") {
  std::vector<Particle> p;
  for (int i = 0; i < 70; ++i) p.push_back({i, {1, float(2 * i), 3}, {0, 0, double(i)}});
  Buffer<int> ids(35);
  run(
      [](Mut<Particle> all, Mut<int> id) {
        parallel_for(all.size() / 2, [&](Index i) {
          const auto first = all[2 * i];
          all[2 * i] = all[2 * i + 1];
          all[2 * i + 1] = first;
          serial_for(2, [&](Index) { id[i] += first.field(&Particle::id); });
        });
      },
      p, ids);
  for (int i = 0; i < 70; ++i)
    CHECK((p[i].id == (i ^ 1) && p[i].at.y == float(2 * (i ^ 1)) && p[i].spin[2] == float(i ^ 1)));
  check_each(ids, [](int i) { return 4 * i; });
}

TEST_CASE("a copy has every byte, and enums and the members of unions can be named") {
  std::vector<Awkward> in, out(9);
  for (int i = 0; i < 9; ++i) in.emplace_back(i);
  Buffer<uint32_t> seen(9);
  run(
      [](In<Awkward> x, Mut<Awkward> y, Mut<uint32_t> bits) {
        parallel_for(x.size(), [&](Index i) {
          Var copy = x[i];
          y[i] = copy;
          copy.field(&Awkward::as_float) *= 2;
          bits[i] = copy.field(&Awkward::as_bits) + copy.field(&Awkward::colour);
        });
      },
      in, out, seen);
  CHECK(std::memcmp(in.data(), out.data(), 9 * sizeof(Awkward)) == 0);
  check_each(seen, [](int i) { return std::bit_cast<uint32_t>(float(2 * i)) + (i % 2 == 0 ? 1 : 200); });
}

TEST_CASE("the members of an element are elements") {
  std::vector<Particle> p(5, {1, {1, 2, 3}, {4, 5, 6}});
  run(
      [](Mut<Particle> all) {
        parallel_for(all.size(), [&](Index i) {
          all[i].field(&Particle::at).field(&Point::y) += cast<float>(i);
          all[i].field(&Particle::spin)[i % 3] = all[i].field(&Particle::spin)[2] + 1;
          atomic_add(all[0].field(&Particle::id), 1);
        });
        all[4].field(&Particle::at) = Point{7, 8, 9};
      },
      p);
  CHECK((p[0].id == 6 && p[1].id == 1 && p[3].at.y == 5 && p[3].at.z == 3 && p[4].at.z == 9));
  CHECK((p[1].spin[0] == 4 && p[1].spin[1] == 7 && p[2].spin[2] == 7));
}

TEST_CASE("a struct variable is assigned whole, by members and by select") {
  const std::vector<Padded> records = some_records(40);
  Buffer<Padded> found(40);
  run(
      [](In<Padded> r, Mut<Padded> out) {
        parallel_for(r.size(), [&](Index i) {
          Var<Padded> best;
          serial_for(i, [&](Index j) {
            best = select(r[j].field(&Padded::weight) > best.field(&Padded::weight), r[j], best);
            ++best.field(&Padded::count);
          });
          const Var<Padded> copy = best;
          best.field(&Padded::tag) = 0;
          best.field(&Padded::active) = !copy.field(&Padded::active);
          best.field(&Padded::tag) = copy.field(&Padded::tag) + 1;
          out[i] = select(i == 7, Padded{1, 2, 3, true}, best);
        });
      },
      records, found);
  Padded best{};
  for (int i = 0; i < 40; ++i) {
    const Padded expected{uint8_t(best.tag + 1), best.weight, best.count, !best.active};
    CHECK((found.read()[i] == (i == 7 ? Padded{1, 2, 3, true} : expected)));
    if (records[i].weight > best.weight) best = records[i];
    ++best.count;
  }
}

TEST_CASE("array members take traced subscripts, which are checked") {
  const Kernel kernel("rotate", [](Val<int> row, In<Table> in, Mut<Table> out) {
    parallel_for(in.size(), [&](Index i) {
      const auto before = out[i];
      out[i] = in[i];
      Var<Table> table;
      serial_for(3, [&](Index k) {
        table.field(&Table::cells)[row][(k + 1) % 3] = in[i].field(&Table::cells)[0][k];
        table.field(&Table::weights)[k] = before.field(&Table::weights)[3 - k];
      });
      out[i] = table;
    });
  });
  const std::vector<Table> in(2, {{{1, -2, 3}}, {}});
  std::vector<Table> out(2, {{}, {1, 2, 3, 4}});
  device().launch(kernel, 1, in, out);
  const Table& last = out[1];
  CHECK((last.cells[0][0] == 0 && last.cells[1][0] == 3 && last.cells[1][1] == 1 && last.cells[1][2] == -2));
  CHECK((last.weights[0] == 4 && last.weights[2] == 2 && last.weights[3] == 0));
  fails(kernel, 2, in, out).mentions({"structs.cpp", "outside an array member of 2 entries"});
}

TEST_CASE("a struct is a launch's argument") {
  struct Settings {
    bool negate;
    int64_t count;
    Point scale;
    int16_t shift;
  };
  const Kernel kernel("k", {.names = {"settings"}}, [](Val<Settings> s, Mut<float> y, Mut<Point, 0> copy) {
    const auto sign = select(s.field(&Settings::negate), -1.0f, 1.0f);
    parallel_for(s.field(&Settings::count), [&](Index i) {
      y[i] = sign * s.field(&Settings::scale).field(&Point::y) * cast<float>(i + s.field(&Settings::shift));
    });
    copy() = s.field(&Settings::scale);
  });
  Buffer<float> y(6);
  Buffer<Point, 0> copy;
  device().launch(kernel, Settings{true, 4, {1, 2, 3}, -2}, y, copy);
  check_equal(y, {4, 2, -0.0f, -2, 0, 0});
  CHECK(copy.read()[0].z == 3);

  // Both keep a copy of a temporary.
  Args args;
  args.add(Settings{false, 6, {0, 0.5, 0}, 2}).add(y).add(copy);
  const Graph graph = device().record([&] { device().launch(kernel, args); });
  args = {};
  device().launch(graph);
  check_equal(y, {1, 1.5, 2, 2.5, 3, 3.5});

  fails(kernel, Settings{false, 7, {}, 0}, y, copy).mentions({"6"});
  fails<ArgumentError>(kernel, Point{}, y, copy)
      .mentions({"\"settings\"", "Settings", "a struct of type", "Point"});
  fails<ArgumentError>(kernel, 1, y, copy).mentions({"\"settings\"", "a number"});
  fails<ArgumentError>(Kernel("k", [](Val<float>) {}), Point{}).mentions({"Val<float>", "a struct"});
  refused<BuildError>([](Val<std::array<Table, 100>>) {}).mentions({"4800 bytes", "limit of 4096", "In"});
}

TEST_CASE("Local and Shared arrays hold structs") {
  const std::vector<Padded> records = some_records(64);
  Buffer<Padded> reversed(64);
  run(
      [](In<Padded> r, Mut<Padded> out) {
        const auto blocks = out.chunks(32);
        parallel_groups(2, 32, [&](Group group, Index g) {
          Shared<Padded> tile(32);
          group.each([&](Index t) {
            tile[t] = r[32 * g + t];
            tile.field(&Padded::count)[t] -= 1;
          });
          group.each([&](Index t) {
            Local<Padded, 2> held(2, 3);
            held(t % 2, 2) = tile[31 - t];
            const Local<Padded, 2> copy = held;
            held[t % 2][2].field(&Padded::tag) = 99;
            blocks(g, t) = copy(t % 2, 2);
            blocks(g, t).field(&Padded::weight) += copy(0, 0).field(&Padded::weight);
          });
        });
      },
      records, reversed);
  for (int i = 0; i < 64; ++i) {
    Padded expected = records[i ^ 31];
    --expected.count;
    CHECK((reversed.read()[i] == expected));
  }
  refused<BuildError>([] { parallel_for(1, [](Index) { Local<Table>(2000); }); }).mentions({"64 KiB"});
}

TEST_CASE("a whole struct is checked against the bounds, and none of it is written outside them") {
  const Kernel kernel(
      "k", [](In<int> at, Mut<Point> p) { p[at[0]] = select(p.contains(at[1]), p[at[1]], Point{7, 8, 9}); });
  Buffer<Point> points(4);
  auto two = points.slice(1, 3);
  device().launch(kernel, buffer_of({1, 50}), two);
  fails(kernel, buffer_of({2, 1}), two).mentions({"structs.cpp", "arg1"});
  CHECK((points.read()[2].y == 8 && points.read()[3].y == 0));
}
