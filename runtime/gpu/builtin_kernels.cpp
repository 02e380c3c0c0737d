#include "runtime/gpu/builtin_kernels.hpp"

#include <fmt/format.h>

namespace sublet::detail {

driver::Function BuiltinKernels::function(const OnGpu& api, std::string_view name, std::string_view ptx) {
  const std::scoped_lock lock(mutex_);
  auto found = loaded_.find(name);
  if (found == loaded_.end()) found = loaded_.emplace(name, Loaded{}).first;
  Loaded& loaded = found->second;
  if (loaded.module == nullptr) {
    constexpr std::string_view marker = "AWAIT_PREDECESSOR";
    std::string text = fmt::format(".version {}\n.target {}\n.address_size 64\n{}",
                                   can_overlap() ? "7.8" : "6.0", can_overlap() ? "sm_90" : "sm_50", ptx);
    text.replace(text.find(marker), marker.size(), can_overlap() ? "griddepcontrol.wait;" : "");
    api->module_load(&loaded.module, reinterpret_cast<const std::byte*>(text.c_str()));
  }
  if (loaded.function == nullptr) api->module_function(&loaded.function, loaded.module, found->first.c_str());
  return loaded.function;
}

}  // namespace sublet::detail
