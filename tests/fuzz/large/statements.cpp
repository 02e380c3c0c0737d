#include "fuzz/large/generator.hpp"

namespace fuzz::large {

void Generator::item(Scope scope) {
  std::optional<Local<int>> scratch;
  if (dice_.percent(25)) scope.scratch = &scratch.emplace(4);
  block(scope, 2);
  store(scope);
}

void Generator::block(Scope scope, int depth) {
  Var<int> variable = expression(scope, 1);
  scope.variables.push_back(&variable);
  for (int left = dice_.between(1, 3); left > 0; --left) {
    if (dice_.percent(25)) scope.values.push_back(expression(scope));
    statement(scope, depth);
  }
  // Dead code would test nothing, so the variable goes somewhere that the output may depend on.
  if (scope.variables.size() > 1) {
    *scope.variables.front() ^= variable;
  } else {
    scope.element(scope) += variable;
  }
}

void Generator::store(const Scope& scope) {
  const Val<int> value = expression(scope);
  // Plain assignment is the rarest, as it wipes out the evidence of what came before.
  switch (dice_.between(0, 4)) {
    case 0: scope.element(scope) = value; break;
    case 1: scope.element(scope) ^= value; break;
    default: scope.element(scope) += value; break;
  }
}

void Generator::inner_loop(Scope scope, int depth) {
  scope.in_serial_loop = true;
  const auto body = [&](const Index& counter) {
    Scope inner = scope;
    inner.indices.push_back(counter);
    block(inner, depth - 1);
  };
  switch (dice_.between(0, 5)) {
    case 0: serial_for(dice_.between(0, 5), body); break;
    case 1: serial_for(Range(k_, 7, c_), body); break;
    case 2: serial_for(Range(k_ + 2, -1, dice_.percent(50) ? Index(-2) : -1 - k_), body); break;
    case 3: serial_for(within(scope, 5), body); break;
    case 4: serial_for(k_ - 2, body); break;  // Most launches give it no rounds.
    default: {
      Var<std::int64_t> left = within(scope, 5);
      while_loop([&] { return left > 0; }, [&] { body(--left); });
    }
  }
}

void Generator::statement(const Scope& scope, int depth) {
  const int kind = dice_.between(0, 9);
  if (kind <= 1 && depth > 0) return inner_loop(scope, depth);
  if (kind == 2 && depth > 0) {
    Branch branch = when(condition(scope), [&] { block(scope, depth - 1); });
    if (dice_.percent(50)) std::move(branch).otherwise([&] { block(scope, depth - 1); });
  } else if (kind <= 3 && scope.in_serial_loop) {
    when(condition(scope), [&] { dice_.percent(50) ? break_loop() : continue_loop(); });
  } else if (kind <= 5 && !scope.sinks.empty()) {
    const Val<int> value = expression(scope);
    dice_.pick(scope.sinks)(value);
  } else if (kind <= 6 && scope.scratch != nullptr) {
    const Val<int> value = expression(scope);
    (*scope.scratch)[within(scope, 4)] += value;
  } else if (kind <= 7) {
    const Val<int> value = expression(scope);
    *dice_.pick(scope.variables) += value;
  } else {
    store(scope);
  }
}

}  // namespace fuzz::large
