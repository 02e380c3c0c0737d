// A host number that is shifted by a traced count.
#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

namespace {

template <class Number, class Count>
using Shift = decltype(std::declval<Number>() << std::declval<Val<Count>>());

// Where the count's type is the common one, the result is a plain value of that type.
static_assert(std::same_as<Shift<int, int64_t>, Index> && std::same_as<Shift<int, unsigned>, Val<unsigned>>);
static_assert(std::same_as<Shift<unsigned long long, uint64_t>, Val<uint64_t>>);
static_assert(std::same_as<Shift<uint8_t, uint8_t>, Val<uint8_t>>);
// Elsewhere it stands for either type, and for nothing that neither widens to.
static_assert(std::convertible_to<Shift<int, uint8_t>, Val<uint8_t>> &&
              std::convertible_to<Shift<int, uint8_t>, Val<int>>);
static_assert(std::convertible_to<Shift<unsigned long long, int>, Val<uint64_t>>);
static_assert(!std::convertible_to<Shift<int, uint8_t>, Val<int8_t>> &&
              !std::convertible_to<Shift<int, uint8_t>, Val<float>>);

/// An expression in a count `n`, which must be what C++ makes of the same text.
template <class Count>
struct Formula {
  const char* text;
  Index (*traced)(const Val<Count>& n);
  int64_t (*host)(Count n);
};
#define FORMULA(expression)                                                     \
  Formula<Count> {                                                              \
    #expression, [](const Val<Count>& n) { return cast<int64_t>(expression); }, \
        [](Count n) { return static_cast<int64_t>(expression); }                \
  }

template <class Count>
void check_formulas(const std::vector<Formula<Count>>& formulas, std::size_t counts) {
  Buffer<int64_t, 2> out({formulas.size(), counts});
  run(
      [&](In<Count> n, Mut<int64_t, 2> y) {
        parallel_for(n.size(), [&](Index i) {
          for (std::size_t row = 0; row < formulas.size(); ++row) y(row, i) = formulas[row].traced(n[i]);
        });
      },
      counting<Count>(counts), out);
  for (std::size_t row = 0; row < formulas.size(); ++row) {
    INFO(std::string(formulas[row].text));
    check_each(out.slice(row, row + 1), [&](int n) { return formulas[row].host(static_cast<Count>(n)); });
  }
}

}  // namespace

TEST_CASE_TEMPLATE("a 64-bit host number keeps its bits, whatever shifts it", Count, uint8_t, int16_t,
                   int32_t, uint32_t, int64_t, uint64_t) {
  check_formulas<Count>(
      {FORMULA(1ULL << n), FORMULA(~0ULL >> n), FORMULA(0x123456789LL >> n), FORMULA((1ULL << n) - 1),
       FORMULA(~(1ULL << n) >> 1), FORMULA((1ULL << n) / 3), FORMULA(~0ULL % (1ULL << n)),
       FORMULA((1ULL << n) > 5), FORMULA((1ULL << n) | (~0ULL >> n)), FORMULA(-(1ULL << n))},
      64);
}

TEST_CASE_TEMPLATE("a 32-bit host number keeps its width and its sign", Count, int8_t, uint8_t, uint16_t,
                   int32_t) {
  check_formulas<Count>(
      {FORMULA(1 << n), FORMULA(1U << n), FORMULA(-1000 >> n), FORMULA(0x80000000U >> n), FORMULA(~0U << n),
       FORMULA((1U << n) >> 1), FORMULA((1U << n) & ~3), FORMULA((1U << n) ^ 0xffffffffU),
       FORMULA((1000 >> n) + n), FORMULA(+(1U << n) < 7), FORMULA((1 << n) + (1ULL << n))},
      32);
}

TEST_CASE("a shifted host number may be stored in the count's type, and is cut short only then") {
  Buffer<uint8_t, 2> bytes({8, 12});
  Buffer<int, 2> ints({3, 12});
  run(
      [](In<uint8_t> bits, Mut<uint8_t, 2> y, Mut<int, 2> z) {
        parallel_for(bits.size(), [&](Index i) {
          const Val<uint8_t> n = bits[i], all = 255;
          const auto mask = (1 << n) - 1;
          Var variable = 1 << n;
          variable += 1;
          y(0, i) = 1 << n;
          y(1, i) = mask;
          y(2, i) = all & ~(1 << n);
          y(3, i) = select(n > 2, 1 << n, n);
          y(4, i) = clamp(1 << n, 3, 200);
          y(5, i) = variable;
          y(6, i) = all;
          y(6, i) /= 3 << n;
          y(7, i) = all;
          y(7, i) %= 3 << n;
          z(0, i) = mask;
          z(1, i) = variable;
          z(2, i) = ceil_div(5000, 1 << n) + min(1 << n, all) + popcount(mask);
        });
      },
      counting<uint8_t>(12), bytes, ints);
  check_each(bytes, [](int k) {
    const int n = k % 12, bit = 1 << n;
    return std::array{bit,     bit - 1,         255 & ~bit,     n > 2 ? bit : n, std::clamp(bit, 3, 200),
                      bit + 1, 255 / (3 * bit), 255 % (3 * bit)}[k / 12];
  });
  check_each(ints, [](int k) {
    const int n = k % 12, bit = 1 << n;
    return std::array{bit - 1, bit + 1, (5000 + bit - 1) / bit + std::min(bit, 255) + n}[k / 12];
  });
}

TEST_CASE("a variable that starts as a shifted number takes and gives the count's type") {
  Buffer<int> out(2);
  run(
      [](Val<int> n, Mut<int> y) {
        Var bit = 1U << n;
        bit += n;
        y[0] = ++bit;
        bit = -n;
        y[1] = bit--;
      },
      4, out);
  check_equal(out, {21, -4});
}

TEST_CASE("a wider count widens the number") {
  Buffer<int64_t> out(2);
  run(
      [](Index n, Mut<int64_t> y) {
        y[0] = 1 << n;
        y[1] = 3U << n;
      },
      40, out);
  check_equal(out, {int64_t{1} << 40, int64_t{3} << 40});
}

TEST_CASE("a shifted unsigned number takes the sign of the traced value beside it, or faults") {
  const Kernel kernel("beside", [](Index x, Val<int> n, Mut<int64_t> y) {
    y[0] = x - (1ULL << n);
    y[1] = x / (1ULL << n);
    y[2] = cast<int>(x < (1ULL << n));
  });
  Buffer<int64_t> out(3);
  device().launch(kernel, -100, 3, out);
  check_equal(out, {-108, -12, 1});
  fails(kernel, 1, 63, out).mentions({"does not fit in the int64", "cast"});
}

TEST_CASE("a negative number is not shifted as an unsigned one") {
  refused<BuildError>([](Mut<uint32_t> y) { y[0] = -8 >> y[0]; }).mentions({"-8", "uint32"});
}
