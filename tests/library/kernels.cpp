// Between them, these use every part of a library's format. The committed samples hold them as they were.
#include <sublet/foreign.hpp>
#include <sublet/library.hpp>
#include <sublet/strided.hpp>
#include <sublet/sublet.hpp>

#include "particle.hpp"

using namespace sublet;

std::vector<LibraryEntry> sublet_kernels() {
  const Kernel saxpy("saxpy", {.names = {"a", "x", "y"}}, [](Val<float> a, In<float> x, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) { y[i] += a * x[i]; });
  });

  const Kernel window("window", {.names = {"width", "x", "y"}},
                      [](Const<int> width, In<int, 2> x, Mut<int, 2> y) {
                        parallel_for(y.shape(), [&](Index i, Index j) {
                          Var<int> sum = 0;
                          serial_for(width, [&](Index k) { sum += x(i, j + k); });
                          y(i, j) = sum;
                        });
                      });
  Buffer<int, 2> wide({8, 18}), narrow({8, 16});

  // An array's extent must be compiled in, so there is no code for other values.
  const Kernel last("last", {.names = {"count", "x"}}, [](Const<int> count, Mut<int> x) {
    parallel_for(x.size(), [&](Index i) {
      Local<int> powers(count);
      serial_for(count, [&](Index k) { powers[k] = x[i] << cast<int>(k); });
      x[i] = powers[count - 1];
    });
  });

  const Kernel scatter("scatter", {.names = {"list", "y"}}, [](In<int> list, Mut<int> y) {
    parallel_for(list.size(), [&](Index i) { y.through(list)[i] = cast<int>(i); });
  });

  const Kernel gather("gather", {.names = {"list", "x", "y"}}, [](In<int> list, In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = x[list[i] + 1]; });
  });

  const Kernel decay("decay", {.names = {"x", "rounds"}}, [](Mut<half> x, Mut<int, 0> rounds) {
    Var<float> total = 1e9F;
    while_loop([&] { return total > 20.0F; },
               [&] {
                 Sum<float> sum;
                 parallel_for(x.size(), [&](Index i) {
                   const Val<float> next = exp(log(cast<float>(x[i])) - 0.6931472F);
                   x[i] = cast<half>(next);
                   sum += next;
                 });
                 total = sum.value();
                 rounds() += 1;
               });
  });

  const Kernel drift("drift", [](Val<Particle> wind, Mut<Particle> particles) {
    parallel_for(particles.size(), [&](Index i) {
      particles.field(&Particle::position)[i] += wind.field(&Particle::speed);
      when(i == 1, [&] { print("drifted by {}", wind.field(&Particle::speed)); });
    });
  });

  const auto cube_for = [](const std::string& triple) {
    const std::string text = "target triple = \"" + triple + R"("
      define i32 @cube(i32 %x) {
        %square = mul i32 %x, %x
        %cube = mul i32 %square, %x
        ret i32 %cube
      })";
    return foreign::bitcode(std::as_bytes(std::span(text)));
  };
  const foreign::Function<int(int)> cube("cube", {cube_for("x86_64"), cube_for("nvptx64")});
  const Kernel cubes("cubes",
                     [&](Mut<int> x) { parallel_for(x.size(), [&](Index i) { x[i] = cube(x[i]); }); });

  return {saxpy,
          LibraryEntry(window)
              .typical(3, wide, narrow)
              .typical(3, Strided<int, 2>(wide, wide.shape(), column_major), narrow),
          LibraryEntry(last).constants(2).constants(4),
          scatter,
          gather,
          decay,
          drift.with({.block = {64}}),
          cubes};
}
