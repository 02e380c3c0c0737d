// Tensors to and from PyTorch, NumPy, CuPy, JAX and others, with no copy. It needs DLPack's own header, and
// takes versioned tensors too if that has them.
#pragma once

#include <dlpack/dlpack.h>

#include <string>
#include <sublet/launch.hpp>
#include <sublet/strided.hpp>

namespace sublet {
namespace detail::dlpack {

template <class M>
concept Versioned = requires(M tensor) { tensor.version.major; };
template <class M>
concept Managed = requires(M* tensor) {
  { tensor->dl_tensor } -> std::same_as<DLTensor&>;
  tensor->deleter(tensor);
};

template <class T>
concept Complex = Floating<typename T::value_type> && requires(T z) { z.imag(); };

template <class T>
constexpr DLDataType data_type_of() {
  static_assert(Scalar<T> || Complex<T>, "DLPack holds numbers and complex numbers, and no other structs");
  // Headers before 0.8 have no name for it.
  constexpr int boolean = 6;
  const int code = std::same_as<T, bool>       ? boolean
                   : std::same_as<T, bfloat16> ? kDLBfloat
                   : Floating<T>               ? kDLFloat
                   : Complex<T>                ? kDLComplex
                   : std::is_signed_v<T>       ? kDLInt
                                               : kDLUInt;
  return {static_cast<std::uint8_t>(code), 8 * sizeof(T), 1};
}

inline std::string name_of(DLDataType type) {
  constexpr std::array names{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  return (type.code < names.size() ? names[type.code] : "type " + std::to_string(type.code) + " of ") +
         std::to_string(type.bits) + (type.lanes == 1 ? "" : "x" + std::to_string(type.lanes));
}

[[noreturn]] inline void refuse(const std::string& problem) {
  throw ArgumentError("ArgumentError: the DLPack tensor " + problem);
}

inline DLDevice place_of(const Device& device) {
  const std::string& name = device.name();
  if (name.starts_with("cuda:")) return {kDLCUDA, std::stoi(name.substr(5))};
  if (name.starts_with("hip:")) return {kDLROCM, std::stoi(name.substr(4))};
  return {kDLCPU, 0};
}

/// The device on which to wrap a tensor's memory.
inline Device home_of(const DLDevice& place, const Device& given) {
  const DLDevice own = place_of(given);
  const DLDeviceType type = place.device_type;
  if (type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost)
    return own.device_type == kDLCPU ? given : Device::open("cpu");
  if (type == kDLCUDAManaged && own.device_type == kDLCUDA) return given;
  if (type == own.device_type && place.device_id == own.device_id) return given;
  if (type != kDLCUDA && type != kDLCUDAManaged && type != kDLROCM)
    refuse("lies on a device of type " + std::to_string(type) + ", which Sublet cannot use");
  refuse(std::string("lies on ") + (type == kDLROCM ? "hip:" : "cuda:") + std::to_string(place.device_id) +
         ", but the device is " + given.name() +
         "\nPass a device that wraps the stream in which it is written.");
}

template <class T, std::size_t Rank>
Strided<T, Rank> wrap(const Device& device, const DLTensor& tensor, std::shared_ptr<const void> owner) {
  constexpr DLDataType wanted = data_type_of<std::remove_const_t<T>>();
  if (tensor.dtype.code != wanted.code || tensor.dtype.bits != wanted.bits || tensor.dtype.lanes != 1)
    refuse("holds " + name_of(tensor.dtype) + ", and not " + name_of(wanted));
  if (tensor.ndim != static_cast<int>(Rank))
    refuse("has rank " + std::to_string(tensor.ndim) + ", and not " + std::to_string(Rank));
  if (Rank > 0 && tensor.shape == nullptr) refuse("has no shape");

  std::array<std::size_t, Rank> extents{};
  std::array<std::ptrdiff_t, Rank> strides{};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    extents[axis] = static_cast<std::size_t>(tensor.shape[axis]);
    if (tensor.strides != nullptr) strides[axis] = tensor.strides[axis];
  }
  const Lattice lattice = tensor.strides != nullptr ? strided_lattice(extents, strides, sizeof(T))
                                                    : dense_lattice(extents, Major::row, sizeof(T));
  std::byte* const first =
      tensor.data != nullptr ? static_cast<std::byte*>(tensor.data) + tensor.byte_offset : nullptr;
  return StridedAccess::make<T, Rank>(
      strided_wrap(home_of(tensor.device, device), first, lattice, alignof(T), std::move(owner)));
}

template <Managed M>
struct Imported {
  Imported() = default;
  Imported(const Imported&) = delete;
  Imported& operator=(const Imported&) = delete;
  ~Imported() {
    if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
  }

