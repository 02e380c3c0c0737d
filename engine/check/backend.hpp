// Devices that run a kernel's IR in place of compiled code.
#pragma once

#include "jit/schedule/module.hpp"
#include "runtime/host/host_backend.hpp"

namespace sublet::detail {

class IrBackend : public HostBackend {
 public:
  using HostBackend::HostBackend;

  /// The program must outlive the code.
  virtual std::unique_ptr<Code> load(const Program& program, Module module) const = 0;
};

/// The race-detecting interpreter.
std::unique_ptr<Backend> make_check_backend();

}  // namespace sublet::detail
