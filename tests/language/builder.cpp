#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

TEST_CASE("a signature may be known only at run time") {
  for (const int terms : {1, 40}) {
    KernelBuilder builder("combination");
    Args arguments;
    std::vector<Val<double>> weights;
    std::vector<In<double>> inputs;
    for (int term = 0; term < terms; ++term) {
      weights.push_back(builder.val<double>());
      inputs.push_back(builder.in<double>(fmt::format("x{}", term)));
      // The list alone keeps this buffer alive.
      arguments.add(term + 1).add(counting<double>(50));
    }
    const auto y = builder.mut<double, 2>("y");
    const auto row = builder.constant<int>("row");
    parallel_for(y.extent(1), [&](Index i) {
      for (std::size_t term = 0; term < inputs.size(); ++term) y(row, i) += weights[term] * inputs[term][i];
    });
    const Kernel kernel = builder.finish();

    Buffer<double, 2> out({2, 50});
    arguments.add(out).add(1);
    CHECK(std::cmp_equal(arguments.size(), 2 * terms + 2));
    device().launch(kernel, arguments);
    check_each(out, [&](int i) { return i < 50 ? 0 : (i - 50) * terms * (terms + 1) / 2; });
  }
}

TEST_CASE("a lambda records what the builder does, once") {
  int calls = 0;
  const Kernel sugar("scale", {.names = {"a", "y"}}, [&](Val<float> a, const Mut<float>& y) {
    ++calls;
    parallel_for(y.size(), [&](Index i) { y[i] *= a; });
  });
  KernelBuilder builder("scale");
  const auto a = builder.val<float>("a");
  const auto y = builder.mut<float>("y");
  parallel_for(y.size(), [&](Index i) { y[i] *= a; });
  CHECK(builder.finish().ir() == sugar.ir());

  device().launch(sugar, 2, Buffer<float>(3));
  CHECK(calls == 1);
  CHECK(sugar.name() == "scale");
}

TEST_CASE("the IR does not depend on the order in which C++ evaluates operands") {
  // Each compiler has one order of its own, so both are spelt out.
  const auto ir = [](bool left_first) {
    const auto combine = [&](const auto& left, const auto& right) {
      if (left_first) {
        const auto a = left();
        return a - right();
      }
      const auto b = right();
      return left() - b;
    };
    return Kernel("order",
                  [&](Val<float> a, In<float> x, In<float> w, Mut<float> y) {
                    parallel_for(combine([&] { return x.size() * 2; }, [&] { return w.size() + 3; }),
                                 [&](Index i) {
                                   y[i] = combine([&] { return a * x[i + 1] + 2; },
                                                  [&] {
                                                    return combine([&] { return sqrt(w[i / y.size()]); },
                                                                   [&] { return y[i] * 5; });
                                                  });
                                 });
                  })
        .ir();
  };
  CHECK(ir(true) == ir(false));
}

TEST_CASE("the IR does not depend on earlier kernels or on unused values") {
  const auto ir = [](bool clutter) {
    return Kernel("tidy",
                  [&](In<int> x, Mut<int> y) {
                    if (clutter) static_cast<void>(x[7] * 9 + 1);
                    parallel_for(y.size(), [&](Index i) { y[i] = x[i] + 1; });
                  })
        .ir();
  };
  CHECK(ir(false) == ir(true));
}

TEST_CASE("explain names the borrows") {
  const Kernel kernel("tally", {.names = {"keys", "copy", "bins", "wild"}},
                      [](In<int> keys, Mut<int> copy, Mut<int> bins, Mut<int> wild) {
                        parallel_for(keys.size(), [&](Index i) {
                          copy[i] = keys[i];
                          atomic_add(bins[keys[i]], 1);
                          unchecked(wild)[keys[i]] = 1;
                        });
                      });
  Message{kernel.explain()}.mentions(
      {R"("keys" is shared)", R"("copy" is owned)", R"("bins" is atomic)", R"("wild" is unchecked)"});
  Message{kernel.ir()}.mentions(
      {R"("tally"(In<int32> keys, Mut<int32> copy, Mut<int32> bins, Mut<int32> wild))"});
}

TEST_CASE("a kernel with no parameters or statements launches") {
  const Counters counters;
  run([] {});
  device().sync();
  CHECK(counters().launches == 1);
}
