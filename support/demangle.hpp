#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <string>

namespace sublet::detail {

/// A mangled type or symbol as C++ spells it. Any other name stays as it is.
inline std::string demangle(const char* name) {
  const std::unique_ptr<char, decltype(&std::free)> readable(
      abi::__cxa_demangle(name, nullptr, nullptr, nullptr), &std::free);
  return readable ? readable.get() : name;
}

}  // namespace sublet::detail
