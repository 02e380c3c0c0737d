#pragma once

#include "runtime/backend/script.hpp"

namespace sublet::detail {

/// Plays a script as a GPU would run its graph. The memory that it names is the host's.
std::unique_ptr<DeviceGraph> make_simulated_graph(const Script& script, const Backend::Mailbox& mailbox);

}  // namespace sublet::detail
