// Buffers. Sublet knows where each byte is current, and copies only what a launch or the host lacks.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <sublet/detail/storage.hpp>
#include <sublet/error.hpp>
#include <utility>
#include <vector>

namespace sublet {
namespace detail {
struct SliceAccess;
}

/// The extents of a buffer: `n`, or `{rows, columns}`.
template <std::size_t Rank>
struct Shape : std::array<std::size_t, Rank> {
  template <detail::Integer... N>
    requires(sizeof...(N) == Rank)
  Shape(N... extents) : std::array<std::size_t, Rank>{static_cast<std::size_t>(extents)...} {}
  Shape(const std::array<std::size_t, Rank>& extents) : std::array<std::size_t, Rank>(extents) {}
};

/// A scoped borrow of a buffer by the host, with checked subscripts. `T` is const for a read.
template <class T, std::size_t Rank>
class HostView {
 public:
  std::size_t size() const { return size_; }
  std::size_t extent(std::size_t axis) const { return shape_.at(axis); }
  const Shape<Rank>& shape() const { return shape_; }
  T* data() const { return reinterpret_cast<T*>(loan_.data()); }
  T* begin() const { return data(); }
  T* end() const { return data() + size_; }

  template <detail::Integer... I>
    requires(sizeof...(I) == Rank)
  T& operator()(I... subscripts) const& {
    std::size_t offset = 0;
    [[maybe_unused]] std::size_t axis = 0;
    ((offset = offset * shape_[axis] + checked(axis, subscripts, shape_[axis]), ++axis), ...);
    return data()[offset];
  }
  /// An element by its row-major position, whatever the rank.
  template <detail::Integer I>
  T& operator[](I position) const& {
    return data()[checked(0, position, size_)];
  }

  // Indexing a temporary read ends it, so `device.launch(kernel, y.read()[0], y)` has no conflict.
  template <detail::Integer... I>
    requires(sizeof...(I) == Rank && std::is_const_v<T>)
  std::remove_const_t<T> operator()(I... subscripts) && {
    const HostView ending = std::move(*this);
    return ending(subscripts...);
  }
  template <detail::Integer I>
    requires std::is_const_v<T>
  std::remove_const_t<T> operator[](I position) && {
    const HostView ending = std::move(*this);
    return ending[position];
  }

 private:
  template <class, std::size_t>
  friend class Slice;
  HostView(const detail::Part& part, Access access, const Shape<Rank>& shape)
      : loan_(part, access), shape_(shape), size_(part.size / sizeof(T)) {}

  template <class I>
  static std::size_t checked(std::size_t axis, I index, std::size_t extent) {
    const auto position = static_cast<std::size_t>(index);
    if (position >= extent) detail::throw_out_of_range(axis, static_cast<std::int64_t>(index), extent);
    return position;
  }

  detail::Loan loan_;
  Shape<Rank> shape_;
  std::size_t size_;
};

/// A scoped borrow of a buffer's device pointer. Work on it belongs in the device's own stream.
template <class T>
class NativeView {
 public:
  T* data() const { return reinterpret_cast<T*>(loan_.data()); }
  std::size_t size() const { return size_; }

 private:
  template <class, std::size_t>
  friend class Slice;
  NativeView(const detail::Part& part, Access access, const Device& device)
      : loan_(part, access, device), size_(part.size / sizeof(T)) {}

  detail::Loan loan_;
  std::size_t size_;
};

/// Rows of a buffer, which it keeps alive. `T` is const for a slice of a const buffer.
template <class T, std::size_t Rank = 1>
class Slice {
  using Value = std::remove_const_t<T>;
  static_assert(detail::Storable<Value>, "a buffer holds numbers, or plain structs of them");

 public:
  std::size_t size() const { return part_.storage ? part_.size / sizeof(T) : 0; }
  std::size_t extent(std::size_t axis) const { return shape_.at(axis); }
  const Shape<Rank>& shape() const { return shape_; }

  /// Waits for the launches that write these elements, and borrows them.
  HostView<const T, Rank> read() const { return {part_, Access::read, shape_}; }
  HostView<T, Rank> write()
    requires(!std::is_const_v<T>)
  {
    return {part_, Access::write, shape_};
  }
  std::vector<Value> to_vector() const {
    const auto view = read();
    return std::vector<Value>(view.begin(), view.end());
  }

  /// Borrows the device pointer, for cuBLAS and the like. It does not wait.
  NativeView<T> native(const Device& device, Access access)
    requires(!std::is_const_v<T>)
  {
    return {part_, access, device};
  }
  NativeView<const T> native(const Device& device) const { return {part_, Access::read, device}; }

