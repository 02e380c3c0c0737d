#include <sublet/kernel.hpp>

#include "ir/printer.hpp"
#include "ir/program.hpp"
#include "support/floating_environment.hpp"
#include "support/schedule.hpp"
#include "trace/tracer.hpp"

namespace sublet {

const std::string& Kernel::name() const { return program_->name; }

Kernel Kernel::with(const Schedule& schedule) const {
  detail::validate(schedule);
  Kernel scheduled(program_);
  scheduled.schedule_ = std::make_shared<const Schedule>(schedule);
  return scheduled;
}

std::string Kernel::ir() const {
  const detail::DefaultFloatingEnvironment environment;
  return detail::ir::print(*program_, program_->function, detail::ir::Level::traced);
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
