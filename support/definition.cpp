#include "support/definition.hpp"

#include "support/schedule.hpp"

namespace sublet {

const std::string& Kernel::name() const { return definition_->name; }

Kernel Kernel::with(const Schedule& schedule) const {
  detail::validate(schedule);
  Kernel scheduled(definition_);
  scheduled.schedule_ = std::make_shared<const Schedule>(schedule);
  return scheduled;
}

}  // namespace sublet
