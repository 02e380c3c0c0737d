// As main.cpp, with a kernel from a library and no compiler.
#include <iostream>
#include <sublet/library.hpp>

using namespace sublet;

int main(int count, char** words) {
  if (count != 2) return 2;
  const Kernel saxpy = Library(words[1]).kernel("saxpy");
  Buffer<float> x(std::vector<float>(1000, 3.0f)), y(1000);
  const Device device = Device::best();
  device.launch(saxpy, 2.0f, x, y);
  std::cout << "y[999] = " << y.read()[999];

  try {
    device.launch(saxpy, 2.0f, y, y);
  } catch (const BorrowError&) {
    std::cout << ", overlap refused\n";
  }
}
