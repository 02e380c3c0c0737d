#pragma once

#include <map>

#include "executable/executable.hpp"

namespace sublet::detail::jit {

/// Addresses that code may refer to by name, beside those of glibc.
using HostSymbols = std::map<std::string, std::uintptr_t>;

/// Host code in this process, until this object ends.
class HostLibrary {
 public:
  explicit HostLibrary(const Image& object, const HostSymbols& symbols = {});
  ~HostLibrary();

  HostEntry find(const std::string& symbol) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The processor's name and features, as they enter cache keys and tuning records.
std::string host_description();

}  // namespace sublet::detail::jit
