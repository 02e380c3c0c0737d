#include "rajaperf/data.hpp"

#include <array>
#include <cmath>

namespace sublet::bench {
namespace {

constexpr Long standard_size = 1'000'000;

// The sequence of glibc's rand() after srand(4793), on which the reference checksums rest. Spelling it out
// makes the data the same under any C library, and avoids a lock for each number.
class SuiteRandom {
 public:
  SuiteRandom() {
    std::uint64_t seed = 4793;
    for (std::uint32_t& word : state_) {
      word = static_cast<std::uint32_t>(seed);
      seed = seed * 16807 % largest;
    }
    for (std::size_t i = 0; i < 10 * state_.size(); ++i) next();
  }

  /// A value in [0, 1].
  double next() {
    const std::uint32_t word = state_[front_] += state_[rear_];
    if (++front_ == state_.size()) front_ = 0;
    if (++rear_ == state_.size()) rear_ = 0;
    return static_cast<double>(word >> 1) / largest;
  }

  int next_sign() { return next() < 0.5 ? -1 : 1; }

 private:
  static constexpr std::uint32_t largest = 0x7fff'ffff;
  std::array<std::uint32_t, 31> state_{};
  std::size_t front_ = 3, rear_ = 0;
};

double ramp_at(double height, Long i) {
  const auto x = static_cast<double>(i);
  return height * (x + 1.1) / (x + 1.12345);
}

}  // namespace

Long Data::size() const {
  if (is_random()) return 37 * 37 * 37;  // its square edge, 225, is odd too
  return dataset_ == Dataset::large ? 16 * standard_size : standard_size;
}

Long Data::square_edge() const { return std::llround(std::sqrt(size())); }

Long Data::cube_edge() const { return std::llround(std::cbrt(size())); }

Long Data::scaled(Long standard_count) const {
  const Long count = standard_count * size() / standard_size;
  return is_random() ? count | 1 : count;
}

Array<double, 2> Data::ramps(Long count, Long length) {
  Array<double, 2> array({count, length});
  for (Long row = 0; row < count; ++row) {
    fill_with_ramp({&array[row * length], static_cast<std::size_t>(length)});
  }
  return array;
}

Array<double> Data::signed_ramp(Long length) {
  Array<double> array = ramp(length);
  SuiteRandom random;
  for (double& value : array.values()) value *= random.next_sign();
  return array;
}

Array<double> Data::uniform(Long length) {
  Array<double> array = zeros(length);
  if (is_random()) return array;
  SuiteRandom random;
  for (double& value : array.values()) value = random.next();
  return array;
}

Array<int> Data::signs(Long length) {
  Array<int> array = zeros<int>(length);
  if (is_random()) return array;
  SuiteRandom random;
  for (int& value : array.values()) value = random.next_sign();
  for (int outlier : {-58, 19})
    array[static_cast<Long>(static_cast<double>(length) * random.next())] = outlier;
  return array;
}

double Data::scalar(Interval range) { return is_random() ? draw(range) : ramp_at(next_ramp_height(), 0); }

double Data::draw(Interval range) { return std::uniform_real_distribution(range.low, range.high)(noise_); }

double Data::next_ramp_height() { return initialised_++ % 2 == 0 ? 0.2 : 0.1; }

void Data::fill_with_ramp(std::span<double> values) {
  if (is_random()) return fill_with_noise(values);
  tabulate(values, [height = next_ramp_height()](Long i) { return ramp_at(height, i); });
}

}  // namespace sublet::bench
