#include <bit>

#include "support/operations.hpp"

TEST_SUITE_BEGIN("language");

namespace {

template <class T>
constexpr int width = 8 * sizeof(T);

/// Unsigned 64-bit arithmetic wraps, and its low bits are right for every narrower type.
template <class T>
uint64_t wide(T x) {
  return static_cast<uint64_t>(x);
}
template <class T>
auto bits(T x) {
  return static_cast<std::make_unsigned_t<T>>(x);
}
template <class T>
int count_of(T x) {
  return static_cast<int>(wide(x) % width<T>);
}
template <class T>
T nonzero(T x) {
  return x == 0 ? T{1} : x;
}
template <class T>
Val<T> nonzero(const Val<T>& x) {
  return select(x == 0, 1, x);
}
template <class T>
T quotient(T a, T b) {
  return std::cmp_equal(b, -1) ? static_cast<T>(0 - wide(a)) : static_cast<T>(a / b);
}
template <class T>
T rest(T a, T b) {
  return static_cast<T>(wide(a) - wide(quotient(a, b)) * wide(b));
}
template <class T>
uint64_t quotient_up(T a, T b) {
  return wide(quotient(a, b)) + (rest(a, b) != 0 && std::cmp_less(a, 0) == std::cmp_less(b, 0) ? 1 : 0);
}
template <class T>
uint64_t swapped(T x) {
  return __builtin_bswap64(wide(x)) >> (64 - width<T>);
}
template <class T>
uint64_t power_above(T x) {
  return bits(x) > uint64_t{1} << (width<T> - 1) ? 1 : std::bit_ceil(uint64_t{bits(x)});
}

/// Neighbours are also tried as constants: the lowest value over -1, -7 over 2, a shift by the width.
template <class T>
std::vector<T> edges() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::max(), Limits::min()};
  for (const int64_t x : std::vector<int64_t>{-1, -7, 2, 1, width<T>, 0, 100, -3, 0x123456789abcdef5}) {
    values.push_back(static_cast<T>(x));
  }
  return values;
}

}  // namespace

TEST_CASE_TEMPLATE("integer operations match the host", T, INTEGER_TYPES) {
  check_operations<T>(
      {
          OPERATION(a + b, wide(a) + wide(b)),
          OPERATION(a - b, wide(a) - wide(b)),
          OPERATION(a * b, wide(a) * wide(b)),
          OPERATION(a / nonzero(b), quotient(a, nonzero(b))),
          OPERATION(a % nonzero(b), rest(a, nonzero(b))),
          OPERATION(ceil_div(a, nonzero(b)), quotient_up(a, nonzero(b))),
          AS_ON_HOST(a / 7),
          AS_ON_HOST(a % 7),
          AS_ON_HOST(a / 8),
          AS_ON_HOST(a % 8),
          OPERATION(-a, 0 - wide(a)),
          AS_ON_HOST(+a),
          OPERATION(abs(a), std::cmp_less(a, 0) ? 0 - wide(a) : wide(a)),
          OPERATION(min(a, b), std::min(a, b)),
          OPERATION(max(a, b), std::max(a, b)),
          OPERATION(clamp(a, 2, 9), std::clamp<T>(a, 2, 9)),
          AS_ON_HOST(a & b),
          AS_ON_HOST(a | b),
          AS_ON_HOST(a ^ b),
          AS_ON_HOST(~a),
          OPERATION(a << b, wide(a) << count_of(b)),
          OPERATION(a >> b, a >> count_of(b)),
          OPERATION(T{1} << b, uint64_t{1} << count_of(b)),
          AS_ON_HOST(a == b),
          AS_ON_HOST(a != b),
          AS_ON_HOST(a < b),
          AS_ON_HOST(a <= b),
          AS_ON_HOST(a > b),
          AS_ON_HOST(a >= b),
          OPERATION(select(a < 5, a, b), a < 5 ? a : b),
          OPERATION(popcount(a), std::popcount(bits(a))),
          OPERATION(countl_zero(a), std::countl_zero(bits(a))),
          OPERATION(countr_zero(a), std::countr_zero(bits(a))),
          OPERATION(countl_one(a), std::countl_one(bits(a))),
          OPERATION(countr_one(a), std::countr_one(bits(a))),
          OPERATION(bit_width(a), std::bit_width(bits(a))),
          OPERATION(has_single_bit(a), std::has_single_bit(bits(a))),
          OPERATION(bit_floor(a), std::bit_floor(bits(a))),
          OPERATION(bit_ceil(a), power_above(a)),
          OPERATION(rotl(a, b), std::rotl(bits(a), count_of(b))),
          OPERATION(rotr(a, b), std::rotr(bits(a), count_of(b))),
          OPERATION(byteswap(a), swapped(a)),
      },
      edges<T>());
}

