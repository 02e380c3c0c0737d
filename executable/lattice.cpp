#include "executable/lattice.hpp"

#include <algorithm>
#include <numeric>

#include "support/interval.hpp"
#include "support/stack_memory.hpp"

namespace sublet::detail {
namespace {

/// How far apart the elements along an axis are; 0 if there is only one.
std::size_t distance_along(const Lattice& lattice, std::size_t axis) {
  return lattice.extents[axis] > 1 ? static_cast<std::size_t>(std::abs(lattice.strides[axis])) : 0;
}

/// Asks whether a number is a sum of terms, each a whole multiple of its factor from 0 to a bound.
class SumSearch {
 public:
  void add(Wide factor, Wide most) {
    if (factor != 0 && most > 0) terms_.push_back({factor, most});
  }

  Overlap find(Wide sum) {
    std::ranges::sort(terms_, {}, &Term::factor);
    // A term takes in a larger one whose steps it can fill.
    std::size_t kept = 0;
    for (const Term term : terms_) {
      Term* const last = kept != 0 ? &terms_[kept - 1] : nullptr;
      if (last != nullptr && term.factor % last->factor == 0 &&
          term.factor / last->factor <= last->most + 1) {
        last->most += term.factor / last->factor * term.most;
      } else {
        terms_[kept++] = term;
      }
    }
    Wide reach = 0, divisor = 0;
    for (Term& term : std::span(terms_).first(kept)) {
      term.reach_below = reach;
      reach += term.factor * term.most;
      term.divisor = divisor = gcd(divisor, term.factor);
    }
    return search(kept, sum);
  }

 private:
  struct Term {
    Wide factor = 0, most = 0;
    /// The largest sum of the smaller terms, and what divides any sum of those and this one.
    Wide reach_below = 0, divisor = 1;
  };

  Overlap search(std::size_t count, Wide sum) {
    if (count == 0 || sum <= 0) return sum == 0 ? Overlap::certain : Overlap::none;
    const Term& term = terms_[count - 1];
    if (sum % term.divisor != 0) return Overlap::none;
    for (Wide times = std::min(term.most, sum / term.factor);
         times >= 0 && sum - times * term.factor <= term.reach_below; --times) {
      if (--steps_left_ < 0) return Overlap::undecided;
      if (const Overlap found = search(count - 1, sum - times * term.factor); found != Overlap::none)
        return found;
    }
    return Overlap::none;
  }

  StackMemory memory_;
  std::pmr::vector<Term> terms_{memory_.resource()};
  int steps_left_ = 1 << 20;
};

}  // namespace

bool is_empty(const Lattice& lattice) {
  return std::ranges::count(std::span(lattice.extents).first(lattice.rank), std::size_t{0}) != 0;
}

std::size_t span_of(const Lattice& lattice) {
  if (is_empty(lattice)) return 0;
  std::size_t bytes = lattice.element_size;
  for (std::size_t axis = 0; axis < lattice.rank; ++axis)
    bytes += (lattice.extents[axis] - 1) * distance_along(lattice, axis);
  return bytes;
}

std::size_t origin_of(const Lattice& lattice) {
  if (is_empty(lattice)) return 0;
  std::size_t bytes = 0;
  for (std::size_t axis = 0; axis < lattice.rank; ++axis) {
    if (lattice.strides[axis] < 0) bytes += (lattice.extents[axis] - 1) * distance_along(lattice, axis);
  }
  return bytes;
}

std::size_t spacing_of(const Lattice& lattice) {
  std::size_t bytes = 0;
  for (std::size_t axis = 0; axis < lattice.rank; ++axis)
    bytes = std::gcd(bytes, distance_along(lattice, axis));
  return bytes != 0 ? bytes : lattice.element_size;
}

bool is_even(const Lattice& lattice) {
  Wide next = spacing_of(lattice);
  for (std::size_t axis = lattice.rank; axis-- > 0;) {
    if (lattice.extents[axis] > 1 && lattice.strides[axis] != next) return is_empty(lattice);
    next *= lattice.extents[axis];
  }
  return true;
}

std::array<std::uint8_t, Lattice::most_axes> axes_by_stride(const Lattice& lattice) {
  std::array<std::uint8_t, Lattice::most_axes> axes{};
  std::iota(axes.begin(), axes.end(), std::uint8_t{0});
  // A distance of 0 wraps round to the longest.
  const auto length = [&](std::uint8_t axis) { return std::pair(distance_along(lattice, axis) - 1, -axis); };
  const auto used = std::span(axes).first(lattice.rank);
  // GCC 12 warns of the paths of `sort` that are for longer arrays.
  std::ranges::partial_sort(used, used.end(), std::greater(), length);
  return axes;
}

bool has_gaps(const Lattice& lattice) {
  const auto extents = std::span(lattice.extents).first(lattice.rank);
  return span_of(lattice) !=
         std::reduce(extents.begin(), extents.end(), lattice.element_size, std::multiplies());
}

std::vector<ByteRange> runs_of(const Lattice& lattice, std::size_t start, ByteRange within) {
  if (is_empty(lattice)) return {};
  const auto axes = axes_by_stride(lattice);
  std::size_t outer = lattice.rank, width = lattice.element_size;
  while (outer > 0 && distance_along(lattice, axes[outer - 1]) == width)
    width *= lattice.extents[axes[--outer]];

  std::vector<ByteRange> runs;
  const auto visit = [&](const auto& self, std::size_t level, std::size_t at) -> void {
    if (level == outer) {
      if (const ByteRange run = intersection({at, at + width}, within); !run.empty()) runs.push_back(run);
      return;
    }
    const std::size_t distance = distance_along(lattice, axes[level]);
    for (std::size_t k = 0; k < lattice.extents[axes[level]] && at < within.end; ++k, at += distance)
      self(self, level + 1, at);
  };
  visit(visit, 0, start);
  return runs;
}

Overlap find_overlap(const Lattice& lattice) {
  if (is_empty(lattice)) return Overlap::none;
  const auto axes = axes_by_stride(lattice);
  const Wide slack = Wide{lattice.element_size} - 1;
  // Two elements that meet differ first on some axis. There one is ahead, and on the later axes either is.
  Wide reach = slack;
  for (std::size_t level = lattice.rank; level-- > 0;) {
    const Wide distance = distance_along(lattice, axes[level]), last = Wide{lattice.extents[axes[level]]} - 1;
    if (last > 0 && distance == 0) return Overlap::certain;
    if (last > 0 && distance <= reach) {
      SumSearch search;
      search.add(1, 2 * slack);
      search.add(distance, last - 1);
      for (std::size_t later = level + 1; later < lattice.rank; ++later)
        search.add(distance_along(lattice, axes[later]), 2 * (Wide{lattice.extents[axes[later]]} - 1));
      if (const Overlap found = search.find(reach - distance); found != Overlap::none) return found;
    }
    reach += distance * last;
  }
  return Overlap::none;
}

Overlap find_overlap(const Lattice& a, const Lattice& b, std::size_t distance) {
  if (is_empty(a) || is_empty(b)) return Overlap::none;
  // A byte of `a`, counted up from its first, is one of `b`, counted down from its last.
  SumSearch search;
  for (const Lattice* lattice : {&a, &b}) {
    search.add(1, Wide{lattice->element_size} - 1);
    for (std::size_t axis = 0; axis < lattice->rank; ++axis)
      search.add(distance_along(*lattice, axis), Wide{lattice->extents[axis]} - 1);
  }
  return search.find(Wide{distance} + span_of(b) - 1);
}

}  // namespace sublet::detail
