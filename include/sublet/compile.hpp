// Compiling with no device present.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <sublet/detail/target.hpp>
#include <sublet/kernel.hpp>
#include <vector>

namespace sublet {

/// A kernel's code for one target, with an entry point for each of its parallel loops.
class SUBLET_API Binary {
 public:
  /// The optimised LLVM IR; empty from a vendor's compiler.
  const std::string& llvm_ir() const { return llvm_ir_; }
  /// The CUDA C++ or HIP C++ that a vendor's compiler was given; empty from LLVM.
  const std::string& source() const { return source_; }
  /// PTX, or the target's assembly.
  const std::string& assembly() const { return assembly_; }
  /// What a loader takes: an object file, an HSACO, a cubin from NVRTC, or else PTX.
  std::span<const std::byte> image() const { return image_; }

 private:
  friend SUBLET_API Binary compile(const Kernel&, const Target&, std::span<const detail::Number>);
  Binary() = default;

  std::string llvm_ir_, source_, assembly_;
  std::vector<std::byte> image_;
};

SUBLET_API Binary compile(const Kernel& kernel, const Target& target,
                          std::span<const detail::Number> constants);

/// Compiles the variant that is right for any arguments. `constants` are the values of the kernel's
/// `Const` parameters, in order.
template <detail::Scalar... Constants>
Binary compile(const Kernel& kernel, const Target& target, const Constants&... constants) {
  const std::array<detail::Number, sizeof...(Constants)> values{detail::number(constants)...};
  return compile(kernel, target, std::span<const detail::Number>(values));
}

}  // namespace sublet
