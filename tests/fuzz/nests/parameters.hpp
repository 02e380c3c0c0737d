// The parameters of a kernel that is being made up. Each is added when the kernel first wants it, along with
// an argument of just the right shape.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <sublet/sublet.hpp>
#include <vector>

#include "fuzz/trial.hpp"

namespace fuzz::nests {

using namespace sublet;

inline constexpr std::size_t highest_rank = 5;
/// No element of a random argument is larger than this, or smaller than its negative.
inline constexpr int largest_element = 12;

/// An axis of some arrays, and the part of it that loops visit.
struct Axis {
  int extent = 0;
  /// Loops visit every `step`-th index that is at least `margin`, from the top if `step` is negative.
  int margin = 0, step = 1;
  /// The extents of the arrays that have this axis, and the value that its loops take for theirs.
  std::vector<Index> extents{};
  std::optional<Index> bound{};

  std::vector<int> visited() const;
};
using Axes = std::vector<Axis*>;
using Indices = std::vector<Index>;

/// `at` takes its subscripts in the order of `axes`, however the buffer is laid out.
template <class Element>
struct Array {
  Axes axes;
  std::function<Element(const Indices&)> at;
};

/// Adds a fresh argument to a launch, and returns the way to read it afterwards.
using Argument = std::function<std::function<std::vector<int>()>(Args&)>;

class Parameters {
 public:
  /// An element's value, from its subscripts.
  using Contents = std::function<int(const std::vector<int>&)>;

  Parameters(KernelBuilder& builder, Dice& dice) : builder_(builder), dice_(dice) {}

  /// Its loops visit all of it.
  Axis* plain_axis(int extent) { return &axes_.emplace_back(Axis{extent}); }
  /// Axes of awkward extents, whose product is at most `volume`.
  Axes random_axes(int count, int volume);
  Range range(Axis& axis);

  /// Large values are rare, so that the greatest of a row is in few places.
  int random_element();

  template <class T>
  Val<T> scalar(T value) {
    describe(std::to_string(value));
    arguments.emplace_back([value](Args& list) {
      list.add(value);
      return [] { return std::vector<int>(); };
    });
    return builder_.val<T>();
  }
  /// With no `contents`, the elements are random.
  template <class T>
  Array<Val<T>> input(const Axes& axes, const Contents& contents = {});
  template <class T>
  Array<Element<T>> output(const Axes& axes);
  /// For the views that take a whole buffer.
  template <class T>
  In<T> flat_input(int size, const Contents& contents = {});
  template <class T>
  Mut<T> flat_output(int size);

  std::vector<Argument> arguments;
  /// The scalars and the shapes, for a report.
  std::string description;

 private:
  int random_extent(int most);
  void describe(const std::string& argument);
  template <class T, std::size_t Rank>
  void add_buffer(const Shape<Rank>& shape, const Contents& contents);
  template <class T, class Element, std::size_t Rank = 1>
  Array<Element> add_array(const Axes& axes, const Contents& contents);

  KernelBuilder& builder_;
  Dice& dice_;
  std::deque<Axis> axes_;
};

}  // namespace fuzz::nests