TEST_CASE_TEMPLATE("compound assignments match their operators", T, int8_t, uint32_t, int64_t) {
  check_operations<T>(
      {
          OPERATION(AFTER(v += b), wide(a) + wide(b)),
          OPERATION(AFTER(v -= b), wide(a) - wide(b)),
          OPERATION(AFTER(v *= b), wide(a) * wide(b)),
          OPERATION(AFTER(v /= nonzero(b)), quotient(a, nonzero(b))),
          OPERATION(AFTER(v %= nonzero(b)), rest(a, nonzero(b))),
          OPERATION(AFTER(v &= b), a & b),
          OPERATION(AFTER(v |= b), a | b),
          OPERATION(AFTER(v ^= b), a ^ b),
          OPERATION(AFTER(v <<= b), wide(a) << count_of(b)),
          OPERATION(AFTER(v >>= b), a >> count_of(b)),
          OPERATION(AFTER(v++), wide(a) + 1),
          OPERATION(AFTER(--v), wide(a) - 1),
          OPERATION(++Var<T>(a), wide(a) + 1),
          OPERATION(Var<T>(a)--, a),
      },
      edges<T>());
}

TEST_CASE("boolean operations match the host") {
  using T = bool;
  check_operations<T>({AS_ON_HOST(a && b), AS_ON_HOST(a || b), AS_ON_HOST(!a), AS_ON_HOST(a & b),
                       AS_ON_HOST(a | b), AS_ON_HOST(a ^ b), AS_ON_HOST(a == b), AS_ON_HOST(a != b),
                       AS_ON_HOST(a < b), AS_ON_HOST(a >= b), OPERATION(select(a, b, true), !a || b)},
                      {false, false, true, true});
}

TEST_CASE("what C++ leaves undefined has one value") {
  constexpr int lowest = std::numeric_limits<int>::min();
  const auto record = [](const std::function<Val<int>(int)>& number, const Mut<int>& out) {
    out[0] = number(-7) / number(2);
    out[1] = number(-7) % number(2);
    out[2] = number(lowest) / number(-1);
    out[3] = number(lowest) % number(-1);
    out[4] = number(5) << number(32);
    out[5] = number(1) << number(-1);
    out[6] = number(lowest) >> number(-1);
    out[7] = cast<int>(number(lowest) - 1 > number(lowest));
  };
  Buffer<int> constant(8), loaded(8);
  run([&](Mut<int> out) { record([](int x) { return x; }, out); }, constant);
  run([&](In<int> zero, Mut<int> out) { record([&](int x) { return zero[0] + x; }, out); }, Buffer<int>(1),
      loaded);
  check_equal(constant, {-3, -1, lowest, 0, 5, lowest, -1, 1});
  check_equal(loaded, constant.to_vector());
}

TEST_CASE("integers widen by their own signedness, and narrow ones are not promoted") {
  Buffer<int64_t> out(4);
  run(
      [](Val<int8_t> small, Val<uint8_t> byte, Val<uint32_t> word, Index big, Mut<int64_t> y) {
        y[0] = small + big;
        y[1] = big + word;
        y[2] = byte + byte;
        y[3] = big / small;
      },
      -5, 200, 0xffffffffU, 10, out);
  check_equal(out, {5, 0x100000009, 144, -2});
}
