// The program that sublet_add_library builds and runs: PROGRAM OUTPUT TUNING TARGET...
#include <cstdlib>
#include <iostream>
#include <sublet/library.hpp>
#include <sublet/tune.hpp>

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  if (!words.at(2).empty()) sublet::import_tuning(words[2]);
  std::vector<sublet::Target> targets;
  for (const std::string& name : std::span(words).subspan(3)) targets.emplace_back(name);
  sublet::save_library(words[1], sublet_kernels(), targets);
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
