#include "lab/differences.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace sublet::tools {
namespace {

using detail::Member;
using detail::Type;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::array poison_bytes{std::byte{0xf5}, std::byte{0xff}};

/// It allows for sums in another order and for other ways to compute a function, but not for a term in a
/// thousand that is left out.
double default_tolerance(Type type) {
  switch (type) {
    case Type::f64: return 1e-10;
    case Type::f32: return 1e-4;
    case Type::f16: return 5e-3;
    case Type::bf16: return 4e-2;
    default: return 0;
  }
}

bool is_floating(Type type) { return default_tolerance(type) != 0; }
bool is_wide_integer(Type type) { return type == Type::i64 || type == Type::u64; }

/// Hands out the values of one member a few at a time, so that their type is looked up seldom.
class Reader {
 public:
  static constexpr std::size_t chunk = 1024;

  Reader(const Elements& elements, Member member)
      : elements_(elements),
        member_(elements.element().type == Type::none ? member : Member{elements.element().type, 0}) {}

  /// A single number stands for all.
  std::span<const double> read(std::size_t first, std::size_t count) {
    const std::span values = std::span(values_).first(count);
    if (elements_.size() == 1) {
      elements_.read(0, member_, values.first(1));
      std::ranges::fill(values, double{values[0]});
    } else {
      elements_.read(first, member_, values);
    }
    return values;
  }

  Type type() const { return member_.type; }
  template <class T>
  T exactly(std::size_t position) const {
    T value;
    const std::size_t at = (elements_.size() == 1 ? 0 : position) * elements_.element().size + member_.offset;
    std::memcpy(&value, &elements_.bytes()[at], sizeof value);
    return value;
  }
  std::string text(std::size_t position) {
    if (type() == Type::i64) return std::to_string(exactly<std::int64_t>(position));
    if (type() == Type::u64) return std::to_string(exactly<std::uint64_t>(position));
    const double value = read(position, 1)[0];
    if (std::isnan(value)) return "NaN";
    if (!is_floating(type())) return fmt::format("{:.0f}", value);
    return type() == Type::f64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  }

 private:
  const Elements& elements_;
  Member member_;
  std::array<double, chunk> values_{};
};

template <class Visit>
void for_chunks(std::size_t size, const Visit& visit) {
  for (std::size_t first = 0; first < size; first += Reader::chunk)
    visit(first, std::min(Reader::chunk, size - first));
}

/// "y[2, 1]", with the place of a struct's member.
std::string element_name(std::string_view name, const Elements& elements, std::size_t position,
                         Member member) {
  std::vector<std::size_t> subscripts = elements.extents();
  for (auto axis = subscripts.rbegin(); axis != subscripts.rend(); ++axis) {
    const std::size_t extent = *axis;
    *axis = position % extent;
    position /= extent;
  }
  std::string text =
      subscripts.empty() ? std::string(name) : fmt::format("{}[{}]", name, fmt::join(subscripts, ", "));
  if (elements.element().type == Type::none) text += fmt::format(" at byte {}", member.offset);
  return text;
}

/// Of the reference. A vast value that the result repeats is a marker, such as a mask of -1e9 or "no path",
/// and would excuse any error in the other elements.
double mean_magnitude(Reader& result, Reader& reference, std::size_t size) {
  const double vast = result.type() == Type::f16 ? 6e4 : 9.9e8;
  const double rounding = result.type() == reference.type() ? 0 : std::numeric_limits<float>::epsilon();
  double mean = 0;
  std::size_t markers = 0;
  for_chunks(size, [&](std::size_t first, std::size_t count) {
    const auto a = result.read(first, count), b = reference.read(first, count);
    double sum = 0;
    for (std::size_t k = 0; k < count; ++k) {
      const double magnitude = std::abs(b[k]);
      if (!std::isfinite(magnitude)) continue;
      if (magnitude >= vast && std::abs(a[k] - b[k]) <= rounding * magnitude) {
        ++markers;
      } else {
        sum += magnitude;
      }
    }
    mean += sum / static_cast<double>(size);
  });
  if (markers != size) mean *= static_cast<double>(size) / static_cast<double>(size - markers);
  return std::isfinite(mean) ? mean : 0;
}

/// Near 0, a `half` can be no closer than this.
double finest_step(Type type) { return type == Type::f16 ? 0x1p-24 : 0; }

double gap_between(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : infinity;
}

/// A double may not tell two large integers apart.
double exact_gap(const Reader& one, const Reader& other, std::size_t position) {
  const auto a = one.exactly<std::uint64_t>(position), b = other.exactly<std::uint64_t>(position);
  return static_cast<double>(std::min(a - b, b - a));
}

bool is_poison(const Elements& elements, std::size_t position) {
  const std::size_t size = elements.element().size;
  for (std::size_t at = position * size; at < (position + 1) * size; ++at) {
    if (elements.bytes()[at] != poison_bytes[at % 2]) return false;
  }
  return size > 1;
}

bool same_bits(const Elements& one, const Elements& other, std::size_t first, std::size_t count) {
  const std::size_t size = one.element().size;
  return count == 0 ||
         std::memcmp(&one.bytes()[first * size], &other.bytes()[first * size], count * size) == 0;
}

}  // namespace

void poison(const detail::Argument& buffer) {
  const detail::Loan loan(*buffer.part, Access::overwrite);
  for (std::size_t at = 0; at < buffer.part->size; ++at) loan.data()[at] = poison_bytes[at % 2];
}

