#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <sublet/library.hpp>

#include "runtime/library/library_kernel.hpp"
#include "support/seal.hpp"

namespace sublet {
namespace {

using namespace detail;

LibraryFile read_library(const std::string& path) {
  errno = 0;
  const std::optional<Bytes> bytes = read_file(path);
  if (!bytes) {
    throw LibraryError(fmt::format("LibraryError: cannot read \"{}\": {}", path,
                                   errno != 0 ? std::strerror(errno) : "it is not a file"));
  }
  try {
    return deserialize_library(*bytes);
  } catch (const FormatError& error) {
    throw LibraryError(
        fmt::format("LibraryError: \"{}\" {}\nGet a whole copy of the file, or save it again with "
                    "this release of Sublet.",
                    path, error.what()));
  }
}

}  // namespace

Library::Library(const std::string& path) : file_(std::make_shared<const LibraryFile>(read_library(path))) {
  for (const SavedKernel& saved : file_->kernels) {
    const Kernel kernel = Definition::as_kernel(std::make_shared<LibraryKernel>(file_, saved));
    kernels_.push_back(saved.schedule ? kernel.with(*saved.schedule) : kernel);
  }
}

Kernel Library::kernel(std::string_view name) const {
  const auto found = std::ranges::find(kernels_, name, &Kernel::name);
  if (found != kernels_.end()) return *found;
  throw LibraryError(fmt::format("LibraryError: the library has no kernel \"{}\"\nIt has: {}", name,
                                 kernels_.empty() ? "none" : fmt::format("{}", fmt::join(names(), ", "))));
}

std::vector<std::string> Library::names() const {
  std::vector<std::string> names;
  for (const Kernel& kernel : kernels_) names.push_back(kernel.name());
  return names;
}

std::string Library::explain() const { return detail::explain(*file_); }

}  // namespace sublet
