// Compares a table of operations with host C++, in one kernel for the whole table.
#pragma once

#include "support/test.hpp"

namespace test {

template <class T>
struct Operation {
  const char* text;
  Val<T> (*traced)(const Val<T>& a, const Val<T>& b);
  T (*host)(Wide<T> a, Wide<T> b);
};

/// Two expressions in `a` and `b` that must agree once they are converted to `T`.
#define OPERATION(traced, host)                                                                             \
  Operation<T> {                                                                                            \
    #traced,                                                                                                \
        []([[maybe_unused]] const Val<T>& a, [[maybe_unused]] const Val<T>& b) { return cast<T>(traced); }, \
        []([[maybe_unused]] Wide<T> a, [[maybe_unused]] Wide<T> b) { return convert<T>(host); }             \
  }
#define AS_ON_HOST(expression) OPERATION(expression, expression)

/// The result of a statement on a variable `v` that starts as `a`.
#define AFTER(statement) \
  [&] {                  \
    Var<T> v = a;        \
    statement;           \
    return Val<T>(v);    \
  }()

template <class T>
void check_results(const std::vector<Operation<T>>& operations, const std::vector<T>& a,
                   const std::vector<T>& b, Buffer<T, 2>& results) {
  for (std::size_t row = 0; row < operations.size(); ++row) {
    INFO(std::string(operations[row].text));
    std::vector<T> expected;
    for (std::size_t i = 0; i < a.size(); ++i) expected.push_back(operations[row].host(a[i], b[i]));
    check_equal(results.slice(row, row + 1), expected);
  }
}

/// Tries every pair of `values` as loaded data, and a sample of pairs as constants, which the builder folds.
template <class T>
void check_operations(const std::vector<Operation<T>>& operations, const std::vector<T>& values) {
  const auto record = [&](const Val<T>& a, const Val<T>& b, const Mut<T, 2>& out, const Index& column) {
    for (std::size_t row = 0; row < operations.size(); ++row) out(row, column) = operations[row].traced(a, b);
  };
  std::vector<T> left, right;
  for (const T a : values) {
    for (const T b : values) {
      left.push_back(a);
      right.push_back(b);
    }
  }
  {
    INFO("loaded");
    const Kernel loaded("loaded", {.math = Math::strict}, [&](In<T> a, In<T> b, Mut<T, 2> out) {
      parallel_for(a.size(), [&](Index i) { record(a[i], b[i], out, i); });
    });
    Buffer<T, 2> results({operations.size(), left.size()});
    device().launch(loaded, Buffer<T>(left), Buffer<T>(right), results);
    check_results(operations, left, right, results);
  }

  INFO("constant");
  left = right = values;
  std::rotate(right.begin(), right.begin() + 1, right.end());
  const Kernel folded("folded", {.math = Math::strict}, [&](Mut<T, 2> out) {
    for (std::size_t i = 0; i < left.size(); ++i) record(T(left[i]), T(right[i]), out, i);
  });
  Buffer<T, 2> results({operations.size(), left.size()});
  device().launch(folded, results);
  check_results(operations, left, right, results);
}

}  // namespace test