Deviation find_deviation(std::string_view name, const Elements& actual, const Elements& reference,
                         Members members, const Lab::Tolerance& tolerance) {
  const std::size_t size = actual.size();
  if (same_type(actual.element(), reference.element()) && size == reference.size() &&
      same_bits(actual, reference, 0, size))
    return {};

  Deviation result;
  std::vector<bool> is_wrong(size);
  double worst = 0;
  for (const Member member : members) {
    Reader ours(actual, member), theirs(reference, member);
    const double relative = tolerance.relative.value_or(default_tolerance(member.type));
    const double absolute =
        tolerance.absolute ? *tolerance.absolute
        : relative == 0    ? 0
                        : std::max(relative * mean_magnitude(ours, theirs, size), finest_step(member.type));
    const bool are_wide = is_wide_integer(ours.type()) && is_wide_integer(theirs.type());
    std::optional<std::size_t> worst_position;
    for_chunks(size, [&](std::size_t first, std::size_t count) {
      const auto a = ours.read(first, count), b = theirs.read(first, count);
      for (std::size_t k = 0; k < count; ++k) {
        const double gap =
            are_wide && a[k] == b[k] ? exact_gap(ours, theirs, first + k) : gap_between(a[k], b[k]);
        result.largest = std::max(result.largest, gap);
        if (gap == 0 || (gap < infinity && gap <= absolute + relative * std::abs(b[k]))) continue;
        if (!is_wrong[first + k]) ++result.wrong;
        is_wrong[first + k] = true;
        if (gap <= worst) continue;
        worst = gap;
        worst_position = first + k;
      }
    });
    if (!worst_position) continue;
    const std::size_t at = *worst_position;
    result.worst = fmt::format(
        "{}, which {} and should {}", element_name(name, actual, at, member),
        is_poison(actual, at) ? "was never set" : "is " + ours.text(at),
        reference.size() == size && is_poison(reference, at) ? "be left alone" : "be " + theirs.text(at));
  }
  if (result.wrong != 0) {
    result.worst = fmt::format("{} of {} differ{}; the worst is {}", result.wrong, counted(size, "element"),
                               result.wrong == 1 ? "s" : "", result.worst);
  }
  return result;
}

std::string describe_not_finite(std::string_view name, const Elements& elements, Members members) {
  std::size_t nans = 0, infinities = 0;
  std::optional<std::pair<std::size_t, Member>> earliest;
  for (const Member member : members) {
    if (!is_floating(member.type)) continue;
    Reader reader(elements, member);
    for_chunks(elements.size(), [&](std::size_t first, std::size_t count) {
      const auto values = reader.read(first, count);
      for (std::size_t k = 0; k < count; ++k) {
        if (std::isfinite(values[k])) continue;
        ++(std::isnan(values[k]) ? nans : infinities);
        if (!earliest || first + k < earliest->first) earliest = {first + k, member};
      }
    });
  }
  if (!earliest) return {};
  std::vector<std::string> kinds;
  if (nans != 0) kinds.push_back(counted(nans, "NaN", "NaN"));
  if (infinities != 0) kinds.push_back(counted(infinities, "infinity", "infinities"));
  return fmt::format("holds {}, the first at {}", fmt::join(kinds, " and "),
                     element_name(name, elements, earliest->first, earliest->second));
}

std::optional<std::string> describe_change(const Elements& earlier, const Elements& now, Members members) {
  const std::size_t size = now.size();
  if (!same_type(earlier.element(), now.element()) || earlier.size() != size) return "has a new type or size";
  if (same_bits(earlier, now, 0, size)) return std::nullopt;

  std::size_t changed = 0, lost = 0, regained = 0;
  double largest = 0;
  for_chunks(size, [&](std::size_t first, std::size_t count) {
    const std::size_t step = now.element().size;
    const std::byte *a = &earlier.bytes()[first * step], *b = &now.bytes()[first * step];
    // With a constant size the comparison is a single instruction.
    const auto tally = [&](auto bytes) {
      for (std::size_t k = 0; k < count; ++k)
        changed += std::memcmp(a + k * bytes, b + k * bytes, bytes) != 0;
    };
    step == 4 ? tally(std::integral_constant<std::size_t, 4>()) : tally(step);
  });
  for (const Member member : members) {
    Reader old_values(earlier, member), new_values(now, member);
    for_chunks(size, [&](std::size_t first, std::size_t count) {
      const auto a = old_values.read(first, count), b = new_values.read(first, count);
      double widest = largest;
      for (std::size_t k = 0; k < count; ++k) {
        const double gap = std::abs(a[k] - b[k]);
        if (gap <= widest) continue;
        if (gap < infinity) widest = gap;
        lost += std::isfinite(a[k]) && !std::isfinite(b[k]);
        regained += !std::isfinite(a[k]) && std::isfinite(b[k]);
      }
      largest = widest;
    });
  }
  std::string text = fmt::format("changed in {} of {}", changed, counted(size, "element"));
  if (largest > 0) text += fmt::format(", by at most {:.3g}", largest);
  if (lost != 0) text += fmt::format("; {} became NaN or infinite", lost);
  if (regained != 0) text += fmt::format("; {} became finite again", regained);
  return text;
}

}  // namespace sublet::tools