  /// Rows `begin` up to `end` of the first axis.
  Slice slice(std::size_t begin, std::size_t end)
    requires(Rank >= 1)
  {
    return rows<T>(begin, end);
  }
  Slice<const T, Rank> slice(std::size_t begin, std::size_t end) const
    requires(Rank >= 1)
  {
    return rows<const T>(begin, end);
  }

 protected:
  Slice(detail::Part part, const Shape<Rank>& shape) : part_(std::move(part)), shape_(shape) {}

  const detail::Part& part() const { return part_; }
  HostView<T, Rank> overwrite() { return {part_, Access::overwrite, shape_}; }

 private:
  template <class, std::size_t>
  friend class Slice;
  friend struct detail::SliceAccess;
  friend class Args;
  friend class Device;

  template <class U>
  Slice<U, Rank> rows(std::size_t begin, std::size_t end) const {
    Shape<Rank> shape = shape_;
    shape[0] = end - begin;
    return {detail::subpart(part_, shape_[0], begin, end), shape};
  }

  detail::Part part_;
  Shape<Rank> shape_;
};

namespace detail {
template <class Values, class T>
concept RangeOf =
    std::ranges::sized_range<const Values> && std::same_as<std::ranges::range_value_t<Values>, T>;
}

/// Owns its elements, in row-major order. It can be moved; `clone()` copies.
template <class T, std::size_t Rank = 1>
class Buffer : public Slice<T, Rank> {
 public:
  /// Zeros, which take no memory and no transfer until they are used.
  explicit Buffer(const Shape<Rank>& shape)
      : Slice<T, Rank>(detail::allocate(shape, sizeof(T), alignof(T)), shape) {}
  template <detail::Integer N>
    requires(Rank == 1)
  explicit Buffer(const N (&shape)[1]) : Buffer(Shape<1>(shape[0])) {}
  Buffer()
    requires(Rank == 0)
      : Buffer(Shape<0>()) {}

  /// A copy of a vector or a span.
  template <detail::RangeOf<T> Values>
    requires(Rank == 1 && !std::is_array_v<Values>)
  explicit Buffer(const Values& values) : Buffer(values, std::ranges::size(values)) {}
  template <detail::RangeOf<T> Values>
  Buffer(const Values& values, const Shape<Rank>& shape) : Buffer(shape) {
    detail::check_size(std::ranges::size(values), this->size());
    const auto view = this->overwrite();
    std::ranges::uninitialized_copy(values, view);
  }

  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(Buffer&&) noexcept = default;

  Buffer clone() const { return Buffer(this->read(), this->shape()); }

  /// Device memory that the application owns and keeps alive. Nothing is assumed about its contents.
  static Buffer wrap(const Device& device, T* pointer, const Shape<Rank>& shape) {
    return {
        Wrapped{detail::wrap(device, reinterpret_cast<std::byte*>(pointer), shape, sizeof(T), alignof(T))},
        shape};
  }

 private:
  struct Wrapped {
    detail::Part part;
  };
  Buffer(Wrapped wrapped, const Shape<Rank>& shape) : Slice<T, Rank>(std::move(wrapped.part), shape) {}
};

/// The application's own memory, as a buffer, until `finish()` or the end of this object.
template <class T>
class Resident : public Slice<T> {
 public:
  explicit Resident(std::span<T> memory)
      : Slice<T>(detail::adopt(std::as_writable_bytes(memory)), memory.size()) {}
  /// The vector is empty until it is handed back, so it cannot be misused meanwhile.
  explicit Resident(std::vector<T>& vector) : Resident(std::span<T>(vector)) {
    held_.swap(vector);
    owner_ = &vector;
  }
  Resident(Resident&& other) noexcept
      : Slice<T>(std::move(other)),
        held_(std::move(other.held_)),
        owner_(std::exchange(other.owner_, nullptr)) {}
  Resident& operator=(Resident&&) = delete;

  /// A fault that this cannot throw stays with the device, for its next `sync()` or `check()`.
  ~Resident() {
    detail::hand_back_quietly(this->part());
    restore();
  }

  /// Waits for the launches that use the memory, and hands it back, also when it throws their fault.
  void finish() {
    try {
      detail::hand_back(this->part());
    } catch (const BoundsError&) {
      restore();
      throw;
    }
    restore();
  }

 private:
  void restore() noexcept {
    if (owner_ != nullptr) std::exchange(owner_, nullptr)->swap(held_);
  }

  std::vector<T> held_;
  std::vector<T>* owner_ = nullptr;
};

template <class T>
Resident<T> resident(std::vector<T>& vector) {
  return Resident<T>(vector);
}
template <class T, std::size_t Extent>
Resident<T> resident(std::span<T, Extent> memory) {
  return Resident<T>(memory);
}

}  // namespace sublet
