// Arrays in files: NumPy's .npy, and PNG. Each failure is an `Error` that names the file and the cause.
#pragma once

#include <span>
#include <stdexcept>
#include <sublet/detail/function_ref.hpp>
#include <sublet/detail/type.hpp>

#include "files.hpp"

namespace sublet::tools {

using Extents = std::span<const std::size_t>;

/// What a file is to be read as.
struct ArrayRequest {
  detail::ElementType element;
  std::size_t rank;
  /// Gives the room for the elements. It is called only once the file is known to be able to fill it.
  detail::FunctionRef<std::span<std::byte>(Extents)> allocate;
};

/// Elements in row-major order.
struct ArrayView {
  detail::ElementType element;
  Extents extents;
  std::span<const std::byte> bytes;
};

/// The format is told by the file's first bytes.
void load_array(const fs::path& file, const ArrayRequest& request);
/// The format is told by the file's extension.
void save_array(const fs::path& file, const ArrayView& array);

/// What the formats throw. The two functions above add the file's name.
struct FileProblem : std::runtime_error {
  FileProblem(const std::string& problem, const std::string& remedy)
      : runtime_error(problem + "\n" + remedy) {}
};

/// The problem with a file that no program could read.
FileProblem damaged(const std::string& how);

}  // namespace sublet::tools
