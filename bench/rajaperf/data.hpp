// Problem sizes and initial data: the suite's own, or random values in the same shapes.
#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <type_traits>

#include "rajaperf/array.hpp"

namespace sublet::bench {

enum class Dataset {
  standard,  ///< the suite's data at its default size
  large,     ///< the suite's data at 16 times that size
  random,    ///< seeded random data at a small size that no block shape divides
};

struct Interval {
  double low, high;
};

/// Makes the arguments of one benchmark. The functions are named for what they give on the suite's data.
/// On `Dataset::random` they give noise, outputs too, so that a missed or stray store shows.
///
/// The order of the calls matters: the suite counts the arrays and scalars that it has initialised, and
/// alternates the height of its ramp between 0.2 and 0.1 by that count.
class Data {
 public:
  explicit Data(Dataset dataset) : dataset_(dataset) {}

  bool is_random() const { return dataset_ == Dataset::random; }

  /// The number of work items to aim for.
  Long size() const;
  /// The edge of the square or the cube that comes nearest to `size()`.
  Long square_edge() const;
  Long cube_edge() const;
  /// A count that grows in step with `size()`, given its value at the default size.
  Long scaled(Long standard_count) const;

  template <class T = double, class... Extents>
  auto constant(std::type_identity_t<T> value, Extents... extents) {
    Array<T, sizeof...(Extents)> array({extents...});
    if (is_random()) {
      fill_with_noise(array.values());
    } else {
      tabulate(array.values(), [value](Long) { return value; });
    }
    ++initialised_;
    return array;
  }

  template <class T = double, class... Extents>
  auto zeros(Extents... extents) {
    return constant<T>(0, extents...);
  }

  /// Values that creep up towards 0.2 or 0.1.
  template <class... Extents>
  auto ramp(Extents... extents) {
    Array<double, sizeof...(Extents)> array({extents...});
    fill_with_ramp(array.values());
    return array;
  }

  /// `count` ramps, one in each row.
  Array<double, 2> ramps(Long count, Long length);
  /// A ramp with pseudo-random signs.
  Array<double> signed_ramp(Long length);
  /// Pseudo-random values in [0, 1].
  Array<double> uniform(Long length);
  /// Pseudo-random values of 1 and -1, with one -58 and one 19.
  Array<int> signs(Long length);
  /// The first value of a ramp. Random data draws it from `range`.
  double scalar(Interval range = {0.1, 0.5});

  /// A random number, for benchmarks that shape their own random data.
  double draw(Interval range);

 private:
  double next_ramp_height();
  void fill_with_ramp(std::span<double> values);

  template <class T>
  void fill_with_noise(std::span<T> values) {
    constexpr Interval range = std::is_floating_point_v<T> ? Interval{-1, 1}
                               : std::is_signed_v<T>       ? Interval{-1e4, 1e4}
                                                           : Interval{0, 1e4};
    for (T& value : values) value = static_cast<T>(draw(range));
  }

  Dataset dataset_;
  int initialised_ = 0;
  std::mt19937_64 noise_;
};

}  // namespace sublet::bench
