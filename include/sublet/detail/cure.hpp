// Deleted functions that say what to write instead. mistakes.hpp has most of them.
#pragma once

#include <cstddef>

// A compiler that has no reasons for `delete` still prints the template's arguments.
#if defined(__cpp_deleted_function) && defined(__clang__) && !defined(__CUDACC__)
// clang-format off
#define SUBLET_DELETE(reason)                                                                 \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc++26-extensions\"") \
  delete(reason) _Pragma("clang diagnostic pop")
// clang-format on
#else
#define SUBLET_DELETE(reason) delete
#endif
#define SUBLET_MISTAKE(advice, ...)               \
  template <::sublet::detail::Cure cure = advice> \
  __VA_ARGS__ = SUBLET_DELETE(advice)

#define SUBLET_CURE_BRANCH                                                                            \
  "C++ cannot branch or loop on a value of the kernel. For `if` write when(x > top, [&] { ... }) or " \
  "select(x > top, x, top); for `for`, serial_for(n, [&](Index j) { ... }); for `while`, while_loop"
#define SUBLET_CURE_HOST_NUMBER                                                                            \
  "A C++ number cannot hold a value of the kernel. Declare it as a Var, not as float or auto: Var<float> " \
  "sum = 0"
#define SUBLET_CURE_FIXED                                                                                 \
  "This value cannot change. Declare it as a Var, not as auto or Val: Var<float> sum = 0, captured with " \
  "[&]. To write to a buffer, take it as a Mut"
#define SUBLET_CURE_VIEW \
  "A view or a row is not a number. Write x(i, j) for an element: to C++20, x[i, j] means x[j]"

namespace sublet::detail {

template <std::size_t Length>
struct Cure {
  constexpr Cure(const char (&words)[Length]) {
    for (std::size_t i = 0; i < Length; ++i) text[i] = words[i];
  }
  char text[Length]{};
};

// Through these empty bases, a call with a value or a view finds the overloads of mistakes.hpp.
namespace value_mistakes {
struct ValueBase {};
}  // namespace value_mistakes
namespace view_mistakes {
struct ViewBase {};
}  // namespace view_mistakes

}  // namespace sublet::detail
