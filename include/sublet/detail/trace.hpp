// The untyped calls behind the typed builder. Each records into the kernel that this thread is building.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <source_location>
#include <span>
#include <string_view>
#include <sublet/detail/export.hpp>
#include <sublet/detail/function_ref.hpp>
#include <sublet/detail/interface.hpp>
#include <sublet/detail/type.hpp>
#include <vector>

namespace sublet::detail {

using Location = std::source_location;

/// An operation in a kernel being built, with the kernel and the scope that it may be used in.
struct Handle {
  std::uint32_t kernel = 0, scope = 0, id = 0;
};
using Handles = std::span<const Handle>;

struct Bounds {
  Handle begin, end, step;
};

/// What an entry of an array member is wanted for.
enum class EntryUse : std::uint8_t { value = 0, place = 1 };

namespace trace {

// Values
SUBLET_API Handle literal(Type type, Number host);
/// Reads `value` now, if it is a variable, and converts it.
SUBLET_API Handle convert(Type type, Handle value);
SUBLET_API Handle apply(Operation code, Type type, std::initializer_list<Handle> operands);
SUBLET_API Handle divide(Operation code, Handle a, Handle b, Location where);
/// `value`, which was unsigned and is now signed, with a fault if that has made it negative.
SUBLET_API Handle expect_same_sign(Handle value);
SUBLET_API Handle ceil_div(Handle a, Handle b, Location where);
SUBLET_API Handle math(MathFunction function, std::initializer_list<Handle> operands);

// Storage
SUBLET_API Handle variable(Handle initial, Location where);
SUBLET_API Handle per_item(Handle initial, Location where);
/// `place` is a variable, a PerItem, or the read of an element.
SUBLET_API void assign(Handle place, Handle value, Location where);
SUBLET_API Handle array(Space space, Type type, Handles extents, Location where);
SUBLET_API Handle array_like(Handle array, Location where);
SUBLET_API void copy_array(Handle from, Handle to, Location where);
SUBLET_API Handle reducer(Reduction reduction, Type type, Location where);
SUBLET_API void feed(Handle reducer, Handle value, Handle index, Location where);
SUBLET_API Handle reduced_value(Handle reducer, Type type, Location where);
SUBLET_API Handle reduced_index(Handle reducer, Location where);

// Views
SUBLET_API Handle extent(Handle view, std::size_t axis, Location where);
SUBLET_API Handle slice(Handle view, std::size_t axis, Bounds bounds, Location where);
SUBLET_API Handle strided(Handle view, Handle step, Location where);
SUBLET_API Handle reshape(Handle view, Handles extents, Location where);
SUBLET_API Handle transpose(Handle view, std::span<const std::size_t> axes, Location where);
SUBLET_API Handle split(Handle view, std::size_t axis, Handle length, Location where);
/// `count` is the length of an array member, or 0.
SUBLET_API Handle field(Handle view, ElementType element, std::size_t offset, std::size_t count,
                        Location where);
/// `through`, `segments`, `row` or `unchecked`.
SUBLET_API Handle derive(Operation code, std::initializer_list<Handle> operands, Location where);
/// `read`, `read_or` or `contains`.
SUBLET_API Handle access(Operation code, Handle view, Handles operands, Location where);
SUBLET_API Handle update(AtomicOp op, Handle element, Handle value, Handle expected);

// Structs. Their handles stand for bytes, which `scalar_from` gives a type.
SUBLET_API Handle literal_bytes(const std::byte* host, StructLayout layout);
SUBLET_API Handle zero_bytes(StructLayout layout);
SUBLET_API Handle bytes_of(Handle scalar);
SUBLET_API Handle scalar_from(Handle bytes, Type type);
/// An array of these entries.
SUBLET_API Handle join(Handles entries);
SUBLET_API Handle read_bytes(Handle view, Handles subscripts, StructLayout layout, Location where);
/// Reads `whole` now, if it is a variable.
SUBLET_API Handle member(Handle whole, std::size_t offset, StructLayout layout, Location where);
SUBLET_API Handle entry(Handle array, Handle index, StructLayout layout, EntryUse use, Location where);
SUBLET_API Handle select_bytes(Handle condition, Handle if_true, Handle if_false);
SUBLET_API Handle variable_bytes(Handle initial, Location where);
/// `place` is a variable, what `read_bytes` gave, or a member or an entry of either.
SUBLET_API void assign_bytes(Handle place, Handle value, Location where);
SUBLET_API Handle struct_array(Space space, std::size_t struct_size, Handles extents, Location where);

// Statements
using Body = FunctionRef<void()>;
using LoopBody = FunctionRef<void(Handles indices)>;
SUBLET_API void parallel(LoopKind kind, std::span<const Bounds> axes, LoopBody body, Location where);
SUBLET_API void groups(std::span<const Bounds> axes, std::span<const Bounds> shape, LoopBody body,
                       Location where);
SUBLET_API void serial(Bounds bounds, LoopBody body, Location where);
SUBLET_API void repeat(FunctionRef<Handle()> condition, Body body, Location where);
SUBLET_API Handle when(Handle condition, Body body, Location where);
SUBLET_API void otherwise(Handle branch, Body body, Location where);
SUBLET_API void jump(Operation code, Location where);
SUBLET_API void scan(ScanKind kind, Handle in, Handle out, Location where);
SUBLET_API void print(std::string_view format, Handles values, Location where);
SUBLET_API void require(Handle condition, std::string_view message, Location where);
SUBLET_API void check_arity(std::size_t body, std::size_t axes, Location where);

}  // namespace trace
}  // namespace sublet::detail
