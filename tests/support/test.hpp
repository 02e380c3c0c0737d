// What every test file includes. It is precompiled.
#pragma once

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <ostream>
#include <source_location>
#include <string>
#include <sublet/sublet.hpp>
#include <vector>

#include "support/child.hpp"
#include "support/environment.hpp"

#define INTEGER_TYPES int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
#define FLOATING_TYPES half, bfloat16, float, double

// The tests see the library as an application does, name clashes with the C library included.
using namespace sublet;

namespace test {

namespace fs = std::filesystem;
using Where = std::source_location;

/// The device under test.
Device device();

/// Builds a kernel and launches it once.
template <class Body, class... X>
void run(Body&& body, X&&... arguments) {
  device().launch(Kernel("k", body), arguments...);
}

/// The device's counters, since this object was made.
class Counters {
 public:
  Stats operator()() const;

 private:
  Stats start_ = device().stats();
};

/// What the host computes a `T` in.
template <class T>
using Wide = std::conditional_t<std::is_class_v<T>, float, T>;

template <class T, class X>
T convert(X x) {
  return static_cast<T>(static_cast<std::conditional_t<std::is_class_v<T>, double, T>>(x));
}

/// `at(0)`, `at(1)` and so on.
template <class T, class At>
std::vector<T> tabulate(std::size_t count, const At& at) {
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = convert<T>(at(static_cast<int>(i)));
  return values;
}

/// A buffer whose element at row-major position `i` is `at(i)`.
template <class T, std::size_t Rank = 1, class At>
Buffer<T, Rank> filled(const std::type_identity_t<Shape<Rank>>& shape, const At& at) {
  std::size_t count = 1;
  for (const std::size_t extent : shape) count *= extent;
  return Buffer<T, Rank>(tabulate<T>(count, at), shape);
}

/// 0, 1, 2 and so on.
template <class T = int, std::size_t Rank = 1>
Buffer<T, Rank> counting(const std::type_identity_t<Shape<Rank>>& shape) {
  return filled<T, Rank>(shape, std::identity());
}

template <class T = int>
Buffer<T> buffer_of(const std::vector<std::type_identity_t<T>>& values) {
  return Buffer<T>(values);
}

/// A fixed number from -50 to 50 with no pattern that a wrong subscript could follow.
int noise(int i);

/// Compares bits, except that all NaNs are equal, and reports the first difference.
template <class T>
void check_equal(const std::vector<T>& actual, const std::vector<T>& expected,
                 Where where = Where::current());

template <class T, std::size_t Rank>
void check_equal(const Slice<T, Rank>& actual, const std::vector<std::type_identity_t<T>>& expected,
                 Where where = Where::current()) {
  check_equal(actual.to_vector(), expected, where);
}

/// Checks that the element at each row-major position `i` is `at(i)`.
template <class T, std::size_t Rank, class At>
void check_each(const Slice<T, Rank>& actual, const At& at, Where where = Where::current()) {
  check_equal(actual.to_vector(), tabulate<T>(actual.size(), at), where);
}

/// Text whose wording may change, but which must keep its essentials.
struct Message {
  std::string text;

  void mentions(const std::vector<std::string>& parts, Where where = Where::current()) const;
};

/// Checks that `action` throws exactly an error of type `expected`.
Message thrown_by(const std::type_info& expected, const std::function<void()>& action, Where where);

template <class E>
Message throws(const std::function<void()>& action, Where where = Where::current()) {
  return thrown_by(typeid(E), action, where);
}

/// Checks that a kernel with this body cannot be built.
template <class E = BorrowError, class Body>
Message refused(const Body& body, Where where = Where::current()) {
  return throws<E>([&] { Kernel("k", body); }, where);
}

/// Checks that launching and waiting throws an `E`, whichever of the two finds the fault.
template <class E = BoundsError, class... X>
Message fails(const Kernel& kernel, X&&... arguments) {
  return throws<E>([&] {
    device().launch(kernel, arguments...);
    device().sync();
  });
}

/// "file.cpp:N" for the line after the call.
std::string next_line(Where where = Where::current());

}  // namespace test

using namespace test;
