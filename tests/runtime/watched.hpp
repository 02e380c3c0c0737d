// What the tests that run on the stand-in share.
#pragma once

#include "runtime/model.hpp"
#include "runtime/stand_in/control.hpp"

namespace test {

bool on_hip();
Device second_device();

/// Tells the stand-in what the next launches do. The kernel is one of the model's.
void announce(const Kernel& kernel, const Effect& effect);
void announce_elementwise(const Elementwise& operation, std::size_t size);
/// `y += x + 1`
void update(const Device& on, const Slice<unsigned>& x, Slice<unsigned> y);

/// As a stream of the vendor under test.
Device wrap(stand_in::Stream* stream);

/// How many of the names hold `part`.
std::size_t count_calls(const std::vector<std::string>& calls, std::string_view part);

/// Each test leaves the driver with nothing to complain of.
struct Watched {
  Watched();
  ~Watched();
};

}  // namespace test
