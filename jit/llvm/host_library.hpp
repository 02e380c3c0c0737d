#pragma once

#include "executable/executable.hpp"

namespace sublet::detail::jit {

/// Host code in this process, until this object ends.
class HostLibrary {
 public:
  explicit HostLibrary(const Image& object);
  ~HostLibrary();

  HostEntry find(const std::string& symbol) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The processor's name and features, as they enter cache keys and tuning records.
std::string host_description();

}  // namespace sublet::detail::jit