  M* tensor = nullptr;
};

template <Managed M, std::size_t Rank>
struct Exported {
  StridedLoan loan;
  std::array<std::int64_t, Rank> shape{}, strides{};
  M tensor{};
};

}  // namespace detail::dlpack

/// Wraps a tensor that the caller keeps alive. One on a GPU must lie on `device`, in whose stream it is taken
/// to be ready; one on the host may be used anywhere.
template <class T, std::size_t Rank = 1>
Strided<T, Rank> from_dlpack(const Device& device, const DLTensor& tensor) {
  return detail::dlpack::wrap<T, Rank>(device, tensor, nullptr);
}

/// Takes over a `DLManagedTensor` or a `DLManagedTensorVersioned`. Its deleter is called once no view or
/// graph refers to it and its launches have ended. If this throws, the tensor is still the caller's.
template <class T, std::size_t Rank = 1, detail::dlpack::Managed M>
Strided<T, Rank> from_dlpack(const Device& device, M* tensor) {
  using detail::dlpack::refuse;
  if (tensor == nullptr) refuse("is null");
#ifdef DLPACK_MAJOR_VERSION
  if constexpr (detail::dlpack::Versioned<M>) {
    if (tensor->version.major != DLPACK_MAJOR_VERSION) {
      refuse("has version " + std::to_string(tensor->version.major) + ", and this dlpack.h reads only " +
             std::to_string(DLPACK_MAJOR_VERSION));
    }
    if (!std::is_const_v<T> && (tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0)
      refuse("is read-only\nAsk for const elements, as in from_dlpack<const float, 2>.");
  }
#endif
  const auto owner = std::make_shared<detail::dlpack::Imported<M>>();
  Strided<T, Rank> result = detail::dlpack::wrap<T, Rank>(device, tensor->dl_tensor, owner);
  owner->tensor = tensor;
  return result;
}

/// Lends elements of a buffer on a device, once the device's launches have ended. Until the tensor's deleter
/// is called, they stay alive and borrowed as by `native`: for writing, unless they are const.
template <detail::dlpack::Managed M = DLManagedTensor, class T, std::size_t Rank>
M* to_dlpack(const Device& device, const Strided<T, Rank>& elements) {
  using Exported = detail::dlpack::Exported<M, Rank>;
  const detail::StridedPart& part = detail::StridedAccess::part_of(elements);
  std::unique_ptr<Exported> exported(
      new Exported{detail::lend(part, std::is_const_v<T> ? Access::read : Access::write, device)});
  // The consumer may work in any stream.
  device.sync();

  constexpr auto size = static_cast<std::ptrdiff_t>(sizeof(T));
  std::int64_t dense = 1;
  for (std::size_t axis = Rank; axis-- > 0;) {
    const std::ptrdiff_t stride = part.lattice.strides[axis];
    if (stride % size != 0)
      detail::dlpack::refuse("cannot have a stride that is no whole number of elements");
    exported->shape[axis] = static_cast<std::int64_t>(part.lattice.extents[axis]);
    // Where any stride will do, consumers take that of a dense tensor best.
    const bool is_free = exported->shape[axis] == 1 || part.part.size == 0;
    exported->strides[axis] = is_free ? dense : stride / size;
    if (part.part.size != 0) dense = exported->strides[axis] * exported->shape[axis];
  }

  M& tensor = exported->tensor;
  tensor.dl_tensor = {exported->loan.first,
                      detail::dlpack::place_of(device),
                      static_cast<int>(Rank),
                      detail::dlpack::data_type_of<std::remove_const_t<T>>(),
                      exported->shape.data(),
                      exported->strides.data(),
                      0};
#ifdef DLPACK_MAJOR_VERSION
  if constexpr (detail::dlpack::Versioned<M>) {
    tensor.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    tensor.flags = std::is_const_v<T> ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  }
#endif
  tensor.deleter = [](M* self) { delete static_cast<Exported*>(self->manager_ctx); };
  tensor.manager_ctx = exported.release();
  return &tensor;
}

/// The same for a whole buffer, or a slice of one.
template <detail::dlpack::Managed M = DLManagedTensor, class Rows>
  requires requires(Rows& rows) { rows.to_vector(); }
M* to_dlpack(const Device& device, Rows&& buffer) {
  return to_dlpack<M>(device, strided(buffer));
}

}  // namespace sublet
