#include <sublet/kernel.hpp>

#include "ir/printer.hpp"
#include "ir/program.hpp"
#include "support/floating_environment.hpp"
#include "trace/tracer.hpp"

namespace sublet {

std::string Kernel::ir() const {
  const detail::DefaultFloatingEnvironment environment;
  const detail::Program& program = *detail::Program::of(*this);
  return detail::ir::print(program, program.function, detail::ir::Level::traced);
}

KernelBuilder::KernelBuilder(std::string_view name, const KernelOptions& options)
    : tracer_(std::make_unique<detail::Tracer>(name, options)) {}

KernelBuilder::~KernelBuilder() = default;

detail::Handle KernelBuilder::add(detail::ParameterKind kind, detail::ElementType element, std::size_t rank,
                                  std::string_view name) {
  return tracer_->add_parameter(kind, element, rank, name);
}

Kernel KernelBuilder::finish() { return Kernel(tracer_->finish()); }

}  // namespace sublet
