#include "support/test.hpp"

namespace test {
namespace {

std::string place(const Where& where, unsigned offset = 0) {
  return fmt::format("{}:{}", fs::path(where.file_name()).filename().string(), where.line() + offset);
}

template <class T>
bool identical(T a, T b) {
  if constexpr (std::integral<T>) {
    return a == b;
  } else {
    const Wide<T> x = a, y = b;
    return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
  }
}

template <class T>
std::string first_difference(const std::vector<T>& actual, const std::vector<T>& expected) {
  if (actual.size() != expected.size()) {
    return fmt::format("{} elements, not {}", actual.size(), expected.size());
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!identical<T>(actual[i], expected[i])) {
      return fmt::format("element {} is {}, not {}", i, Wide<T>(actual[i]), Wide<T>(expected[i]));
    }
  }
  return {};
}

}  // namespace

Device device() { return Device::open(device_name()); }

Stats Counters::operator()() const {
  Stats now = device().stats();
  for (const auto counter :
       {&Stats::launches, &Stats::compiles, &Stats::cache_hits, &Stats::uploads, &Stats::downloads,
        &Stats::bytes_uploaded, &Stats::bytes_downloaded, &Stats::tuning_trials}) {
    now.*counter -= start_.*counter;
  }
  return now;
}

int noise(int i) {
  std::uint32_t bits = static_cast<std::uint32_t>(i + 1) * 0x9e3779b9U;
  bits = (bits ^ (bits >> 15)) * 0x85ebca6bU;
  return static_cast<int>((bits >> 13) % 101) - 50;
}

template <class T>
void check_equal(const std::vector<T>& actual, const std::vector<T>& expected, Where where) {
  const std::string difference = first_difference(actual, expected);
  CHECK_MESSAGE(difference.empty(), place(where), ": ", difference);
}

#define INSTANTIATE(T) template void check_equal(const std::vector<T>&, const std::vector<T>&, Where)
INSTANTIATE(bool);
INSTANTIATE(int8_t);
INSTANTIATE(int16_t);
INSTANTIATE(int32_t);
INSTANTIATE(int64_t);
INSTANTIATE(uint8_t);
INSTANTIATE(uint16_t);
INSTANTIATE(uint32_t);
INSTANTIATE(uint64_t);
INSTANTIATE(half);
INSTANTIATE(bfloat16);
INSTANTIATE(float);
INSTANTIATE(double);
#undef INSTANTIATE

void Message::mentions(const std::vector<std::string>& parts, Where where) const {
  for (const std::string& part : parts) {
    CHECK_MESSAGE(occurrences(text, part) > 0, place(where), ": no `", part, "` in:\n", text);
  }
}

Message thrown_by(const std::type_info& expected, const std::function<void()>& action, Where where) {
  try {
    action();
  } catch (const std::exception& error) {
    const bool is_expected = typeid(error) == expected;
    CHECK_MESSAGE(is_expected, place(where), ": another kind of error: ", std::string(error.what()));
    return {error.what()};
  }
  FAIL_CHECK(place(where), ": nothing was thrown");
  return {};
}

std::string next_line(Where where) { return place(where, 1); }

}  // namespace test
