// What a plan takes for granted about the strides of its arguments. Their values are read at each launch.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "executable/formula.hpp"
#include "support/signature.hpp"

namespace sublet::detail {

struct Lattice;

/// Of an argument that is not dense and row-major.
struct ArgumentLayout {
  /// How an axis moves through memory. The `tight` and `padded` ones nest, as the axes of a dense array do,
  /// and come after any others.
  enum class Step : std::uint8_t {
    tight,   ///< by the whole of the next axis, or by one element if it is the last
    padded,  ///< by at least that, and by a multiple of the next axis's step
    none,    ///< not at all: it is broadcast, or has one element
    any,
  };
  struct Axis {
    std::uint8_t number = 0;
    Step step = Step::tight;

    auto operator<=>(const Axis&) const = default;
  };

  std::size_t parameter = 0, rank = 0;
  /// From the longest stride to the shortest.
  std::array<Axis, 8> order{};

  std::span<const Axis> axes() const { return std::span(order).first(rank); }
  auto operator<=>(const ArgumentLayout&) const = default;

  // Its registers, counted from the parameter's first extent.

  /// For a `padded` axis, its stride in steps of the next. For `any`, its stride in `stride_unit`s.
  Register stride(std::size_t axis) const { return static_cast<Register>(rank + axis); }
  /// `span_of` and `spacing_of`, in `stride_unit`s.
  Register span() const { return static_cast<Register>(2 * rank); }
  Register spacing() const { return span() + 1; }
  Register registers() const { return span() + 2; }
};

/// In bytes: an element for numbers, and 1 for structs.
inline std::size_t stride_unit(const ElementType& element) {
  return element.type == Type::none ? 1 : element.size;
}

/// In the order of the parameters. Any that is left out is dense and row-major.
using Layouts = std::vector<ArgumentLayout>;
const ArgumentLayout* find_layout(const Layouts& layouts, std::size_t parameter);

/// What of a launch's arguments a plan is made for.
struct PlanKey {
  /// The values of the `Const` parameters, in order.
  std::vector<Bits> constants{};
  Layouts layouts{};

  auto operator<=>(const PlanKey&) const = default;
};

/// The layout that says most about an argument; nothing if it is dense and row-major, or empty.
std::optional<ArgumentLayout> layout_for(std::size_t parameter, const Lattice& lattice);

/// They serve every launch of the kernel.
Layouts general_layouts(const Signature& kernel);
/// They serve the launches in which the last axis of each argument is contiguous.
Layouts row_layouts(const Signature& kernel);
/// Whether a plan that was made for some layouts can run all the launches that have others.
bool serves(const Layouts& planned, const Layouts& launched);

/// Fills the layout's registers, after those of the extents. It must serve the argument, which has no lattice
/// if it is dense and row-major.
void load_strides(const ArgumentLayout& layout, const ElementType& element, const Lattice* lattice,
                  Registers own);

/// "column-major, with padding", and so on.
std::string describe(const ArgumentLayout& layout);

}  // namespace sublet::detail
