// Gravity among a few hundred bodies, held in an array of structs.
#include <cmath>
#include <iostream>
#include <sublet/sublet.hpp>

using namespace sublet;

namespace {

struct Body {
  double position[3];
  double velocity[3];
  double mass;
};

constexpr double softening = 0.01;

void advance(Val<double> dt, Mut<Body> bodies) {
  // Each field is borrowed by itself, so an item may read every position while it writes its own velocity.
  const auto position = bodies.field(&Body::position), velocity = bodies.field(&Body::velocity);
  const auto mass = bodies.field(&Body::mass);
  parallel_for(bodies.size(), [&](Index i) {
    serial_for(bodies.size(), [&](Index j) {
      const auto offset = [&](int axis) { return position(j, axis) - position(i, axis); };
      Var<double> square = softening;
      for (int axis = 0; axis < 3; ++axis) square += offset(axis) * offset(axis);
      const auto pull = dt * mass[j] / (square * sqrt(square));
      for (int axis = 0; axis < 3; ++axis) velocity(i, axis) += pull * offset(axis);
    });
  });
  // Moving a body in the loop above would race with the other items' reads, and would be refused.
  parallel_for(position.shape(), [&](Index i, Index axis) { position(i, axis) += dt * velocity(i, axis); });
}

void advance_on_host(double dt, std::vector<Body>& bodies) {
  for (Body& body : bodies) {
    for (const Body& other : bodies) {
      const auto offset = [&](int axis) { return other.position[axis] - body.position[axis]; };
      double square = softening;
      for (int axis = 0; axis < 3; ++axis) square += offset(axis) * offset(axis);
      const double pull = dt * other.mass / (square * std::sqrt(square));
      for (int axis = 0; axis < 3; ++axis) body.velocity[axis] += pull * offset(axis);
    }
  }
  for (Body& body : bodies) {
    for (int axis = 0; axis < 3; ++axis) body.position[axis] += dt * body.velocity[axis];
  }
}

}  // namespace

int main() {
  std::vector<Body> expected;
  for (int i = 0; i < 300; ++i) {
    expected.push_back({{std::sin(i), std::cos(1.7 * i), std::sin(2.3 * i)}, {}, 0.001 * (1 + i % 5)});
  }

  const Kernel step("advance", {.names = {"dt", "bodies"}}, advance);
  const Device device = Device::best();
  Buffer<Body> bodies(expected);
  for (int round = 0; round < 10; ++round) {
    device.launch(step, 0.01, bodies);
    advance_on_host(0.01, expected);
  }

  const auto found = bodies.read();
  double error = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    for (int axis = 0; axis < 3; ++axis)
      error += std::abs(found[i].position[axis] - expected[i].position[axis]);
  }
  std::cout << expected.size() << " bodies on " << device.name() << ", total error " << error << '\n';
  return error < 1e-9 ? 0 : 1;
}
