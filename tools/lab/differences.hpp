// How two sets of elements differ, in numbers and in words.
#pragma once

#include <sublet/lab.hpp>

#include "lab/elements.hpp"
#include "lab/findings.hpp"

namespace sublet::tools {

/// The scalars of an element that are looked at. With none, it is compared byte for byte.
using Members = std::span<const detail::Member>;

/// Fills a buffer with what no kernel is likely to write, and what is NaN in each floating type.
void poison(const detail::Argument& buffer);

/// The reference has as many elements, or else one number for all. Unless they are structs, its type may be
/// another. Two NaN agree.
Deviation find_deviation(std::string_view name, const Elements& actual, const Elements& reference,
                         Members members, const Lab::Tolerance& tolerance);

/// As `Output::not_finite`.
std::string describe_not_finite(std::string_view name, const Elements& elements, Members members);
/// As `Output::change`, or nothing if all bits are the same.
std::optional<std::string> describe_change(const Elements& earlier, const Elements& now, Members members);

}  // namespace sublet::tools
