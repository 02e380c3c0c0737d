#include "fuzz/large/generator.hpp"

namespace fuzz::large {

Val<int> Generator::leaf(const Scope& scope) {
  switch (dice_.between(0, 6)) {
    case 0: return dice_.between(-9, 40);
    case 1: return dice_.pick(scope.values);
    case 2:
      if (!scope.variables.empty()) return *dice_.pick(scope.variables);
      break;
    case 3:
      if (scope.element) return scope.element(scope);
      break;
    case 4:
      if (scope.scratch != nullptr) return (*scope.scratch)[dice_.pick(scope.indices) & 3];
      break;
    default: break;
  }
  return cast<int>(dice_.pick(scope.indices));
}

Index Generator::within(const Scope& scope, const Index& extent) {
  return cast<std::uint32_t>(expression(scope, 1)) % extent;
}

Val<int> Generator::load(const Scope& scope, int depth) {
  const In<int>& source = dice_.pick(scope.sources);
  const Index index = dice_.pick(scope.indices);
  if (attempts(Mischief::stray)) {
    return dice_.percent(50) ? source[index - dice_.between(1, 3)] : source[within(scope, source.size() + 9)];
  }
  const Index wild = dice_.percent(50) ? index + dice_.between(-3, 3) : Index(expression(scope, depth - 1));
  switch (dice_.between(0, 4)) {
    case 0: return source.get_or(wild, 5);
    case 1: return select(wild >= 0 && wild < source.size(), source[wild], -5);
    case 2: return cast<int>(!source.contains(wild) || source[wild] > 0);
    case 3: return x_[list_[within(scope, list_.size())]];
    default: return source[within(scope, source.size())];
  }
}

Val<bool> Generator::condition(const Scope& scope) {
  const Val<int> a = expression(scope, 1);
  const Val<int> b = leaf(scope);
  switch (dice_.between(0, 4)) {
    case 0: return a < b;
    case 1: return ((a ^ b) & 1) == 0;
    case 2: return b != 0 && a % b != 0;
    case 3: return dice_.pick(scope.indices) < n_ / 2;
    default: return a >= b || (a & 3) == 1;
  }
}

Val<int> Generator::expression(const Scope& scope, int depth) {
  if (depth <= 0 || dice_.percent(15)) return leaf(scope);
  if (dice_.percent(25)) return load(scope, depth);
  const Val<int> a = expression(scope, depth - 1);
  const Val<int> b = expression(scope, depth - 1);
  switch (dice_.between(0, 16)) {
    case 0: return a - b;
    case 1: return a * b;
    case 2: return a / (b | 1);
    case 3: return a % (b | 1);
    case 4: return a & b;
    case 5: return a ^ b;
    case 6: return a << b;
    case 7: return a >> b;
    case 8: return min(a, b);
    case 9: return max(abs(a), ~b);
    case 10: return cast<std::int8_t>(a) + popcount(b);
    case 11: return cast<int>((cast<std::int64_t>(a) * b) >> 7);
    case 12: return select(depth > 1 ? condition(scope) : a < b, a + 1, b);
    case 13: return cast<int>(cast<float>(a) * 0.37 + sqrt(cast<float>(b)) / 3);
    case 14: return cast<int>(1000 * cast<double>(a) / cast<double>(b));
    default: return a + b;
  }
}

Index Generator::disturbed(const Scope& scope, const Index& subscript, const Index& extent) {
  if (attempts(Mischief::stray)) return subscript + (extent - dice_.between(0, 3));
  if (attempts(Mischief::shift)) return subscript + (dice_.percent(85) ? k_ : n_);
  if (!attempts(Mischief::race)) return subscript;
  // These stay inside the view, so that a bounds fault does not hide the race.
  switch (dice_.between(0, 5)) {
    case 0: return subscript / 2;
    case 1: return dice_.between(0, 1);
    case 2: return within(scope, extent);
    case 3: return cast<std::uint32_t>(subscript + scope.indices.back()) % extent;
    default: return subscript + 1;
  }
}

}  // namespace fuzz::large
