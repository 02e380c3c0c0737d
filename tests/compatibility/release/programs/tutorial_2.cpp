#include <iostream>
#include <sublet/sublet.hpp>
using namespace sublet;

// A plain function over Sublet's types becomes part of each kernel that calls it.
void smooth(In<double> from, Mut<double> to) {
  parallel_for(Range(1, to.size() - 1), [&](Index i) { to[i] = (from[i - 1] + from[i + 1]) / 2; });
}

int main() {
  int caught = 0;
  try {
    Kernel in_place("in_place", {.names = {"u"}}, [](Mut<double> u) { smooth(u, u); });
  } catch (const BorrowError& error) {
    std::cout << error.what() << "\n\n";
    ++caught;
  }

  Kernel step("step", {.names = {"u", "next"}}, smooth);
  Device device = Device::best();
  Buffer<double> u(std::vector<double>{0, 0, 8, 0, 0}), next(5), too_long(9);
  try {
    device.launch(step, u, too_long);
  } catch (const BoundsError& error) {
    std::cout << error.what() << '\n';
    ++caught;
  }

  device.launch(step, u, next);
  return caught == 2 && next.read()[1] == 4 ? 0 : 1;
}
