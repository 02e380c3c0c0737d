// What the algorithms ask of the kernel that is being recorded, beyond the language itself.
#pragma once

#include <sublet/detail/trace.hpp>

namespace sublet::detail::trace {

/// A bool that is known when the kernel is planned, so that only one side of a branch on it is compiled.
SUBLET_API Handle on_gpu();
/// An array that is not cleared: each element must be written before it is read.
SUBLET_API Handle unset_array(Space space, Type type, Handles extents, Location where);
/// The extent of a view with one axis or, if a launch's arguments do not settle that, a bound that they do.
SUBLET_API Handle extent_bound(Handle view, Location where);

/// Whether the statement being recorded lies in an item, and not outside all parallel loops. Throws a
/// `BuildError` that names the `algorithm` if it lies between the phases of a group.
SUBLET_API bool is_in_item(std::string_view algorithm, Location where);
/// Throws a `BuildError` that names the `algorithm` if it lies in any parallel loop.
SUBLET_API void expect_outside_loops(std::string_view algorithm, Location where);

/// Whether distinct subscripts of `view` are distinct elements with no list to be tested, and none of them is
/// an element of `others`.
SUBLET_API bool stands_alone(Handle view, Handles others);

}  // namespace sublet::detail::trace
