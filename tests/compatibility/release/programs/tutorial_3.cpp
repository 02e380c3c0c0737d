#include <iostream>
#include <sublet/sublet.hpp>
using namespace sublet;

int main() {
  Kernel collatz("collatz", [](Mut<int> steps, Mut<std::int64_t, 0> slowest) {
    MaxLoc<int> longest;
    parallel_for(Range(1, steps.size()), [&](Index start) {
      Var<std::int64_t> n = start;
      Var<int> count;  // zero
      while_loop([&] { return n != 1; }, [&] {
        when(n % 2 == 0, [&] { n /= 2; }).otherwise([&] { n = 3 * n + 1; });
        ++count;
      });
      steps[start] = count;
      longest.add(count, start);
    });
    slowest() = longest.index();  // outside the loop, so it runs once
  });

  Buffer<int> steps(1000);
  Buffer<std::int64_t, 0> slowest;  // rank 0: a single element
  Device::best().launch(collatz, steps, slowest);

  const std::int64_t start = slowest.read()();
  std::cout << start << " takes " << steps.read()[start] << " steps\n";
  return start == 871 ? 0 : 1;
}
