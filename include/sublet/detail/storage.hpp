// The untyped calls behind buffers and launches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <sublet/detail/export.hpp>
#include <sublet/detail/type.hpp>

namespace sublet {

class Device;

/// What the holder of a device pointer will do with it. `overwrite` promises to write every element.
enum class Access : std::uint8_t { read = 0, write = 1, overwrite = 2 };

namespace detail {

/// One allocation, and the record of where each of its bytes is current.
class Storage;

/// Some bytes of a storage.
struct Part {
  std::shared_ptr<Storage> storage;
  std::size_t offset = 0, size = 0;
};

SUBLET_API Part allocate(std::span<const std::size_t> extents, std::size_t element_size,
                         std::size_t alignment);
SUBLET_API Part adopt(std::span<std::byte> host);
SUBLET_API Part wrap(const Device& device, std::byte* pointer, std::span<const std::size_t> extents,
                     std::size_t element_size, std::size_t alignment);
/// Brings adopted memory up to date and detaches the storage from it.
SUBLET_API void hand_back(const Part& part);
/// The same, where nothing may be thrown.
SUBLET_API void hand_back_quietly(const Part& part) noexcept;
SUBLET_API Part subpart(const Part& part, std::size_t rows, std::size_t begin, std::size_t end);
SUBLET_API void check_size(std::size_t elements, std::size_t wanted);
[[noreturn]] SUBLET_API void throw_out_of_range(std::size_t axis, std::int64_t index, std::size_t extent);

/// A live borrow of a part, by the host or through a device pointer.
class SUBLET_API Loan {
 public:
  Loan(const Part& part, Access access);
  Loan(const Part& part, Access access, const Device& device);
  Loan(Loan&& other) noexcept;
  Loan& operator=(Loan&& other) noexcept;
  ~Loan() { end(); }

  std::byte* data() const { return data_; }
  void end() noexcept;

 private:
  std::shared_ptr<Storage> storage_;
  std::uint64_t ticket_ = 0;
  std::byte* data_ = nullptr;
};

/// One argument of a launch. It borrows from what the caller passed.
struct Argument {
  /// A struct is a `scalar` too. A `reference` is one that is read when the launch is made or replayed.
  /// A `strided` one has extents, and a part or else the host's memory, from its lowest byte to its highest.
  enum class Kind : std::uint8_t { scalar = 0, buffer = 1, host_memory = 2, reference = 3, strided = 4 };

  Kind kind = Kind::scalar;
  bool writable = false;
  ElementType element{};
  std::uint64_t bits = 0;                  // of a scalar
  const Part* part = nullptr;              // of a buffer
  std::span<const std::size_t> extents{};  // of a buffer
  std::span<std::byte> host{};             // of a vector, a span, a struct or a reference
};
using Arguments = std::span<const Argument>;

}  // namespace detail
}  // namespace sublet
