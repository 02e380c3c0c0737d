// <sublet/sublet.h>, over the untyped calls behind the C++ interface.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sublet/sublet.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <optional>
#include <sublet/library.hpp>

#include "executable/lattice.hpp"
#include "runtime/api/resolve.hpp"
#include "support/definition.hpp"

struct sublet_library {
  sublet::Library library;
};
struct sublet_kernel {
  sublet::Kernel kernel;
};
struct sublet_device {
  sublet::Device device;
};
struct sublet_buffer {
  sublet::detail::ElementType element;
  sublet::detail::StridedPart elements;
};

namespace sublet::detail::c_interface {
namespace {

static_assert(SUBLET_MAX_RANK == Lattice::most_axes);
static_assert(SUBLET_BOOL == static_cast<int>(Type::boolean) && SUBLET_DOUBLE == static_cast<int>(Type::f64));

/// It needs neither memory nor a destructor, so it also serves when memory is short, and in exit handlers.
thread_local std::array<char, 8192> last_error;

/// A fault in the call itself. `guarded` adds the function's name.
struct Misuse : std::runtime_error {
  using std::runtime_error::runtime_error;
};

sublet_status failed(sublet_status status, std::string_view message) noexcept {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

sublet_status guarded(const char* function, FunctionRef<void()> body) noexcept {
  try {
    try {
      body();
      return SUBLET_OK;
    } catch (const Misuse& misuse) {
      throw ArgumentError(fmt::format("ArgumentError in {}: {}", function, misuse.what()));
    }
  } catch (const ArgumentError& error) {
    return failed(SUBLET_ERROR_ARGUMENT, error.what());
  } catch (const BorrowError& error) {
    return failed(SUBLET_ERROR_BORROW, error.what());
  } catch (const BoundsError& error) {
    return failed(SUBLET_ERROR_BOUNDS, error.what());
  } catch (const DeviceError& error) {
    return failed(SUBLET_ERROR_DEVICE, error.what());
  } catch (const LibraryError& error) {
    return failed(SUBLET_ERROR_LIBRARY, error.what());
  } catch (const CompileError& error) {
    return failed(SUBLET_ERROR_COMPILE, error.what());
  } catch (const BuildError& error) {
    return failed(SUBLET_ERROR_COMPILE, error.what());
  } catch (const std::bad_alloc&) {
    return failed(SUBLET_ERROR_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failed(SUBLET_ERROR_OTHER, error.what());
  } catch (...) {
    return failed(SUBLET_ERROR_OTHER, "unknown error");
  }
}

template <class T>
T* present(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw Misuse(fmt::format("`{}` is null", name));
  return pointer;
}

template <class Handle, class Make>
sublet_status make_handle(const char* function, Handle** handle, Make make) noexcept {
  return guarded(function, [&] {
    if (handle == nullptr) throw Misuse("the place for the new handle is null");
    *handle = nullptr;
    *handle = new Handle{make()};
  });
}

/// C may store any int in an enumeration, which C++ may not load as one.
template <class Enumeration>
int number_in(const Enumeration& field) {
  static_assert(sizeof field == sizeof(int));
  int number = 0;
  std::memcpy(&number, &field, sizeof number);
  return number;
}

/// A checked `sublet_layout`.
struct ArrayLayout {
  ElementType element;
  Lattice lattice;

  /// That of a struct is unknown, and its C compiler has seen to it.
  std::size_t alignment() const { return element.type == Type::none ? 1 : element.size; }
};

ElementType element_in(const sublet_layout& layout) {
  const int number = number_in(layout.type);
  if (number < SUBLET_BOOL || number > SUBLET_STRUCT)
    throw Misuse(fmt::format("the layout's type is {}, which is not a sublet_type", number));
  if (number != SUBLET_STRUCT) return {static_cast<Type>(number), size_of(static_cast<Type>(number))};
  if (layout.struct_size == 0 || layout.struct_size > std::numeric_limits<std::int32_t>::max())
    throw Misuse(fmt::format("the layout's struct_size is {}; set it with sizeof", layout.struct_size));
  return {Type::none, layout.struct_size};
}

ArrayLayout read_layout(const sublet_layout* given) {
  const sublet_layout& layout = *present(given, "layout");
  const ElementType element = element_in(layout);
  if (layout.rank < 0 || layout.rank > SUBLET_MAX_RANK)
    throw Misuse(
        fmt::format("the layout's rank is {}, and must be from 0 to {}", layout.rank, SUBLET_MAX_RANK));
  const auto rank = static_cast<std::size_t>(layout.rank);
  for (std::size_t axis = rank; axis < SUBLET_MAX_RANK; ++axis) {
    if (layout.extents[axis] != 0 || layout.strides[axis] != 0)
      throw Misuse(
          fmt::format("the layout's rank is {}, but it has an extent or a stride for axis {}", rank, axis));
  }
  const std::span extents(layout.extents, rank);
  const std::span strides(layout.strides, rank);
  if (std::ranges::all_of(strides, [](std::ptrdiff_t stride) { return stride == 0; }))
    return {element, dense_lattice(extents, Major::row, element.size)};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::ptrdiff_t stride = strides[axis], size = static_cast<std::ptrdiff_t>(element.size);
    if (extents[axis] <= 1 || stride == 0 || stride >= size || stride <= -size) continue;
    throw Misuse(
        fmt::format("the stride of axis {} is {}, and an element has {} bytes\nGive strides in bytes.", axis,
                    stride, size));
  }
  Lattice lattice = strided_lattice(extents, strides, 1);
  lattice.element_size = element.size;
  return {element, lattice};
}

std::string array_name(const ElementType& element, const Lattice& lattice) {
  return fmt::format("{}[{}]",
                     element.type == Type::none ? fmt::format("struct of {} bytes", element.size)
                                                : std::string(name_of(element.type)),
                     fmt::join(std::span(lattice.extents).first(lattice.rank), ", "));
}

/// The array on the host that a buffer is copied to or from.
StridedPart counterpart(const sublet_buffer& buffer, const void* first, const sublet_layout* given) {
  const ArrayLayout layout = read_layout(given);
  const std::string ours = array_name(buffer.element, buffer.elements.lattice),
                    theirs = array_name(layout.element, layout.lattice);
  if (ours != theirs) throw Misuse(fmt::format("the buffer is {}, but the layout is {}", ours, theirs));
  return strided_host(static_cast<std::byte*>(const_cast<void*>(first)), layout.lattice, 1);
}

/// Copies a `run` of bytes for each combination of subscripts on the axes in `order`.
void copy_axes(std::byte* to, const Lattice& target, const std::byte* from, const Lattice& source,
               std::span<const std::uint8_t> order, std::size_t run) {
  if (order.empty()) {
    std::memcpy(to, from, run);
    return;
  }
  const std::size_t axis = order.front();
  for (std::ptrdiff_t k = 0; k < static_cast<std::ptrdiff_t>(target.extents[axis]); ++k)
    copy_axes(to + k * target.strides[axis], target, from + k * source.strides[axis], source,
              order.subspan(1), run);
}

void copy_array(const StridedPart& to, const StridedPart& from) {
  const Lattice &target = to.lattice, &source = from.lattice;
  if (is_empty(target)) return;
  if (find_overlap(target) != Overlap::none) throw Misuse("elements of the array to be written overlap");

  std::optional<Loan> reading, writing;
  const std::byte* const source_start =
      from.is_host ? from.host.data() : reading.emplace(from.part, Access::read).data();
  std::byte* const target_start =
      to.is_host ? to.host.data()
                 : writing.emplace(to.part, has_gaps(target) ? Access::write : Access::overwrite).data();

  // The caller's array may share memory with a wrapped buffer.
  std::vector<std::byte> saved;
  const std::less<const std::byte*> below;
  if (below(source_start, target_start + span_of(target)) &&
      below(target_start, source_start + span_of(source)))
    saved.assign(source_start, source_start + span_of(source));

  // The inner axes that are contiguous in both are copied as one run.
  const auto axes = axes_by_stride(target);
  std::span order = std::span(axes).first(target.rank);
  std::size_t run = target.element_size;
  for (; !order.empty(); order = order.first(order.size() - 1)) {
    const auto step = static_cast<std::ptrdiff_t>(run);
    if (target.strides[order.back()] != step || source.strides[order.back()] != step) break;
    run *= target.extents[order.back()];
  }
  copy_axes(target_start + origin_of(target), target,
            (saved.empty() ? source_start : saved.data()) + origin_of(source), source, order, run);
}

/// C has no type information, so a struct is taken for the parameter's if it has the same size.
ElementType element_for(const ElementType& element, const Parameter& parameter) {
  if (element.type != Type::none || parameter.holds(element)) return element;
  throw Misuse(fmt::format("parameter \"{}\" is {}, of {} bytes each, but was given a struct of {} bytes",
                           parameter.name, type_name(parameter), parameter.element.size, element.size));
}

Argument read_argument(const sublet_argument& given, std::size_t index, const Parameter& parameter) {
  const auto bits = static_cast<std::uint64_t>(given.integer);
  switch (const int kind = number_in(given.kind)) {
    case SUBLET_ARGUMENT_BOOL: return {.element = element_of<bool>(), .bits = bits != 0};
    case SUBLET_ARGUMENT_INT: return {.element = element_of<std::int64_t>(), .bits = bits};
    case SUBLET_ARGUMENT_UINT: return {.element = element_of<std::uint64_t>(), .bits = bits};
    case SUBLET_ARGUMENT_REAL: return {.element = element_of<double>(), .bits = number(given.real).bits};
    case SUBLET_ARGUMENT_STRUCT:
      if (given.structure == nullptr) throw Misuse(fmt::format("the struct of argument {} is null", index));
      return {.element = element_for({Type::none, bits}, parameter),
              .host = {static_cast<std::byte*>(const_cast<void*>(given.structure)), bits}};
    case SUBLET_ARGUMENT_BUFFER:
      if (given.buffer == nullptr) throw Misuse(fmt::format("the buffer of argument {} is null", index));
      return given.buffer->elements.as_argument(element_for(given.buffer->element, parameter), true);
    default:
      throw Misuse(fmt::format("argument {} has the kind {}\nMake it with one of the sublet_arg functions.",
                               index, kind));
  }
}

}  // namespace

// A function with C's linkage is the same one in any namespace.
extern "C" {

const char* sublet_last_error() { return last_error.data(); }

sublet_status sublet_library_open(const char* path, sublet_library** library) {
  return make_handle(__func__, library, [&] { return Library(present(path, "path")); });
}

sublet_status sublet_library_kernel(const sublet_library* library, const char* name, sublet_kernel** kernel) {
  return make_handle(__func__, kernel,
                     [&] { return present(library, "library")->library.kernel(present(name, "name")); });
}

sublet_status sublet_device_best(sublet_device** device) {
  return make_handle(__func__, device, [] { return Device::best(); });
}

sublet_status sublet_device_open(const char* name, sublet_device** device) {
  return make_handle(__func__, device, [&] { return Device::open(present(name, "name")); });
}

sublet_status sublet_device_wrap_cuda(CUstream_st* stream, sublet_device** device) {
  return make_handle(__func__, device, [&] { return Device::wrap(stream); });
}

sublet_status sublet_device_wrap_hip(ihipStream_t* stream, sublet_device** device) {
  return make_handle(__func__, device, [&] { return Device::wrap(stream); });
}

sublet_status sublet_device_name(const sublet_device* device, const char** name) {
  return guarded(__func__,
                 [&] { *present(name, "name") = present(device, "device")->device.name().c_str(); });
}

sublet_status sublet_device_sync(const sublet_device* device) {
  return guarded(__func__, [&] { present(device, "device")->device.sync(); });
}

sublet_status sublet_buffer_create(const sublet_layout* layout, sublet_buffer** buffer) {
  return make_handle(__func__, buffer, [&] {
    const ArrayLayout array = read_layout(layout);
    // A struct's alignment divides its size.
    const std::size_t bytes = span_of(array.lattice),
                      alignment = std::size_t{1} << std::min(std::countr_zero(array.element.size), 8);
    return sublet_buffer{
        array.element, strided_within(allocate({&bytes, 1}, 1, alignment), array.lattice, array.alignment())};
  });
}

sublet_status sublet_buffer_wrap_host(void* first, const sublet_layout* layout, sublet_buffer** buffer) {
  return make_handle(__func__, buffer, [&] {
    const ArrayLayout array = read_layout(layout);
    return sublet_buffer{array.element,
                         strided_host(static_cast<std::byte*>(first), array.lattice, array.alignment())};
  });
}

sublet_status sublet_buffer_wrap_device(const sublet_device* device, void* first, const sublet_layout* layout,
                                        sublet_buffer** buffer) {
  return make_handle(__func__, buffer, [&] {
    const ArrayLayout array = read_layout(layout);
    return sublet_buffer{array.element,
                         strided_wrap(present(device, "device")->device, static_cast<std::byte*>(first),
                                      array.lattice, array.alignment())};
  });
}

sublet_status sublet_buffer_read(const sublet_buffer* buffer, void* first, const sublet_layout* layout) {
  return guarded(__func__, [&] {
    const StridedPart array = counterpart(*present(buffer, "buffer"), first, layout);
    copy_array(array, buffer->elements);
  });
}

sublet_status sublet_buffer_write(sublet_buffer* buffer, const void* first, const sublet_layout* layout) {
  return guarded(__func__, [&] {
    const StridedPart array = counterpart(*present(buffer, "buffer"), first, layout);
    copy_array(buffer->elements, array);
  });
}

sublet_argument sublet_arg_buffer(sublet_buffer* buffer) {
  return {SUBLET_ARGUMENT_BUFFER, 0, 0, buffer, nullptr};
}
sublet_argument sublet_arg_bool(bool value) { return {SUBLET_ARGUMENT_BOOL, value, 0, nullptr, nullptr}; }
sublet_argument sublet_arg_int(std::int64_t value) {
  return {SUBLET_ARGUMENT_INT, value, 0, nullptr, nullptr};
}
sublet_argument sublet_arg_uint(std::uint64_t value) {
  return {SUBLET_ARGUMENT_UINT, static_cast<std::int64_t>(value), 0, nullptr, nullptr};
}
sublet_argument sublet_arg_real(double value) { return {SUBLET_ARGUMENT_REAL, 0, value, nullptr, nullptr}; }
sublet_argument sublet_arg_struct(const void* structure, std::size_t size) {
  return {SUBLET_ARGUMENT_STRUCT, static_cast<std::int64_t>(size), 0, nullptr, structure};
}

sublet_status sublet_launch(const sublet_device* device, const sublet_kernel* kernel,
                            const sublet_argument* arguments, std::size_t count) {
  return guarded(__func__, [&] {
    DeviceState& state = DeviceState::of(present(device, "device")->device);
    const std::vector<Parameter>& parameters = Definition::of(present(kernel, "kernel")->kernel)->parameters;
    if (count != parameters.size()) {
      throw Misuse(fmt::format("kernel \"{}\" takes {} argument{}, but was given {}", kernel->kernel.name(),
                               parameters.size(), parameters.size() == 1 ? "" : "s", count));
    }
    std::vector<Argument> list(count);
    for (std::size_t index = 0; index < count; ++index)
      list[index] = read_argument(present(arguments, "arguments")[index], index, parameters[index]);
    launch_or_record(state, kernel->kernel, list);
  });
}

void sublet_library_free(sublet_library* library) { delete library; }
void sublet_kernel_free(sublet_kernel* kernel) { delete kernel; }
void sublet_device_free(sublet_device* device) { delete device; }
void sublet_buffer_free(sublet_buffer* buffer) { delete buffer; }

}  // extern "C"
}  // namespace sublet::detail::c_interface
