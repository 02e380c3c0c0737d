#include "fuzz/nests/parameters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fuzz/guarded.hpp"

namespace fuzz::nests {
namespace {

/// A right result is a whole number, or the far end of a type.
int as_int(double value) {
  constexpr int not_whole = 0x5a5a5a5a;
  return value == std::trunc(value) ? static_cast<int>(std::clamp<double>(value, INT32_MIN, INT32_MAX))
                                    : not_whole;
}

}  // namespace

std::vector<int> Axis::visited() const {
  std::vector<int> indices;
  for (int index = step > 0 ? margin : extent - 1; index >= margin && index < extent; index += step)
    indices.push_back(index);
  return indices;
}

int Parameters::random_extent(int most) {
  if (dice_.percent(2)) return 0;
  if (most < 4 || dice_.percent(15)) return dice_.between(1, std::min(most, 3));
  const int extent = dice_.between(std::max(4, most / 3), most);
  if (dice_.percent(15)) return static_cast<int>(std::bit_floor(static_cast<unsigned>(extent)));
  return dice_.percent(40) ? extent / 4 * 4 : (extent - 1) | 1;
}

Axes Parameters::random_axes(int count, int volume) {
  Axes axes;
  for (int left = count; left > 0; --left) {
    const bool is_long = left == count && volume >= 5000 && dice_.percent(30);
    const auto even_share = static_cast<int>(std::pow(volume, 1.0 / left));
    const int most = is_long ? 5000 : std::min(even_share * dice_.between(1, 3), 300);
    Axis* axis = axes.emplace_back(plain_axis(random_extent(std::clamp(most, 1, volume))));
    volume /= std::max(axis->extent, 1);
    if (dice_.percent(12)) axis->margin = dice_.between(1, 3);
    if (dice_.percent(10)) axis->step = dice_.pick<int>({2, 3, -1, -2});
  }
  dice_.shuffle(axes);
  return axes;
}

Range Parameters::range(Axis& axis) {
  if (!axis.bound || dice_.percent(10)) {
    if (!axis.extents.empty() && dice_.percent(60)) {
      axis.bound.emplace(dice_.pick(axis.extents));
    } else if (dice_.percent(70)) {
      axis.bound.emplace(scalar<std::int64_t>(axis.extent));
    } else {
      axis.bound.emplace(axis.extent);
    }
  }
  const bool passes_step = axis.step != 1 && dice_.percent(25);
  const Index step = passes_step ? scalar<std::int64_t>(axis.step) : Index(axis.step);
  return axis.step > 0 ? Range(axis.margin, *axis.bound, step)
                       : Range(*axis.bound - 1, axis.margin - 1, step);
}

int Parameters::random_element() {
  int magnitude = dice_.percent(10) ? 0 : 1;
  while (magnitude < largest_element && dice_.percent(50)) ++magnitude;
  return dice_.percent(50) ? magnitude : -magnitude;
}

void Parameters::describe(const std::string& argument) {
  description += fmt::format("{}arg{} is {}", arguments.empty() ? "" : ", ", arguments.size(), argument);
}

template <class T, std::size_t Rank>
void Parameters::add_buffer(const Shape<Rank>& shape, const Contents& contents) {
  std::vector<T> values(std::reduce(shape.begin(), shape.end(), std::size_t{1}, std::multiplies()));
  std::vector<int> subscripts(Rank);
  for (std::size_t position = 0; position < values.size(); ++position) {
    for (std::size_t axis = Rank, rest = position; contents && axis-- > 0; rest /= shape[axis])
      subscripts[axis] = static_cast<int>(rest % shape[axis]);
    values[position] = static_cast<T>(contents ? contents(subscripts) : random_element());
  }
  std::string extents;
  for (const std::size_t extent : shape) extents += fmt::format("[{}]", extent);
  describe(extents);

  arguments.emplace_back([values, shape, name = fmt::format("arg{}", arguments.size())](Args& list) {
    const auto buffer = std::make_shared<Guarded<T, Rank>>(name, values, shape);
    list.add(buffer->argument());
    return [buffer] {
      std::vector<int> results;
      for (const T value : buffer->checked()) results.push_back(as_int(value));
      return results;
    };
  });
}

template <class T, class Element, std::size_t Rank>
Array<Element> Parameters::add_array(const Axes& axes, const Contents& contents) {
  if constexpr (Rank < highest_rank) {
    if (axes.size() > Rank) return add_array<T, Element, Rank + 1>(axes, contents);
  }
  // Where each axis lies in the buffer.
  std::vector<std::size_t> places(Rank);
  std::iota(places.begin(), places.end(), 0);
  if (dice_.percent(35)) dice_.shuffle(places);
  std::array<std::size_t, Rank> extents{}, view_order{}, axis_at{};
  for (std::size_t axis = 0; axis < Rank; ++axis) {
    extents[places[axis]] = axes.at(axis)->extent;
    view_order[axis] = places[axis];
    axis_at[places[axis]] = axis;
  }
  const Contents laid_out = [&](const std::vector<int>& in_buffer) {
    std::vector<int> subscripts;
    for (const std::size_t place : places) subscripts.push_back(in_buffer[place]);
    return contents(subscripts);
  };
  add_buffer<T, Rank>(extents, contents ? laid_out : Contents());

  const auto view = [&] {
    if constexpr (std::is_same_v<Element, Val<T>>) {
      return builder_.in<T, Rank>();
    } else {
      return builder_.mut<T, Rank>();
    }
  }();
  for (std::size_t axis = 0; axis < Rank; ++axis) axes[axis]->extents.push_back(view.extent(places[axis]));
  const bool transposes = Rank > 1 && dice_.percent(25);
  return {axes, [=](const Indices& subscripts) {
            return [&]<std::size_t... K>(std::index_sequence<K...>) {
              return transposes ? view.transpose(view_order)(subscripts[K]...)
                                : view(subscripts[axis_at[K]]...);
            }(std::make_index_sequence<Rank>());
          }};
}

template <class T>
Array<Val<T>> Parameters::input(const Axes& axes, const Contents& contents) {
  return add_array<T, Val<T>>(axes, contents);
}

template <class T>
Array<Element<T>> Parameters::output(const Axes& axes) {
  return add_array<T, Element<T>>(axes, {});
}

template <class T>
In<T> Parameters::flat_input(int size, const Contents& contents) {
  add_buffer<T, 1>(size, contents);
  return builder_.in<T>();
}

template <class T>
Mut<T> Parameters::flat_output(int size) {
  add_buffer<T, 1>(size, {});
  return builder_.mut<T>();
}

#define INSTANTIATE(T)                                                       \
  template Array<Val<T>> Parameters::input<T>(const Axes&, const Contents&); \
  template Array<Element<T>> Parameters::output<T>(const Axes&);             \
  template In<T> Parameters::flat_input<T>(int, const Contents&);            \
  template Mut<T> Parameters::flat_output<T>(int);
INSTANTIATE(int)
INSTANTIATE(float)
INSTANTIATE(double)
#undef INSTANTIATE

}  // namespace fuzz::nests
