// Devices, with the kernels and the tuner that they use. launch.hpp declares and documents `Device`.
#pragma once

#include <sublet/kernel.hpp>
#include <sublet/launch.hpp>
#include <sublet/tune.hpp>

namespace sublet {

template <class... X>
TuneReport Device::tune(const Kernel& kernel, X&&... arguments) const {
  return tune(TuneOptions{}, kernel, arguments...);
}
template <class... X>
TuneReport Device::tune(const TuneOptions& options, const Kernel& kernel, X&&... arguments) const {
  return search(options, {&kernel, 1}, Args::list(arguments...));
}

template <class... X>
TuneReport Device::choose(const std::vector<Kernel>& kernels, X&&... arguments) const {
  return choose(TuneOptions{}, kernels, arguments...);
}
template <class... X>
TuneReport Device::choose(const TuneOptions& options, const std::vector<Kernel>& kernels,
                          X&&... arguments) const {
  return search(options, kernels, Args::list(arguments...));
}

}  // namespace sublet
