// One kernel for launches that follow one another, made by fusing their loops.
#pragma once

#include <sublet/detail/function_ref.hpp>

#include "ir/program.hpp"

namespace sublet::detail {

/// Whether a function, with its constants bound, is one parallel loop whose items run straight through, and
/// whose results no schedule can change.
bool can_fuse_kernel(const Program& program, const ir::Function& function);

/// The bounds of that loop. `input` gives the value of a `parameter` or an `extent`. Nothing, if they depend
/// on memory.
std::optional<std::vector<Bits>> range_of_loop(const ir::Function& function,
                                               FunctionRef<Bits(const ir::Op&)> input);

/// Kernels that are being fused. It is no `Program` yet, since it changes.
struct FusedKernel : Signature {
  Math math = Math::standard;
  std::vector<Site> sites{};
  ir::Function function{};
  ForeignFunctions foreign{};
};

struct NextKernel {
  const Program& program;
  /// With its constants bound. It passes `can_fuse_kernel`.
  const ir::Function& function;
  /// For each of its parameters, the fused kernel's. Those of the `Const` ones mean nothing.
  std::span<const std::size_t> places;
  /// A `Val<uint32>` of the fused kernel that will be 0.
  std::size_t zero;
};

/// Adds a kernel whose loop has the same range as that of `fused`, which may still be empty. `signature` is
/// that of the result. Nothing, if the joined loop would not pass the borrow check.
std::optional<FusedKernel> fuse_kernels(const FusedKernel& fused, const NextKernel& next,
                                        Signature signature);

/// What becomes of the stores to one parameter of a fused kernel.
enum class Stores : std::uint8_t {
  /// They may fault, so they stay as they are.
  fallible,
  /// Only the last to each element matters.
  needed,
  /// Nothing looks at them after the kernel.
  dead,
};

/// Hands stored values straight to the reads that follow, and drops the stores that are then unread.
std::shared_ptr<const Program> finish_fusion(const FusedKernel& fused, std::span<const Stores> stores);

}  // namespace sublet::detail
