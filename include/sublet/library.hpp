// Kernels that are compiled when an application is built, and run with no compiler.
//
// A library's file holds machine code: trust it as you trust a shared library.
#pragma once

#include <sublet/detail/target.hpp>
#include <sublet/launch.hpp>

namespace sublet {
namespace detail {
struct LibraryFile;
class LibraryWriter;
}  // namespace detail

/// A library's file cannot be read or written, or lacks the kernel or the code that is asked for.
class SUBLET_API LibraryError : public Error {
 public:
  using Error::Error;
};

/// The kernels of a file. Copies share them, and any thread may use them.
class SUBLET_API Library {
 public:
  /// Reads the whole file, and checks it.
  explicit Library(const std::string& path);

  // There is no empty library, so moving copies.
  Library(const Library&) = default;
  Library& operator=(const Library&) = default;

  /// The kernel of this name, which may outlive the library. Its code is loaded when it is first launched.
  Kernel kernel(std::string_view name) const;
  /// In the order in which they were saved.
  std::vector<std::string> names() const;
  /// What the file holds, in words, as `sublet library` prints it.
  std::string explain() const;

 private:
  std::shared_ptr<const detail::LibraryFile> file_;
  std::vector<Kernel> kernels_;
};

// The rest needs the compiler, and so Sublet::sublet.

/// A kernel to save, and the launches to make special code for. General code serves all others.
class LibraryEntry {
 public:
  LibraryEntry(const Kernel& kernel) : kernel_(kernel) {}

  /// Compiles in one value for each `Const` parameter. Call it once for each set of values.
  template <detail::Scalar... Values>
  LibraryEntry& constants(const Values&... values) {
    constants_.push_back({detail::number(values)...});
    return *this;
  }
  /// Specialises for launches like this one. Only its numbers, shapes and strides count, so new buffers will
  /// do, which take no memory. As in `Args`, a vector or a span must outlive the entry.
  template <class... X>
  LibraryEntry& typical(X&&... arguments) {
    Args list;
    (list.add(arguments), ...);
    typical_.push_back(std::move(list));
    return *this;
  }

 private:
  friend class detail::LibraryWriter;

  Kernel kernel_;
  std::vector<std::vector<detail::Number>> constants_;
  std::vector<Args> typical_;
};

/// Compiles the kernels for each target, with the schedules that have been tuned for it, and writes the file.
/// It needs no GPU. `Target("cpu")` stands for all levels of this machine's architecture. After an error, any
/// file that was there is as it was.
SUBLET_API void save_library(const std::string& path, const std::vector<LibraryEntry>& kernels,
                             const std::vector<Target>& targets);
template <std::same_as<Kernel> K>
void save_library(const std::string& path, const std::vector<K>& kernels,
                  const std::vector<Target>& targets) {
  save_library(path, std::vector<LibraryEntry>(kernels.begin(), kernels.end()), targets);
}

}  // namespace sublet

/// The function that the sources of a `sublet_add_library` define.
std::vector<sublet::LibraryEntry> sublet_kernels();
